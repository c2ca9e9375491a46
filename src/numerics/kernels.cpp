#include "numerics/kernels.h"

namespace ttcpu {

#define TTCPU_DECLARE_BUILD(name) \
    namespace name {              \
    const Kernels& kernels();     \
    }
TTCPU_DECLARE_BUILD(scalar)
TTCPU_DECLARE_BUILD(sse)
TTCPU_DECLARE_BUILD(avx2)
TTCPU_DECLARE_BUILD(avx512)
TTCPU_DECLARE_BUILD(neon)

const Kernels& kernels_for(SimdPath path) {
    switch (path) {
#if defined(__x86_64__)
        case SimdPath::kSse: return sse::kernels();
        case SimdPath::kAvx2: return avx2::kernels();
        case SimdPath::kAvx512: return avx512::kernels();
#elif defined(__aarch64__)
        case SimdPath::kNeon: return neon::kernels();
#endif
        default: return scalar::kernels();
    }
}

}  // namespace ttcpu
