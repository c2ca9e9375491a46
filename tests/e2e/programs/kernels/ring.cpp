// BRISC hands numbers to NCRISC through a ring in L1, whose head and tail lie side by side.
#include "api/dataflow/dataflow_api.h"

void kernel_main() {
    constexpr uint32_t kCount = 20, kSlots = 4;
    volatile uint32_t* const words = reinterpret_cast<volatile uint32_t*>(get_common_arg_val<uint32_t>(0));
    volatile uint32_t &sum = words[0], &head = words[4], &tail = words[5];
    for (uint32_t n = 0; n < kCount; ++n) {
        volatile uint32_t& slot = words[8 + 4 * (n % kSlots)];
#ifdef COMPILE_FOR_BRISC
        while (n - tail >= kSlots) {
        }
        slot = n;
        head = n + 1;
#else
        while (head == n) {
        }
        sum = sum + slot;
        for (uint32_t step = 0; step < 100'000; ++step) asm volatile("");  // the head moves meanwhile
        tail = n + 1;
#endif
    }
}
