// How processors look to GDB: as threads, with registers.
#pragma once

#include "tools/gdb/inferior.h"
#include "tools/gdb/target.h"

namespace ttcpu::debug {

ThreadId thread_of(std::optional<Processor> processor);
std::optional<Processor> processor_of_thread(const Target* target, ThreadId thread);
std::string thread_name(const Target& target, Processor processor);

/// After x0 to x31 and the pc come registers that say where the processor is, for conditions to test.
constexpr u32 kReturnAddress = 1, kPcRegister = 32, kRegisters = 38;
std::array<u32, kRegisters> registers_of(const Target& target, Processor processor);

/// GDB's target description.
std::string describe_registers();

}  // namespace ttcpu::debug
