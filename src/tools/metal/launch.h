// What a worker's mailboxes say of the program that it runs.
#pragma once

#include <array>
#include <vector>

#include "chips/chip_spec.h"
#include "chips/tile_map.h"
#include "probes/watched_memory.h"
#include "tools/metal/memory_map.h"

namespace ttcpu::metal {

constexpr u32 kBrisc = 0, kUnpacker = 1, kMath = 2, kPacker = 3, kNcrisc = 4, kProcessors = 5;
constexpr u32 kMostCircularBuffers = 64, kMostSemaphores = 16, kSemaphoreBytes = 16;
constexpr u32 kGoMessagesBytes = 64;

/// The Tensix semaphore that counts the parts of Dst that math has given to the packer.
constexpr u32 kDstSemaphore = 1;

constexpr bool is_compute(u32 hart) { return hart >= kUnpacker && hart <= kPacker; }

struct CircularBuffer {
    u32 address, bytes, pages, page_bytes;

    [[nodiscard]] bool holds(u64 start, u64 length) const { return start >= address && start + length <= end(); }
    [[nodiscard]] u32 end() const { return address + bytes; }
};

/// One of a circular buffer's two counters.
struct PageCounter {
    u32 buffer;
    bool counts_pushes;
};

struct Launch {
    struct Processor {
        bool is_enabled;
        u16 kernel_id;
        u32 text_start, text_bytes;  // where the hart runs it

        [[nodiscard]] bool holds(u32 pc) const { return is_enabled && pc - text_start < text_bytes; }
    };

    std::array<Processor, kProcessors> processors;             // by hart
    std::array<CircularBuffer, kMostCircularBuffers> buffers;  // of no bytes where there is none
    u32 operation;                                             // the host's number for it; 0 if it gave none
    u32 semaphores, semaphores_end;
    bool shares_nocs;  // processors then count their requests together, in L1
    u32 first_remote_buffer;

    /// Whether a read or write pointer that is aimed there belongs to its buffer. One that is undeclared has no place.
    [[nodiscard]] bool may_point_into(u32 buffer, u64 address) const {
        return buffers[buffer].bytes != 0 ? buffers[buffer].holds(address, 0) : buffer < first_remote_buffer;
    }
};

class Mailboxes {
public:
    Mailboxes(const MemoryMap& map, const ChipSpec& spec, const WatchedMemory& l1) : map_(map), spec_(spec), l1_(l1) {}

    [[nodiscard]] u32 go_address() const;
    [[nodiscard]] bool is_go() const { return read<u8>(go_address()) == map_.go; }

    /// Of the launch that runs, or that firmware is preparing.
    [[nodiscard]] u32 launch_address() const;
    [[nodiscard]] Launch launch() const;
    [[nodiscard]] Launch::Processor processor(u32 hart) const;

    /// Of an Ethernet tile that has a link, by TT-Metal's number: its first may run on the tile's second hart.
    [[nodiscard]] Launch::Processor ethernet_processor(u32 n) const;

    [[nodiscard]] u32 common_argument(u32 hart, u32 index) const;

    [[nodiscard]] u32 operation() const { return read<u32>(launch_address() + map_.operation); }

    /// Whether a recent launch belonged to this operation.
    [[nodiscard]] bool remembers(u32 operation) const;

    [[nodiscard]] Coordinate logical() const { return {read<u8>(map_.logical_x), read<u8>(map_.logical_y)}; }

    /// Below this lie TT-Metal's own data and the kernels' code.
    [[nodiscard]] u32 unreserved_start() const { return read<u32>(map_.unreserved_start); }

private:
    [[nodiscard]] Launch::Processor processor_in(u32 message, u32 config_base, u32 n) const;

    /// A kernel may have overwritten what the address came from.
    template <class Number>
    [[nodiscard]] Number read(u64 address) const {
        return address + sizeof(Number) <= l1_.size() ? read_as<Number>(l1_.data() + address) : 0;
    }

    const MemoryMap& map_;
    const ChipSpec& spec_;
    const WatchedMemory& l1_;
};

inline std::optional<PageCounter> page_counter_at(const MemoryMap& map, u32 address) {
    const u32 buffer = (address - map::kStreams.start) / map::kStreamStride, index = address % map::kStreamStride / 4;
    if (buffer >= kMostCircularBuffers || (index != map.received_register && index != map.acked_register))
        return std::nullopt;
    return PageCounter{buffer, index == map.received_register};
}

u32 address_of(const MemoryMap& map, PageCounter counter);

}  // namespace ttcpu::metal
