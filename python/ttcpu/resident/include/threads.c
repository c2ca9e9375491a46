// What runs round thread_main. The host fills each cluster's rt_thread, and takes the harts back once one has stopped.
#include "resident/threads.h"

#include "resident/protocol.h"

// The large windows.
enum { BANKS = 0, POSTED_BANKS = BANKS + RT_MOST_BANKS, PEERS = POSTED_BANKS + RT_MOST_BANKS, DESK = PEERS + RT_PORTS };

#define ONE_CHANNEL (1u << 28)  // so that stores keep their order
#define TIMER_LIMITS ((volatile uint64_t*)0x02004000)
#define CALLER ((uintptr_t)__builtin_return_address(0) - 2)

static volatile struct rt_thread* self;
static volatile struct rt_thread* peers[RT_PORTS];
static char *banks[RT_MOST_BANKS], *posted_banks[RT_MOST_BANKS];
static volatile struct rt_desk* desk;
static volatile struct rt_port* port;

static struct {
    _Alignas(X280_LINE_BYTES) void (*volatile function)(void*);  // null while the hart is free
    void* volatile argument;
} tasks[X280_HARTS];

static struct {
    bool is_pending;
    rt_word result;
    uintptr_t caller;
} tickets[RT_RING];

static rt_word issued, pending;

static _Noreturn void stop(rt_word cause, rt_word detail, uintptr_t place) {
    volatile struct rt_stop* const own = &self->stops[x280_hart()];
    __asm__ volatile("csrw mie, zero");
    own->detail = detail;
    own->place[0] = (rt_word)place;
    own->place[1] = (rt_word)(place >> 32);
    x280_fence();
    own->cause = cause;
    for (;;) __asm__ volatile("wfi");
}

// The watchdog runs while a hart is in the program's code. It rests in the runtime's waits, as whatever is awaited
// there has a limit of its own.
static void start_watchdog(void) {
    TIMER_LIMITS[x280_hart()] = x280_time() + ((uint64_t)self->deadline[1] << 32 | self->deadline[0]);
}

static void rest_watchdog(void) { TIMER_LIMITS[x280_hart()] = UINT64_MAX; }

#define AWAIT(condition)                   \
    do {                                   \
        rest_watchdog();                   \
        while (!(condition)) x280_fence(); \
        x280_fence();                      \
        start_watchdog();                  \
    } while (0)

__attribute__((used)) static void on_watchdog(uintptr_t place) { stop(RT_STUCK, 0, place); }

// Exceptions go on to the image's own handler, with their return address.
__attribute__((naked, aligned(4))) static void on_trap(void) {
    __asm__("csrr t0, mcause; csrr a0, mepc; bltz t0, on_watchdog; csrr t0, mscratch; jr t0");
}

static void install_watchdog(void) {
    rest_watchdog();
    x280_fence();
    __asm__ volatile("csrrw t0, mtvec, %0; csrw mscratch, t0; csrw mie, %1; csrsi mstatus, 8"
                     :
                     : "r"(on_trap), "r"(1 << 7)
                     : "t0");
}

static void require_main(uintptr_t caller) {
    if (x280_hart() != 0 || self->rank != 0) stop(RT_NOT_MAIN, 0, caller);
}

void rt_fail(uint32_t code) { stop(RT_USER, code, CALLER); }

uint32_t rt_cores(void) { return self->cores; }

void rt_return_word(uint32_t word) {
    require_main(CALLER);
    if (self->word_count == RT_THREAD_WORDS) stop(RT_TOO_MANY_WORDS, RT_THREAD_WORDS, CALLER);
    self->words[self->word_count] = word;
    self->word_count = self->word_count + 1;
}

static void give_task(int hart, void (*function)(void*), void* argument, uintptr_t caller) {
    if (tasks[hart].function != NULL) stop(RT_HART_IS_BUSY, (rt_word)hart, caller);
    tasks[hart].argument = argument;
    x280_fence();
    tasks[hart].function = function;
}

static _Noreturn void serve_tasks(int hart) {
    for (;;) {
        AWAIT(tasks[hart].function != NULL);
        tasks[hart].function(tasks[hart].argument);
        x280_fence();
        tasks[hart].function = NULL;
    }
}

static void await_tasks(void) {
    for (int hart = 1; hart < X280_HARTS; ++hart) AWAIT(tasks[hart].function == NULL);
}

static void require_helper(int hart, uintptr_t caller) {
    require_main(caller);
    if (hart < 1 || hart >= X280_HARTS) stop(RT_NO_SUCH_HART, (rt_word)hart, caller);
}

void rt_spawn(int hart, void (*function)(void*), void* argument) {
    require_helper(hart, CALLER);
    give_task(hart, function, argument, CALLER);
}

bool rt_join(int hart, uint32_t microseconds) {
    require_helper(hart, CALLER);
    const uint64_t end = x280_time() + (uint64_t)microseconds * X280_TICKS_PER_US;
    AWAIT(tasks[hart].function == NULL || x280_time() >= end);
    const bool has_returned = tasks[hart].function == NULL;
    x280_fence();
    return has_returned;
}

struct share {
    rt_work* work;
    void* argument;
    uint32_t first_rank, size;
};

static void do_share(void* given) {
    const struct share* const share = given;
    share->work(share->argument, share->first_rank + (uint32_t)x280_hart(), share->size);
}

static void share_out(struct share share, uintptr_t caller) {
    for (int hart = 1; hart < X280_HARTS; ++hart) give_task(hart, do_share, &share, caller);
    do_share(&share);
    await_tasks();
}

void rt_parallel(rt_work* work, void* argument) {
    require_main(CALLER);
    share_out((struct share){work, argument, 0, X280_HARTS}, CALLER);
}

// Each cluster has the image at an address of its own, so a function travels as its distance from thread_main.
void rt_parallel_all(rt_work* work, void* argument, size_t bytes) {
    require_main(CALLER);
    if (bytes > sizeof self->call.argument) stop(RT_LONG_CALL, (rt_word)bytes, CALLER);
    rt_word words[RT_CALL_WORDS] = {0};
    memcpy(words, argument, bytes);
    const rt_word size = self->size, number = ++self->call.number;
    for (rt_word rank = 1; rank < size; ++rank) {
        volatile struct rt_call* const call = &peers[rank]->call;
        for (size_t n = 0; n * sizeof(rt_word) < bytes; ++n) call->argument[n] = words[n];
        call->function = (rt_word)((uintptr_t)work - (uintptr_t)thread_main);
        x280_fence();
        call->number = number;
    }
    share_out((struct share){work, argument, 0, X280_HARTS * size}, CALLER);
    for (rt_word rank = 1; rank < size; ++rank) AWAIT(self->served[rank] == number);
}

static _Noreturn void serve_calls(void) {
    for (rt_word number = 1;; ++number) {
        AWAIT(self->call.number == number);
        rt_work* const work = (rt_work*)((uintptr_t)thread_main + (uintptr_t)(int32_t)self->call.function);
        void* const argument = (void*)self->call.argument;
        share_out((struct share){work, argument, X280_HARTS * self->rank, X280_HARTS * self->size}, 0);
        peers[0]->served[self->rank] = number;
    }
}

static rt_word bank_of(uint32_t region) { return region % RT_MOST_BANKS; }
static rt_word start_of(uint32_t region) { return region - region % X280_LINE_BYTES; }
static bool is_own(uint32_t region) { return region % X280_LINE_BYTES / RT_MOST_BANKS == self->cluster; }

void* rt_region(uint32_t region) {
    return is_own(region) ? x280_cached(x280_dram(start_of(region))) : banks[bank_of(region)] + start_of(region);
}

void rt_push(uint32_t region, size_t offset, const void* from, size_t bytes) {
    if (is_own(region)) stop(RT_PUSH_TO_SELF, 0, CALLER);
    if ((offset | bytes) % X280_LINE_BYTES != 0 || (uintptr_t)from % sizeof(uint64_t) != 0)
        stop(RT_PUSH_OF_PARTS, 0, CALLER);
    char* const start = banks[bank_of(region)] + start_of(region);
    const rt_word room = *(volatile rt_word*)(start - X280_LINE_BYTES);
    if (offset > room || bytes > room - offset) stop(RT_PUSH_PAST_END, room, CALLER);
    if (bytes == 0) return;
    typedef uint64_t __attribute__((may_alias)) part;
    volatile part* const posted = (volatile part*)(posted_banks[bank_of(region)] + start_of(region) + offset);
    const size_t last = bytes / sizeof(part) - 1;
    for (size_t n = 0; n < last; ++n) posted[n] = ((const part*)from)[n];
    x280_fence();
    ((volatile part*)(start + offset))[last] = ((const part*)from)[last];
    x280_fence();
}

void* rt_page(uint32_t tensor, uint32_t page, uint32_t page_bytes) {
    const size_t stride = (page_bytes + X280_LINE_BYTES - 1) & -(size_t)X280_LINE_BYTES;
    return banks[page % self->bank_count] + tensor + page / self->bank_count * stride;
}

static void ring_bell(void) {
    x280_fence();
    desk->bell.value = 1;
}

/// The ring has room for more events than can be pending, so the dispatcher never waits for `read`.
static void take_events(void) {
    for (rt_word read = port->read.value; read != port->posted.value; port->read.value = ++read) {
        x280_fence();
        const volatile struct rt_event* const event = &port->events[read % RT_RING];
        const rt_word slot = event->tag;
        if (event->status != RT_DONE) {
            self->failure = *event;
            stop(RT_COMMAND_FAILED, 0, tickets[slot].caller);
        }
        tickets[slot].result = event->value;
        tickets[slot].is_pending = false;
        --pending;
    }
}

rt_ticket rt_submit_words(uint32_t handler, uint32_t first, uint32_t count, const uint32_t* words, size_t word_count) {
    require_main(CALLER);
    if (word_count > RT_ARGUMENTS) stop(RT_TOO_MANY_ARGUMENTS, RT_ARGUMENTS, CALLER);
    const rt_word slot = issued % RT_RING;
    if (pending == RT_MOST_PENDING || tickets[slot].is_pending)
        AWAIT((take_events(), pending < RT_MOST_PENDING && !tickets[slot].is_pending));
    const rt_word submitted = port->submitted.value;
    volatile struct rt_command* const command = &port->commands[submitted % RT_RING];
    command->handler = (handler & RT_HANDLER_MASK) | (first == RT_ANY_CORES ? RT_ANYWHERE : 0);
    command->first = first;
    command->count = count;
    command->tag = slot;
    for (size_t n = 0; n < RT_ARGUMENTS; ++n) command->arguments[n] = n < word_count ? words[n] : 0;
    x280_fence();
    port->submitted.value = submitted + 1;
    ring_bell();
    tickets[slot].is_pending = true;
    tickets[slot].caller = CALLER;
    ++pending;
    return issued++;
}

static bool has_ended(rt_ticket ticket, uintptr_t caller) {
    require_main(caller);
    if (issued - 1 - ticket >= (issued < RT_RING ? issued : RT_RING)) stop(RT_NO_SUCH_TICKET, ticket, caller);
    take_events();
    return !tickets[ticket % RT_RING].is_pending;
}

bool rt_poll(rt_ticket ticket) { return has_ended(ticket, CALLER); }

uint32_t rt_wait(rt_ticket ticket) {
    AWAIT(has_ended(ticket, CALLER));
    return tickets[ticket % RT_RING].result;
}

static void* reach(unsigned window, const volatile struct rt_spot* spot, uint32_t mode) {
    const uint64_t address = (uint64_t)spot->address[1] << 32 | spot->address[0];
    return x280_large_window(window, x280_tile(spot->x, spot->y) | mode, address);
}

static void open_windows(void) {
    for (rt_word n = 0; n < self->bank_count; ++n) {
        banks[n] = reach(BANKS + n, &self->banks[n], ONE_CHANNEL);
        posted_banks[n] = reach(POSTED_BANKS + n, &self->banks[n], ONE_CHANNEL | X280_POSTED);
    }
    for (rt_word rank = 0; rank < self->size; ++rank) peers[rank] = reach(PEERS + rank, &self->peers[rank], 0);
    desk = reach(DESK, &self->desk, 0);
    port = &desk->ports[self->port];
}

long x280_main(int hart, const uint64_t* args) {
    self = (volatile struct rt_thread*)args[0];
    install_watchdog();
    if (hart != 0) serve_tasks(hart);
    open_windows();
    if (self->rank != 0) serve_calls();

    ring_bell();  // a thread that was stopped may have left commands
    AWAIT(port->posted.value == port->submitted.value);
    port->read.value = port->posted.value;
    const uint64_t start = x280_time();
    const rt_word result = thread_main((const rt_word*)self->arguments);
    await_tasks();
    AWAIT((take_events(), pending == 0));
    self->ticks = (rt_word)(x280_time() - start);
    stop(RT_RETURNED, result, 0);
}
