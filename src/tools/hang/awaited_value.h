// Which value a polling loop waits for, found by asking what it would do with others.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "base/types.h"

namespace ttcpu {

/// A circular buffer's counters only rise.
enum class Direction : u8 { kUp, kEither };

/// The first value from `now` at which the wait ends. Nothing if none is found, or if any change ends it. `hints` are
/// values that the loop may compare with, such as its registers.
std::optional<u32> awaited_value(u32 now, Direction direction, std::span<const u32> hints,
                                 const std::function<bool(u32)>& ends_wait);

}  // namespace ttcpu
