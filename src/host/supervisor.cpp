#include "host/supervisor.h"

#include <cstdio>

#include "base/host_limits.h"
#include "host/python_host.h"
#include "tools/gdb/debugger.h"
#include "tools/gdb/x280_debugger.h"
#include "tools/metal/host_hooks.h"

namespace ttcpu {
namespace {

using namespace std::chrono_literals;

constexpr int kFaultStatus = 70, kTimeoutStatus = 124;
constexpr double kShortPatience = 2, kLongPatience = 30;
constexpr auto kBetweenLooks = 250ms, kLongestPauseOfAWaitingHost = 1000ms, kLongestWaitForMoreCores = 1000ms;
constexpr auto kLongestBetweenProbes = 1500ms;  // of one Ctrl-C: see _bridge/watchdog.py

/// Other threads are inside TT-Metal, so destructors could hang.
[[noreturn]] void exit_at_once(int status) {
    std::fflush(nullptr);
    std::_Exit(status);
}

std::unique_ptr<debug::Session> start_session(u16 port, const ToolSettings& settings) {
    const int socket = debug::await_gdb(port, settings.gdb_command);
    if (settings.gdb_follows_x280) return std::make_unique<debug::X280Debugger>(socket);
    return std::make_unique<debug::Debugger>(socket);
}

/// For a program whose kernels cannot be seen. One that runs no code on the card, such as tt-smi, may go on.
void refuse_tools(const ToolSettings& wanted, Machine& machine) {
    if (!(wanted.checks || wanted.checks_numerics || wanted.shuffle_seed || wanted.gdb_port || wanted.profiles)) return;
    if (machine.counters(std::nullopt).riscv_instructions == 0) return;
    fail(FaultKind::kBadSetting,
         "--check, --check-numerics, --shuffle, --gdb and --profile need a program that uses the installed ttnn's "
         "TT-Metal, in a version that tt-cpu knows. JAX's plug-in has a TT-Metal of its own, so run JAX without them.");
}

}  // namespace

void Supervisor::attach(Machine& machine, const ToolSettings& settings) {
    machine_ = &machine;
    layout_.emplace(machine.layout().card());
    settings_ = settings;
    rounds_when_remembered_ = 0;
    if (!hears_host_) hears_host_ = settings.memory_map && metal::listen_to_host(host_, settings.checks);
    if (!*hears_host_ || !settings.memory_map) return;
    tools_ = std::make_unique<Tools>(machine, *settings.memory_map, host_);
    if (settings.checks || settings.checks_numerics)
        tools_->checker.emplace(tools_->scene, findings_, check::Options{settings.checks, settings.checks_numerics});
    machine.attach(bad_releases_);
    if (settings.shuffle_seed) machine.set_policy(&tools_->shuffle.emplace(tools_->scene, *settings.shuffle_seed));
    switch_timing();
    if (!settings.gdb_port) return;
    if (!debugger_) debugger_ = start_session(*settings.gdb_port, settings);
    debugger_->attach(tools_->scene, [this] { stop_debugger_at_news(); });
}

void Supervisor::detach() {
    if (!survival_signal_) show_news();
    if (exit_status_) on_exit(*exit_status_);  // a device that was left open runs its last kernels this late
    if (debugger_) debugger_->detach();
    tools_.reset();
    machine_ = nullptr;
}

bool Supervisor::clock(bool host_waits) {
    const Clock::time_point start = time_left_ ? Clock::now() : Clock::time_point{};
    bool is_quiet = false;
    try {
        is_quiet = machine_->clock();
        if (is_quiet) machine_->check_none_paused();
    } catch (const Fault& fault) {
        if (!tools_ || !fault.core || !fault.hart) throw;
        Finding finding = finding_of(fault, machine_, &tools_->scene);
        const TileId tile = finding.sites[0].place.tile;
        if (tools_->checker) tools_->checker->add_calls(finding.sites[0].place, fault.context);
        stop_kernels(std::move(finding), tile);
        return false;
    }
    if (!tools_) {
        refuse_tools(settings_, *machine_);
        return is_quiet;
    }
    if (debugger_) debugger_->hear_user(is_quiet);

    const Clock::time_point now = Clock::now();
    if (findings_.has_news() && !survival_signal_) {
        if (!oldest_news_) oldest_news_ = now;
        if (is_quiet || now - *oldest_news_ > kLongestWaitForMoreCores) show_news();
    }
    if (time_left_) spend_time(start, now);
    if (!is_quiet || machine_->host_accesses() != stillness_.host_accesses ||
        now - stillness_.last_call > kLongestPauseOfAWaitingHost)
        stillness_ = {.start = now, .next_look = now + kBetweenLooks, .host_accesses = machine_->host_accesses()};
    if (is_quiet && survival_signal_ &&
        std::exchange(rounds_when_remembered_, machine_->rounds()) != machine_->rounds())
        tools_->rescue.remember_idle_workers();
    if (!host_waits) return is_quiet;
    if (is_quiet && now > stillness_.next_look) look_for_deadlock(now);
    stillness_.last_call = Clock::now();
    return is_quiet;
}

void Supervisor::spend_time(Clock::time_point start, Clock::time_point now) {
    *time_left_ -= now - (start - stillness_.last_call < kBetweenLooks ? stillness_.last_call : start);
    if (time_left_->count() > 0) return;
    if (const Standstill standstill(tools_->scene); !standstill.is_empty())
        stop_kernels(
            standstill.as_standing("timeout", Severity::kFatal, "The time is up. This is where the processors stand."));
}

bool Supervisor::may_have_helper_threads() const {
    const int threads = python::thread_count();
    return threads == 0 || threads > threads_of_shell_;
}

// Quiet is not deadlock: another thread of the host may yet write the word that a kernel waits for.
void Supervisor::look_for_deadlock(Clock::time_point now) {
    stillness_.next_look = now + kBetweenLooks;
    const double waited = Seconds(now - stillness_.start).count();
    if (waited < settings_.patience.value_or(kShortPatience)) return;
    const Standstill standstill(tools_->scene);
    if (standstill.is_empty() || standstill.can_go_on()) return;
    const bool has_hope = !settings_.patience && standstill.host_could_help() && may_have_helper_threads();
    if (!has_hope || waited > kLongPatience) return stop_kernels(standstill.as_deadlock());
    if (survival_signal_ || std::exchange(stillness_.has_warned, true)) return;
    add(standstill.as_standing(
        "waiting", Severity::kWarning,
        formatted("Only the host can end these waits. It has {} s to; --patience changes that.", kLongPatience)));
    show_news();
}

void Supervisor::stop_kernels(Finding finding, std::optional<TileId> faulted) {
    const auto& kernel = finding.sites[0].place.kernel;
    const bool may_survive = survival_signal_ && kernel && !kernel->is_service();
    add(std::move(finding));
    if (debugger_) stop_debugger_at_news();
    if (!may_survive || !abandons_kernels(faulted)) end_process(kFaultStatus);
    if (*survival_signal_ != 0) python::simulate_signal(*survival_signal_);
}

bool Supervisor::abandons_kernels(std::optional<TileId> faulted) {
    const auto abandoned = tools_->rescue.abandon_kernels(faulted);
    if (!abandoned) return false;
    for (const TileId tile : *abandoned) {
        if (tools_->checker) tools_->checker->abandon(tile);
        machine_->policy().abandon(tile);
    }
    stillness_ = {};
    return true;
}

void Supervisor::stop_interrupted_kernels() {
    const Standstill standstill(tools_->scene);
    if (!standstill.has_kernels()) return;
    Finding finding = standstill.as_standing("interrupted", Severity::kWarning,
                                             "These kernels have been given up, so their outputs hold anything.");
    if (abandons_kernels()) add(std::move(finding));
}

void Supervisor::end_with(const Fault& fault) {
    Finding finding = finding_of(fault, machine_, tools_ ? &tools_->scene : nullptr);
    if (fault.kind == FaultKind::kHostResource) finding.help = advice_on_limits();
    add(std::move(finding));
    end_process(kFaultStatus);
}

void Supervisor::end_process(int status) {
    show_news();
    show_totals();
    if (debugger_) debugger_->on_exit(status);
    exit_at_once(status);
}

std::optional<Report> Supervisor::on_interruption(Interruption interruption) {
    if (interruption == Interruption::kProbe) {
        const auto before = std::exchange(last_probe_, Clock::now());
        if (before && Clock::now() - *before < kLongestBetweenProbes) {  // the host is stuck in a call
            if (survival_signal_ && tools_) stop_interrupted_kernels();
            return std::nullopt;
        }
    }
    const bool is_late = interruption == Interruption::kDeadline;
    Finding finding{.kind = is_late ? "timeout" : "interrupted",
                    .severity = is_late ? Severity::kFatal : Severity::kNote,
                    .text = is_late ? "The time is up." : "The program is interrupted."};
    if (tools_) finding = Standstill(tools_->scene).as_standing(finding.kind, finding.severity, finding.text);
    finding.text += machine_ != nullptr && !tools_ ? " Only kernels of the installed ttnn's TT-Metal can be shown."
                    : finding.sites.empty()        ? " No kernel is running."
                                                   : " This is where the processors stand.";
    if (is_late) {
        add(std::move(finding));
        end_process(kTimeoutStatus);
    }
    if (finding.sites.empty()) return std::nullopt;
    finding.operation = host_.name_of(finding.sites[0].place.operation);
    return Report({finding}, layout(), false, stream_);
}

void Supervisor::show_last_reports() {
    if (!survival_signal_) show_news();
    show_totals();
}

int Supervisor::conclude(int status) {
    show_last_reports();
    const int verdict = has_shown_error_ && status == 0 ? kFaultStatus : status;
    if (debugger_) debugger_->on_exit(verdict);
    return verdict;
}

void Supervisor::on_exit(int status) {
    exit_status_ = status;
    if (const int verdict = conclude(status); verdict != status) exit_at_once(verdict);
}

void Supervisor::add(Finding finding) {
    if (!finding.sites.empty()) finding.operation = host_.name_of(finding.sites[0].place.operation);
    findings_.add(std::move(finding));
}

void Supervisor::show_news() {
    oldest_news_.reset();
    if (!findings_.has_news()) return;
    has_shown_ = true;
    has_shown_error_ |= Report(findings_.take_news(), layout(), false, stream_).show();
}

// Only the report knows whether a finding is suppressed. It shows none twice.
void Supervisor::stop_debugger_at_news() {
    while (findings_debugged_ < findings_.size()) {
        const Finding finding = findings_.all()[findings_debugged_++];
        if (finding.severity >= Severity::kError && Report({finding}, layout(), false, stream_).show())
            debugger_->stop_at(finding);
    }
}

void Supervisor::show_totals() {
    if (std::exchange(has_shown_, false)) has_shown_error_ |= Report(findings_.all(), layout(), true, stream_).show();
}

void Supervisor::switch_timing() {
    const bool is_wanted = open_profiles_ != 0 || settings_.profiles;
    if (!tools_ || is_wanted == tools_->timing.has_value()) return;
    if (is_wanted) return machine_->set_policy(&tools_->timing.emplace(tools_->scene, launches_));
    machine_->set_policy(nullptr);
    tools_->timing.reset();
}

std::string Supervisor::start_profile() {
    if (machine_ != nullptr && !tools_) return "it needs the installed ttnn's TT-Metal, in a version that tt-cpu knows";
    const ToolSettings chosen = machine_ != nullptr ? settings_ : read_configuration().tools;
    if (chosen.shuffle_seed) return "the timing model sets the schedule, so it cannot run with --shuffle";
    ++open_profiles_;
    switch_timing();
    return "";
}

void Supervisor::stop_profile() {
    if (open_profiles_ != 0) --open_profiles_;
    switch_timing();
}

void Supervisor::survive(std::optional<int> signal) {
    survival_signal_ = signal;
    threads_of_shell_ = python::thread_count();
}

std::string Supervisor::take_findings() {
    const std::vector<Finding> findings = findings_.take_news();
    findings_.clear();
    findings_debugged_ = 0;
    return as_json(findings, layout(), false);
}

std::string Supervisor::take_non_finite() {
    if (!tools_ || !tools_->checker) return as_json({}, layout(), false);
    return as_json(tools_->checker->take_non_finite(), layout(), false);
}

}  // namespace ttcpu
