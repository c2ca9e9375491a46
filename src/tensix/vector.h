// What the vector unit's plain issue and its macro schedule share.
#pragma once

#include "tensix/units.h"
#include "tensix/vector_decode.h"

namespace ttcpu::tensix {

struct VectorCall {
    VectorKernel kernel;  // null if there is nothing to do
    VectorOp op;
};

/// The call that an instruction amounts to for an unhindered thread, if it only changes the vector registers and
/// cannot fault.
std::optional<VectorCall> plain_vector_call(const TensixSpec& spec, const Kernels& kernels, u32 word);

/// Replaces the format that depends on configuration, and those that the chips read differently.
DstFormat resolve_format(Coprocessor& tensix, const Thread& thread, u32 code, bool stores);

/// For loads and stores, `op.immediate` is the address in Dst and `op.mode` a resolved format.
void execute_vector(Coprocessor& tensix, VectorOpcode opcode, VectorOp op);

/// One cycle, in which this instruction runs beside whatever SFPLOADMACRO has scheduled.
void issue_beside_macros(Coprocessor& tensix, VectorOpcode opcode, VectorOp op);

/// Schedules the instructions of macro `index`, whose load was `load`.
void schedule_macro(Coprocessor& tensix, const Thread& thread, u32 index, VectorOp load, u32 load_format_code);

}  // namespace ttcpu::tensix
