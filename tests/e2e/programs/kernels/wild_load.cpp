#include "api/dataflow/dataflow_api.h"

void kernel_main() { [[maybe_unused]] const uint32_t value = *reinterpret_cast<volatile uint32_t*>(0x4BAD0000); }
