// What the thread and the handler agree on.
#pragma once

#include <stdint.h>

enum { kMostNeighbours = 15, kVerticesOfCore = 32 };

struct Neighbours {
    uint32_t count, vertices[kMostNeighbours];
};
