#include "tools/gdb/session.h"

namespace ttcpu::debug {
namespace {

// GDB shows these beside its own numbers, 1 and 2, so they are unlike those.
constexpr u32 kKernelsProcess = 32, kHartsProcess = 64;

std::string headline_of(const Finding& finding) { return formatted("error[{}]: {}\n", finding.kind, finding.text); }

Signal signal_for(const Finding& finding) {
    if (finding.kind == name_of(FaultKind::kIllegalInstruction)) return Signal::kIllegal;
    return finding.kind == name_of(FaultKind::kWildAddress) ? Signal::kSegmentation : Signal::kAbort;
}

}  // namespace

Session::Session(int socket, bool follows_kernels) : protocol_(socket) {
    if (follows_kernels) protocol_.add(kernels_, kKernelsProcess);
    protocol_.add(harts_, kHartsProcess);
    follows_kernels ? protocol_.serve(kernels_, {}) : protocol_.serve(harts_, {});
}

void Session::attach(const Scene& scene, const std::function<void()>& at_rest) {
    if (protocol_.follows(kernels_)) {
        kernel_control_.emplace(scene, kernels_.images, kernels_).at_rest = at_rest;
        kernels_.aim_at(&kernel_control_->target);
    }
    if (protocol_.follows(harts_)) {
        harts_.aim_at(&scene.machine);
        hart_control_.emplace(scene.machine, harts_, static_cast<X280Control::User&>(*this), at_rest);
    }
}

void Session::detach() {
    protocol_.forget_threads();
    kernels_.aim_at(nullptr);
    kernel_control_.reset();
    harts_.aim_at(nullptr);
    hart_control_.reset();
}

void Session::stop_at(const Finding& finding) {
    if (kernel_control_) kernel_control_->end_settling();
    if (finding.sites.empty() || stop_kernel_at(finding)) return;
    const auto site = std::ranges::find_if(finding.sites, [](const auto& one) { return one.place.x280 != nullptr; });
    if (!hart_control_ || site == finding.sites.end() || !hart_may_stop()) return;
    protocol_.print(headline_of(finding));
    hart_control_->stop_for_finding(site->place.tile, site->place.hart);
}

/// False if the finding's first site is no processor that GDB follows.
bool Session::stop_kernel_at(const Finding& finding) {
    const Place& place = finding.sites[0].place;
    const Processor processor{place.tile, place.hart};
    if (!kernel_control_ || kernels_.has_gone() || place.x280 || !kernel_control_->target.has(processor)) return false;
    protocol_.print(headline_of(finding));
    const u32 pc = place.queued_pc.value_or(place.pcs[0]);
    const bool is_fatal = finding.severity == Severity::kFatal;
    const bool stands_there = is_fatal && kernel_control_->target.hart(processor).pc == pc;
    const Origin origin{pc, place.tile, u16(place.hart)};
    kernel_control_->stop_for(signal_for(finding), processor, stands_there ? std::nullopt : std::optional(origin));
    if (is_fatal) kernel_control_->end_settling();
    return true;
}

void Session::hear_user(bool is_quiet) {
    if (kernel_control_ && is_quiet) kernel_control_->end_settling();
    if (kernel_control_) kernel_control_->hear_user();
    if (!hart_control_) return;
    const bool is_interrupted = protocol_.is_interrupted() && !protocol_.owes_answer();
    if (!protocol_.follows(harts_)) return hart_control_.reset();
    // With neither a kernel nor a hart running, an interruption waits for one, since the host times firmware out.
    if (is_interrupted && (!protocol_.follows(kernels_) || !harts_.running_threads().empty()))
        hart_control_->interrupt();
    hart_control_->wake_stepper();
}

// A hart cannot be taken back, so the card runs on unseen only until one is due to stop.
bool Session::hart_may_stop() {
    if (kernel_control_) kernel_control_->catch_up();
    return protocol_.follows(harts_);
}

void Session::on_hart_stop(const StopReply& stop) {
    protocol_.serve(harts_, stop);
    if (kernel_control_) kernel_control_->go_on_after_others_stop(stop.cause, kernels_.resumption());
}

}  // namespace ttcpu::debug
