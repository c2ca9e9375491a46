// The timing model. Each round spans a window of virtual time. Tiles run side by side within it, and between rounds the
// network works out, in a fixed order, when their packets arrive. So the number of threads changes no figure.
#pragma once

#include "tools/timing/launch_log.h"
#include "tools/timing/tile_clock.h"

namespace ttcpu::timing {

class Model final : public Policy {
public:
    Model(const Scene& scene, LaunchLog& log);

    u64 run_harts(HartTile& tile, u64 quantum) override;
    bool holds_instruction(TileId tile, u32 thread, u32 word) override {
        return clocks_[tile]->holds_instruction(thread, word);
    }
    void on_issue(HartTile& tile, const noc::Request& request) override { clocks_[tile.id()]->send(request); }
    void on_read_served(HartTile& tile, const noc::Packet& request) override;
    void on_link_write(HartTile& tile, const noc::Packet& packet) override {
        clocks_[tile.id()]->send_over_link(packet);
    }
    [[nodiscard]] bool holds_requests(TileId tile) const override { return clocks_[tile]->expects_anything(); }
    void abandon(TileId tile) override;
    [[nodiscard]] std::optional<u64> now() const override { return horizon_; }
    bool add_due_tiles(TileSet& tiles, Aim aim) override;
    void limit_step(std::optional<u64> cycles) override;

private:
    TileClock& clock_of(TileId tile);
    [[nodiscard]] u64 window_end(u64 time) const;
    void restart_dram();
    void collect();
    void choose_due(bool of_harts_too);
    void hold_time_for_other_ranks();
    void wake_next_tile();
    void skip_wait_for_host();

    const Scene& scene_;
    LaunchLog& log_;
    std::vector<std::unique_ptr<TileClock>> clocks_;  // by tile
    std::vector<u64> due_;
    std::vector<TileId> known_, chosen_;
    Network network_;
    u64 horizon_ = 0;
    u64 window_phase_ = 0;  // of the latest launch that found the card idle
    std::optional<u64> longest_step_;
    u64 last_outside_work_ = 0;
    const bool has_far_links_;
    u64 last_work_of_workers_ = 0;  // with far links: the end of that window
    u64 skipped_ = 0;               // cycles in which the card only waited for the host
    u32 quiet_calls_ = 1, next_woken_ = 0;
    bool is_landing_ = false, stops_at_launch_ = false;
};

}  // namespace ttcpu::timing
