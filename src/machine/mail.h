// Carries packets from one round to the next. The thread that has run a tile sorts what it sent by destination, and the
// one that runs a receiver merges that in the order of the senders' ids. So no one thread handles every packet.
#pragma once

#include <bitset>

#include "machine/chips.h"
#include "machine/tile_set.h"

namespace ttcpu {

class Mail {
public:
    /// A bank of DRAM that has requests to serve.
    struct Bank {
        u32 chip, bank;
        std::span<const TileId> senders;
    };

    /// What a round has sent.
    struct Collected {
        TileSet receivers;
        noc::Packets for_devices;  // tiles that have no harts and are not DRAM, and those of far chips
        std::vector<Bank> banks;
        u64 dram_bytes;
        bool has_writes;
    };

    Mail(const Topology& topology, u32 threads);

    /// What was sent in the last round can be received in this one, and then is gone.
    void start_round();

    // On the thread that runs the tile.

    /// It lasts until this thread asks again.
    [[nodiscard]] const noc::Packets& inbox(TileId tile, u32 thread);
    [[nodiscard]] Outbox& outbox(u32 thread);
    /// Empties that outbox.
    void sort(TileId sender, u32 thread);

    /// When all of these have been sorted. The answer lasts until the next round.
    const Collected& collect(std::span<const TileId> senders);

    /// Gives each sender's entries, from the first up to the end. Any thread may ask.
    template <class Visit>
    void for_each_sender(const Bank& bank, Visit visit) const {
        for (const TileId sender : bank.senders) {
            const DramQueue& queue = desks_[summaries_[sender].thread].outbox.for_dram[bank.bank];
            const auto [first, end] = dram_places_[sender][bank.bank];
            if (first != end) visit(queue.at(first), queue.at(end));
        }
    }

    /// Drops all that is on its way.
    void clear();

private:
    struct Letter {
        u64 order;  // its sender, and then its place among that one's
        const noc::Packet* packet;
    };

    struct Broadcast {
        Letter letter;
        std::bitset<tile_id(1, 0)> receivers;  // by their index
    };

    /// What one thread's tiles have sent in one round.
    struct alignas(64) Bag {
        TileSet receivers, addressees;  // the second leaves out those of broadcasts
        std::vector<std::vector<Letter>> for_tile;
        std::vector<std::vector<Broadcast>> for_chip;
        std::vector<Letter> for_devices;
        u64 round = 0;  // in any other, it counts as empty
        alignas(64) noc::PacketStore store;
    };

    struct alignas(64) Desk {
        std::array<Bag, 2> bags;  // this round's, and the last one's
        Outbox outbox;
        std::array<u32, Outbox::kMostBanks> sorted_for_dram{};
        std::vector<Letter> merged;
        noc::Packets inbox;
    };

    /// Of a tile's last run.
    struct Summary {
        u32 dram_bytes;
        u8 thread, banks;  // a bit for each bank
        bool has_packets, has_writes;
    };

    Bag& open_bag(u32 thread);
    void sort_broadcast(Bag& bag, Letter letter) const;
    void list_banks();
    static void put_in_order(std::vector<Letter>& letters, noc::Packets& packets);

    const Topology& topology_;
    std::vector<Desk> desks_;
    std::vector<Summary> summaries_;
    std::vector<std::array<std::pair<u32, u32>, Outbox::kMostBanks>> dram_places_;
    std::vector<const Bag*> full_bags_;  // as last collected
    std::vector<TileId> dram_senders_;
    std::vector<Letter> for_devices_;
    Collected collected_{};
    u64 round_ = 0;
};

}  // namespace ttcpu
