// Decides what becomes of faults, hangs and the checker's findings: a report, the end of the process, or a rescue.
// It lasts as long as the process, while machines come and go. Calls must not overlap.
#pragma once

#include <unistd.h>

#include <chrono>

#include "host/configuration.h"
#include "host/interruptions.h"
#include "host/reporter.h"
#include "tools/check/checker.h"
#include "tools/findings/x280_places.h"
#include "tools/gdb/session.h"
#include "tools/hang/rescue.h"
#include "tools/hang/standstill.h"
#include "tools/shuffle/shuffle.h"
#include "tools/timing/model.h"

namespace ttcpu {

class Supervisor {
public:
    void attach(Machine& machine, const ToolSettings& settings);
    void detach();

    /// Runs the card for a short while. Returns whether it is quiet. Only a host that waits can be deadlocked.
    bool clock(bool host_waits);

    [[nodiscard]] bool holds_card() const { return machine_ != nullptr; }
    [[nodiscard]] bool keeps_time() const { return tools_ && tools_->timing; }

    [[noreturn]] void end_with(const Fault& fault);
    std::optional<Report> on_interruption(Interruption interruption);
    void show_last_reports();

    /// Shows them, and gives the status that the process must end with.
    int conclude(int status);
    void on_exit(int status);

    /// For python/ttcpu. Naming an operation may overlap other calls.
    void name_operations(u32 first, std::string name) { host_.name_operations(first, std::move(name)); }
    void survive(std::optional<int> signal);
    void report_to(int descriptor) { stream_ = descriptor; }
    void limit_time(std::optional<double> seconds) { time_left_ = std::optional<Seconds>(seconds); }
    void fail_at_exit() { has_shown_error_ = true; }
    std::string take_findings();
    std::string take_non_finite();
    std::string take_launches() { return launches_.take_json(); }

    /// Gives the reason why it cannot be done, or an empty text.
    std::string start_profile();
    void stop_profile();

private:
    using Clock = std::chrono::steady_clock;
    using Seconds = std::chrono::duration<double>;

    struct Tools {
        Tools(Machine& machine, const metal::MemoryMap& map, metal::HostRecords& host) : scene{machine, map, host} {}

        Scene scene;
        Rescue rescue{scene};
        std::optional<check::Checker> checker;
        std::optional<Shuffle> shuffle;
        std::optional<timing::Model> timing;
    };

    /// A stretch of time in which the card is quiet, and the host only keeps asking.
    struct Stillness {
        Clock::time_point start, last_call, next_look;
        u64 host_accesses = 0;
        bool has_warned = false;
    };

    [[nodiscard]] const Layout* layout() const { return layout_ ? &*layout_ : nullptr; }
    void spend_time(Clock::time_point start, Clock::time_point now);
    [[nodiscard]] bool may_have_helper_threads() const;
    void look_for_deadlock(Clock::time_point now);
    void stop_kernels(Finding finding, std::optional<TileId> faulted = {});
    bool abandons_kernels(std::optional<TileId> faulted = {});
    void stop_interrupted_kernels();
    [[noreturn]] void end_process(int status);
    void add(Finding finding);
    void show_news();
    void stop_debugger_at_news();
    void show_totals();
    void switch_timing();

    metal::HostRecords host_;
    Findings findings_;
    BadReleases bad_releases_{findings_};
    timing::LaunchLog launches_{host_};
    u32 open_profiles_ = 0;
    ToolSettings settings_;
    Machine* machine_ = nullptr;
    std::optional<Layout> layout_;  // outlives the machine, for the last report
    std::unique_ptr<Tools> tools_;  // null if the host is not a TT-Metal that is understood
    std::unique_ptr<debug::Session> debugger_;
    std::optional<bool> hears_host_;
    std::optional<int> survival_signal_;
    std::optional<Clock::time_point> oldest_news_, last_probe_;
    std::optional<Seconds> time_left_;  // for the card to run; the host's compiling does not count
    std::optional<int> exit_status_;
    int threads_of_shell_ = 1;  // the main one, and those of Jupyter or pytest-xdist, which never write to the card
    int stream_ = STDERR_FILENO;
    Stillness stillness_;
    u64 rounds_when_remembered_ = 0;
    size_t findings_debugged_ = 0;
    bool has_shown_ = false, has_shown_error_ = false;
};

}  // namespace ttcpu
