// The timing model. Each round spans a window of virtual time. Tiles run side by side within it, and between rounds the
// network works out, in a fixed order, when their packets arrive. So the number of threads changes no figure.
#pragma once

#include "tools/timing/launch_log.h"
#include "tools/timing/tile_clock.h"

namespace ttcpu::timing {

class Model final : public Timekeeper {
public:
    Model(const Scene& scene, LaunchLog& log);

    bool choose_tiles(TileSet& tiles, Aim aim) override;
    std::optional<u64> run_harts(HartTile& tile, u64 quantum) override;
    bool holds_back(HartTile& tile, const noc::Request& request) override;
    [[nodiscard]] bool has_requests(TileId tile) const override { return clocks_[tile]->expects_anything(); }
    [[nodiscard]] u64 now() const override { return horizon_; }
    void limit_step(std::optional<u64> cycles) override;

    /// For a tile whose kernels have been given up, once all packets have landed.
    void abandon(TileId tile);

private:
    TileClock& clock_of(TileId tile);
    void collect();
    void choose_due(bool of_harts_too);
    void stir_next();
    void skip_wait_for_host();

    const Scene& scene_;
    LaunchLog& log_;
    std::vector<std::unique_ptr<TileClock>> clocks_;  // by tile
    std::vector<u64> due_;
    std::vector<TileId> known_, chosen_;
    Network network_;
    u64 horizon_ = 0;
    std::optional<u64> longest_step_;
    u64 last_outside_work_ = 0;
    u64 skipped_ = 0;  // cycles in which the card only waited for the host
    u32 quiet_calls_ = 1, next_stirred_ = 0;
    bool is_landing_ = false;
};

}  // namespace ttcpu::timing
