// Notices waits that the idle probe cannot prove: routers and multiplexers count as they poll, and some kernels poll
// another tile. A drowsy tile only gets its turns later, so a wrong guess costs time and changes no result.
#pragma once

#include "noc/packet.h"

namespace ttcpu {

class Drowsiness {
public:
    enum class Mood : u8 { kAwake, kDozing, kAsleep, kPollingAfar };

    /// What a turn of the harts did.
    struct Turn {
        u64 instructions, bytes_moved;
        bool used_tensix;
        std::span<const noc::Packet* const> sent;
    };

    /// For tiles that may doze even if they poll only L1.
    void doze_readily() { dozes_readily_ = true; }

    void on_counter_read() { ++counter_reads_; }
    void on_counter_write() { wrote_counter_ = true; }
    void on_input() { silence_ = 0; }

    /// `is_waiting` if no hart can run before the inbox is taken in.
    void begin_run(const noc::Packets& inbox, bool is_waiting);
    void after_turn(const Turn& turn);

    [[nodiscard]] Mood mood() const { return mood_; }
    [[nodiscard]] bool is_long_silent() const;

private:
    bool is_repeat(const noc::Packet& packet);

    u64 silence_, silence_in_run_;  // instructions since anything new came in or went out
    u64 last_request_, last_answer_;
    u32 repeats_, counter_reads_;
    bool wrote_counter_, dozes_readily_;
    Mood mood_;
};

}  // namespace ttcpu
