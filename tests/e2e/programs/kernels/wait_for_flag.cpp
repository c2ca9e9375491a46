#include "api/dataflow/dataflow_api.h"

void kernel_main() {
    auto* flag = reinterpret_cast<volatile tt_l1_ptr uint32_t*>(get_common_arg_val<uint32_t>(0));
    noc_semaphore_wait(flag, 1);
    *flag = 2;
}
