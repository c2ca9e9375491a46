// Messages between ranks, through the Open MPI that TT-Metal has loaded and started. Calls must not overlap.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "base/types.h"

namespace ttcpu {

class Mpi {
public:
    struct Message {
        u32 rank;  // the sender
        std::vector<u8> bytes;
    };

    /// Null until TT-Metal has started MPI, and after its end. `before_end` is called as MPI_Finalize begins.
    static std::unique_ptr<Mpi> join(void (*before_end)());

    /// Open MPI leaves its file of shared memory to mpirun to delete, so each lone process would leave one behind.
    /// TT-Metal starts MPI only after the card, so this is called as a device closes and as the process ends.
    static void unlink_lone_segment();

    static u32 rank();
    static u32 ranks();

    /// It does not wait. Messages to one rank arrive in order.
    void send(u32 rank, std::vector<u8> bytes);
    std::optional<Message> receive();

    /// How many messages have been sent.
    [[nodiscard]] u64 sent() const { return sent_; }

    /// Whether that rank has received all of its own among the first `count`.
    bool have_arrived(u32 rank, u64 count);

private:
    struct Flight {
        u64 number;
        void* request;
        std::vector<u8> bytes;
    };

    static void forget_arrived(std::deque<Flight>& flights);

    std::vector<std::deque<Flight>> flights_;  // to each rank
    u64 sent_ = 0;
};

}  // namespace ttcpu
