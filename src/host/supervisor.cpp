#include "host/supervisor.h"

#include <cstdio>

#include "base/host_limits.h"
#include "host/python_host.h"
#include "host/rank_hooks.h"
#include "tools/hang/standstill.h"

namespace ttcpu {
namespace {

constexpr int kFaultStatus = 70, kTimeoutStatus = 124;
constexpr std::chrono::milliseconds kLongestBetweenProbes{1500};  // of one Ctrl-C: see _bridge/watchdog.py

/// Other threads are inside TT-Metal, so destructors could hang.
[[noreturn]] void exit_at_once(int status) {
    Mpi::unlink_lone_segment();
    std::fflush(nullptr);
    std::_Exit(status);
}

}  // namespace

void Supervisor::attach(Machine& machine, const ToolSettings& settings) {
    rounds_when_remembered_ = 0;
    verdict.set_card(machine.topology().card());
    hang_watch.set_patience(settings.patience);
    tools.attach(machine, settings, [this] { verdict.stop_debugger_at_news(*tools.debugger()); });
}

void Supervisor::detach() {
    if (!survival_signal_) verdict.show_news();
    if (exit_status_) on_exit(*exit_status_);  // a device that was left open runs its last kernels this late
    hang_watch.forget();
    tools.detach();
}

bool Supervisor::clock(bool host_waits, std::string_view in_mpi) {
    Machine& machine = *tools.machine();
    Toolbox::Attached* const attached = tools.attached();
    const Clock::time_point start = Clock::now();
    bool is_quiet = false;
    try {
        ranks.receive(&machine);
        is_quiet = machine.clock();
        ranks.send(machine);
        if (is_quiet) machine.check_none_paused();
    } catch (const Fault& fault) {
        if (attached == nullptr || !fault.core || !fault.hart) throw;
        stop_kernels_at(fault);
        return false;
    }
    tools.check_none_is_missed();
    if (attached == nullptr) return is_quiet;
    if (tools.debugger() != nullptr) tools.debugger()->hear_user(is_quiet);

    const Clock::time_point now = Clock::now();
    if (!survival_signal_) {
        verdict.show_ripe_news(is_quiet, now);
    } else if (is_quiet && rounds_when_remembered_ != machine.rounds()) {
        rounds_when_remembered_ = machine.rounds();
        attached->rescue.remember_idle_workers();
    }
    std::optional<Finding> hang = hang_watch.after_turn(
        attached->scene, {start, now, is_quiet, host_waits, in_mpi, HostInMpi::changes() + ranks.mark(),
                          !ranks.have_arrived(ranks.mark())});
    if (const std::vector<u32> order = hang_watch.take_order_of_reports(); hang && !order.empty()) {
        stop_among_ranks(std::move(*hang), order);
    } else if (hang && hang->severity == Severity::kFatal) {
        stop_kernels(std::move(*hang));
    } else if (hang && !survival_signal_) {
        verdict.add(std::move(*hang));
        verdict.show_news();
        hang_watch.resume();
    }
    return is_quiet;
}

bool Supervisor::serve_ranks() {
    const std::string_view in_mpi = HostInMpi::function();
    if (tools.machine() != nullptr) return clock(!in_mpi.empty(), in_mpi);
    ranks.receive(nullptr);
    return true;
}

bool Supervisor::may_have_helper_threads() const {
    const int threads = python::thread_count();
    return threads == 0 || threads > threads_of_shell_;
}

void Supervisor::survive(std::optional<int> signal) {
    survival_signal_ = signal;
    threads_of_shell_ = python::thread_count();
}

// A test session goes on if the kernels that wait can be given up, and then shows the finding itself.
void Supervisor::stop_among_ranks(Finding deadlock, const std::vector<u32>& order) {
    const bool has_kernels = !deadlock.sites.empty();
    const bool has_part = std::ranges::count(order, ranks.standstills().rank()) != 0;
    if (survival_signal_ && (has_kernels || !has_part)) {
        hang_watch.forget();
        if (has_kernels) stop_kernels(std::move(deadlock));
        return;
    }
    ranks.take_turns(order, [&] {
        verdict.add(deadlock);
        verdict.show_news();
    });
    end_process(kFaultStatus);
}

void Supervisor::stop_kernels_at(const Fault& fault) {
    Toolbox::Attached& attached = *tools.attached();
    Finding finding = finding_of(fault, tools.machine(), &attached.scene);
    const TileId tile = finding.sites[0].place.tile;
    if (attached.checker && !finding.sites[0].place.x280) {
        attached.checker->after_harts(tile);  // the turn's last accesses are still unchecked, and may show the cause
        attached.checker->add_calls(finding.sites[0].place, fault.context);
    }
    stop_kernels(std::move(finding), tile);
}

void Supervisor::stop_kernels(Finding finding, std::optional<TileId> faulted) {
    const auto& kernel = finding.sites[0].place.kernel;
    const bool may_survive = survival_signal_ && kernel && !kernel->is_service();
    verdict.add(std::move(finding));
    if (tools.debugger() != nullptr) verdict.stop_debugger_at_news(*tools.debugger());
    if (!may_survive || !abandon_kernels(faulted)) end_process(kFaultStatus);
    if (*survival_signal_ != 0) python::simulate_signal(*survival_signal_);
}

bool Supervisor::abandon_kernels(std::optional<TileId> faulted) {
    if (!tools.abandon_kernels(faulted)) return false;
    hang_watch.forget();
    return true;
}

void Supervisor::stop_interrupted_kernels() {
    const Standstill standstill(tools.attached()->scene);
    if (!standstill.has_kernels()) return;
    Finding finding = standstill.as_standing("interrupted", Severity::kWarning,
                                             "These kernels have been given up, so their outputs hold anything.");
    if (abandon_kernels()) verdict.add(std::move(finding));
}

void Supervisor::end_with(const Fault& fault) {
    const Toolbox::Attached* const attached = tools.attached();
    Finding finding = finding_of(fault, tools.machine(), attached != nullptr ? &attached->scene : nullptr);
    if (fault.kind == FaultKind::kHostResource) finding.help = advice_on_limits();
    verdict.add(std::move(finding));
    end_process(kFaultStatus);
}

void Supervisor::end_process(int status) {
    verdict.show_news();
    verdict.show_totals();
    if (tools.debugger() != nullptr) tools.debugger()->on_exit(status);
    exit_at_once(status);
}

std::optional<Report> Supervisor::on_interruption(Interruption interruption) {
    const Toolbox::Attached* const attached = tools.attached();
    if (interruption == Interruption::kProbe) {
        const auto before = std::exchange(last_probe_, Clock::now());
        if (before && Clock::now() - *before < kLongestBetweenProbes) {  // the host is stuck in a call
            if (survival_signal_ && attached != nullptr) stop_interrupted_kernels();
            return std::nullopt;
        }
    }
    const bool is_late = interruption == Interruption::kDeadline;
    Finding finding{.kind = is_late ? "timeout" : "interrupted",
                    .severity = is_late ? Severity::kFatal : Severity::kNote,
                    .text = is_late ? "The time is up." : "The program is interrupted."};
    if (attached != nullptr)
        finding = Standstill(attached->scene).as_standing(finding.kind, finding.severity, finding.text);
    if (attached == nullptr && tools.machine() != nullptr)
        finding.text += " Only kernels of a TT-Metal that tt-cpu knows can be shown.";
    else
        finding.text += finding.sites.empty() ? " No kernel is running." : " This is where the processors stand.";
    if (is_late) {
        verdict.add(std::move(finding));
        end_process(kTimeoutStatus);
    }
    if (finding.sites.empty()) return std::nullopt;
    return verdict.report_of(std::move(finding));
}

void Supervisor::show_last_reports() {
    Mpi::unlink_lone_segment();
    if (!survival_signal_) verdict.show_news();
    verdict.show_totals();
}

int Supervisor::conclude(int status) {
    show_last_reports();
    if (verdict.has_error() && status == 0) status = kFaultStatus;
    if (tools.debugger() != nullptr) tools.debugger()->on_exit(status);
    return status;
}

void Supervisor::on_exit(int status, bool is_last_chance) {
    exit_status_ = status;
    const int concluded = conclude(status);
    if (ranks.are_several() ? status != 0 || (concluded != 0 && is_last_chance) : concluded != status)
        exit_at_once(concluded);
}

}  // namespace ttcpu
