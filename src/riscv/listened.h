// Runs an instruction of a hart that has listeners.
#pragma once

#include <ranges>

#include "riscv/execute.h"

namespace ttcpu::riscv {

/// `carry_out()` gives the instruction's Flow. The first listener's calls enclose the others', so a debugger goes
/// there: if it moves the pc, the instruction counts as a jump.
template <class CarryOut>
[[gnu::always_inline]] inline Flow run_listened(Core& core, const Instruction& instruction, CarryOut carry_out) {
    const Hart& hart = *core.hart;
    try {
        const u32 pc = hart.pc;
        for (Listener* const listener : core.listeners.slots()) {
            if (listener != nullptr) listener->before_instruction(core, instruction);
            if (hart.pc != pc) return Flow::kJumped;
        }
        const Flow flow = carry_out();
        const u32 next_pc = hart.pc;
        for (Listener* const listener : std::views::reverse(core.listeners.slots()))
            if (listener != nullptr) listener->after_instruction(core, instruction, flow);
        return hart.pc != next_pc ? Flow::kJumped : flow;
    } catch (const Fault&) {
        core.listeners.tell(&Listener::on_instruction_fault, core);
        throw;
    }
}

}  // namespace ttcpu::riscv
