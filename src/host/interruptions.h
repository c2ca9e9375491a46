// Ctrl-C, SIGTERM and the deadline. A thread of their own hears of them, since the host's may be anywhere.
#pragma once

#include <functional>
#include <optional>

namespace ttcpu {

enum class Interruption : unsigned char {
    kProbe,   // Python has had a Ctrl-C. It comes again for as long as Python cannot act on that
    kSignal,  // which the program handles
    kFatalSignal,
    kDeadline,
};

/// Calls `tell` for each, and then lets a signal take its course. The deadline is in seconds since the epoch.
/// Call it once in a process; it lasts as long as that.
void watch_for_interruptions(std::optional<double> deadline, std::function<void(Interruption)> tell);

}  // namespace ttcpu
