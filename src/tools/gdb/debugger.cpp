#include "tools/gdb/debugger.h"

namespace ttcpu::debug {
namespace {

Signal signal_for(const Finding& finding) {
    if (finding.kind == name_of(FaultKind::kIllegalInstruction)) return Signal::kIllegal;
    return finding.kind == name_of(FaultKind::kWildAddress) ? Signal::kSegmentation : Signal::kAbort;
}

}  // namespace

Debugger::Debugger(int socket) : server_(socket) { server_.on_stop({}); }

void Debugger::attach(const Scene& scene, std::function<void()> at_rest) {
    if (server_.has_gone()) return;
    control_.emplace(scene, server_.images, server_).at_rest = std::move(at_rest);
    server_.aim_at(&control_->target);
}

void Debugger::detach() {
    server_.aim_at(nullptr);
    control_.reset();
}

void Debugger::stop_at(const Finding& finding) {
    hear_user(true);
    if (!control_ || server_.has_gone() || finding.sites.empty()) return;
    const Place& place = finding.sites[0].place;
    const Processor processor{place.tile, place.hart};
    if (!control_->target.has(processor)) return;
    server_.print(headline_of(finding));
    const u32 pc = place.queued_pc.value_or(place.pcs[0]);
    const bool stands_there = finding.severity == Severity::kFatal && control_->target.hart(processor).pc == pc;
    const Origin origin{pc, place.tile, u16(place.hart)};
    control_->stop_for(signal_for(finding), processor, stands_there ? std::nullopt : std::optional(origin));
    if (finding.severity == Severity::kFatal) control_->end_settling();
}

void Debugger::hear_user(bool is_quiet) {
    if (control_ && is_quiet) control_->end_settling();
    if (control_) control_->hear_user();
}

}  // namespace ttcpu::debug
