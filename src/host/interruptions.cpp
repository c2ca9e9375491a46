#include "host/interruptions.h"

#include <semaphore.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cmath>
#include <csignal>
#include <thread>

namespace ttcpu {
namespace {

// Python keeps installing its own handler of SIGINT. But each Ctrl-C is followed by this probe: see
// _bridge/interrupt.py.
constexpr int kProbe = SIGURG;

struct Watch {
    sem_t arrivals;
    std::atomic<int> signal;
    pid_t owner;
    std::array<struct sigaction, NSIG> earlier;
} watch;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables): a signal handler has no other state

bool is_default(int signal) { return watch.earlier[signal].sa_handler == SIG_DFL; }

void take_default_action(int signal) {
    sigaction(signal, &watch.earlier[signal], nullptr);
    kill(getpid(), signal);
}

void on_signal(int signal, siginfo_t* information, void* context) {
    const int error = errno;
    const struct sigaction& earlier = watch.earlier[signal];
    if (getpid() == watch.owner) {
        watch.signal = signal;
        sem_post(&watch.arrivals);
    }
    if (is_default(signal)) {
        if (getpid() != watch.owner) take_default_action(signal);  // a forked child has no such thread
    } else if ((earlier.sa_flags & SA_SIGINFO) != 0) {
        earlier.sa_sigaction(signal, information, context);
    } else {
        earlier.sa_handler(signal);
    }
    errno = error;
}

void listen_for(int signal) {
    struct sigaction action = watch.earlier[signal];
    if (action.sa_handler == SIG_IGN) return;
    action.sa_flags |= SA_SIGINFO | (is_default(signal) ? SA_RESTART : 0);
    action.sa_sigaction = on_signal;
    sigaction(signal, &action, nullptr);
}

/// False at the deadline.
bool await_signal(std::optional<double> deadline) {
    if (!deadline) return TEMP_FAILURE_RETRY(sem_wait(&watch.arrivals)) == 0;
    const timespec when{time_t(*deadline), long(std::fmod(*deadline, 1) * 1e9)};
    return TEMP_FAILURE_RETRY(sem_timedwait(&watch.arrivals, &when)) == 0;
}

}  // namespace

void watch_for_interruptions(std::optional<double> deadline, std::function<void(Interruption)> tell) {
    sem_init(&watch.arrivals, 0, 0);
    watch.owner = getpid();
    for (const int signal : {SIGINT, SIGTERM, kProbe}) {
        struct sigaction present{};
        sigaction(signal, nullptr, &present);
        if (present.sa_sigaction != on_signal) watch.earlier[signal] = present;  // else it is from before a fork
    }
    listen_for(SIGTERM);
    if (!is_default(kProbe)) {
        listen_for(kProbe);
    } else if (is_default(SIGINT)) {
        listen_for(SIGINT);
    }
    std::thread([deadline, tell = std::move(tell)] {
        while (await_signal(deadline)) {
            const int signal = watch.signal;
            if (signal == kProbe)
                tell(Interruption::kProbe);
            else
                tell(is_default(signal) ? Interruption::kFatalSignal : Interruption::kSignal);
            if (is_default(signal)) take_default_action(signal);
        }
        tell(Interruption::kDeadline);
    }).detach();
}

}  // namespace ttcpu
