// Reads more than the caches hold, and so pushes out whatever they had.
#include "x280.h"

long x280_main(int hart, const uint64_t* args) {
    long sum = hart;
    for (uint64_t at = 0; at < 3 << 20; at += X280_LINE_BYTES) sum += *(volatile char*)(args[0] + at);
    return sum;
}
