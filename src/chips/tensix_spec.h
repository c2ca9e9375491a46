// How the Tensix coprocessor differs from chip to chip. Register numbers are those of TT-Metal's cfg_defines.h.
#pragma once

#include "base/types.h"

namespace ttcpu {

/// Where each group of backend configuration registers starts. Inside a group, the chips agree.
struct ConfigLayout {
    u16 words, first_global;
    u16 int_descale, int_descale_values, packer, unpacker_output_strides, thcon, thcon_section_words;
    u16 unpacker_output_base[2], unpacker_misc[2], blob_starts, prng_seed;
    u8 stride_bits, base_bits, unpacker_base_shift, pack_accumulate_bit;
    u16 reset_pcs;                        // 0 where the tile's control registers hold them
    u16 stack_base, scratch, dst_access;  // 0 where absent
    u16 unpacker_clear_value[2];          // likewise
};

/// Where each per-thread configuration register is; kAbsent where a chip lacks it.
struct ThreadConfigLayout {
    static constexpr u8 kAbsent = 0xFF;
    u8 words, no_implied_format, address_mode_base, src_set, keep_valid, fidelity_base;
    u8 src_modes, src_mode_stride, dst_modes, bias_modes, pack_modes, unpack_context, force_fp16;
    u8 stack_step, auto_sync, stream_selectors, vector_format;
};

/// Where the debug bus shows the row counters.
struct RowCounterSignals {
    u8 src_pitch, dst_pitch, first_fidelity_bit;
};

/// A column of the tables in src/tensix/operands.h. Only those tables ask which it is.
enum class InstructionSet : u8 { kWormhole, kBlackhole };

struct TensixSpec {
    ConfigLayout config;
    ThreadConfigLayout thread_config;
    InstructionSet instruction_set;
    RowCounterSignals row_counter_signals;
    u8 mop_count_bits;  // of template 1's loops
    u8 mutexes;
    u8 packers;                  // a single packer has four read ports instead
    u8 wide_tileize_row;         // datums in a row of a tileizing unpack, for formats of 16 bits or more
    bool has_e4m3;               // and then the largest E5M2 unpacks to the largest FP16
    bool src_a_rows_wrap;        // an unpack past the end of SrcA goes on at its start
    bool pack_offsets_in_bytes;  // and not in lines of 16
    bool l1_adds_bytes, full_integer_sums_stick;  // as a packer accumulates
    bool zeroacc_goes_by_format;                  // for the width of one row, and not by the instruction
    bool zeroacc_can_revert;
    bool arithmetic_can_read_undefined_dst;
    bool fp32_stores_flush;           // SFPSTORE makes denormals zero
    bool transfers_convert_integers;  // SFPLOAD and SFPSTORE have formats for two's complement
    bool arithmetic_errata;           // the quirks of the matrix and vector units that Blackhole mends
};

inline constexpr TensixSpec kBlackholeTensix{
    .config = {.words = 224,
               .first_global = 180,
               .int_descale = 8,
               .int_descale_values = 187,
               .packer = 12,
               .unpacker_output_strides = 56,
               .thcon = 64,
               .thcon_section_words = 48,
               .unpacker_output_base = {49, 61},
               .unpacker_misc = {50, 62},
               .blob_starts = 51,
               .prng_seed = 186,
               .stride_bits = 16,
               .base_bits = 18,
               .unpacker_base_shift = 0,
               .pack_accumulate_bit = 19,
               .reset_pcs = 0,
               .stack_base = 7,
               .scratch = 209,
               .dst_access = 220,
               .unpacker_clear_value = {53, 63}},
    .thread_config = {.words = 68,
                      .no_implied_format = 2,
                      .address_mode_base = ThreadConfigLayout::kAbsent,
                      .src_set = 5,
                      .keep_valid = 7,
                      .fidelity_base = 11,
                      .src_modes = 12,
                      .src_mode_stride = 1,
                      .dst_modes = 28,
                      .bias_modes = 47,
                      .pack_modes = 37,
                      .unpack_context = 41,
                      .force_fp16 = 55,
                      .stack_step = 36,
                      .auto_sync = 56,
                      .stream_selectors = 59,
                      .vector_format = 4},
    .instruction_set = InstructionSet::kBlackhole,
    .row_counter_signals = {10, 10, 60},  // the manual has no page, so these are tt-exalens's
    .mop_count_bits = 10,
    .mutexes = 5,
    .packers = 1,
    .wide_tileize_row = 32,
    .has_e4m3 = true,
    .src_a_rows_wrap = true,
    .pack_offsets_in_bytes = true,
    .l1_adds_bytes = true,
    .full_integer_sums_stick = true,
    .zeroacc_goes_by_format = false,
    .zeroacc_can_revert = true,
    .arithmetic_can_read_undefined_dst = true,
    .fp32_stores_flush = true,
    .transfers_convert_integers = false,
    .arithmetic_errata = false,
};

inline constexpr TensixSpec kWormholeTensix{
    .config = {.words = 188,
               .first_global = 152,
               .int_descale = 7,
               .int_descale_values = 165,
               .packer = 8,
               .unpacker_output_strides = 44,
               .thcon = 52,
               .thcon_section_words = 40,
               .unpacker_output_base = {40, 48},
               .unpacker_misc = {41, 49},
               .blob_starts = 42,
               .prng_seed = 164,
               .stride_bits = 12,
               .base_bits = 16,
               .unpacker_base_shift = 16,
               .pack_accumulate_bit = 21,
               .reset_pcs = 158,
               .stack_base = 0,
               .scratch = 0,
               .dst_access = 0,
               .unpacker_clear_value = {0, 0}},
    .thread_config = {.words = 57,
                      .no_implied_format = ThreadConfigLayout::kAbsent,
                      .address_mode_base = 2,
                      .src_set = 3,
                      .keep_valid = 5,
                      .fidelity_base = 6,
                      .src_modes = 7,
                      .src_mode_stride = 2,
                      .dst_modes = 23,
                      .bias_modes = 48,
                      .pack_modes = 31,
                      .unpack_context = 39,
                      .force_fp16 = 56,
                      .stack_step = ThreadConfigLayout::kAbsent,
                      .auto_sync = ThreadConfigLayout::kAbsent,
                      .stream_selectors = ThreadConfigLayout::kAbsent,
                      .vector_format = ThreadConfigLayout::kAbsent},
    .instruction_set = InstructionSet::kWormhole,
    .row_counter_signals = {8, 16, 58},
    .mop_count_bits = 7,
    .mutexes = 8,
    .packers = 4,
    .wide_tileize_row = 16,
    .has_e4m3 = false,
    .src_a_rows_wrap = false,
    .pack_offsets_in_bytes = false,
    .l1_adds_bytes = false,
    .full_integer_sums_stick = false,
    .zeroacc_goes_by_format = true,
    .zeroacc_can_revert = false,
    .arithmetic_can_read_undefined_dst = false,
    .fp32_stores_flush = false,
    .transfers_convert_integers = true,
    .arithmetic_errata = true,
};

}  // namespace ttcpu
