#include "tools/timing/costs.h"

namespace ttcpu::timing {
namespace {

constexpr Costs kWormholeCosts{
    .hart = {.mispredicted = 2,
             .multiply_occupancy = 2,
             .code_jump_miss = 8,
             .code_run_on_miss = 2,
             .merges_stores = false,
             .code_cache_bytes = {2048, 2048, 512, 2048, 512}},
    .tensix = {.one_unpacker = {64},
               .both_unpackers = {80},
               .src_datums_per_cycle = 64,
               .unpack_setup = 2,
               .unpack_latency = 12,
               .packer = {16},
               .pack_setup = 0,
               .pack_latency = 16,
               .accumulate_slowdown = 2,
               .vector_interlocks = false},
    .noc = {.hop = 9,
            .request_latency = 25,
            .response_latency = 25,
            .writing = {31.3},
            .reading = {29},
            .packet_gap = 1,
            .read_interval = 17,
            .spare_flits = 3},
    .dram = {.peak_gigabytes_per_second = 24, .rate = {22.3}, .latency = 100, .per_request = 0},
    .channels_per_bank = 2,
    .dram_write_latency = 100,
    .dram_rewrite_interval = 64,
    .pcie = {.peak_gigabytes_per_second = 32, .rate = {24}, .latency = 700, .per_request = 0},
    .ethernet = {.peak_gigabytes_per_second = 12.5, .rate = {12.1}, .latency = 360, .per_request = 16},
};

constexpr Costs kBlackholeCosts{
    .hart = {.mispredicted = 4,
             .multiply_occupancy = 1,
             .code_jump_miss = 8,
             .code_run_on_miss = 2,
             .merges_stores = true,
             .code_cache_bytes = {2048, 2048, 2048, 2048, 2048}},
    .tensix = {.one_unpacker = {128},
               .both_unpackers = {128},
               .src_datums_per_cycle = 128,
               .unpack_setup = 1,
               .unpack_latency = 10,
               .packer = {64},
               .pack_setup = 0,
               .pack_latency = 16,
               .accumulate_slowdown = 2,
               .vector_interlocks = true},
    .noc = {.hop = 9,
            .request_latency = 25,
            .response_latency = 25,
            .writing = {62.5},
            .reading = {62},
            .packet_gap = 1,
            .read_interval = 34,
            .spare_flits = 3},
    .dram = {.peak_gigabytes_per_second = 64, .rate = {43}, .latency = 120, .per_request = 0},
    .channels_per_bank = 1,
    .dram_write_latency = 0,
    .dram_rewrite_interval = 0,
    .pcie = {.peak_gigabytes_per_second = 64, .rate = {36}, .latency = 950, .per_request = 0},
    .ethernet = {.peak_gigabytes_per_second = 50, .rate = {35.8}, .latency = 380, .per_request = 36},
};

}  // namespace

const Costs& costs_of(const ChipSpec& spec) { return spec.tensix.second_generation ? kBlackholeCosts : kWormholeCosts; }

}  // namespace ttcpu::timing
