// Goes before each kernel here.
#include "api/dataflow/dataflow_api.h"

// Marks its scope for the timing model, with two RISC-V hints that do nothing.
struct Zone {
    FORCE_INLINE Zone() { asm volatile("slti x0, x0, 1" ::: "memory"); }
    FORCE_INLINE ~Zone() { asm volatile("slti x0, x0, 2" ::: "memory"); }
};
