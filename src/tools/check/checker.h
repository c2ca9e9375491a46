// The sanitizer, as the card sees it: it hands each event to the checker of its tile.
#pragma once

#include "tools/check/dram_races.h"
#include "tools/check/tile_checker.h"
#include "tools/metal/host_tensor.h"

namespace ttcpu::check {

class HostRead;
class L2cpuChecker;

class Checker final : public Listener {
public:
    /// It attaches itself to the machine, for as long as it lasts.
    Checker(const Scene& scene, Findings& findings, Options options);
    ~Checker() override;

    /// Completes the place of a fault with the calls that led to it.
    void add_calls(Place& place, std::optional<u32> context);
    void abandon(TileId tile);
    BufferUse use_of(TileId tile, u32 buffer) { return worker(tile)->use_of(buffer); }
    std::vector<Finding> take_non_finite() { return std::exchange(non_finite_, {}); }

    // For a tensor that the host has just read. `reader` names the call and its line.
    [[nodiscard]] bool may_be_unset(bool is_in_dram, u64 address);
    void judge_read(const metal::TensorPages& pages, const std::string& reader);

    [[nodiscard]] ProbeSet probes() const override { return {Probe::kTurns, Probe::kCounters, Probe::kNoc}; }
    void before_harts(TileId tile) override;
    void after_harts(TileId tile) override;
    void after_round(std::span<const TileId> tiles) override;
    void on_noc_request(const noc::Request& request) override;
    void on_noc_arrival(TileId tile, const noc::Packet& packet) override;
    void on_direct_write(u32 chip, l2cpu::Spot spot, u32 bytes) override;
    void on_counter_write(Origin origin, u32 address, u32 value) override;

private:
    /// The fabric's code is not checked. A router passes on all that it has heard, with all that it sends.
    struct Router {
        Clock clock;
        u32 now = 0;
        PlacePtr place;
        u64 heard_afar = 0;  // the round before which a write last came from another rank
    };

    struct Tile {
        std::unique_ptr<TileChecker> worker;
        std::optional<Router> router;
        std::vector<noc::Packet> unchecked_dram_writes;  // of this round
        std::optional<u32> done;              // the stream by which its firmware has told the dispatcher, in this round
        std::vector<noc::Packet> go_signals;  // of this round
        std::vector<std::pair<noc::Packet, std::optional<Clock>>> requests;  // of this round, for l2cpus_
    };

    Tile& tile(TileId id);
    TileChecker* worker(TileId id) { return tile(id).worker.get(); }
    Router* router(TileId id);
    void hear_from_afar(TileId id);
    void pass_on_requests(TileId id);
    void pass_on_go_signals(TileId id);
    void on_unchecked_request(const noc::Packet& header);
    void end_round_of(TileId id, TileChecker& checker);
    std::vector<HostRead> reads_of(bool is_in_dram, u64 address);

    const Scene& scene_;
    Findings& findings_;
    Options options_;
    Trails trails_;
    std::deque<ChipContents> contents_;  // of each chip
    std::vector<std::unique_ptr<Tile>> tiles_;
    Messages messages_;
    std::deque<Overlaps> overlaps_;  // of each chip
    std::vector<DramRaces> dram_;    // of each chip
    std::vector<Finding> non_finite_;
    std::unique_ptr<L2cpuChecker> l2cpus_;  // null unless mistakes are looked for
};

}  // namespace ttcpu::check
