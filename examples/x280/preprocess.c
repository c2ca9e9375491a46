// Plain C, whose loops the compiler vectorises. Each hart feeds one Tensix core.
#include "ring.h"
#include "x280.h"

enum { SIDE = 64, TILE = 32, FACE = 16, DATUMS = TILE * TILE };

static void to_grey(const uint8_t* restrict rgb, uint8_t* restrict grey) {
    for (int i = 0; i < SIDE * SIDE; ++i) grey[i] = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) >> 8;
}

// A tile holds its four faces of 16 x 16 one after the other.
static void halve_into_faces(const uint8_t* restrict grey, uint16_t* restrict tile) {
    for (int face = 0; face < 4; ++face)
        for (int y = 0; y < FACE; ++y, tile += FACE) {
            const uint8_t* from = grey + 2 * (face / 2 * FACE + y) * SIDE + 2 * (face % 2) * FACE;
            for (int x = 0; x < FACE; ++x)
                tile[x] = from[2 * x] + from[2 * x + 1] + from[SIDE + 2 * x] + from[SIDE + 2 * x + 1];
        }
}

static void standardise_to_bfloat16(uint16_t* tile) {
    uint32_t sum = 0, squares = 0;
    for (int i = 0; i < DATUMS; ++i) sum += tile[i], squares += tile[i] * tile[i];
    const double mean = (double)sum / DATUMS;
    const float centre = mean, scale = 1 / __builtin_sqrt((double)squares / DATUMS - mean * mean + 1);
    for (int i = 0; i < DATUMS; ++i) {
        const union {
            float value;
            uint32_t bits;
        } scaled = {(tile[i] - centre) * scale};
        tile[i] = (scaled.bits + 0x8000) >> 16;
    }
}

long x280_main(int hart, const uint64_t* args) {
    const uint32_t count = args[1];
    const uint8_t* picture = (const uint8_t*)args[0] + (size_t)hart * count * 3 * SIDE * SIDE;
    volatile Ring* ring = x280_window(hart, x280_tile(args[3 + 2 * hart], args[4 + 2 * hart]), args[2]);
    for (uint32_t n = 0; n < count; ++n, picture += 3 * SIDE * SIDE) {
        uint8_t grey[SIDE * SIDE];
        _Alignas(64) uint16_t tile[DATUMS];
        to_grey(picture, grey);
        halve_into_faces(grey, tile);
        standardise_to_bfloat16(tile);

        while (n - ring->taken == RING_SLOTS) {
        }
        x280_fence();
        memcpy((void*)ring->slots[n % RING_SLOTS], tile, sizeof tile);
        x280_fence();
        ring->filled = n + 1;
    }
    return 0;
}
