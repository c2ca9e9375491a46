#pragma once

#include "base/types.h"

namespace ttcpu::noc {

/// Carries out a NoC atomic on the 16 bytes at `line`. Manual: NoC/Atomics.md.
void apply_atomic(u32 operation, u32 operand, u8* line);

}  // namespace ttcpu::noc
