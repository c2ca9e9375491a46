#include "tensix/debug_bus.h"

namespace ttcpu::tensix {
namespace {

constexpr u32 kRowCounterDaisy = 3, kAddressCounterDaisy = 6, kSelfTestSignal = 255, kGroupBits = 128;

/// The 32 bits from `first` of a daisy, whose groups lie end to end.
struct BusWindow {
    u32 first, bits = 0;

    void show(u32 place, u32 value) {
        if (place - first < 32) bits |= value << (place - first);
        if (first - place < 32) bits |= value >> (first - place);
    }
    void show(u32 place, u32 pitch, const Counter& counter) {
        show(place, counter.value);
        show(place + pitch, counter.carriage);
    }
};

void show_row_counters(const Coprocessor& tensix, BusWindow& window) {
    const auto [src_pitch, dst_pitch, first_fidelity_bit] = tensix.spec.row_counter_signals;
    const u32 start = 2 * kGroupBits;
    for (const Thread& thread : tensix.threads) {
        for (u32 file = 0; file < 2; ++file)
            window.show(start + 2 * src_pitch * (kThreads * file + thread.index), src_pitch, thread.src_row[file]);
        window.show(start + 4 * kThreads * src_pitch + 2 * dst_pitch * thread.index, dst_pitch, thread.dst_row);
        window.show(4 * kGroupBits + first_fidelity_bit + 2 * thread.index, thread.fidelity);
    }
}

void show_address_counters(const Coprocessor& tensix, u32 signal, BusWindow& window) {
    const u32 user = signal / 2, start = signal * kGroupBits;
    const AddressCounters& counters =
        tensix.threads[user == kPackerCounters ? 2 : 0].address_counters[user][signal % 2];
    window.show(start, 18, counters[kX]);
    window.show(start + 64, 16, counters[kY]);
    window.show(start + 96, 8, counters[kZ]);
    window.show(start + 112, 8, counters[kW]);
}

}  // namespace

u32 read_debug_bus(const Coprocessor& tensix, u32 control) {
    const u32 signal = field(control, 0, 16), daisy = field(control, 16, 8), word = field(control, 25, 2);
    if (!flag(control, 29)) return 0;
    if (signal == kSelfTestSignal) return std::array<u32, 4>{daisy, 0xA5A5'A5A5, 0x5A5A'5A5A, 0xA5A5'A5A5}[word];
    BusWindow window{signal * kGroupBits + 32 * word};
    if (daisy == kRowCounterDaisy && signal >= 2 && signal <= 4) {
        show_row_counters(tensix, window);
    } else {
        refuse_if(daisy != kAddressCounterDaisy || signal >= 6, Missing::kDebugSignals);
        show_address_counters(tensix, signal, window);
    }
    return window.bits;
}

}  // namespace ttcpu::tensix
