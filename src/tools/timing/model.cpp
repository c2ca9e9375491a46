#include "tools/timing/model.h"

namespace ttcpu::timing {
namespace {

// A packet keeps its time if it is found to arrive within a window that has been run. So the window's length limits
// only how far out of order tiles may contend for a link, or see a flag that they do not wait for.
constexpr u64 kWindow = 256;

// A host that has its answer stops calling, and what is woken then would differ from run to run.
constexpr u32 kQuietCallsBeforeWaking = 16;

}  // namespace

Model::Model(const Scene& scene, LaunchLog& log)
    : scene_(scene),
      log_(log),
      clocks_(scene.machine.topology().tile_ids()),
      due_(clocks_.size(), kNever),
      network_(scene.machine.topology(),
               [this](TileId tile, u64 time, Event event) {
                   clock_of(tile).expect(time, std::move(event));
                   due_[tile] = std::min(due_[tile], time);
               }),
      has_far_links_(!scene.machine.topology().card().far_dies.empty()) {
    log.open(scene.machine.topology());
    horizon_ = window_end(log.last_end());
    scene.machine.for_each_tile([&](HartTile& tile) { horizon_ = std::max(horizon_, window_end(tile.harts().now())); });
    skipped_ = horizon_ - log.last_end();
    restart_dram();
}

u64 Model::window_end(u64 time) const { return time + kWindow - (time + kWindow - window_phase_) % kWindow; }

void Model::restart_dram() {
    for (u32 chip = 0; chip < scene_.machine.topology().chips(); ++chip) network_.restart_dram(chip, horizon_);
}

TileClock& Model::clock_of(TileId tile) {
    if (!clocks_[tile]) {
        clocks_[tile] = std::make_unique<TileClock>(scene_, scene_.machine.tile(tile));
        if (const auto at = std::ranges::lower_bound(known_, tile); at == known_.end() || *at != tile)
            known_.insert(at, tile);
    }
    return *clocks_[tile];
}

void Model::abandon(TileId tile) {
    log_.abandon(tile);
    clocks_[tile].reset();
    clock_of(tile);
}

u64 Model::run_harts(HartTile& tile, u64 /*quantum*/) {
    TileClock& clock = *clocks_[tile.id()];
    if (!is_landing_) return clock.run_until(horizon_, stops_at_launch_);
    clock.land_packets(horizon_);
    return 0;
}

// The network completes a tile's own reads. Those who wait for one only look again.
void Model::on_read_served(HartTile& tile, const noc::Packet& request) {
    if (request.origin.tile != tile.id()) return Policy::on_read_served(tile, request);
    tile.wake_counter_readers(request.noc);
}

// Where windows end shows in who wins a link, so they are counted anew from a launch's start. Else the gap before a
// launch would move its time.
void Model::collect() {
    u64 first_start = kNever;
    for (const TileId tile : chosen_) {
        TileClock& clock = *clocks_[tile];
        for (Departure& departure : clock.departures) network_.send(tile, std::move(departure));
        clock.departures.clear();
        const Traffic& traffic = network_.traffic(chip_of(tile));
        for (const auto& [run, has_ended] : clock.runs) {
            if (has_ended) {
                log_.finish(tile, *run, traffic);
                continue;
            }
            if (log_.start(tile, *run, traffic, skipped_)) network_.restart_dram(chip_of(tile), run->start);
            first_start = std::min(first_start, run->start);
        }
        if (has_far_links_ && scene_.machine.topology().node(tile).kind == NodeKind::kWorker &&
            (!clock.only_polls() || !clock.runs.empty()))
            last_work_of_workers_ = horizon_;
        clock.runs.clear();
        due_[tile] = clock.next_time(true);
    }
    chosen_.clear();
    if (!stops_at_launch_ || first_start == kNever) return;
    window_phase_ = first_start % kWindow;
    horizon_ = window_end(std::max(first_start, horizon_ - 1));
}

void Model::choose_due(bool of_harts_too) {
    for (;;) {
        network_.run_until(of_harts_too ? horizon_ : kNever);
        u64 earliest = network_.next_time();
        for (const TileId tile : known_) {
            if (of_harts_too ? due_[tile] < horizon_ : clocks_[tile]->next_time(false) != kNever)
                chosen_.push_back(tile);
            earliest = std::min(earliest, due_[tile]);
        }
        if (longest_step_ && (earliest != kNever || longest_step_ == 0))
            earliest = std::min(earliest, horizon_ + *longest_step_);
        if (!chosen_.empty() || earliest == kNever || !of_harts_too) return;
        horizon_ = window_end(earliest);
        for (const TileId tile : known_)
            if (due_[tile] < horizon_) chosen_.push_back(tile);
        if (!chosen_.empty() || longest_step_) return;
    }
}

void Model::limit_step(std::optional<u64> cycles) {
    longest_step_ = cycles;
    if (cycles == 0) last_outside_work_ = horizon_;
}

/// How long another rank takes on its host says nothing of a card. So while a launch waits and tiles only poll, time
/// goes back to the last work, and they run that window again and again.
void Model::hold_time_for_other_ranks() {
    if (!has_far_links_ || !log_.is_running() || longest_step_) return;
    const auto is_waiting = [&](TileId tile) { return due_[tile] == kNever || clocks_[tile]->only_polls(); };
    if (network_.next_time() != kNever || !std::ranges::all_of(known_, is_waiting)) return;
    for (u32 chip = 0; chip < scene_.machine.topology().chips(); ++chip)
        if (scene_.machine.l2cpus(chip) != nullptr) return;  // their clocks cannot go back
    horizon_ = std::min(horizon_, std::max(window_end(network_.last_arrival()), last_work_of_workers_));
    for (const TileId tile : known_) {
        if (due_[tile] == kNever) continue;
        clocks_[tile]->go_back_to(horizon_ - kWindow);
        due_[tile] = clocks_[tile]->next_time(true);
    }
}

void Model::wake_next_tile() {
    for (size_t tried = 0; tried < known_.size() && chosen_.empty(); ++tried)
        if (const TileId tile = known_[next_woken_++ % known_.size()]; clocks_[tile]->wake_on_quiet_card())
            chosen_.push_back(tile);
}

/// The host's threads race while they read results, so the log's time leaves out the reading as well as the waiting.
void Model::skip_wait_for_host() {
    const bool was_quiet = std::exchange(quiet_calls_, 0) != 0;
    const u64 last_end = std::max(log_.last_end() + skipped_, last_outside_work_);
    if (log_.is_running()) {
        if (!was_quiet || has_far_links_) return;
        skipped_ += horizon_ - std::min(horizon_, std::max(network_.last_arrival(), last_end));
        restart_dram();
    } else if (was_quiet || network_.last_write_to_host() > last_end) {
        skipped_ += horizon_ - std::min(horizon_, last_end);
        for (const TileId tile : known_) clocks_[tile]->forget_history();
        restart_dram();
    }
}

bool Model::add_due_tiles(TileSet& tiles, Aim aim) {
    collect();
    is_landing_ = aim == Aim::kLandPackets;
    stops_at_launch_ = !is_landing_ && !log_.is_running();
    tiles.take_each([&](TileId tile) {
        clock_of(tile).touch();
        chosen_.push_back(tile);
    });
    if (aim == Aim::kHearHost && !chosen_.empty()) skip_wait_for_host();
    if (chosen_.empty() && !is_landing_) hold_time_for_other_ranks();
    if (chosen_.empty()) choose_due(!is_landing_);
    if (chosen_.empty() && aim == Aim::kHearHost && quiet_calls_ > kQuietCallsBeforeWaking) wake_next_tile();
    for (const TileId tile : chosen_) tiles.add(tile);
    quiet_calls_ += u32(chosen_.empty() && longest_step_ != 0 && quiet_calls_ <= kQuietCallsBeforeWaking);
    return !chosen_.empty();
}

}  // namespace ttcpu::timing
