#include "api/dataflow/dataflow_api.h"

// It would end after centuries. A loop with no way out is a deadlock.
void kernel_main() {
    for (volatile uint64_t turns = 0; turns != UINT64_MAX; turns = turns + 1) {
    }
}
