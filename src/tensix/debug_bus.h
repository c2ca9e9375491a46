// The coprocessor's signals on the debug daisychain. Manual: DebugDaisychain.md.
#pragma once

#include "tensix/coprocessor.h"

namespace ttcpu::tensix {

/// What DBG_RD_DATA shows while DBG_BUS_CNTL holds `control`. Groups that show a pipeline's stages are refused.
u32 read_debug_bus(const Coprocessor& tensix, u32 control);

}  // namespace ttcpu::tensix
