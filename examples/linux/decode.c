// An ordinary Linux program: threads decode JPEG files with stb_image, and each feeds its tiles to one Tensix core.
//   decode --count FILE...            prints how many tiles each file has
//   decode RING X Y X Y X Y X Y FILE...   streams them into the rings at RING in the L1 of those cores
#include <pthread.h>
#include <stdbool.h>
#include <string.h>

#define STB_IMAGE_IMPLEMENTATION
#define STBI_ONLY_JPEG
#include <stb/stb_image.h>

#include "../x280/ring.h"
#include "x280.h"

enum { CORES = 4, TILE = 32, FACE = 16 };

typedef struct {
    int width, height;
    uint8_t* grey;  // null if the file cannot be decoded
} Picture;

typedef struct {
    volatile Ring* ring;
    char **files, **end;  // of which it takes every fourth
    bool has_failed;
} Feeder;

static uint16_t to_bfloat16(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits >> 16;
}

// A tile holds its four faces of 16 x 16 one after the other. Beyond the picture's edges it is zero.
static void cut(const Picture* picture, int left, int top, uint16_t* tile) {
    for (int face = 0; face < 4; ++face)
        for (int y = top + face / 2 * FACE; y < top + (face / 2 + 1) * FACE; ++y)
            for (int x = left + face % 2 * FACE; x < left + (face % 2 + 1) * FACE; ++x) {
                const bool is_inside = picture->grey != NULL && x < picture->width && y < picture->height;
                *tile++ = is_inside ? to_bfloat16(picture->grey[(size_t)y * picture->width + x] / 128.0f - 1) : 0;
            }
}

static void push(volatile Ring* ring, uint32_t n, const uint16_t* tile) {
    while (n - ring->taken == RING_SLOTS) {
    }
    x280_fence();
    memcpy((void*)ring->slots[n % RING_SLOTS], tile, sizeof ring->slots[0]);
    x280_fence();
    ring->filled = n + 1;
}

// The core waits for all of its tiles, so a file that is damaged after its header gives zeros.
static void* feed(void* argument) {
    Feeder* const feeder = argument;
    uint32_t sent = 0;
    for (char** file = feeder->files; file < feeder->end; file += CORES) {
        Picture picture;
        stbi_info(*file, &picture.width, &picture.height, NULL);
        picture.grey = stbi_load(*file, &picture.width, &picture.height, NULL, 1);
        if (picture.grey == NULL) {
            fprintf(stderr, "cannot decode %s: %s\n", *file, stbi_failure_reason());
            feeder->has_failed = true;
        }
        for (int top = 0; top < picture.height; top += TILE)
            for (int left = 0; left < picture.width; left += TILE) {
                _Alignas(64) uint16_t tile[TILE * TILE];
                cut(&picture, left, top, tile);
                push(feeder->ring, sent++, tile);
            }
        stbi_image_free(picture.grey);
    }
    return NULL;
}

static int count_tiles(char** files) {
    for (int width, height; *files != NULL; ++files) {
        if (!stbi_info(*files, &width, &height, NULL)) {
            fprintf(stderr, "%s is no JPEG file that stb_image can read\n", *files);
            return 1;
        }
        printf("%d\n", (width + TILE - 1) / TILE * ((height + TILE - 1) / TILE));
    }
    return 0;
}

int main(int count, char** arguments) {
    if (count > 1 && strcmp(arguments[1], "--count") == 0) return count_tiles(arguments + 2);
    if (count < 3 + 2 * CORES) {
        fprintf(stderr, "usage: decode --count FILE... | decode RING X Y X Y X Y X Y FILE...\n");
        return 2;
    }
    Feeder feeders[CORES];
    pthread_t threads[CORES];
    for (int core = 0; core < CORES; ++core) {
        const uint32_t target = x280_tile(atoi(arguments[2 + 2 * core]), atoi(arguments[3 + 2 * core]));
        volatile Ring* const ring = x280_window(core, target, atol(arguments[1]));
        feeders[core] = (Feeder){ring, arguments + 2 + 2 * CORES + core, arguments + count, false};
        if (pthread_create(&threads[core], NULL, feed, &feeders[core]) != 0) abort();
    }
    bool has_failed = false;
    for (int core = 0; core < CORES; ++core) {
        pthread_join(threads[core], NULL);
        has_failed |= feeders[core].has_failed;
    }
    return has_failed;
}
