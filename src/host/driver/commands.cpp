// A Galaxy's trays are reset by `sudo ipmitool`, past the driver, so that one command is refused.
#include <spawn.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "host/driver/libc.h"

namespace ttcpu::driver {
namespace {

using Words = char* const*;

bool refuse() {
    complain("`ipmitool raw` is refused, as it could reset this machine's real cards.");
    errno = EPERM;
    return true;
}

bool is_refused(Words words) {
    for (; words != nullptr && words[0] != nullptr && words[1] != nullptr; ++words)
        if (std::strcmp(basename(words[0]), "ipmitool") == 0 && std::strcmp(words[1], "raw") == 0) return refuse();
    return false;
}

}  // namespace

// A shell runs its commands through these too.
decltype(::execve) guard_execve TTCPU_IN_PLACE_OF(execve);
int guard_execve(const char* file, Words words, Words variables) noexcept {
    return is_refused(words) ? -1 : TTCPU_ORIGINAL(execve)(file, words, variables);
}

#define TTCPU_GUARD_EXEC(name)                                             \
    decltype(::name) guard_##name TTCPU_IN_PLACE_OF(name);                 \
    int guard_##name(const char* file, Words words) noexcept {             \
        return is_refused(words) ? -1 : TTCPU_ORIGINAL(name)(file, words); \
    }
TTCPU_GUARD_EXEC(execv)
TTCPU_GUARD_EXEC(execvp)

#define TTCPU_GUARD_SPAWN(name)                                                                                      \
    decltype(::name) guard_##name TTCPU_IN_PLACE_OF(name);                                                           \
    int guard_##name(pid_t* child, const char* file, const posix_spawn_file_actions_t* actions,                      \
                     const posix_spawnattr_t* attributes, Words words, Words variables) {                            \
        return is_refused(words) ? EPERM : TTCPU_ORIGINAL(name)(child, file, actions, attributes, words, variables); \
    }
TTCPU_GUARD_SPAWN(posix_spawn)
TTCPU_GUARD_SPAWN(posix_spawnp)

}  // namespace ttcpu::driver
