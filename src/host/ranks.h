// This process as one of several ranks that share a machine: it sends its far links' writes, and takes in the others'.
// It lasts as long as the process, and does nothing until it is started. Calls must not overlap.
#pragma once

#include <chrono>
#include <functional>

#include "host/mpi.h"
#include "machine/machine.h"
#include "tools/hang/rank_standstills.h"

namespace ttcpu {

class Ranks {
public:
    using Clock = std::chrono::steady_clock;

    /// MPI has no wait that leaves the processor to others.
    static constexpr std::chrono::microseconds kNap{200}, kShortNap{20};

    /// `before_end` is called as MPI ends, and must say goodbye and leave.
    void start(u32 rank, u32 ranks, void (*before_end)());
    [[nodiscard]] bool are_several() const { return !peers_.empty(); }

    /// With no machine, what comes over a link is lost, as at a card that is off.
    void receive(Machine* machine);
    void send(Machine& machine);

    /// Rises with each batch of writes that is sent.
    [[nodiscard]] u64 mark() const { return mark_; }
    /// Whether the writes before that mark have been taken, by the ranks that have a card.
    bool have_arrived(u64 mark);

    /// It hears what the other ranks tell, and they are told its news.
    RankStandstills& standstills() { return *standstills_; }

    /// Calls `show` in this rank's turn, if it is in `order`, and returns when all of those have had theirs.
    void take_turns(const std::vector<u32>& order, const std::function<void()>& show);

    /// Whether writes have lately gone both ways, so that more are likely at any moment.
    [[nodiscard]] bool is_lively() const;

    /// For how long a host that polls its card should leave the processor to other ranks.
    std::chrono::microseconds pause_for_waiting_host(bool is_quiet, u64 host_accesses);

    void say_goodbye();
    /// Once it is true, MPI is never called again.
    bool leave_if_all_are_done();

    /// The bytes of the writes that have been sent over far links, with their headers.
    [[nodiscard]] u64 bytes_sent() const { return bytes_sent_; }

private:
    /// A message's last byte.
    enum class Kind : u8 { kHello, kWrites, kStandstill, kShown, kGoodbye };

    /// A rank that opens no card never says hello, and nothing waits for it.
    struct Peer {
        bool has_greeted = false, is_done = false, has_shown = false;
    };

    bool has_joined();
    void tell_standstill();
    void send(u32 rank, Kind kind, std::vector<u8> bytes = {});
    void tell_all(Kind kind, const std::vector<u8>& bytes = {});

    u32 rank_ = 0;
    std::vector<Peer> peers_;  // by rank
    void (*before_end_)() = nullptr;
    std::unique_ptr<Mpi> mpi_;
    std::unique_ptr<RankStandstills> standstills_;
    bool has_left_ = false;
    Clock::time_point last_sent_, last_received_;
    u64 mark_ = 0, bytes_sent_ = 0, idle_calls_ = 0, host_accesses_ = 0;
};

}  // namespace ttcpu
