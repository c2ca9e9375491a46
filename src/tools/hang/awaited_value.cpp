#include "tools/hang/awaited_value.h"

#include <vector>

namespace ttcpu {
namespace {

constexpr u32 kMostSteps = 4096, kByteValues = 256;

/// The least distance, up to `limit`, at which the wait ends.
std::optional<u32> first_end(u32 limit, std::span<const u32> hinted, const std::function<bool(u32)>& ends_at) {
    for (u32 distance = 1; distance <= std::min(limit, kMostSteps); ++distance)
        if (ends_at(distance)) return distance;
    std::optional<u32> nearest;
    for (const u32 distance : hinted)
        if (distance > kMostSteps && distance <= nearest.value_or(limit) && ends_at(distance)) nearest = distance;
    if (!nearest) return std::nullopt;
    // A hint may lie beyond the threshold that the loop compares with.
    u32 waits = kMostSteps, ends = *nearest;
    if (!ends_at(ends - 1)) return ends;
    while (ends - waits > 1) {
        const u32 middle = waits + (ends - waits) / 2;
        if (ends_at(middle)) {
            ends = middle;
        } else {
            waits = middle;
        }
    }
    return ends;
}

}  // namespace

std::optional<u32> awaited_value(u32 now, Direction direction, std::span<const u32> hints,
                                 const std::function<bool(u32)>& ends_wait) {
    if (ends_wait(now)) return std::nullopt;  // the loop does more than can be followed
    std::vector<u32> above, below;
    for (const u32 hint : hints) {
        above.push_back(hint - now);
        below.push_back(now - hint);
    }
    const auto up = first_end(~now, above, [&](u32 distance) { return ends_wait(now + distance); });
    if (direction == Direction::kUp) return up ? std::optional(now + *up) : std::nullopt;
    if (up == 1U && ends_wait(now - 1)) return std::nullopt;
    const auto down = first_end(now, below, [&](u32 distance) { return ends_wait(now - distance); });
    if (!down) return up ? std::optional(now + *up) : std::nullopt;
    if (!up) return now - *down;

    // `value - base < count` also ends below its base, where it wraps round. A byte's values come round again.
    const bool is_threshold = ends_wait(now + *up + 1) && ends_wait(now + *up + kByteValues - 1) &&
                              ends_wait(now + (*up / kByteValues + 1) * kByteValues) && *up <= kMostSteps;
    return is_threshold || *up <= *down ? now + *up : now - *down;
}

}  // namespace ttcpu
