// The small cores' interpreter. Native code falls back on it for what it does not do itself.
#pragma once

#include "riscv/core.h"
#include "riscv/semantics.h"

namespace ttcpu::riscv {

/// Carries out the instruction at the pc and moves the pc on, unless it stalls or pauses.
Flow execute(Core& core, const Instruction& instruction);

Loaded load(Core& core, u32 address, u32 bytes);
bool store(Core& core, u32 address, u32 bytes, u32 value);

void execute_csr(Core& core, const Instruction& instruction);
Polling csr_polling(u32 word);
bool reads_status_csr(u32 word);

bool execute_float(Core& core, u32 word);

[[noreturn]] void fail_illegal(const Core& core, u32 word);

}  // namespace ttcpu::riscv
