// Compiles regions to x86-64. The interpreter is its twin, and stands in on other hosts.
#pragma once

#include "base/mapping.h"
#include "riscv/region.h"

namespace ttcpu::riscv {

struct Core;

/// Runs the core from its pc and returns a `Stop`.
using NativeEntry = u32 (*)(Core* core);

class NativeCompiler {
public:
#if defined(__x86_64__)
    static constexpr bool kAvailable = true;
#else
    static constexpr bool kAvailable = false;
#endif

    /// Shared code that regions jump to. Each expects the next pc in eax; `leave` also a `Stop` in edx.
    struct Stubs {
        const u8 *enter, *check_fuel_and_continue, *continue_at, *leave, *leave_in_place, *helpers;
    };

    NativeCompiler();

    [[nodiscard]] NativeEntry entry() const;
    void compile(Region& region);

    /// Frees the code of all regions.
    void clear() { used_ = stub_bytes_; }

private:
    void append(const std::vector<u8>& code);

    Mapping code_;
    Stubs stubs_{};
    size_t used_ = 0, stub_bytes_ = 0;
};

}  // namespace ttcpu::riscv
