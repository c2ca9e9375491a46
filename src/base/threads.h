#pragma once

#include <functional>
#include <thread>

namespace ttcpu {

/// A thread that takes no signals, as those are the host program's business.
std::thread background_thread(std::function<void()> body);

}  // namespace ttcpu
