// The C extension, for RV64.
#pragma once

#include "base/types.h"

namespace ttcpu::x280 {

/// The full instruction that a compressed one stands for, or 0, which is illegal.
u32 expand(u32 half);

}  // namespace ttcpu::x280
