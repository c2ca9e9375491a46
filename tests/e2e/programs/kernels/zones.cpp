#ifdef COMPILE_FOR_TRISC
#include "api/compute/common.h"
#else
#include "api/dataflow/dataflow_api.h"
#endif
#include "api/debug/kernel_profiler.hpp"

#define STEP "step"

inline void count_to(uint32_t limit) {
    for (volatile uint32_t n = 0; n < limit; n = n + 1) {}
}

void kernel_main() {
    DeviceZoneScopedN("100% \"whole\" <b>größe</b>");
    for (uint32_t pass = 0; pass < 3; ++pass) {
        DeviceZoneScopedN("one " STEP);
        count_to(200);
    }
    DeviceZoneScopedN(__func__);
}
