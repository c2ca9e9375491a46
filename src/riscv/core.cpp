#include "riscv/core.h"

#include "riscv/listened.h"

namespace ttcpu::riscv {
namespace {

template <bool kListened>
Flow execute_one(Core& core, const Instruction& instruction) {
    if constexpr (kListened) return run_listened(core, instruction, [&] { return execute(core, instruction); });
    return execute(core, instruction);
}

template <bool kListened>
Stop interpret(Core& core) {
    Hart& hart = *core.hart;
    for (const Instruction* next = &core.next_instruction();;) {
        const Instruction& instruction = *next++;
        if (instruction.op == Op::kLeaveRegion) return Stop::kNeedsCode;
        const u32 pc = hart.pc;
        const Flow flow = execute_one<kListened>(core, instruction);
        if (flow == Flow::kStalled) return Stop::kStalled;
        if (flow == Flow::kPaused) return Stop::kPaused;
        core.fuel -= 4;
        if (flow == Flow::kNext) continue;
        if (instruction.closes_poll) return Stop::kPollLoop;
        if (core.fuel <= 0 && (hart.pc <= pc || category_of(instruction.op) == Category::kIndirectJump))
            return Stop::kOutOfFuel;
        next = &core.next_instruction();
    }
}

Stop run_natively(Core& core) {
    std::exception_ptr thrown;
    core.thrown = &thrown;
    const u32 word = core.code->look_at(core.hart->pc, core.window);
    const Region& region = *core.window.region;
    const auto stop =
        Stop(core.code->native_entry()(&core, region.native + region.native_offsets[word], core.window.start));
    core.thrown = nullptr;
    if (stop == Stop::kFaulted) std::rethrow_exception(thrown);
    if (stop == Stop::kNeedsCode) core.code->find(core.hart->pc);
    return stop;
}

}  // namespace

Core::Core(Hart& state, WatchedMemory& memory, CodeView& view, Bus& devices, CoreOptions options)
    : hart(&state),
      l1_data(memory.data()),
      entries(view.entries()),
      l1_units{memory.size(), memory.size() / 2, memory.size() / 4},
      local_units{options.local_bytes, options.local_bytes / 2, options.local_bytes / 4},
      bus(&devices),
      l1(&memory),
      code(&view),
      tile(options.tile),
      rounds_addresses(options.rounds_addresses) {}

Stop Core::run(u32 instructions) {
    fuel = granted_fuel = i32(4 * instructions);
    shortcut_context = nullptr;
    Stop stop = Stop::kNeedsCode;
    while (stop == Stop::kNeedsCode) {
        if (!listeners.empty()) {
            stop = interpret<true>(*this);
        } else {
            stop = code->native_entry() != nullptr ? run_natively(*this) : interpret<false>(*this);
        }
    }
    hart->retired += u64(i64(granted_fuel) - fuel) / 4;
    granted_fuel = fuel;
    hart->x[kSink] = 0;  // native code skips some writes to it
    return stop;
}

Stop Core::step(const CarryOut& carry_out) {
    const Instruction& instruction = next_instruction();
    const auto run_it = [&] { return carry_out ? carry_out(instruction) : execute(*this, instruction); };
    const Flow flow = listeners.empty() ? run_it() : run_listened(*this, instruction, run_it);
    hart->x[kSink] = 0;
    if (flow == Flow::kStalled) return Stop::kStalled;
    if (flow == Flow::kPaused) return Stop::kPaused;
    ++hart->retired;
    return Stop::kNone;
}

}  // namespace ttcpu::riscv
