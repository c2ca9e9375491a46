#include "api/dataflow/dataflow_api.h"

void kernel_main() {
    uint32_t count = 0;
    asm volatile(".rept 25000\n addi %0, %0, 1\n .endr" : "+r"(count));
    *reinterpret_cast<volatile tt_l1_ptr uint32_t*>(get_common_arg_val<uint32_t>(0)) = count;
}
