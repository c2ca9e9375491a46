#include "machine/mail.h"

namespace ttcpu {

Mail::Mail(const Topology& topology, u32 threads)
    : topology_(topology), desks_(threads), summaries_(topology.tile_ids()), dram_places_(topology.tile_ids()) {}

void Mail::start_round() { ++round_; }

void Mail::clear() { full_bags_.clear(); }

void Mail::put_in_order(std::vector<Letter>& letters, noc::Packets& packets) {
    if (!std::ranges::is_sorted(letters, {}, &Letter::order)) std::ranges::sort(letters, {}, &Letter::order);
    packets.clear();
    for (const Letter& letter : letters) {
        __builtin_prefetch(letter.packet);  // it is often in another core's cache
        packets.push_back(letter.packet);
    }
    letters.clear();
}

const noc::Packets& Mail::inbox(TileId tile, u32 thread) {
    Desk& desk = desks_[thread];
    for (const Bag* const bag : full_bags_) {
        if (!bag->receivers.has(tile)) continue;
        for (const Broadcast& broadcast : bag->for_chip[chip_of(tile)])
            if (broadcast.receivers[index_of(tile)]) desk.merged.push_back(broadcast.letter);
        if (bag->addressees.has(tile))
            desk.merged.insert(desk.merged.end(), bag->for_tile[tile].begin(), bag->for_tile[tile].end());
    }
    put_in_order(desk.merged, desk.inbox);
    return desk.inbox;
}

/// A thread empties its own bag, as it first needs it in a round.
Mail::Bag& Mail::open_bag(u32 thread) {
    Desk& desk = desks_[thread];
    Bag& bag = desk.bags[round_ % 2];
    if (bag.round == round_) return bag;
    bag.round = round_;
    bag.for_tile.resize(topology_.tile_ids());
    bag.for_chip.resize(topology_.chips());
    bag.addressees.take_each([&](TileId tile) { bag.for_tile[tile].clear(); });
    bag.receivers.clear();
    for (auto& broadcasts : bag.for_chip) broadcasts.clear();
    bag.for_devices.clear();
    bag.store.clear();
    desk.outbox.store = &bag.store;
    for (DramQueue& queue : desk.outbox.for_dram) queue.clear();
    desk.sorted_for_dram = {};
    return bag;
}

Outbox& Mail::outbox(u32 thread) {
    open_bag(thread);
    return desks_[thread].outbox;
}

void Mail::sort_broadcast(Bag& bag, Letter letter) const {
    const noc::Packet& packet = *letter.packet;
    const Floorplan& floorplan = topology_.floorplan(packet.chip);
    Broadcast& broadcast = bag.for_chip[packet.chip].emplace_back(Broadcast{letter, {}});
    floorplan.for_each_worker(packet.noc, packet.rectangle >> 12, packet.rectangle, [&](Node node) {
        if (floorplan.id(node) == packet.origin.tile) return;
        broadcast.receivers[node.index] = true;
        bag.receivers.add(floorplan.id(node));
    });
}

void Mail::sort(TileId sender, u32 thread) {
    Desk& desk = desks_[thread];
    Bag& bag = desk.bags[round_ % 2];
    Outbox& outbox = desk.outbox;
    Summary summary{.dram_bytes = u32(std::exchange(outbox.dram_bytes, 0)),
                    .thread = u8(thread),
                    .has_packets = !outbox.packets.empty(),
                    .has_writes = std::exchange(outbox.writes_dram, false)};
    for (u64 order = u64{sender} << 32; const noc::Packet* const packet : outbox.packets) {
        const Letter letter{order++, packet};
        summary.has_writes |= packet->kind != noc::PacketKind::kRead && packet->kind != noc::PacketKind::kReadResponse;
        if (packet->is_broadcast) {
            sort_broadcast(bag, letter);
        } else if (packet->to.has_harts() && packet->chip < topology_.chips()) {
            const TileId receiver = tile_id(packet->chip, packet->to.index);
            bag.for_tile[receiver].push_back(letter);
            bag.addressees.add(receiver);
            bag.receivers.add(receiver);
        } else {
            bag.for_devices.push_back(letter);
        }
    }
    outbox.packets.clear();
    for (u32 bank = 0; summary.dram_bytes != 0 && bank < Outbox::kMostBanks; ++bank) {
        const u32 end = outbox.for_dram[bank].end(), first = std::exchange(desk.sorted_for_dram[bank], end);
        dram_places_[sender][bank] = {first, end};
        summary.banks |= u8(u32(first != end) << bank);
    }
    summaries_[sender] = summary;
}

const Mail::Collected& Mail::collect(std::span<const TileId> senders) {
    collected_.dram_bytes = 0;
    collected_.has_writes = false;
    dram_senders_.clear();
    full_bags_.clear();
    std::bitset<256> threads;
    for (const TileId sender : senders) {
        const Summary summary = summaries_[sender];
        collected_.dram_bytes += summary.dram_bytes;
        collected_.has_writes |= summary.has_writes;
        if (summary.banks != 0) dram_senders_.push_back(sender);
        if (!summary.has_packets || threads[summary.thread]) continue;
        threads[summary.thread] = true;
        full_bags_.push_back(&desks_[summary.thread].bags[round_ % 2]);
    }
    collected_.receivers.clear();
    for (const Bag* const bag : full_bags_) {
        collected_.receivers.add(bag->receivers);
        for_devices_.insert(for_devices_.end(), bag->for_devices.begin(), bag->for_devices.end());
    }
    put_in_order(for_devices_, collected_.for_devices);
    list_banks();
    return collected_;
}

void Mail::list_banks() {
    collected_.banks.clear();
    for (auto first = dram_senders_.begin(), end = first; first != dram_senders_.end(); first = end) {
        u32 banks = 0;
        for (; end != dram_senders_.end() && chip_of(*end) == chip_of(*first); ++end) banks |= summaries_[*end].banks;
        for (; banks != 0; banks &= banks - 1)
            collected_.banks.push_back({chip_of(*first), u32(std::countr_zero(banks)), {first, end}});
    }
}

}  // namespace ttcpu
