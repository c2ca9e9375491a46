// Gathers the cores' runs into launches, for python/ttcpu/_profile/records.py. It outlives the card.
#pragma once

#include <algorithm>
#include <list>
#include <map>
#include <nlohmann/json_fwd.hpp>

#include "tools/metal/host_records.h"
#include "tools/timing/core_run.h"
#include "tools/timing/network.h"

namespace ttcpu::timing {

class LaunchLog {
public:
    explicit LaunchLog(const metal::HostRecords& host) : host_(host) {}

    /// For a new timing model. What the last one left unfinished is dropped.
    void open(const Topology& topology);

    /// `skipped` cycles of the model's time are left out of the log's. True for a launch's earliest core so far.
    bool start(TileId tile, const CoreRun& run, const Traffic& traffic, u64 skipped);
    void finish(TileId tile, CoreRun& run, const Traffic& traffic);
    void abandon(TileId tile);

    [[nodiscard]] bool is_running() const { return std::ranges::any_of(open_, &Launch::running); }
    [[nodiscard]] u64 last_end() const { return last_end_; }

    /// The launches that have ended since the last call. Null if no card was opened. A table is given as the address
    /// and the count of its numbers, which last until the next call.
    std::string take_json();

private:
    using Table = std::vector<u64>;

    struct KernelTotal {
        std::shared_ptr<const metal::Kernel> kernel;
        u32 hart;
        std::vector<u64> running, waiting;
        std::vector<Stall> stalls;
    };

    struct BufferTotal {
        u32 pages = 0;
        u64 empty = 0, full = 0;
    };

    struct Launch {
        u32 chip, operation;
        u64 skipped, start, end;
        std::vector<bool> has_core;
        u32 running = 0;
        bool is_abandoned = false;
        u64 flops = 0;
        u32 core_count = 0, processor_count = 0;
        Table cores, processors, spans, zones;  // python/ttcpu/_profile/tables.py's, row after row
        std::vector<KernelTotal> kernels;
        std::array<BufferTotal, metal::kMostCircularBuffers> buffers;
        std::map<Table, Table> layouts;  // the buffers' addresses and bytes, and the logical cores that have those
        std::array<u64, 2> requests{};   // reads and writes
        std::array<u64, 4> phases{};
        u32 useful_phases = 0;
        Traffic before, after;
    };

    struct Ended {
        u64 end;
        std::string json;
        std::vector<Table> tables;  // that it points to
    };

    Launch& launch_for(TileId tile, const CoreRun& run, const Traffic& traffic, u64 skipped);
    static void add_processor(Launch& launch, u32 hart, ProcessorRun& processor);
    static void add_buffers(Launch& launch, CoreRun& run);
    static Table layouts_of(Launch& launch);
    [[nodiscard]] Table links_of(const Launch& launch) const;
    Ended written_out(Launch launch) const;
    [[nodiscard]] nlohmann::json chip_json() const;
    void close_ended(u64 before);

    const metal::HostRecords& host_;
    const ChipSpec* spec_ = nullptr;
    u32 workers_ = 0;
    std::vector<u32> numbers_;  // of the chips, among those of all ranks
    std::list<Launch> open_;
    std::vector<Launch*> launch_of_;  // by tile, while it runs
    std::vector<Ended> ended_, taken_;
    u64 last_end_ = 0;
};

}  // namespace ttcpu::timing
