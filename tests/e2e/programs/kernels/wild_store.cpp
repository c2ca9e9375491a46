#include "api/dataflow/dataflow_api.h"

void kernel_main() { *reinterpret_cast<volatile uint32_t*>(0x4BAD0000) = 1; }
