#include "machine/scheduler.h"

namespace ttcpu {
namespace {

constexpr u64 kTurnOverhead = 200;     // what running a tile at all costs, as work
constexpr u64 kWorthSharing = 12'000;  // below this, waking helpers costs more than they save
constexpr u64 kDramBytesWorthSharing = 128 * 1024;

/// Packets lie far apart, and often in another core's cache.
template <class Visit>
void for_each_packet(const noc::Packets& packets, Visit visit) {
    constexpr size_t kAhead = 12;
    for (size_t n = 0; n < packets.size(); ++n) {
        if (n + kAhead < packets.size()) {
            __builtin_prefetch(packets[n + kAhead]);
            __builtin_prefetch(packets[n + kAhead]->payload());
        }
        visit(packets[n]);
    }
}

}  // namespace

u64 Scheduler::round(u64 quantum) {
    if (chips_.code.is_crowded()) [[unlikely]] {
        chips_.for_each_tile([](HartTile& tile) { tile.harts().code().forget_all(); });
        chips_.code.clear();
    }
    ++state_.rounds;
    for (Stores& stores : stores_) stores[state_.rounds % 2].clear();
    running_.clear();
    state_.ready.take_each([&](TileId id) { running_.push_back(id); });
    run_tiles(quantum);

    u64 work = kTurnOverhead;
    arriving_.clear();
    for (const TileId id : running_) {
        HartTile& tile = chips_.tile(id);
        work += work_[id];
        requeue(tile);
        arriving_.insert(arriving_.end(), tile.outbox.begin(), tile.outbox.end());
        tile.outbox.clear();
    }
    if (!running_.empty() && quantum != 0) state_.cycles += work / running_.size();
    route();
    chips_.tools.probes.tell(Probe::kTurns, &Listener::after_round, running_);
    if (first_fault_) [[unlikely]]
        throw std::exchange(first_fault_, std::nullopt)->second;
    return work;
}

void Scheduler::note(const Fault& fault, u32 order) {
    const std::scoped_lock lock(fault_mutex_);
    if (!first_fault_ || order < first_fault_->first) first_fault_.emplace(order, fault);
}

// Small rounds stay on the calling thread. Work is judged by the tiles' last runs, then by the ones just made.
void Scheduler::run_tiles(u64 quantum) {
    const auto run_tile = [&](u32 item, u32 thread) {
        const TileId id = running_[item];
        if (item + 1 < running_.size()) chips_.tile(running_[item + 1]).prefetch();
        try {
            work_[id] = kTurnOverhead + chips_.tile(id).run(stores_[thread][state_.rounds % 2], quantum);
        } catch (const Fault& fault) {
            note(fault, id);
        }
    };
    const auto count = u32(running_.size());
    u64 expected = 0, longest = 0, done = 0;
    for (const TileId id : running_) {
        expected += work_[id];
        longest = std::max(longest, work_[id]);
    }
    expected -= longest;
    for (u32 item = 0; item < count; ++item) {
        if (item != 0) expected = done / item * (count - item - 1);
        if (expected >= kWorthSharing && pool_.size() > 1) return pool_.run(item, count, run_tile);
        run_tile(item, 0);
        done += work_[running_[item]];
    }
}

void Scheduler::hand_over(const noc::Packet& packet, TileId tile) {
    chips_.tile(tile).inbox.push_back(&packet);
    state_.ready.add(tile);
    inboxes_wait_ = true;
}

/// For tiles without harts.
void Scheduler::serve(const noc::Packet& packet) {
    Chip& chip = chips_.chip(packet.chip);
    try {
        if (packet.kind == noc::PacketKind::kRead) {
            chip.tile(packet.reply_to.index).serve_read(packet, [&](u8* to) {
                chip.read(packet.noc, packet.to, packet.address, to, packet.bytes);
            });
        } else {
            for_each_run(packet,
                         [&](u64 address, const u8* data, u32 bytes) { chip.write(packet.to, address, data, bytes); });
            if (!packet.is_acknowledged_elsewhere()) return;
            chip.tile(packet.reply_to.index).complete(packet, noc::packets_in(chip.floorplan.spec().noc, packet));
        }
        state_.ready.add(chip.floorplan.id(packet.reply_to));
    } catch (Fault& fault) {
        blame_sender(chips_.topology, packet, fault);
        note(fault, packet.origin.tile);
    }
}

// A tile takes in its own packets when it next runs, while its L1 is in that thread's cache.
void Scheduler::route() {
    inboxes_wait_ = false;
    busy_banks_.clear();
    const auto banks_per_chip = u32(chips_.topology.spec().dram.size());
    u64 dram_bytes = 0;
    bool dram_answers_tiles = false;
    for_each_packet(arriving_, [&](const noc::Packet* packet) {
        is_worth_polling_ |= packet->kind != noc::PacketKind::kRead && packet->kind != noc::PacketKind::kReadResponse;
        if (packet->is_broadcast) {
            const Floorplan& floorplan = chips_.topology.floorplan(packet->chip);
            floorplan.for_each_worker(packet->noc, packet->rectangle >> 12, packet->rectangle, [&](Node node) {
                if (const TileId id = floorplan.id(node); id != packet->origin.tile) hand_over(*packet, id);
            });
        } else if (packet->to.has_harts()) {
            hand_over(*packet, tile_id(packet->chip, packet->to.index));
        } else if (packet->to.kind == NodeKind::kDram) {
            const u32 bank = packet->chip * banks_per_chip + packet->to.index;
            if (for_dram_[bank].empty()) busy_banks_.push_back(bank);
            for_dram_[bank].push_back(packet);
            dram_bytes += sizeof(noc::Packet) + packet->bytes;
            dram_answers_tiles |= packet->kind == noc::PacketKind::kRead || packet->is_acknowledged_elsewhere();
        } else {
            serve(*packet);
        }
    });
    if (dram_bytes == 0) return;
    std::ranges::sort(busy_banks_);
    const auto serve_bank = [&](u32 item, u32 /*thread*/) {
        noc::Packets& packets = for_dram_[busy_banks_[item]];
        for_each_packet(packets, [&](const noc::Packet* packet) { serve(*packet); });
        packets.clear();
    };
    const auto banks = u32(busy_banks_.size());
    if (dram_bytes >= kDramBytesWorthSharing && !dram_answers_tiles && pool_.size() > 1)
        return pool_.run(0, banks, serve_bank);
    for (u32 bank = 0; bank < banks; ++bank) serve_bank(bank, 0);
}

}  // namespace ttcpu
