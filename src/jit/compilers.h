// Compiles regions to x86-64.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "riscv/compiler.h"
#include "x280/compiler.h"

namespace ttcpu::jit {

/// A plain call that does all that pushing some word would, whenever the bus has set `Core::shortcut_context`.
/// It must not throw, and may be null for a word that does nothing.
struct Shortcut {
    void (*call)(void* context, u64 operand);
    u64 operand;
};

/// Gives a word's shortcut, if it has one. It may be left empty.
using Shortcuts = std::function<std::optional<Shortcut>(u32 word)>;

/// About what compiling an instruction costs, in interpreted ones. With none, a region is compiled whole, at first
/// sight.
constexpr u32 kUsualPatience = 12;

/// For the small cores, and for the X280. Each is null on a host that is not x86-64.
std::unique_ptr<riscv::Compiler> make_riscv_compiler(Shortcuts shortcuts = {}, u32 patience = kUsualPatience);
std::unique_ptr<x280::Compiler> make_x280_compiler(u32 patience = kUsualPatience, size_t code_bytes = 256 << 20);

}  // namespace ttcpu::jit
