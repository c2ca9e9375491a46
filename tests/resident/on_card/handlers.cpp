// One image for most tests. A comment that starts with "here" lets a test find its line.
constexpr uint32_t kIn = 0, kOther = 1, kWords = 2, kArrivals = 3, kColumn = 4, kScratch = 5, kOut = 16, kOtherOut = 17;
constexpr uint32_t kWordBytes = 64;  // a page of kWords, kArrivals, kColumn and kScratch

static Flow input_flow(const Command& command) {
    // Blocks of two by two tiles, from the first two of four rows.
    const char* const patterns[] = {"AAAB", "b", "ABABBABAABABBABAABABBABA", "AC"};
    return Flow(Flow::kIn, patterns[command[3]], kIn, kOther, {command[0], 0, command[2], 2, 2, 2, 2 * command[2]});
}

static Flow output_flow(const Command& command) {
    return Flow(Flow::kOut, "BBA", kOtherOut, kOut, {command[1], 0, command[2], 4, 4});
}

#if !ON_COMPUTE
static volatile uint32_t* words(uint32_t address) { return reinterpret_cast<volatile uint32_t*>(address); }

static void fill(uint32_t address, uint32_t value) {
    for (uint32_t n = 0; n < kWordBytes / 4; ++n) words(address)[n] = value;
}

static void push_word(uint32_t buffer, uint32_t value) {
    reserve_back(buffer, 1);
    fill(get_write_ptr(buffer), value);
    push_back(buffer, 1);
}

static uint32_t pop_word(uint32_t buffer) {
    wait_front(buffer, 1);
    const uint32_t value = words(get_read_ptr(buffer))[kWordBytes / 4 - 1];
    pop_front(buffer, 1);
    return value;
}

HANDLER(flows) { carry(input_flow(command), output_flow(command)); }

/// The reader serves the rows and the writer the columns, both at once. Block k holds the sender's core, and k.
HANDLER(broadcasts) {
    Line line = ON_READER ? row_of(command) : column_of(command);
    const uint32_t buffer = ON_READER ? kWords : kColumn, own = command.first + command.rank, ahead = command[1];
    for (uint32_t k = 0; k < command[0] + ahead; ++k) {
        line.sender = k % line.count;
        if (k >= ahead) add_to_result(pop_word(buffer) * (own + 1) * (k - ahead + 1));
        if (k < command[0]) broadcast(line, buffer, 1, [&](uint32_t to) { fill(to, 1000 * own + k); });
    }
}
#endif

#if ON_READER
HANDLER(echo) { add_to_result(command.rank == 0 ? command[0] : 0); }
HANDLER(truncate) { add_to_result(int32_t(command.real(0))); }

HANDLER(weigh) {
    for (uint32_t n = 1; n <= command[0]; ++n) add_to_result(n * command[n]);
}

HANDLER(describe) {
    const Span share = command.split(command[1]);
    reserve_back(kWords, 1);
    const uint32_t page = get_write_ptr(kWords);
    fill(page, command.rank);
    words(page)[1] = command.size;
    words(page)[2] = share.first;
    words(page)[3] = share.count;
    push_back(kWords, 1);
}

/// A core keeps a word from command to command.
HANDLER(store) {
    words(get_write_ptr(kScratch))[0] = command[0];
    add_to_result(command.rank == 0 ? get_write_ptr(kScratch) : 0);
}

HANDLER(append) {
    volatile uint32_t& word = words(get_write_ptr(kScratch))[0];
    word = 10 * word + command[0];
    add_to_result(word);
}

HANDLER(hold) {
    const volatile uint32_t& word = words(get_write_ptr(kScratch))[0];
    while (word == 0) invalidate_l1_cache();  // here: endless
}

HANDLER(bump) {
    const uint32_t line = get_write_ptr(kScratch);
    noc_async_read(region_address(command[0], 0), line, kWordBytes);
    read_barrier();
    words(line)[0] += 1;
    noc_async_write(line, region_address(command[0], 0), kWordBytes);
}

HANDLER(twice) {
    const Span share = command.split(command[2]);
    for (uint32_t n = 0; n < share.count; ++n) read_pages(kIn, command[0], share.first + n);
}

HANDLER(unread) {
    for (uint32_t n = 0; n < command[2]; ++n) read_pages(kIn, command[0], n);
}

HANDLER(mistake) {
    if (command.rank != command[1]) return;
    if (command[0] == 0) fail(42);              // here: fail
    if (command[0] == 1) arrive(kArrivals, 1);  // here: arrive
    if (command[0] == 2) push_word(kWords, 1), emit(kWords, 1, 0, kArrivals, 0);
    if (command[0] == 3) emit(kWords, 1, command.size, kArrivals, 0);
    if (command[0] == 4) emit(kWords, 1, 0, kArrivals, pages_of(kArrivals));
    if (command[0] == 5) arrive(kArrivals, 1, 8);
    if (command[0] == 6) push_word(kWords, 1), reserve_back(kWords, pages_of(kWords));
    if (command[0] == 7) wait_until([] { return false; });
    if (command[0] == 8) broadcast(row_of(command), kWords, 1, [](uint32_t to) { fill(to, 0); });
    if (command[0] == 10) words(0x41000000)[0] = 1;  // here: wild
    if (command[0] == 9) {
        noc_nonposted_writes_acked[noc_index] += 1;  // as a miscounted multicast does
        write_barrier();
    }
}

/// Joins the ranks' digits in order, as a polynomial hash: its value, and the power of its length.
HANDLER(reduce) {
    const Reduce place = command[0] != 0 ? by_tree(command) : by_owner(command);
    arrive(kArrivals, place.parts);
    take(kArrivals);
    uint32_t value = command.rank + 1, power = 31;
    for (uint32_t slot = 0; slot < place.parts; ++slot) {
        const volatile uint32_t* const part = words(get_read_ptr(kArrivals) + slot * kWordBytes);
        value = value * part[1] + part[0];
        power *= part[1];
    }
    release(kArrivals);
    reserve_back(kWords, 1);
    fill(get_write_ptr(kWords), value);
    words(get_write_ptr(kWords))[1] = power;
    push_back(kWords, 1);
}

HANDLER(ring) {
    const uint32_t before = (command.rank + command.size - 1) % command.size;
    for (uint32_t round = 0; round < command[0]; ++round) {
        arrive(kArrivals, 1, round % 8);
        take(kArrivals);
        add_to_result(words(get_read_ptr(kArrivals) + round % 3 * kWordBytes)[0] * (command.rank + 1) * (round + 1));
        release(kArrivals);
        if (round + 1 < command[0]) give_credit(kArrivals, before);
    }
}

struct Note {
    uint32_t sender, number, hops, padding[29];
};

/// Every core sends numbered notes to every core, which fails if one is out of order.
HANDLER(all_to_all) {
    Router<Note> router(command);
    uint16_t expected[RT_MOST_CORES] = {};
    for (uint32_t n = 0; n < command[0]; ++n)
        for (uint32_t rank = 0; rank < command.size; ++rank)
            if (!router.send(rank, {command.rank, n, 0, {}})) fail(1);
    while (const uint32_t count = router.take())
        for (uint32_t n = 0; n < count; ++n) {
            if (router[n].number != expected[router[n].sender]++) fail(2);
            add_to_result(1);
            router.consume();
        }
}

/// Each hop looks the next rank up in DRAM.
HANDLER(wander) {
    Router<Note> router(command);
    if (!router.send(command.rank, {command.rank, 0, command[1], {}})) fail(1);
    while (const uint32_t count = router.take())
        for (uint32_t n = 0; n < count; ++n) {
            Note& note = router[n];
            if (note.hops-- == 0) {
                add_to_result((note.sender + 1) * command.rank);
                router.consume();
                continue;
            }
            read_pages(kWords, command[0], (command.rank + note.hops) % 128);
            router.forward(pop_word(kWords) % command.size, note);
        }
}

/// The result is how many could be sent, at first and then once more for each that was consumed.
HANDLER(quota) {
    Router<uint32_t> router(command);
    while (router.send(command.rank, 1)) add_to_result(1);
    while (const uint32_t count = router.take())
        for (uint32_t n = 0; n < count; ++n) {
            router.consume();
            while (router[n] != 0 && router.send(command.rank, 0)) add_to_result(1);
        }
}

HANDLER(misroute) {
    Router<uint32_t> router(command);
    if (command[0] == 2) return;
    if (!router.send(1, 0)) fail(1);
    while (const uint32_t count = router.take())  // here: take
        for (uint32_t n = 0; n < 2 * count * command[0]; ++n) router.consume();
}
#elif ON_WRITER
HANDLER(describe) { write_pages(kWords, command[0], command.first + command.rank); }

HANDLER(twice) {
    const Span share = command.split(command[2]);
    for (uint32_t n = 0; n < share.count; ++n) write_pages(kOut, command[1], share.first + n);  // here: unordered
}

HANDLER(starved) { wait_front(kOut, 1); }

HANDLER(reduce) {
    const Reduce place = command[0] != 0 ? by_tree(command) : by_owner(command);
    if (place.is_root) return add_to_result(pop_word(kWords));
    emit(kWords, 1, place.parent, kArrivals, place.slot);
}

HANDLER(ring) {
    for (uint32_t round = 0; round < command[0]; ++round) {
        push_word(kWords, 100 * command.rank + round);
        if (round != 0) await_credit();
        emit(kWords, 1, (command.rank + 1) % command.size, kArrivals, round % 3, round % 8);
    }
}
#else
#include "api/compute/eltwise_binary.h"

static void double_tiles(uint32_t from, uint32_t to, uint32_t count) {
    tile_regs_acquire();
    wait_front(from, count);  // here: input
    for (uint32_t n = 0; n < count; ++n) add_tiles(from, from, n, n, n);
    pop_front(from, count);
    tile_regs_commit();
    reserve_back(to, count);  // here: output
    tile_regs_wait();
    for (uint32_t n = 0; n < count; ++n) pack_tile(n, to);
    tile_regs_release();
    push_back(to, count);
}

static void double_each(uint32_t count) {
    compute_kernel_hw_startup(kIn, kIn, kOut);
    add_init(kIn, kIn, true);  // it adds to Dst, so what a failed command left there would show
    for (uint32_t n = 0; n < count; ++n) double_tiles(kIn, kOut, 1);
}

HANDLER(twice) { double_each(command.split(command[2]).count); }
HANDLER(unread) { double_each(command[2]); }
HANDLER(starved) { double_each(1); }
HANDLER(weigh) { add_to_result(command[command[0]]); }

HANDLER(flows) {
    const Flow input = input_flow(command), output = output_flow(command);
    double_each(0);
    for (uint32_t k = 0; k < command[2]; ++k) double_tiles(input.buffer_of(k), output.buffer_of(k), 4);
}
#endif
