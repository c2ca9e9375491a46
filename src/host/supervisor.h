// Decides what becomes of a fault, a hang or an interruption: the end of the process, or of the kernels alone.
// It lasts as long as the process, while machines come and go. Calls must not overlap.
#pragma once

#include "host/interruptions.h"
#include "host/ranks.h"
#include "host/toolbox.h"
#include "host/verdict.h"
#include "tools/hang/hang_watch.h"

namespace ttcpu {

class Supervisor {
public:
    void attach(Machine& machine, const ToolSettings& settings);
    void detach();

    /// Runs the card for a short while. Returns whether it is quiet. Only a host that waits can be deadlocked.
    bool clock(bool host_waits, std::string_view in_mpi = {});

    /// The same for a rank whose host is elsewhere, with or without a machine.
    bool serve_ranks();

    [[noreturn]] void end_with(const Fault& fault);
    std::optional<Report> on_interruption(Interruption interruption);
    void show_last_reports();

    /// Shows them, and gives the status that the process must end with.
    int conclude(int status);

    /// A rank that has only findings first ends as it would without them, or it would cut the other ranks short.
    void on_exit(int status, bool is_last_chance = false);
    [[noreturn]] void end_process(int status);

    /// For a test session or a notebook, which shows findings itself: a fatal one sends it this signal, unless that
    /// is 0, and only the kernels end.
    void survive(std::optional<int> signal);

    metal::HostRecords host;
    Ranks ranks;
    Verdict verdict{host};
    Toolbox tools{host, verdict.findings(), verdict.totals()};
    HangWatch hang_watch{[this] { return may_have_helper_threads(); }};

private:
    using Clock = std::chrono::steady_clock;

    [[nodiscard]] bool may_have_helper_threads() const;
    void stop_among_ranks(Finding deadlock, const std::vector<u32>& order);
    void stop_kernels_at(const Fault& fault);
    void stop_kernels(Finding finding, std::optional<TileId> faulted = {});
    bool abandon_kernels(std::optional<TileId> faulted = {});
    void stop_interrupted_kernels();

    std::optional<int> survival_signal_, exit_status_;
    std::optional<Clock::time_point> last_probe_;
    int threads_of_shell_ = 1;  // the main one, and those of Jupyter or pytest-xdist, which never write to the card
    u64 rounds_when_remembered_ = 0;
};

}  // namespace ttcpu
