// How processors look to GDB: as threads, with registers.
#pragma once

#include "tools/gdb/target.h"

namespace ttcpu::debug {

/// GDB needs a thread at all times. This one stands in while no kernel runs.
constexpr u32 kIdleThread = 1;

u32 thread_of(std::optional<Processor> processor);
std::optional<Processor> processor_of_thread(const Target* target, u32 thread);
std::string thread_name(const Target& target, Processor processor);

/// After x0 to x31 and the pc come registers that say where the processor is, for conditions to test.
constexpr u32 kPcRegister = 32, kRegisters = 38;
std::array<u32, kRegisters> registers_of(const Target& target, Processor processor);

// The documents that GDB asks for.
std::string describe_registers();
std::string describe_threads(const Target* target, std::optional<Processor> stopped);
std::string describe_images(const Images& images);

}  // namespace ttcpu::debug
