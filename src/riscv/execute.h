// The meaning of each instruction. Native code falls back on these for what it does not do itself.
#pragma once

#include "riscv/core.h"

namespace ttcpu::riscv {

enum class Flow : u8 { kNext, kJumped, kStalled, kPaused };

/// Carries out the instruction at the pc and moves the pc on, unless it stalls or pauses.
Flow execute(Core& core, const Instruction& instruction);

u32 arithmetic(Op op, u32 a, u32 b);
bool is_taken(Op op, u32 a, u32 b);

Loaded load(Core& core, u32 address, u32 bytes);
bool store(Core& core, u32 address, u32 bytes, u32 value);

/// The result of AMO instruction `operation` (its top five bits), which the NoC's atomics share.
u32 atomic_result(u32 operation, u32 old, u32 operand);

void execute_csr(Core& core, const Instruction& instruction);
Polling csr_polling(u32 word);
bool reads_status_csr(u32 word);

bool execute_float(Core& core, u32 word);

[[noreturn]] void fail_illegal(const Core& core, u32 word);

}  // namespace ttcpu::riscv
