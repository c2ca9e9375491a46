// Keeps the stand-in first in line for SIGSEGV, whatever handlers and masks the program sets.
#pragma once

#include <ucontext.h>

#include "base/types.h"

namespace ttcpu::driver {

/// Faults for which `serve` returns false go on to the program's own handler. Call it once.
void catch_faults_first(bool (*serve)(u64 address, ucontext_t& context));

}  // namespace ttcpu::driver
