#include "api/compute/common.h"

void kernel_main() {
#ifdef TRISC_MATH
    asm volatile(".word 0xFFFFFFFF");
#endif
}
