// What the vector unit's plain issue and its macro schedule share.
#pragma once

#include "tensix/units.h"
#include "tensix/vector_decode.h"

namespace ttcpu::tensix {

/// Replaces the format that depends on configuration, and those that the chips read differently.
DstFormat resolve_format(Coprocessor& tensix, const Thread& thread, u32 code, bool stores);

/// For loads and stores, `op.immediate` is the address in Dst and `op.mode` a resolved format.
void execute_vector(Coprocessor& tensix, VectorOpcode opcode, VectorOp op);

/// One cycle, in which this instruction runs beside whatever SFPLOADMACRO has scheduled.
void issue_beside_macros(Coprocessor& tensix, VectorOpcode opcode, VectorOp op);

/// Schedules the instructions of macro `index`, whose load was `load`.
void schedule_macro(Coprocessor& tensix, const Thread& thread, u32 index, VectorOp load, u32 load_format_code);

}  // namespace ttcpu::tensix
