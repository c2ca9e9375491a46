#include "api/dataflow/dataflow_api.h"

void kernel_main() {
    if (get_common_arg_val<uint32_t>(3) == 1) noc_async_write_barrier();
}
