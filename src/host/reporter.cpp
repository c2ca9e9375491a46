#include "host/reporter.h"

#include <cstdio>

#include "base/script.h"

namespace ttcpu {
namespace {

constexpr int kShowedNoError = 0, kShowedError = 3;

}  // namespace

Report::Report(const std::vector<Finding>& findings, const Topology* topology, bool is_final, int stream)
    : json_(as_json(findings, topology, is_final)), stream_(stream) {
    if (is_final) return;  // each has been shown
    for (const Finding& finding : findings) {
        bare_text_ += as_bare_text(finding, topology);
        has_error_ |= finding.severity >= Severity::kError;
    }
}

bool Report::show() const {
    std::fflush(nullptr);
    const auto status = run_script("report", {}, json_, stream_).status;
    if (status == kShowedNoError || status == kShowedError) return status == kShowedError;
    dprintf(stream_, "%s", bare_text_.c_str());
    return has_error_;
}

}  // namespace ttcpu
