#pragma once

#include "machine/machine.h"

namespace ttcpu {

/// Reads TTCPU_CARD, TTCPU_WIRING, TTCPU_HARVEST, TTCPU_THREADS, TTCPU_SIMD and TTCPU_RISCV.
Settings settings_from_environment();

}  // namespace ttcpu
