// A RAM whose writes can be noticed. Every write to L1 passes here or makes the same check.
#pragma once

#include <span>

#include "base/fault.h"
#include "base/mapping.h"

namespace ttcpu {

class WatchedMemory {
public:
    static constexpr u32 kLineShift = 6;
    static constexpr u32 kMarkBytes = 32 * 1024;  // one for each line, just below the data
    static constexpr u32 kSlackBytes = 4096;      // kernels read whole rows, which may overhang the end

    class Owner {
    public:
        /// Called when a write touches a marked line.
        virtual void on_marked_write(u32 address, u32 bytes) = 0;

    protected:
        ~Owner() = default;
    };

    WatchedMemory(u32 bytes, Owner& owner)
        : mapping_(kMarkBytes + bytes + kSlackBytes, Mapping::Use::kScattered), size_(bytes), owner_(owner) {}

    [[nodiscard]] u32 size() const { return size_; }
    [[nodiscard]] u8* data() const { return mapping_.data() + kMarkBytes; }
    [[nodiscard]] u8& mark(u32 address) const { return mapping_.data()[address >> kLineShift]; }

    [[nodiscard]] const u8* for_reading(u64 address, u64 bytes) const {
        if (address > size_ || bytes > size_ - address) [[unlikely]]
            fail_at(address < u64{2} * size_ ? FaultKind::kL1OutOfBounds : FaultKind::kWildAddress, address,
                    "An access of {} bytes leaves L1, which ends at {:#x}.", bytes, size_);
        return data() + address;
    }

    /// The owner hears of the write first. It only schedules work, so the order does not show.
    [[nodiscard]] u8* for_writing(u64 address, u32 bytes) {
        const u8* const start = for_reading(address, bytes);
        if (bytes != 0 && any_mark(u32(address), bytes)) owner_.on_marked_write(u32(address), bytes);
        return const_cast<u8*>(start);
    }

    /// A hint that a write is coming.
    void prefetch(u64 address) const {
        if (address >= size_) return;
        __builtin_prefetch(&mark(u32(address)));
        __builtin_prefetch(data() + address);
    }

    /// Zeroes the data and the marks.
    void clear() { mapping_.clear(); }
    void clear_marks() { std::memset(mapping_.data(), 0, kMarkBytes); }

private:
    [[nodiscard]] bool any_mark(u32 address, u32 bytes) const {
        const u8* line = &mark(address);
        const u8* const end = &mark(address + bytes - 1) + 1;
        u64 marks = 0;
        for (; end - line >= 8; line += 8) marks |= read_as<u64>(line);
        return (marks | (read_as<u64>(line) & ((u64{1} << 8 * (end - line)) - 1))) != 0;
    }

    Mapping mapping_;
    u32 size_;
    Owner& owner_;
};

}  // namespace ttcpu
