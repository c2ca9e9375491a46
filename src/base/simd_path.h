// Which build of the numeric kernels runs.
#pragma once

#include <string_view>
#include <vector>

#include "base/types.h"

namespace ttcpu {

enum class SimdPath : u8 { kScalar, kSse, kAvx2, kAvx512, kNeon };

std::string_view name_of(SimdPath path);

/// The paths that this processor can run, the fastest last.
std::vector<SimdPath> usable_simd_paths();

/// The usable path of that name; the fastest for an empty name.
SimdPath choose_simd_path(std::string_view name);

}  // namespace ttcpu
