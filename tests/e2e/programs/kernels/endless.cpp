#include "api/dataflow/dataflow_api.h"

void kernel_main() {
    for (volatile uint32_t turns = 0;; turns = turns + 1) {
    }
}
