// The four functions that the compiler may call even in freestanding code. Built so that it makes no such call here.
#include "x280.h"

typedef uint64_t __attribute__((may_alias)) word;

__attribute__((weak)) void* memmove(void* to, const void* from, size_t bytes) {
    unsigned char* t = to;
    const unsigned char* f = from;
    if ((uintptr_t)t - (uintptr_t)f < bytes) {
        while (bytes-- != 0) t[bytes] = f[bytes];
        return to;
    }
    if (((uintptr_t)t | (uintptr_t)f) % sizeof(word) == 0)
        for (; bytes >= sizeof(word); bytes -= sizeof(word), t += sizeof(word), f += sizeof(word))
            *(word*)t = *(const word*)f;
    while (bytes-- != 0) *t++ = *f++;
    return to;
}

__attribute__((weak)) void* memcpy(void* to, const void* from, size_t bytes) { return memmove(to, from, bytes); }

__attribute__((weak)) void* memset(void* to, int value, size_t bytes) {
    unsigned char* t = to;
    if ((uintptr_t)t % sizeof(word) == 0)
        for (; bytes >= sizeof(word); bytes -= sizeof(word), t += sizeof(word))
            *(word*)t = 0x0101010101010101ul * (unsigned char)value;
    while (bytes-- != 0) *t++ = (unsigned char)value;
    return to;
}

__attribute__((weak)) int memcmp(const void* a, const void* b, size_t bytes) {
    for (const unsigned char *x = a, *y = b; bytes != 0; --bytes, ++x, ++y)
        if (*x != *y) return *x - *y;
    return 0;
}
