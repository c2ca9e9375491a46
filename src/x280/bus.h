// What surrounds a hart, at physical addresses.
#pragma once

#include <array>

#include "base/types.h"

namespace ttcpu::x280 {

constexpr u32 kLineBytes = 64, kPageBytes = 4096, kPhysicalBits = 47;
constexpr u64 line_of(u64 address) { return address & ~u64{kLineBytes - 1}; }
constexpr u64 page_of(u64 address) { return address & ~u64{kPageBytes - 1}; }

/// Lines that a hart may use without asking its bus.
struct Shortcuts {
    static constexpr u32 kEntries = 8192;

    struct alignas(32) Entry {
        u64 for_loads, for_stores;  // keys
        u64 to_host;                // what to add to an address
    };

    static constexpr size_t index(u64 address) { return address / kLineBytes % kEntries; }
    static constexpr u64 key(u64 address) { return address | (kLineBytes - 1); }  // so zeros match nothing

    std::array<Entry, kEntries> entries{};
};

/// No access crosses a line, and one that returns false becomes an access fault.
class Bus {
public:
    enum class Atomics : u8 { kNone, kOperations, kReservationsToo };

    virtual bool fetch(u64 line, u8* data) = 0;
    virtual bool load(u64 address, void* data, u32 bytes) = 0;
    virtual bool store(u64 address, const void* data, u32 bytes) = 0;
    virtual Atomics begin_atomic(u64 address) = 0;

    /// What a load would give, with no effect on anything. False unless all of it is memory.
    virtual bool peek(u64 address, void* data, u32 bytes) = 0;

    virtual u64 cycles() = 0;
    virtual u64 time() = 0;
    /// The hart's wires, as bits of mip.
    [[nodiscard]] virtual u64 interrupts(u32 hart) const = 0;
    /// The same for an instruction that reads mip, which so may tell the time.
    virtual u64 read_interrupts() = 0;
    virtual u64 handler_of_rnmi_exceptions() = 0;

protected:
    ~Bus() = default;
};

}  // namespace ttcpu::x280
