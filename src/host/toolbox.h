// Attaches the tools that the user asked for to each machine. What they gather outlives it.
#pragma once

#include "host/configuration.h"
#include "tools/check/checker.h"
#include "tools/findings/census.h"
#include "tools/findings/x280_places.h"
#include "tools/gdb/session.h"
#include "tools/hang/rescue.h"
#include "tools/shuffle/lag.h"
#include "tools/shuffle/shuffle.h"
#include "tools/timing/model.h"

namespace ttcpu {

class Toolbox {
public:
    /// Those of one machine.
    struct Attached {
        Attached(Machine& machine, const metal::MemoryMap& map, metal::HostRecords& host) : scene{machine, map, host} {}

        Scene scene;
        Rescue rescue{scene};
        std::optional<check::Checker> checker;
        std::optional<Census> census;
        std::optional<Shuffle> shuffle;
        std::optional<timing::Model> timing;
    };

    Toolbox(metal::HostRecords& host, Findings& findings, Totals& totals)
        : host_(host), findings_(findings), totals_(totals) {}

    /// `at_rest` is called wherever a debugger could hold the card.
    void attach(Machine& machine, const ToolSettings& settings, const std::function<void()>& at_rest);
    void detach();

    [[nodiscard]] Machine* machine() const { return machine_; }

    /// Null without a machine, or if the host is not a TT-Metal that is understood.
    [[nodiscard]] Attached* attached() const { return attached_.get(); }
    [[nodiscard]] debug::Session* debugger() const { return debugger_.get(); }
    [[nodiscard]] bool keeps_time() const { return attached_ && attached_->timing; }

    /// Throws if code has run that a wanted tool could not see. A program that runs none, such as tt-smi, may go on.
    void check_none_is_missed() const;

    /// Lets the card go on without the user's kernels that still run. False if it cannot.
    bool abandon_kernels(std::optional<TileId> faulted);

    /// Gives the reason why it cannot be done, or an empty text. Calls nest.
    std::string start_profile();
    void stop_profile();
    std::string take_launches() { return launches_.take_json(); }
    std::vector<Finding> take_non_finite();

    // For a tensor that the host has just read.
    bool may_be_unset(bool is_in_dram, u64 address);
    void judge_read(metal::TensorLayout layout, const std::string& reader);

private:
    void switch_timing();

    metal::HostRecords& host_;
    Findings& findings_;
    Totals& totals_;
    BadReleases bad_releases_{findings_};
    timing::LaunchLog launches_{host_};
    u32 open_profiles_ = 0;
    ToolSettings settings_;
    Machine* machine_ = nullptr;
    std::optional<Lag> lag_;
    std::unique_ptr<Attached> attached_;
    std::unique_ptr<debug::Session> debugger_;
    std::optional<bool> hears_host_;
    bool hears_mlir_runtime_ = false;  // as under JAX
};

}  // namespace ttcpu
