// What the card reports in place of undefined or unimplemented behaviour.
#pragma once

#if __has_include(<fmt/base.h>)
#include <fmt/base.h>
#else
#include <fmt/core.h>
#endif

#include <exception>
#include <optional>
#include <string>
#include <string_view>

#include "base/missing.h"

namespace ttcpu {

enum class FaultKind : u8 {
    kIllegalInstruction,
    kWildAddress,
    kL1OutOfBounds,
    kDramOutOfBounds,
    kStackOverflow,
    kMisalignedAccess,
    kBadNocTarget,
    kBadNocRequest,
    kMisalignedNoc,
    kUndefinedBehaviour,
    kUnimplemented,
    kHalted,
    kBadSetting,
    kHostResource,
};

std::string_view name_of(FaultKind kind);

struct Coordinate {
    u8 x = 0, y = 0;
    bool operator==(const Coordinate&) const = default;
};

/// A unit throws a fault with what it knows; each layer that it passes adds where it happened.
struct Fault : std::exception {
    FaultKind kind;
    std::string what_happened;
    std::optional<u64> address;
    std::optional<u32> pc;
    std::optional<u32> hart;
    std::optional<u32> context;  // as in Origin, if the hart has gone on since
    std::string_view processor;
    std::optional<Coordinate> core;
    std::optional<u32> chip;

    Fault(FaultKind of_kind, std::string text, std::optional<u64> at = {})
        : kind(of_kind), what_happened(std::move(text)), address(at) {}

    [[nodiscard]] const char* what() const noexcept override { return what_happened.c_str(); }
};

template <class FormatString>
fmt::string_view view_of(FormatString text) {
#if FMT_VERSION >= 100000
    return text.get();
#else
    return text;
#endif
}

/// fmt comes as headers alone, and is slow to compile, so only this function instantiates it.
std::string format_text(fmt::string_view text, fmt::format_args arguments);

template <class... Arguments>
std::string formatted(fmt::format_string<Arguments...> text, Arguments... arguments) {
    return format_text(view_of(text), fmt::make_format_args(arguments...));
}

[[noreturn, gnu::cold]] void throw_fault(FaultKind kind, std::optional<u64> address, fmt::string_view text,
                                         fmt::format_args arguments);

template <class... Arguments>
[[noreturn, gnu::cold, gnu::noinline]] void fail(FaultKind kind, fmt::format_string<Arguments...> text,
                                                 Arguments... arguments) {
    throw_fault(kind, {}, view_of(text), fmt::make_format_args(arguments...));
}

template <class... Arguments>
[[noreturn, gnu::cold, gnu::noinline]] void fail_at(FaultKind kind, u64 address, fmt::format_string<Arguments...> text,
                                                    Arguments... arguments) {
    throw_fault(kind, address, view_of(text), fmt::make_format_args(arguments...));
}

/// The manual leaves the outcome open unless `condition` holds.
inline void require_defined(bool condition, const char* otherwise) {
    if (!condition) [[unlikely]]
        fail(FaultKind::kUndefinedBehaviour, "{}", otherwise);
}

[[noreturn, gnu::cold]] void refuse(Missing feature, std::optional<u64> address = {});

inline void refuse_if(bool used, Missing feature) {
    if (used) [[unlikely]]
        refuse(feature);
}

}  // namespace ttcpu
