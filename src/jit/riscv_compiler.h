// Compiles regions to x86-64.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "riscv/compiler.h"

namespace ttcpu::jit {

/// A plain call that does all that pushing some word would, whenever the bus has set `Core::shortcut_context`.
/// It must not throw, and may be null for a word that does nothing.
struct Shortcut {
    void (*call)(void* context, u64 operand);
    u64 operand;
};

/// See bus_calls.h.
struct BusCalls {
    u32 (*push)(riscv::Core& core, u32 word);
    u32 (*load_word)(riscv::Core& core, u32 address, u32 rd);
    u32 (*store_word)(riscv::Core& core, u32 address, u32 value);
};

/// Quicker ways to a tile than the virtual functions of its bus. Both may be left empty.
struct Shortcuts {
    std::function<std::optional<Shortcut>(u32 word)> find;
    BusCalls bus{};
};

/// Null on a host that is not x86-64.
std::unique_ptr<riscv::Compiler> make_riscv_compiler(Shortcuts shortcuts = {});

}  // namespace ttcpu::jit
