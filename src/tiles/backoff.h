// Back-off: the scheduler's one rule for waits that the idle probe cannot prove. Routers and multiplexers count as they
// poll, and some kernels poll another tile. A tile that polls and sends nothing new only gets its turns later, so a
// wrong guess costs time and changes no result.
#pragma once

#include "noc/packet.h"

namespace ttcpu {

class Backoff {
public:
    /// When a tile whose harts can still run gets its next turn, unless something is written to it first.
    enum class Level : u8 {
        kNone,         // in the next round
        kYielding,     // when no other tile is ready
        kSilent,       // in turn with all such tiles, one in each call from the host
        kPollingAfar,  // when no other tile is ready, and something has been written anywhere
    };

    /// What a turn of the harts did.
    struct Turn {
        u64 instructions, bytes_moved;
        bool used_tensix;
        std::span<const noc::Packet* const> sent;
    };

    /// For tiles that may back off even if they poll only L1.
    void back_off_readily() { backs_off_readily_ = true; }

    void on_counter_read() { ++counter_reads_; }
    void on_counter_write() { wrote_counter_ = true; }
    void on_input() { silence_ = 0; }

    /// `is_waiting` if no hart can run before the inbox is taken in.
    void begin_run(const noc::Packets& inbox, bool is_waiting);
    void after_turn(const Turn& turn);

    [[nodiscard]] Level level() const { return level_; }
    [[nodiscard]] bool is_silent() const;
    [[nodiscard]] bool is_long_silent() const;

private:
    bool is_repeat(const noc::Packet& packet);

    u64 silence_, silence_in_run_;  // instructions since anything new came in or went out
    u64 last_request_, last_answer_;
    u32 repeats_, counter_reads_;
    bool wrote_counter_, backs_off_readily_;
    Level level_;
};

}  // namespace ttcpu
