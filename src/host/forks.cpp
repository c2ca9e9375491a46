#include "host/forks.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "host/python_host.h"

namespace ttcpu::forks {
namespace {

bool is_left_to_parent = false;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables): it is the process's

}  // namespace

void leave_card_to_parent() {
    is_left_to_parent = true;
    // _bridge/forks.py never lets the parent's devices be destroyed, which nanobind would list as leaks.
    python::after_finalising([] { dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO); });
    const auto skip_destructors = [](int status, void* /*unused*/) {
        std::fflush(nullptr);
        std::_Exit(status);
    };
    on_exit(skip_destructors, nullptr);
}

bool has_parents_card() { return is_left_to_parent; }

}  // namespace ttcpu::forks
