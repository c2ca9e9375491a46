#include "tools/timing/tensix_clock.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace ttcpu::timing {
namespace {

using tensix::Unit;

constexpr u32 kUnpackOpcode = 0x42, kSemaphoreWaitOpcode = 0xA6, kSwapOpcode = 0x92, kVectorStoreOpcode = 0x72;
constexpr u32 kUnpackAddressCycles = 2, kMatrixUnitBlock = 1 << 6;

struct InstructionCost {
    u8 cycles = 1, latency = 1;
    u8 sources = 0;  // a bit for SrcA and one for SrcB
    u16 flops = 0;
    bool accumulates = false;
};

// Manual: the tables in MatrixUnit.md, ScalarUnit.md, ConfigurationUnit.md and VectorUnit.md.
constexpr auto kInstructionCosts = [] {
    std::array<InstructionCost, 256> table{};
    const auto set = [&](std::initializer_list<u8> opcodes, InstructionCost cost) {
        for (const u8 opcode : opcodes) table[opcode] = cost;
    };
    set({0x26, 0x29}, {1, 5, 3, 4096, true});                             // MVMUL, DOTPV
    set({0x34}, {1, 5, 3, 2048, true});                                   // GAPOOL
    set({0x27, 0x33}, {1, 5, 3, 256, true});                              // ELWMUL, GMPOOL
    set({0x28, 0x30}, {1, 5, 3, 128});                                    // ELWADD, ELWSUB
    set({0x12}, {1, 4, 1});                                               // MOVA2D
    set({0x0B, 0x13}, {1, 4, 2});                                         // MOVB2A, MOVB2D
    set({0x08, 0x0A}, {1, 2});                                            // MOVD2A, MOVD2B
    set({0x16}, {1, 1, 2});                                               // TRNSPSRCB
    set({0x18}, {2, 2, 2});                                               // SHIFTXB
    set({0x46, 0x48, 0xB1}, {2, 2});                                      // FLUSHDMA, REG2FLOP, RDCFG
    set({0x58, 0x59, 0x5A, 0x5B, 0x5C, 0x5D, 0x63, 0x66, 0x67}, {3, 3});  // arithmetic and stores of the scalar unit
    set({0x49, 0x61, 0x68}, {3, 11});                                     // its loads
    set({0x62, 0x64}, {15, 15});                                          // ATINCGETPTR, ATCAS
    set({0x73, 0x74, 0x75, 0x84, 0x85, 0x86, 0x95, 0x98}, {1, 2});        // the vector unit's multiplier
    set({kSwapOpcode}, {2, 2});
    return table;
}();

bool reads_lreg(u32 word, u32 lreg) {
    if (word >> 24 == kVectorStoreOpcode) return field(word, 20, 4) == lreg;
    if (word >> 24 < kVectorStoreOpcode) return false;
    if (kInstructionCosts[word >> 24].latency == 1) return field(word, 8, 4) == lreg;
    return field(word, 8, 4) == lreg || field(word, 12, 4) == lreg || field(word, 16, 4) == lreg;
}

}  // namespace

TensixClock::TensixClock(const tensix::Coprocessor& tensix, const TensixCosts& costs) : tensix_(tensix), costs_(costs) {
    follow_src(0);
}

bool TensixClock::is_expanding(u32 thread) const {
    const tensix::Frontend& front = tensix_.threads[thread].frontend;
    return (front.mop_passes_left | front.playing_left) != 0;
}

/// Counted among all that the thread was pushed. A word leaves the queue before it is expanded.
u32 TensixClock::current_word(u32 thread) const {
    const u32 queued = tensix_.threads[thread].frontend.size;
    return threads_[thread].pushes - queued - u32(queued == 0 || is_expanding(thread));
}

u64 TensixClock::finished_at(u32 thread) const {
    constexpr u32 kUnpack = 0, kMath = 1;
    const u64 units = thread == kUnpack ? std::max(unpackers_[0].done_at, unpackers_[1].done_at)
                      : thread == kMath ? std::max(matrix_done_, vector_done_)
                                        : packers_.done_at;
    return std::max(threads_[thread].time, units);
}

u64 TensixClock::gate_time(u32 index, u32 word) const {
    const Thread& thread = threads_[index];
    u64 time = std::max(thread.time, thread.pushed_at[current_word(index) % kPlaces]);
    if ((tensix_.isa[word >> 24].blocked_by & thread.gated_units) == 0) return time;
    time = std::max(time, thread.gate_opens);
    if (thread.awaits_semaphore) time = std::max(time, semaphores_changed_at_ + 1);
    for (u32 file = 0; file < 2 && thread.src_conditions != 0; ++file) {
        const Src& src = src_[file];
        if (flag(thread.src_conditions, file)) time = std::max(time, src.changed_hands[src.unpack_bank]);
        if (flag(thread.src_conditions, 2 + file)) time = std::max(time, src.changed_hands[src.matrix_bank]);
    }
    return time;
}

void TensixClock::latch(Thread& thread, u32 word) {
    thread.gated_units = field(word, 15, 9) != 0 ? field(word, 15, 9) : kMatrixUnitBlock;
    thread.gate_opens = thread.time + 2;
    thread.awaits_semaphore = word >> 24 == kSemaphoreWaitOpcode;
    thread.src_conditions = thread.awaits_semaphore ? 0 : field(word, tensix_.spec.src_conditions_shift, 4);
    if (thread.awaits_semaphore) return;
    const std::array done{unpackers_[0].done_at, unpackers_[1].done_at, packers_.done_at,
                          matrix_done_,          vector_done_,          scalar_done_};
    for (u32 unit = 0; unit < done.size(); ++unit)
        if ((word & costs_.unit_conditions[unit]) != 0) thread.gate_opens = std::max(thread.gate_opens, done[unit]);
}

u64 TensixClock::unpack(Thread& thread, u32 word) {
    const u32 file = field(word, 23, 1), bytes = std::exchange(bytes_, 0);
    Mover& unpacker = unpackers_[file];
    thread.time = std::max(thread.time, unpacker.accepts_at);
    if (word >> 24 == kUnpackOpcode) thread.time += kUnpackAddressCycles - 1;
    u64 start = std::max(thread.time, unpacker.free_at), cycles = 1;
    if (bytes != 0 || tensix_.src[file].unpack_bank != src_[file].unpack_bank)
        start = std::max(start, src_[file].changed_hands[src_[file].unpack_bank]);
    if (bytes != 0) {
        const u64 datums = u64{bytes} * 8 / (datum_bits(Format(format_)) + u32(is_block_float(Format(format_))));
        unpack_ports_free_ = std::max(unpack_ports_free_, start) + costs_.both_unpackers.cycles(bytes);
        cycles = costs_.unpack_setup + std::max({costs_.one_unpacker.cycles(bytes),
                                                 datums / costs_.src_datums_per_cycle, unpack_ports_free_ - start});
    }
    unpacker = {start, start + cycles,
                std::max(unpacker.done_at, start + cycles + (bytes != 0 ? costs_.unpack_latency : 0))};
    work.unpack += std::max(unpacker.free_at, unpackers_free_) - std::max(start, unpackers_free_);
    unpackers_free_ = std::max(unpacker.free_at, unpackers_free_);
    return unpacker.done_at;
}

void TensixClock::pack(Thread& thread, u32 index, u32 word) {
    const u32 bank = tensix_.threads[index].settings.bank;
    const auto packers = tensix_.spec.packers == 1 ? 1 : u32(std::popcount(std::max(field(word, 8, 4), 1U)));
    u64 cycles = std::max<u64>(1, costs_.packer.cycles(std::exchange(bytes_, 0) / packers));
    if (flag(tensix_.derived.planned_packers, 4 * bank) &&
        tensix_.derived.pack_plans[4 * bank].accumulation != Accumulation::kNone)
        cycles *= costs_.accumulate_slowdown;
    cycles += costs_.pack_setup;
    thread.time = std::max(thread.time, packers_.accepts_at);
    const u64 start = std::max(thread.time, packers_.free_at);
    packers_ = {start, start + cycles, start + cycles + costs_.pack_latency};
    work.pack += cycles;
}

u64 TensixClock::matrix(Thread& thread, u32 word) {
    const InstructionCost cost = kInstructionCosts[word >> 24];
    for (u32 file = 0; file < 2; ++file)
        if (flag(cost.sources, file) || tensix_.src[file].matrix_bank != src_[file].matrix_bank)
            thread.time = std::max(thread.time, src_[file].changed_hands[src_[file].matrix_bank]);
    if (cost.sources != 0) work.matrix += cost.cycles;
    if (cost.flops != 0) {  // Manual: "Instruction scheduling" in Dst.md.
        u64& readable_at = dst_readable_at_[(word + thread.dst_row) % tensix::Dst::kRows / kDstBlockRows];
        if (cost.accumulates && readable_at > thread.time)
            work.matrix += readable_at - std::exchange(thread.time, readable_at);
        readable_at = thread.time + cost.latency;
    }
    if (thread.fidelity == 0) work.flops += cost.flops;
    matrix_done_ = std::max(matrix_done_, thread.time + cost.latency);
    return thread.time + 1;
}

void TensixClock::vector(Thread& thread, u32 word) {
    const InstructionCost cost = kInstructionCosts[word >> 24];
    const u32 stall = u32(costs_.vector_interlocks && vector_done_ > thread.time && reads_lreg(word, thread.slow_lreg));
    thread.time += stall;
    thread.slow_lreg = field(word, 4, 4);
    vector_done_ = thread.time + cost.latency;
    work.vector += cost.cycles + stall;
}

void TensixClock::follow_src(u64 time) {
    for (u32 file = 0; file < 2; ++file) {
        const tensix::SrcFile& real = tensix_.src[file];
        Src& src = src_[file];
        for (u32 bank = 0; bank < 2; ++bank)
            if (std::exchange(src.filled[bank], real.filled[bank]) != real.filled[bank]) src.changed_hands[bank] = time;
        src.unpack_bank = real.unpack_bank;
        src.matrix_bank = real.matrix_bank;
    }
}

[[gnu::flatten]] void TensixClock::on_instruction(u32 index, u32 word) {
    Thread& thread = threads_[index];
    const tensix::InstructionRow& row = tensix_.isa[word >> 24];
    thread.time = gate_time(index, word);
    if ((row.blocked_by & thread.gated_units) != 0) thread.gated_units = 0;
    switch (row.unit) {
        case Unit::kVector: vector(thread, word); break;
        case Unit::kMatrix: follow_src(matrix(thread, word)); break;
        case Unit::kUnpacker: follow_src(unpack(thread, word)); break;
        case Unit::kPacker: pack(thread, index, word); break;
        case Unit::kWaitGate: latch(thread, word); break;
        case Unit::kSync: on_semaphore_change(thread.time); break;
        case Unit::kCounters: follow_src(thread.time + 1); break;
        case Unit::kScalar:
            scalar_done_ = thread.time + kInstructionCosts[word >> 24].latency;
            bytes_ = 0;
            break;
        default: bytes_ = 0;
    }
    const tensix::Thread& real = tensix_.threads[index];
    thread.fidelity = real.fidelity;
    thread.dst_row = real.dst_row.value + real.settings.dst_offset;
    if (const u32 current = current_word(index); std::exchange(thread.taken, current) != current)
        thread.taken_at[current % kPlaces] = thread.time;
    if (real.frontend.mop_passes_left != 0) thread.expanded_at = thread.time;
    thread.time += kInstructionCosts[word >> 24].cycles;
}

}  // namespace ttcpu::timing
