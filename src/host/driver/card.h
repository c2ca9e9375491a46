// The card behind the stand-in: libttcpu.so, running on a thread of its own, and the host memory that it may reach.
#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "chips/chip_spec.h"
#include "host/driver/files.h"
#include "host/free_clock.h"

namespace ttcpu::driver {

class Card {
public:
    /// Starts the card if this process has none yet. It lasts as long as the process.
    static Card& get();
    static bool is_started();
    /// Started by this process, and not by one that it was forked from.
    static bool is_ours();

    [[nodiscard]] u32 read_configuration(const Node& node, u32 offset) const;
    [[nodiscard]] const PcieSpec& link() const { return *link_; }

    /// Where a BAR starts on the card's bus, in whose addresses the next two work.
    [[nodiscard]] u64 bar(const Node& node, u32 number) const;
    void read(u64 address, void* data, u32 bytes) const { library_.read(address, data, bytes); }
    void write(u64 address, const void* data, u32 bytes);

    /// Lends the card this thread for a moment.
    void run_for_waiting_host() const { library_.clock(1); }

    /// Puts every chip back as it was at power-on.
    void reset();

    /// Lets a chip reach host memory. Returns its address on the NoC, or nothing if there is no room.
    std::optional<u64> pin(const Node& node, u64 start, u64 bytes, bool from_top);
    void unpin(const Node& node, u64 noc_address);

    /// The pinned memory at an address that `pin` gave.
    [[nodiscard]] u8* pinned(u32 chip, u64 noc_address, u32 bytes);

private:
    struct Library {
        void (*init)();
        void (*set_callbacks)(void (*)(u64, void*, u32), void (*)(u64, const void*, u32));
        u32 (*read_configuration)(u32, u32);
        void (*read)(u64, void*, u32);
        void (*write)(u64, const void*, u32);
        void (*clock)(u32);
        bool (*tick)();
        void (*follow_host_waits)();
    };

    struct Pin {
        u64 start, bytes;
    };

    Card();
    void open_way_to_host(u32 chip, u64 bar2);
    [[nodiscard]] u64 reach() const;
    u8* host_memory(u64 address, u32 bytes);

    Library library_{};
    const PcieSpec* link_ = nullptr;
    pid_t owner_;
    std::mutex pins_mutex_, reset_mutex_;
    std::map<u64, Pin> pins_;         // by the address that leaves the card
    std::map<u32, u64> translating_;  // BAR 2 of each chip that has had a pin
    std::unique_ptr<FreeClock> clock_;
};

}  // namespace ttcpu::driver
