// What turns regions into host code. src/jit has one for x86-64; the interpreter is its twin, and stands in elsewhere.
#pragma once

#include "riscv/region.h"

namespace ttcpu::riscv {

struct Core;

/// Runs the core from its pc, whose code and region are given, and returns a `Stop`.
using NativeEntry = u32 (*)(Core* core, const u8* native, u32 region_start);

class Compiler {
public:
    virtual ~Compiler() = default;

    [[nodiscard]] virtual NativeEntry entry() const = 0;
    virtual void compile(Region& region) = 0;

    /// Frees the code of all regions.
    virtual void clear() = 0;
};

}  // namespace ttcpu::riscv
