// What has run: the launches and kernels for a clean run's last line, and the instructions for `--coverage`.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <set>

#include "tools/findings/scene.h"

namespace ttcpu {

/// Of a process, over all its machines. Any thread may add to it.
class Totals {
public:
    /// A flag for each instruction of a kernel's text.
    using Marks = std::vector<std::atomic<bool>>;

    /// A launch is counted by the first of its cores to start it.
    void count_launch(TileId core, u32 launch);
    void count_kernel(const std::string& source);
    /// As it would follow "not checked:".
    void count_unchecked(std::string_view what);
    std::shared_ptr<Marks> marks_of(const std::string& elf, u32 text_bytes);

    /// Whether anything has been counted since the last `take`.
    [[nodiscard]] bool has_news() const { return has_news_; }
    /// All so far.
    Json take();

private:
    struct Starts {
        u32 most = 0;
        std::map<TileId, u32> of_core;
    };

    std::mutex mutex_;
    std::map<std::pair<u32, u32>, Starts> starts_;  // by launch and chip; a trace starts one many times
    u64 launches_ = 0;
    std::set<std::string, std::less<>> kernels_, unchecked_;
    std::map<std::string, std::shared_ptr<Marks>> marks_;
    std::atomic<bool> has_news_ = false;
};

/// It attaches itself to the machine, for as long as it lasts.
class Census final : public Listener {
public:
    Census(const Scene& scene, Totals& totals, bool marks_instructions);
    ~Census() override;
    Census(const Census&) = delete;
    Census& operator=(const Census&) = delete;

    [[nodiscard]] ProbeSet probes() const override { return {Probe::kTurns}; }
    void before_harts(TileId tile) override;
    void after_harts(TileId tile) override;
    void after_round(std::span<const TileId> tiles) override;

private:
    class Marker final : public Listener {
    public:
        [[nodiscard]] ProbeSet probes() const override { return {Probe::kInstructions}; }
        void before_instruction(riscv::Core& core, const riscv::Instruction& instruction) override;

        std::shared_ptr<Totals::Marks> marks;
        u32 text_start = 0;
    };

    struct Tile {
        bool is_go = false;
        std::array<Marker, metal::kProcessors> markers;
    };

    [[nodiscard]] bool is_go(HartTile& tile) const;
    void note_ethernet();
    void note_launch(HartTile& worker);
    void stop_marking(TileId tile);

    const Scene& scene_;
    Totals& totals_;
    bool marks_instructions_, has_x280_ = false;
    std::atomic<bool> has_counted_routers_ = false, has_counted_ethernet_ = false, has_counted_ranks_ = false;
    std::vector<Tile> tiles_;
};

}  // namespace ttcpu
