#include "host/host_writer.h"

#include <unistd.h>

#include <fstream>
#include <thread>
#include <utility>

#include "base/fault.h"

namespace ttcpu {
namespace {

constexpr std::chrono::milliseconds kLongestHold{200};  // a writer may well go on to compute

/// One more than how often it has gone to sleep, or 0 if it is awake.
u64 sleeps_of(pid_t thread) {
    if (thread == gettid()) return 1;
    std::ifstream status(formatted("/proc/self/task/{}/status", thread));
    u64 count = 0;
    for (std::string word; status >> word;) {
        if (word == "State:" && status >> word && word != "S") return 0;
        if (word == "voluntary_ctxt_switches:") status >> count;
    }
    return count + 1;
}

}  // namespace

void HostWriter::note_write() {
    written_ = std::chrono::steady_clock::now();
    thread_ = gettid();
    sleeps_ = 0;
}

// A thread that only waits for UMD's lock is woken between two calls, so the same sleep must be seen twice.
bool HostWriter::may_write_more() {
    if (thread_ == 0 || thread_ == gettid()) return false;
    const u64 of_writer = sleeps_of(thread_), of_program = sleeps_of(getpid());
    const u64 sleeps = of_writer != 0 && of_program != 0 ? of_writer + of_program : 0;
    if ((std::exchange(sleeps_, sleeps) == sleeps && sleeps != 0) ||
        std::chrono::steady_clock::now() - written_ > kLongestHold) {
        thread_ = 0;
        return false;
    }
    std::this_thread::yield();
    return true;
}

}  // namespace ttcpu
