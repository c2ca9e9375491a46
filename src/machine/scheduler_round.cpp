// One round: the ready tiles run, and then those without harts serve what was sent to them.
#include "machine/scheduler.h"

namespace ttcpu {
namespace {

constexpr u64 kTurnOverhead = 200;     // what running a tile at all costs, as work
constexpr u64 kWorthAThread = 12'000;  // for less, a helper costs more than it saves
constexpr u64 kDramBytesPerWork = 12;
constexpr u64 kTimedSlowdown = 4;  // about what keeping time makes of a tile's work

u32 threads_worth(u64 work_beside_longest, size_t jobs) {
    return u32(std::min<u64>(1 + work_beside_longest / kWorthAThread, jobs));
}

/// With the start of its payload.
void prefetch(const noc::Packet& packet) {
    __builtin_prefetch(&packet);
    __builtin_prefetch(packet.payload());
}

}  // namespace

Scheduler::Work Scheduler::round(u64 quantum) {
    if (chips_.code.is_crowded()) [[unlikely]] {
        chips_.for_each_tile([](HartTile& tile) { tile.harts().code().forget_all(); });
        chips_.code.clear();
    }
    ++state_.rounds;
    mail_.start_round();
    running_.clear();
    jobs_.clear();
    state_.ready.take_each([&](TileId id) {
        running_.push_back(id);
        jobs_.push_back({.tile = &chips_.tile(id)});
    });
    run_tiles(quantum);

    Work work{kTurnOverhead, kTurnOverhead};
    for (size_t n = 0; n < jobs_.size(); ++n) {
        const Job& job = jobs_[n];
        work = {work.all + job.work, std::max(work.longest, job.work)};
        Habit& habit = habits_[running_[n]];
        habit.work = std::max(job.work, habit.work - habit.work / 4);
        requeue(running_[n], job);
    }
    if (!running_.empty() && quantum != 0) state_.cycles += work.all / running_.size();
    deliver();
    chips_.tools.probes.tell(Probe::kTurns, &Listener::after_round, running_);
    if (first_fault_) [[unlikely]]
        throw std::exchange(first_fault_, std::nullopt)->second;
    return work;
}

void Scheduler::note(const Fault& fault, u64 order) {
    const std::scoped_lock lock(fault_mutex_);
    if (!first_fault_ || order < first_fault_->first) first_fault_.emplace(order, fault);
}

template <class Task>
void Scheduler::share(u32 threads, Task task) {
    projection_.start_phase(owners_.size());
    pool_.run(owners_, threads, [&](ThreadPool::Turn turn) { projection_.time(turn.item, [&] { task(turn); }); });
    projection_.stop_phase(threads);
}

// A tile takes in its own packets, while its L1 is in this thread's cache.
void Scheduler::run_tile(u32 number, u32 thread, u64 quantum) {
    Job& job = jobs_[number];
    HartTile& tile = *job.tile;
    const TileId id = running_[number];
    u64 work = kTurnOverhead;
    try {
        work += tile.run(mail_.inbox(id, thread), mail_.outbox(thread), quantum);
    } catch (const Fault& fault) {
        note(fault, order_of_fault(id, Step::kRun));
    }
    mail_.sort(id, thread);
    job.work = work;
    job.thread = u8(thread);
    job.has_paused = tile.harts().paused() != 0;
    job.waits_for_time = tile.harts().waits_for_time();
    job.is_busy = !policy_keeps_time_ && tile.is_busy();
    job.backoff = tile.backoff().level();
}

// Small rounds stay on the calling thread. Work is judged by the tiles' habits, then by the runs just made.
void Scheduler::run_tiles(u64 quantum) {
    const auto count = u32(jobs_.size());
    u64 expected = 0, longest = 0, done = 0;
    for (const TileId id : running_) {
        expected += habits_[id].work;
        longest = std::max(longest, habits_[id].work);
    }
    expected -= longest;
    const u64 weight = policy_keeps_time_ ? kTimedSlowdown : 1;
    for (u32 first = 0; first < count; ++first) {
        if (first != 0) expected = done / first * (count - first - 1);
        if (const u32 threads = threads_worth(weight * expected, count - first); threads > 1)
            return share_tiles(first, threads, quantum);
        if (first + 1 < count) jobs_[first + 1].tile->prefetch();
        run_tile(first, 0, quantum);
        done += jobs_[first].work;
    }
}

// A tile stays with the thread that last ran it, whose cache has its state. Stealing moves it, and so evens the shares.
void Scheduler::share_tiles(u32 first, u32 threads, u64 quantum) {
    owners_.clear();
    for (size_t n = first; n < running_.size(); ++n) owners_.push_back(habits_[running_[n]].owner);
    share(threads, [&](ThreadPool::Turn turn) {
        if (turn.next_item != turn.item) chips_.tile(running_[first + turn.next_item]).prefetch();
        run_tile(first + turn.item, turn.thread, quantum);
    });
    for (size_t n = first; n < running_.size(); ++n)
        if (u8& owner = habits_[running_[n]].owner; owner < threads) owner = jobs_[n].thread;
}

void Scheduler::deliver() {
    const Mail::Collected& sent = mail_.collect(running_);
    state_.ready.add(sent.receivers);
    inboxes_wait_ = !sent.receivers.empty();
    is_worth_polling_ |= sent.has_writes;
    for (const noc::Packet* const packet : sent.for_devices) serve_device(*packet);
    if (sent.banks.empty()) return;

    if (answers_.size() < sent.banks.size()) answers_.resize(sent.banks.size());
    if (const u32 threads = threads_worth(sent.dram_bytes / kDramBytesPerWork, sent.banks.size()); threads > 1) {
        owners_.clear();
        for (const Mail::Bank& bank : sent.banks) owners_.push_back(u8(bank.chip * Outbox::kMostBanks + bank.bank));
        share(threads, [&](ThreadPool::Turn turn) { serve_bank(sent.banks[turn.item], answers_[turn.item]); });
    } else {
        for (size_t n = 0; n < sent.banks.size(); ++n) serve_bank(sent.banks[n], answers_[n]);
    }
    for (size_t n = 0; n < sent.banks.size(); ++n) give(answers_[n]);
}

/// Runs `serve`, and gives its fault to the packet's sender.
template <class Serve>
void Scheduler::serving(const noc::Packet& packet, Serve serve) {
    try {
        serve(chips_.chip(packet.chip));
    } catch (Fault& fault) {
        blame_sender(chips_.topology, packet, fault);
        const bool is_dram = packet.to.kind == NodeKind::kDram;
        note(fault, order_of_fault(packet.origin.tile, is_dram ? Step::kDram : Step::kDevice, packet.serial));
    }
}

template <class Fill>
void Scheduler::answer(Chip& chip, const noc::Packet& packet, Fill fill) {
    HartTile& tile = chip.tile(packet.reply_to.index);
    if (packet.kind == noc::PacketKind::kRead) {
        tile.serve_read(packet, fill);
    } else {
        tile.complete(packet, noc::packets_in(tile.noc_spec(), packet));
    }
    state_.ready.add(tile.id());
}

void Scheduler::serve_device(const noc::Packet& packet) {
    if (chips_.topology.card().is_far(packet.chip)) return chips_.far_links.send(packet);
    serving(packet, [&](Chip& chip) {
        if (packet.kind != noc::PacketKind::kRead) chip.take_write(packet);
        if (packet.kind == noc::PacketKind::kRead || packet.is_acknowledged_elsewhere())
            answer(chip, packet, [&](u8* to) { chip.read(packet.noc, packet.to, packet.address, to, packet.bytes); });
    });
}

// Banks are served side by side, so what one has for a tile waits until all are done.
void Scheduler::serve_bank(const Mail::Bank& bank, Answers& answers) {
    const auto serve_packet = [&](const noc::Packet& packet) {
        serving(packet, [&](Chip& chip) {
            const size_t place = answers.data.size();
            if (packet.kind == noc::PacketKind::kRead) {
                answers.data.resize(place + packet.bytes);
                chip.read(packet.noc, packet.to, packet.address, &answers.data[place], packet.bytes);
            } else {
                chip.take_write(packet);
                if (!packet.is_acknowledged_elsewhere()) return;
            }
            answers.requests.emplace_back(&packet, place);
        });
    };
    Dram& dram = chips_.chip(bank.chip).dram;
    mail_.for_each_sender(bank, [&](const DramQueue::Entry* entry, const DramQueue::Entry* end) {
        constexpr u32 kAhead = 8;  // small writes are scattered
        const DramQueue::Entry* ahead = entry;
        for (u32 lead = 0; entry != end; entry = entry->next(), --lead) {
            for (; lead < kAhead && ahead != end; ahead = ahead->next(), ++lead)
                ahead->packet != nullptr ? prefetch(*ahead->packet) : dram.prefetch(bank.bank, ahead->address);
            if (entry->packet != nullptr) {
                serve_packet(*entry->packet);
            } else {
                dram.write(bank.bank, entry->address, entry->data(), entry->bytes);
            }
        }
    });
}

void Scheduler::give(Answers& answers) {
    for (const auto& request : answers.requests) {
        const noc::Packet& packet = *request.first;
        const auto fill = [&](u8* to) { std::memcpy(to, &answers.data[request.second], packet.bytes); };
        serving(packet, [&](Chip& chip) { answer(chip, packet, fill); });
    }
    answers.requests.clear();
    answers.data.clear();
}

}  // namespace ttcpu
