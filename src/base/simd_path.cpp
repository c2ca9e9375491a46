#include "base/simd_path.h"

#include <array>
#include <string>

#include "base/fault.h"

namespace ttcpu {

std::string_view name_of(SimdPath path) {
    constexpr std::array<std::string_view, 5> kNames{"scalar", "sse", "avx2", "avx512", "neon"};
    return kNames[size_t(path)];
}

std::vector<SimdPath> usable_simd_paths() {
    std::vector<SimdPath> paths{SimdPath::kScalar};
#if defined(__x86_64__)
    if (!__builtin_cpu_supports("sse4.2")) return paths;
    paths.push_back(SimdPath::kSse);
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !__builtin_cpu_supports("bmi2"))
        return paths;
    paths.push_back(SimdPath::kAvx2);
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512cd"))
        paths.push_back(SimdPath::kAvx512);
#elif defined(__aarch64__)
    paths.push_back(SimdPath::kNeon);
#endif
    return paths;
}

SimdPath choose_simd_path(std::string_view name) {
    const auto paths = usable_simd_paths();
    if (name.empty()) return paths.back();
    std::string choices;
    for (const SimdPath path : paths) {
        if (name_of(path) == name) return path;
        choices += formatted("{}{}", choices.empty() ? "" : ", ", name_of(path));
    }
    fail(FaultKind::kBadSetting, "'{}' is no SIMD path of this processor. It has: {}.", name, choices);
}

}  // namespace ttcpu
