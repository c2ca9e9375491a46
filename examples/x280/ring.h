// In a Tensix core's L1. An X280 hart fills it, and the core's reader takes from it.
#pragma once

#include <stdint.h>

#define RING_SLOTS 2

typedef struct {
    uint32_t filled, unused[7];
    uint32_t taken, also_unused[7];
    uint16_t slots[RING_SLOTS][32 * 32];
} Ring;
