#include "machine/scheduler.h"

namespace ttcpu {
namespace {

constexpr u64 kQuantum = 1 << 20;
constexpr u64 kTurnOverhead = 200;     // what running a tile at all costs, as work
constexpr u64 kWorthSharing = 12'000;  // below this, waking helpers costs more than they save
constexpr u64 kDramBytesWorthSharing = 128 * 1024;
constexpr u64 kRoundsBetweenNaps = 1024;  // so that a hart that never idles cannot stop the others' clocks

}  // namespace

Scheduler::Scheduler(Chip& chip, u32 threads, std::unique_ptr<Delivery> delivery)
    : chip_(chip),
      pool_(threads),
      delivery_(std::move(delivery)),
      stores_(threads),
      work_(chip.tiles.size()),
      for_dram_(chip.floorplan.spec().dram.size()) {}

bool Scheduler::run(u64 budget) {
    bool may_pass_horizon = true;
    u64 work = 0;
    while (work < budget) {
        if (state_.ready.empty() && !delivery_->holds_packets() && !end_naps(std::exchange(may_pass_horizon, false)))
            return true;
        work += round(kQuantum);
        if (state_.rounds % kRoundsBetweenNaps == 0) end_naps(false);
    }
    while (inboxes_wait_ || delivery_->holds_packets()) round(0);
    return false;
}

bool Scheduler::end_naps(bool however_long) {
    bool woke = false;
    state_.napping.take_each([&](u32 index) {
        Harts& harts = chip_.tile(index).harts();
        if (harts.end_naps(however_long)) {
            state_.ready.add(index);
            woke = true;
        }
        if (harts.is_napping()) state_.napping.add(index);
    });
    return woke;
}

u64 Scheduler::round(u64 quantum) {
    if (chip_.code.is_crowded()) [[unlikely]] {
        for (const auto& tile : chip_.tiles)
            if (tile) tile->harts().code().forget_all();
        chip_.code.clear();
    }
    ++state_.rounds;
    for (Stores& stores : stores_) stores[state_.rounds % 2].clear();
    running_.clear();
    state_.ready.take_each([&](u32 index) { running_.push_back(index); });
    run_tiles(quantum);

    u64 work = kTurnOverhead;
    arriving_.clear();
    for (const u32 index : running_) {
        HartTile& tile = *chip_.tiles[index];
        work += work_[index];
        if (tile.harts().can_run()) state_.ready.add(index);
        if (tile.harts().is_napping()) state_.napping.add(index);
        if (tile.harts().paused() != 0) state_.paused.add(index);
        arriving_.insert(arriving_.end(), tile.outbox.begin(), tile.outbox.end());
        tile.outbox.clear();
    }
    delivery_->choose(arriving_);
    route();
    return work;
}

// Small rounds stay on the calling thread. Work is judged by the tiles' last runs, then by the ones just made.
void Scheduler::run_tiles(u64 quantum) {
    const auto run_tile = [&](u32 item, u32 thread) {
        const u32 index = running_[item];
        work_[index] = kTurnOverhead + chip_.tiles[index]->run(stores_[thread][state_.rounds % 2], quantum);
    };
    const auto count = u32(running_.size());
    u64 expected = 0, longest = 0, done = 0;
    for (const u32 index : running_) {
        expected += work_[index];
        longest = std::max(longest, work_[index]);
    }
    expected -= longest;
    for (u32 item = 0; item < count; ++item) {
        if (item != 0) expected = done / item * (count - item - 1);
        if (expected >= kWorthSharing && pool_.size() > 1) return pool_.run(item, count, run_tile);
        run_tile(item, 0);
        done += work_[running_[item]];
    }
}

void Scheduler::hand_over(const noc::Packet& packet, u32 tile) {
    chip_.tile(tile).inbox.push_back(&packet);
    state_.ready.add(tile);
    inboxes_wait_ = true;
}

/// For tiles without harts.
void Scheduler::serve(const noc::Packet& packet) {
    try {
        if (packet.kind != noc::PacketKind::kRead)
            return for_each_run(
                packet, [&](u64 address, const u8* data, u32 bytes) { chip_.write(packet.to, address, data, bytes); });
        chip_.tile(packet.reply_to.index).complete_read(packet, [&](u8* to) {
            chip_.read(packet.noc, packet.to, packet.address, to, packet.bytes);
        });
        state_.ready.add(packet.reply_to.index);
    } catch (Fault& fault) {
        blame_sender(chip_.floorplan, packet, fault);
        throw;
    }
}

// A tile takes in its own packets when it next runs, while its L1 is in that thread's cache.
void Scheduler::route() {
    inboxes_wait_ = false;
    u64 dram_bytes = 0;
    bool dram_is_read = false;
    for (const noc::Packet* packet : arriving_) {
        if (packet->is_broadcast) {
            chip_.floorplan.for_each_worker(packet->noc, packet->rectangle >> 12, packet->rectangle, [&](Node node) {
                if (node.index != packet->origin.tile) hand_over(*packet, node.index);
            });
        } else if (packet->to.has_harts()) {
            hand_over(*packet, packet->to.index);
        } else if (packet->to.kind == NodeKind::kDram) {
            for_dram_[packet->to.index].push_back(packet);
            dram_bytes += sizeof(noc::Packet) + packet->bytes;
            dram_is_read |= packet->kind == noc::PacketKind::kRead;
        } else {
            serve(*packet);
        }
    }
    if (dram_bytes == 0) return;
    const auto serve_bank = [&](u32 bank, u32 /*thread*/) {
        for (const noc::Packet* packet : for_dram_[bank]) serve(*packet);
        for_dram_[bank].clear();
    };
    const auto banks = u32(for_dram_.size());
    if (dram_bytes >= kDramBytesWorthSharing && !dram_is_read && pool_.size() > 1)
        return pool_.run(0, banks, serve_bank);
    for (u32 bank = 0; bank < banks; ++bank) serve_bank(bank, 0);
}

}  // namespace ttcpu
