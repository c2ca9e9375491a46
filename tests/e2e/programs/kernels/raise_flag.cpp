#include "api/dataflow/dataflow_api.h"

void kernel_main() {
    const auto argument = [](int index) { return get_common_arg_val<uint32_t>(index); };
    noc_semaphore_inc(get_noc_addr(argument(0), argument(1), argument(2)), 1);
    noc_async_atomic_barrier();
}
