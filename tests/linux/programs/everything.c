// Threads on every hart, fork, mmap, floats, a misaligned access and vector instructions. Each prints what it found.
#define _GNU_SOURCE
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { HARTS = 4, THREADS = 8, ADDITIONS = 2000, WORDS = 1000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static long total, harts_seen, vectors_kept;

// The sum of the squares.
static long with_vectors(const int32_t* words, long count) {
    long sum = 0;
    for (long done, part; count > 0; words += done, count -= done, sum += part)
        __asm__ volatile(
            ".option push\n.option arch, +v\n"
            "vsetvli %0, %3, e32, m2, ta, ma\n vle32.v v2, (%2)\n vmul.vv v2, v2, v2\n"
            "vmv.s.x v4, zero\n vredsum.vs v4, v2, v4\n vmv.x.s %1, v4\n"
            ".option pop"
            : "=&r"(done), "=r"(part)
            : "r"(words), "r"(count)
            : "memory");
    return sum;
}

// Two threads share each hart, and this spins for longer than a tick, so the kernel must switch the vector registers.
static long keeps_vector(long value) {
    long back;
    __asm__ volatile(
        ".option push\n.option arch, +v\n"
        "vsetivli zero, 8, e64, m1, ta, ma\n vmv.v.x v8, %1\n"
        "li t0, 12000000\n 1: addi t0, t0, -1\n bnez t0, 1b\n"
        "vslidedown.vi v9, v8, 7\n vmv.x.s %0, v9\n"
        ".option pop"
        : "=r"(back)
        : "r"(value)
        : "t0");
    return back == value;
}

static void* work(void* argument) {
    const long number = (long)argument;
    cpu_set_t hart;
    CPU_ZERO(&hart);
    CPU_SET(number % HARTS, &hart);
    sched_setaffinity(0, sizeof hart, &hart);
    __atomic_fetch_or(&harts_seen, 1 << sched_getcpu(), __ATOMIC_RELAXED);
    __atomic_fetch_add(&vectors_kept, keeps_vector(1000 + number), __ATOMIC_RELAXED);
    for (int n = 0; n < ADDITIONS; ++n) {
        pthread_mutex_lock(&lock);
        ++total;
        pthread_mutex_unlock(&lock);
    }
    return NULL;
}

int main(int count, char** arguments) {
    pthread_t threads[THREADS];
    for (long n = 0; n < THREADS; ++n) pthread_create(&threads[n], NULL, work, (void*)n);
    for (int n = 0; n < THREADS; ++n) pthread_join(threads[n], NULL);
    printf("threads %ld on %#lx, %ld kept their vectors\n", total, harts_seen, vectors_kept);

    const int file = open("/tmp/words", O_RDWR | O_CREAT, 0600);
    if (ftruncate(file, WORDS * 4) != 0) return 1;
    int32_t* const shared = mmap(NULL, WORDS * 4, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    volatile int* const own = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *own = 1;
    if (fork() == 0) {
        for (int n = 0; n < WORDS; ++n) shared[n] = n;
        *own = 2;
        mprotect((void*)own, 4096, PROT_READ);
        *own = 3;
        _exit(0);
    }
    int status;
    wait(&status);
    printf("fork %s, own page %d\n", WTERMSIG(status) == SIGSEGV ? "faulted" : "went on", *own);

    long vector_bytes, misaligned;
    __asm__("csrr %0, 0xc22" : "=r"(vector_bytes));
    printf("vectors %ld of %ld bits\n", with_vectors(shared, WORDS), 8 * vector_bytes);
    __asm__("ld %0, 6(%1)" : "=r"(misaligned) : "r"(shared));
    printf("misaligned %#lx, floats %.6f\n", misaligned, exp(count));
}
