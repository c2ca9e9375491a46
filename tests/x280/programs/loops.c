// Ordinary C for the compiler to vectorise as it likes. All inputs and outputs lie in one structure.
#include "x280.h"

#define N 333
#define EACH for (int i = 0; i < N; ++i)
#define KERNEL static __attribute__((noinline)) void

typedef struct {
    uint64_t bytes;
    uint8_t rgb[3 * N], grey[N];
    int16_t shorts[N];
    int32_t ints[N], counts[256];
    uint64_t longs[N];
    _Float16 halves[N];
    float floats[N], matrix[18][18], product[18][18];
    double doubles[N], sums[4];
} Data;

KERNEL to_grey(Data* d) {
    EACH d->grey[i] = (77 * d->rgb[3 * i] + 150 * d->rgb[3 * i + 1] + 29 * d->rgb[3 * i + 2] + 128) >> 8;
}

KERNEL to_floats(Data* d) {
    EACH d->floats[i] = d->grey[i] > 100 ? __builtin_sqrtf(d->grey[i]) / 3 : d->shorts[i] * 0.37f;
    EACH d->halves[i] = (_Float16)d->floats[i] * (_Float16)0.3 + d->grey[i];
    EACH d->doubles[i] = __builtin_fma(d->floats[i], d->ints[i], (double)d->longs[N - 1 - i]) / (i + 1);
}

KERNEL multiply(Data* d) {
    memcpy(d->matrix, d->floats, sizeof d->matrix);
    memset(d->product, 0, sizeof d->product);
    for (int i = 0; i < 18; ++i)
        for (int k = 0; k < 18; ++k)
            for (int j = 0; j < 18; ++j) d->product[i][j] += d->matrix[i][k] * d->matrix[j][k];
}

KERNEL reduce(Data* d) {
    double sum = 0;
    int64_t dot = 0;
    uint32_t most = 0, bits = 0;
    EACH sum += d->doubles[i];
    EACH dot += d->shorts[i] * d->grey[i];
    EACH most = (uint32_t)d->ints[i] > most ? (uint32_t)d->ints[i] : most;
    EACH bits += __builtin_popcountl(d->longs[i]) + __builtin_clzl(d->longs[i] | 1);
    d->sums[0] = sum, d->sums[1] = dot, d->sums[2] = most, d->sums[3] = bits;
}

KERNEL mix_integers(Data* d) {
    memset(d->counts, 0, sizeof d->counts);
    EACH __atomic_fetch_add(&d->counts[d->grey[i]], 1, __ATOMIC_RELAXED);
    EACH d->ints[i] = d->ints[i] / (d->grey[i] + 1) + d->counts[d->rgb[i]] + (int)d->floats[i];
    EACH d->shorts[i] = d->ints[i] > 32767 ? 32767 : d->ints[i] < -32768 ? -32768 : d->ints[i];
    EACH d->rgb[i] = (d->rgb[i] + d->grey[i] + 1) / 2;
    EACH d->longs[i] = (d->longs[i] << 13 | d->longs[i] >> 51) * 0x9E3779B97F4A7C15 % 1000003;
    EACH for (int32_t seen = 0; !__atomic_compare_exchange_n(d->counts, &seen, seen ^ i, 1, 0, 0);) {}
}

KERNEL sort(uint64_t* values, int count) {
    if (count < 2) return;
    int below = 0;
    for (int i = 0; i < count; ++i)
        if (values[i] < values[count - 1] || i == count - 1) {
            const uint64_t value = values[i];
            values[i] = values[below];
            values[below++] = value;
        }
    sort(values, below - 1);
    sort(values + below, count - below);
}

void run(Data* d) {
    void (*const volatile steps[])(Data*) = {to_grey, to_floats, multiply, reduce, mix_integers};
    for (int step = 0; step < 5; ++step) steps[step](d);
    sort(d->longs, N);
}
