// Compiles regions to x86-64. The interpreter is its twin, and stands in on other hosts.
#pragma once

#include <functional>
#include <optional>

#include "base/mapping.h"
#include "riscv/region.h"

namespace ttcpu::riscv {

struct Core;

/// Runs the core from its pc, whose code and region are given, and returns a `Stop`.
using NativeEntry = u32 (*)(Core* core, const u8* native, u32 region_start);

/// A plain call that does all that pushing some word would, whenever the bus has set `Core::shortcut_context`.
/// It must not throw, and may be null for a word that does nothing.
struct Shortcut {
    void (*call)(void* context, u64 operand);
    u64 operand;
};

/// See bus_calls.h.
struct BusCalls {
    u32 (*push)(Core& core, u32 word);
    u32 (*load_word)(Core& core, u32 address, u32 rd);
    u32 (*store_word)(Core& core, u32 address, u32 value);
};

/// Quicker ways to a tile than the virtual functions of its bus. Both may be left empty.
struct Shortcuts {
    std::function<std::optional<Shortcut>(u32 word)> find;
    BusCalls bus{};
};

class NativeCompiler {
public:
#if defined(__x86_64__)
    static constexpr bool kAvailable = true;
#else
    static constexpr bool kAvailable = false;
#endif

    /// Shared code that regions jump to. Each expects the next pc in eax; `leave` also a `Stop` in edx.
    struct Stubs {
        const u8 *enter, *missing, *out_of_fuel, *leave, *leave_in_place;
    };

    explicit NativeCompiler(Shortcuts shortcuts);

    [[nodiscard]] NativeEntry entry() const;
    void compile(Region& region);

    /// Frees the code of all regions.
    void clear() { used_ = stub_bytes_; }

private:
    void append(const std::vector<u8>& code);

    Shortcuts shortcuts_;
    Mapping code_;
    Stubs stubs_{};
    size_t used_ = 0, stub_bytes_ = 0;
};

}  // namespace ttcpu::riscv
