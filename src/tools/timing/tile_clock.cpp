#include "tools/timing/tile_clock.h"

#include <bit>

namespace ttcpu::timing {
namespace {

constexpr u64 kShortestNap = 8, kWaitPerNap = 32;
constexpr u64 kLongestTimedWait = 1 << 24, kLongestTimedWaitOutsideLaunches = 2048;

}  // namespace

TileClock::TileClock(const Scene& scene, HartTile& tile)
    : scene_(scene), tile_(tile), harts_(tile.harts()), worker_(Worker::of(harts_.core(0))) {
    const Costs& costs = scene.machine.spec().costs;
    for (u32 n = 0; n < harts_.size(); ++n) {
        clocks_.emplace_back(costs.hart, n).pipeline.owner = this;
        harts_.core(n).shortcut_context = nullptr;
    }
    if (worker_ != nullptr) tensix_.emplace(worker_->tensix(), costs.tensix);
    tile.attach(*this);
}

TileClock::~TileClock() { tile_.detach(*this); }

u64 TileClock::next_time(bool of_harts_too) const {
    u64 time = events_.next_time();
    for (u32 left = of_harts_too ? awake() : 0; left != 0; left &= left - 1) {
        const auto n = u32(std::countr_zero(left));
        time = std::min(time, flag(known_runnable_, n) ? clocks_[n].pipeline.time : now_);
    }
    return time;
}

u64 TileClock::run_until(u64 horizon, bool stops_at_launch) {
    retired_ = 0;
    horizon_ = horizon;
    if (std::exchange(is_touched_, false)) {
        now_ = horizon;
        is_asleep_ = false;
        look_for_launch();
    }
    notice_wakes(now_);
    works_for_two_ = worker_ == nullptr && harts_.size() == 2 && !harts_.is_runnable(0);
    for (;;) {
        u32 first = 0;
        u64 earliest = kNever;
        limit_ = events_.next_time();
        for (u32 left = awake(); left != 0; left &= left - 1) {
            const auto n = u32(std::countr_zero(left));
            const u64 time = clocks_[n].pipeline.time;
            limit_ = std::min(limit_, std::max(time, earliest));
            if (time < earliest) std::tie(first, earliest) = std::pair(n, time);
        }
        if (std::min(earliest, events_.next_time()) >= horizon) break;
        events_.next_time() <= earliest ? take_event() : take_turn(first);
        if (stops_at_launch && run_) break;
    }
    const u64 retired = retired_;
    tell_backoff(retired);
    if (retired != 0 && tile_.backoff().is_long_silent() && !run_) {
        is_asleep_ = true;
        known_runnable_ = 0;
    }
    return retired;
}

/// What crosses a link is for back-off to judge, as a router repeats its greeting until the host starts the other end.
void TileClock::tell_backoff(u64 retired) {
    std::vector<const noc::Packet*> over_link;
    u64 bytes = 0;
    for (const Departure& departure : departures) {
        if (!departure.crosses_link) continue;
        over_link.push_back(&departure.parcel[0]);
        bytes += departure.tally.bytes;
    }
    const bool has_acted = std::exchange(has_acted_, false) || over_link.size() != departures.size();
    tile_.backoff().after_turn({retired, bytes, has_acted, over_link});
}

void TileClock::land_packets(u64 horizon) {
    now_ = horizon;
    is_landing_ = true;
    while (!events_.empty()) take_event();
    is_landing_ = false;
}

bool TileClock::wake_on_quiet_card() {
    if (harts_.waits_for_time()) {
        long_nap_ = std::clamp(2 * long_nap_, kLongestTimedWaitOutsideLaunches, kLongestTimedWait);
        wall_clock_lead_ += long_nap_;
        for (u32 n = 0; n < harts_.size(); ++n)
            if (harts_.waits_for_time(n)) harts_.wake(1U << n);
    } else if (!is_asleep_) {
        return false;
    }
    touch();
    return true;
}

void TileClock::go_back_to(u64 time) {
    u64 most = 0;
    for (u32 left = awake(); left != 0; left &= left - 1) {
        Pipeline& pipeline = clocks_[std::countr_zero(left)].pipeline;
        if (pipeline.time <= time) continue;
        most = std::max(most, pipeline.time - time);
        pipeline.go_back_to(time);
    }
    wall_clock_lead_ += most;
    now_ = std::min(now_, time);
}

void TileClock::take_event() {
    now_ = events_.next_time();
    const auto [kind, tally, parcel] = events_.take();
    switch (kind) {
        case Event::Kind::kArrives:
            if (const noc::Packet* const answer = tile_.receive(parcel[0]))
                depart(*answer).parcel = noc::parcel_of(*answer);
            if (parcel[0].is_response() && parcel[0].origin.tile == tile_.id() && unanswered_ != 0) --unanswered_;
            tile_.finish_delivery();
            look_for_launch();
            break;
        case Event::Kind::kReachesOtherRank: return tile_.post_copy(parcel[0]);
        case Event::Kind::kLeft:
            tile_.leave(tally.header());
            --unsent_;
            break;
        case Event::Kind::kCompleted:
            tile_.complete(tally.header(), tally.responses);
            --unanswered_;
            break;
        case Event::Kind::kThreadIsDue:
            worker_->tensix().resume();
            tile_.announce_progress();
            return notice_wakes(now_);
        case Event::Kind::kNapEnds:
            for (u32 n = 0; n < harts_.size(); ++n)
                if (clocks_[n].nap_ends == now_) harts_.wake(1U << n);
            return notice_wakes(now_);
    }
    if (held_harts_ != 0) harts_.wake(std::exchange(held_harts_, 0));
    has_acted_ = true;
    is_asleep_ = false;
    notice_wakes(now_);
}

[[gnu::noinline]] void TileClock::notice_wakes(u64 time) {
    for (u32 left = awake() & ~known_runnable_; left != 0; left &= left - 1) {
        const auto n = u32(std::countr_zero(left));
        Hart& hart = clocks_[n];
        const u64 from = std::exchange(hart.pipeline.time, std::max(hart.pipeline.time, time));
        limit_ = std::min(limit_, hart.pipeline.time);
        hart.nap_ends = kNever;
        u64* const stalls = std::exchange(hart.stall_cycles, nullptr);
        if (ProcessorRun* const processor = recording(n)) {
            processor->add_wait(from, time, hart.cause, harts_.hart(n).pc);
            if (stalls != nullptr) *stalls += hart.pipeline.time - from;
        }
        if (hart.return_pc == 0) follow_call(n);  // Wormhole's NCRISC enters its kernel by a reset
    }
    known_runnable_ = awake();
}

void TileClock::take_turn(u32 n) {
    Hart& hart = clocks_[n];
    harts_.take_turn_with(n, [&](riscv::Core& core, riscv::WatchList& watched) {
        const u64 before = core.hart->retired;
        const riscv::Verdict verdict = run(core, watched);
        core.hart->x[riscv::kSink] = 0;  // as `Core::run` leaves it
        retired_ += core.hart->retired - before;
        show_time(core, hart);
        hart.cause = flag(held_harts_, n) ? WaitCause::kNocWrite : WaitCause::kTensix;
        if (verdict == riscv::Verdict::kIdle || verdict == riscv::Verdict::kWaitsForTime) name_wait(n, watched.all());
        if (verdict == riscv::Verdict::kIdle) hart.nap_began = kNever;
        if (verdict == riscv::Verdict::kWaitsForTime) nap(n);
        return verdict;
    });
    notice_wakes(now_);
}

void TileClock::name_wait(u32 n, std::span<const u32> watched) {
    Hart& hart = clocks_[n];
    hart.cause = WaitCause::kOther;
    ProcessorRun* const processor = recording(n);
    if (processor == nullptr) return;
    const u32 word = (harts_.hart(n).pc - hart.text_start) / 4;
    for (const u32 address : watched) {
        const auto pages = metal::page_counter_at(scene_.map, address);
        if (BufferUse* const buffer = pages ? run_->buffer(pages->buffer) : nullptr) {
            buffer->note_waiter(pages->counts_pushes, n, word);
            hart.cause = pages->counts_pushes ? WaitCause::kInput : WaitCause::kOutput;
            hart.stall_cycles = pages->counts_pushes ? &buffer->empty : &buffer->full;
            return;
        }
        if (const auto counter = noc::Niu::counter_at(address)) {
            const bool is_write = !counter->shows_reads_landed();
            const bool is_for_all = !counter->transaction() && (!is_write || counter->shows_writes_landed());
            hart.cause = is_write ? WaitCause::kNocWrite : WaitCause::kNocRead;
            hart.stall_cycles = processor->barriers.note_wait(is_write, is_for_all, word, run_->buffers);
            return;
        }
        hart.cause = address < harts_.l1().size() || !metal::is_compute(n) ? WaitCause::kSemaphore : WaitCause::kTensix;
    }
}

void TileClock::on_counter_write(Origin /*origin*/, u32 address, u32 value) {
    has_acted_ = true;
    const auto counter = run_ ? metal::page_counter_at(scene_.map, address) : std::nullopt;
    if (BufferUse* const buffer = counter ? run_->buffer(counter->buffer) : nullptr)
        buffer->count(counter->counts_pushes, value);
}

/// Naps grow with the wait, so that it overshoots by a small share. A very long one goes on only by
/// `wake_on_quiet_card`.
void TileClock::nap(u32 n) {
    Hart& hart = clocks_[n];
    const u64 time = hart.pipeline.time;
    hart.nap_began = std::min(hart.nap_began, time);
    if (time - hart.nap_began > (run_ ? kLongestTimedWait : kLongestTimedWaitOutsideLaunches)) return;
    hart.nap_ends = time + std::max(kShortestNap, (time - hart.nap_began) / kWaitPerNap);
    events_.add(hart.nap_ends, {Event::Kind::kNapEnds});
}

bool TileClock::holds_instruction(u32 thread, u32 word) {
    const u64 due = tensix_->gate_time(thread, word);
    if (due <= now_ || is_landing_) return false;
    if (std::exchange(thread_due_[thread], due) != due) events_.add(due, {Event::Kind::kThreadIsDue});
    limit_ = std::min(limit_, due);
    return true;
}

Departure& TileClock::depart(const noc::Packet& header) {
    return departures.emplace_back(
        Departure{.time = now_,
                  .tally = {header.kind, header.noc, header.transaction, header.wants_response, header.bytes, 0},
                  .to = header.to,
                  .rectangle = header.rectangle,
                  .address = header.address,
                  .is_broadcast = header.is_broadcast});
}

void TileClock::send_over_link(const noc::Packet& packet) {
    Departure& departure = depart(packet);
    departure.crosses_link = true;
    departure.parcel = noc::parcel_of(packet);
}

// The data is transmitted as the request is issued. To and from tiles without harts it moves as it does with no clock,
// and the network only says when the request leaves and completes.
void TileClock::send(const noc::Request& request) {
    const noc::Packet& header = request.header;
    const HartTile::Transmitted sent = tile_.transmit(request);
    const bool travels = sent.packet != nullptr && (header.is_broadcast || header.to.has_harts());
    if (sent.packet != nullptr && !travels) tile_.post(*sent.packet);

    const bool is_read = header.kind == noc::PacketKind::kRead, is_atomic = header.kind == noc::PacketKind::kAtomic;
    if (const u32 n = header.origin.hart; n < clocks_.size() && recording(n) != nullptr && !header.is_signal())
        recording(n)->barriers.note_request(!is_read, request.local_address, header.bytes);
    const bool is_answered_here = header.wants_response && header.reply_to == tile_.node();
    if (is_read || is_atomic) tile_.leave(header);  // a single flit
    if (!travels && (is_atomic || (is_read && !is_answered_here))) return;

    Departure& departure = depart(header);
    departure.control = tile_.niu(header.noc).control(request);
    if (travels) departure.parcel = noc::parcel_of(*sent.packet);
    if (is_read || is_atomic) {
        if (!travels) departure.tally.responses = noc::packets_in(tile_.noc_spec(), header);
        if (is_answered_here) unanswered_ += travels ? sent.other_tiles : 1;
        return;
    }
    departure.tally.responses = sent.responses;
    unanswered_ += u32(sent.responses != 0);
    ++unsent_;
}

}  // namespace ttcpu::timing
