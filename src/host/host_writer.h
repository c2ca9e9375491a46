// TT-Metal goes on writing commands while another of its threads already waits for the card. Under the timing model the
// card holds still until the writer sleeps, so that it meets those commands at the same cycle in every run.
#pragma once

#include <sys/types.h>

#include <chrono>

#include "base/types.h"

namespace ttcpu {

class HostWriter {
public:
    void note_write();
    bool may_write_more();

private:
    std::chrono::steady_clock::time_point written_;
    pid_t thread_ = 0;  // 0 once it has finished
    u64 sleeps_ = 0;
};

}  // namespace ttcpu
