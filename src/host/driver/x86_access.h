// Carries out the host's own loads and stores that fault on a device's memory.
#pragma once

#include <ucontext.h>

#include "base/types.h"

namespace ttcpu::driver {

/// The parts of this process's address space that are a device's.
class DeviceMemory {
public:
    [[nodiscard]] virtual bool holds(u64 address) const = 0;
    virtual void read(u64 address, void* data, u32 bytes) = 0;
    virtual void write(u64 address, const void* data, u32 bytes) = 0;

protected:
    ~DeviceMemory() = default;
};

/// Runs the instruction at which a signal stopped the thread. Returns false, with nothing changed, unless it reaches
/// `memory` and is a move, a comparison, or a string copy or fill.
bool run_access(ucontext_t& context, DeviceMemory& memory);

}  // namespace ttcpu::driver
