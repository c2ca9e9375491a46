#define FMT_HEADER_ONLY
#include "base/fault.h"

#include <fmt/format.h>

#include <algorithm>

namespace ttcpu {

std::string_view name_of(FaultKind kind) {
    switch (kind) {
        case FaultKind::kIllegalInstruction: return "illegal-instruction";
        case FaultKind::kWildAddress:
        case FaultKind::kMisalignedAccess: return "illegal-access";
        case FaultKind::kL1OutOfBounds: return "l1-out-of-bounds";
        case FaultKind::kDramOutOfBounds: return "dram-out-of-bounds";
        case FaultKind::kStackOverflow: return "stack-overflow";
        case FaultKind::kBadNocTarget: return "bad-noc-target";
        case FaultKind::kBadNocRequest: return "bad-noc-request";
        case FaultKind::kMisalignedNoc: return "misaligned-noc";
        case FaultKind::kUndefinedBehaviour: return "undefined-behaviour";
        case FaultKind::kUnimplemented: return "unimplemented";
        case FaultKind::kHalted: return "halted";
        case FaultKind::kBadSetting: return "bad-setting";
        case FaultKind::kHostResource: return "host-resource";
    }
    return "unknown";
}

std::string format_text(fmt::string_view text, fmt::format_args arguments) { return fmt::vformat(text, arguments); }

void throw_fault(FaultKind kind, std::optional<u64> address, fmt::string_view text, fmt::format_args arguments) {
    throw Fault(kind, format_text(text, arguments), address);
}

void refuse(Missing feature, std::optional<u64> address) {
    const auto* const missing = std::ranges::find(kMissingFeatures, feature, &MissingFeature::id);
    throw_fault(FaultKind::kUnimplemented, address, "tt-cpu does not implement {}: {}.",
                fmt::make_format_args(missing->name, missing->reason));
}

}  // namespace ttcpu
