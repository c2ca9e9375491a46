// What turns an X280's regions into host code. src/jit has one for x86-64; the interpreter is its twin.
#pragma once

#include "riscv/compiler.h"

namespace ttcpu::x280 {

class Core;
struct Code;

/// Runs the core from its pc, whose code is given, and returns a `riscv::Stop`.
using NativeEntry = u32 (*)(Core* core, const u8* native);

class Compiler : public riscv::CodeRoom {
public:
    [[nodiscard]] virtual NativeEntry entry() const = 0;

    /// The code serves any core.
    virtual void compile(Code& code, const Core& core) = 0;
};

}  // namespace ttcpu::x280
