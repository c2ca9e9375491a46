#include "host/driver/signals.h"

#include <atomic>
#include <bit>
#include <cerrno>
#include <csignal>

#include "host/driver/libc.h"

namespace ttcpu::driver {
namespace {

using Action = struct sigaction;

// NOLINTBEGIN(*-avoid-non-const-global-variables): a signal handler has no other state
constinit std::atomic<bool (*)(u64, ucontext_t&)> server = nullptr;
constinit Action programs_own{};
// NOLINTEND(*-avoid-non-const-global-variables)

void on_fault(int signal, siginfo_t* information, void* context) {
    const int error = errno;
    const bool is_served = information->si_code == SEGV_ACCERR &&
                           server.load()(std::bit_cast<u64>(information->si_addr), *static_cast<ucontext_t*>(context));
    errno = error;
    if (is_served) return;
    const Action own = programs_own;
    if ((own.sa_flags & SA_RESETHAND) != 0) programs_own = {};
    if (own.sa_handler == SIG_DFL || own.sa_handler == SIG_IGN) {
        const Action fatal{};
        TTCPU_ORIGINAL(sigaction)(signal, &fatal, nullptr);
        raise(signal);
    } else if ((own.sa_flags & SA_SIGINFO) != 0) {
        own.sa_sigaction(signal, information, context);
    } else {
        own.sa_handler(signal);
    }
}

/// The kernel kills a thread that faults while it blocks the signal.
template <class SetMask>
int sparing_faults(SetMask set_mask, int how, const sigset_t* mask, sigset_t* old) {
    if (mask == nullptr || how == SIG_UNBLOCK) return set_mask(how, mask, old);
    sigset_t spared = *mask;
    sigdelset(&spared, SIGSEGV);
    return set_mask(how, &spared, old);
}

}  // namespace

void catch_faults_first(bool (*serve)(u64, ucontext_t&)) {
    TTCPU_ORIGINAL(sigaction)(SIGSEGV, nullptr, &programs_own);
    server = serve;
    Action action{};
    action.sa_sigaction = on_fault;
    action.sa_flags = SA_SIGINFO | SA_NODEFER;  // not SA_ONSTACK: the card needs more stack than such a one has
    TTCPU_ORIGINAL(sigaction)(SIGSEGV, &action, nullptr);
}

int set_action(int signal, const Action* action, Action* old) TTCPU_IN_PLACE_OF(sigaction);
int set_action(int signal, const Action* action, Action* old) {
    if (signal != SIGSEGV || server == nullptr) return TTCPU_ORIGINAL(sigaction)(signal, action, old);
    const Action before = programs_own;
    if (action != nullptr) programs_own = *action;
    if (old != nullptr) *old = before;
    return 0;
}

sighandler_t set_handler(int number, sighandler_t handler) TTCPU_IN_PLACE_OF(signal);
sighandler_t set_handler(int number, sighandler_t handler) {
    if (number != SIGSEGV || server == nullptr) return TTCPU_ORIGINAL(signal)(number, handler);
    Action action{};
    action.sa_handler = handler;
    set_action(number, &action, &action);
    return action.sa_handler;
}

int set_thread_mask(int how, const sigset_t* mask, sigset_t* old) TTCPU_IN_PLACE_OF(pthread_sigmask);
int set_thread_mask(int how, const sigset_t* mask, sigset_t* old) {
    return sparing_faults(TTCPU_ORIGINAL(pthread_sigmask), how, mask, old);
}

int set_process_mask(int how, const sigset_t* mask, sigset_t* old) TTCPU_IN_PLACE_OF(sigprocmask);
int set_process_mask(int how, const sigset_t* mask, sigset_t* old) {
    return sparing_faults(TTCPU_ORIGINAL(sigprocmask), how, mask, old);
}

}  // namespace ttcpu::driver
