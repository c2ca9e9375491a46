// A tool that stands between a hart and each of its instructions.
#pragma once

#include "riscv/execute.h"

namespace ttcpu::riscv {

class Tracer {
public:
    /// Carries out the instruction, by `execute`.
    virtual Flow step(Core& core, const Instruction& instruction) = 0;

protected:
    ~Tracer() = default;
};

}  // namespace ttcpu::riscv
