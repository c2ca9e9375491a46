#include "api/dataflow/dataflow_api.h"
#include "api/debug/dprint.h"
#include "api/debug/ring_buffer.h"

void kernel_main() {
    const uint32_t product = get_common_arg_val<uint32_t>(0) * get_common_arg_val<uint32_t>(1);
    DPRINT("product {} quarter {:.2f}\n", product, product / 4.0F);
    WATCHER_RING_BUFFER_PUSH(0xabcd0000 + product);

    // The counter that the device profiler stamps its zones with.
    const uint64_t start = get_timestamp();
    asm volatile(".rept 500\n nop\n .endr");
    DPRINT("500 instructions took {} cycles\n", uint32_t(get_timestamp() - start));

    cb_reserve_back(0, 1);
    cb_push_back(0, 1);
}
