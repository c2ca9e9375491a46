// What python/ttcpu/_bridge/library.py asks of the library: a JSON object, whose "request" says which it is.
#pragma once

#include <functional>
#include <string>

#include "host/supervisor.h"

namespace ttcpu {

/// Runs its argument while the card does not.
using HoldingCard = std::function<void(const std::function<void()>&)>;

/// The answer is JSON too.
std::string answer_request(const char* text, Supervisor& supervisor, const HoldingCard& holding_card);

}  // namespace ttcpu
