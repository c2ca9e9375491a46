// The instructions that set address counters and row counters. Manual: ADCs.md and RWCs.md.
#include "tensix/units.h"

namespace ttcpu::tensix {
namespace {

/// Calls `change` with both channels of each unpacker, and of the packers, that the instruction selects.
template <class Change>
bool for_selected(Coprocessor& tensix, Thread& thread, u32 word, u32 other_thread, Change change) {
    Thread& owner = other_thread == 0 ? thread : tensix.threads[other_thread - 1];
    for (u32 user = 0; user < 3; ++user)
        if (flag(word, 21 + user)) change(owner.address_counters[user]);
    return true;
}

/// The XY and ZW instructions have three bits for each of two counters in each channel.
template <class Change>
bool for_each_of_pair(Coprocessor& tensix, Thread& thread, u32 word, u32 chosen, Change change) {
    const u32 first = word >> 24 >= 0x54 ? kZ : kX;
    return for_selected(tensix, thread, word, field(word, 18, 2), [&](auto& channels) {
        for (u32 n = 0; n < 4; ++n)
            if (flag(chosen, n))
                change(channels[n / 2][first + n % 2], field(word, 6 + 3 * n, 3), kAddressCounterMasks[first + n % 2]);
    });
}

}  // namespace

bool setadc(Coprocessor& tensix, Thread& thread, u32 word) {
    const u32 dimension = field(word, 18, 2);
    return for_selected(tensix, thread, word, field(word, 16, 2), [&](auto& channels) {
        channels[field(word, 20, 1)][dimension].set(field(word, 0, 16) & kAddressCounterMasks[dimension]);
    });
}

bool setadcxx(Coprocessor& tensix, Thread& thread, u32 word) {
    return for_selected(tensix, thread, word, 0, [&](auto& channels) {
        channels[0][kX].set(field(word, 0, 10));
        channels[1][kX].set(field(word, 10, 11));
    });
}

bool setadc_pair(Coprocessor& tensix, Thread& thread, u32 word) {
    return for_each_of_pair(tensix, thread, word, word, [](Counter& counter, u32 value, u32) { counter.set(value); });
}

bool incadc_pair(Coprocessor& tensix, Thread& thread, u32 word) {
    return for_each_of_pair(tensix, thread, word, 15,
                            [](Counter& counter, u32 by, u32 mask) { counter.step(by, false, mask); });
}

bool addrcr_pair(Coprocessor& tensix, Thread& thread, u32 word) {
    return for_each_of_pair(tensix, thread, word, word,
                            [](Counter& counter, u32 by, u32 mask) { counter.step(by, true, mask); });
}

bool setrwc(Coprocessor& tensix, Thread& thread, u32 word) {
    if (gives_back_early(tensix, field(word, 22, 2) & ~thread.settings.keep_valid)) return false;
    for (u32 file = 0; file < 2; ++file)
        if (Counter& row = thread.src_row[file]; flag(word, file))
            row.set((field(word, 6 + 4 * file, 4) + (flag(word, 18 + file) ? row.carriage : 0)) % kSrcRows);
    if (Counter& row = thread.dst_row; flag(word, 2) || flag(word, 21)) {
        const u32 carriage = flag(word, 20) ? row.carriage : 0;
        row.set((field(word, 14, 4) + (flag(word, 21) ? row.value : carriage)) % Dst::kRows);
    }
    if (flag(word, 3)) thread.fidelity = 0;
    finish_with_src(tensix, thread, word);
    return true;
}

bool incrwc(Coprocessor& /*tensix*/, Thread& thread, u32 word) {
    for (u32 file = 0; file < 2; ++file)
        thread.src_row[file].step(field(word, 6 + 4 * file, 4), flag(word, 18 + file), kSrcRows - 1);
    thread.dst_row.step(field(word, 14, 4), flag(word, 20), Dst::kRows - 1);
    return true;
}

}  // namespace ttcpu::tensix
