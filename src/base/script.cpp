#include "base/script.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

namespace ttcpu {

// It is spawned, since a fork would copy the card, and out of the way of Ctrl-C.
std::optional<int> run_script(const char* variable, std::vector<std::string> arguments, const std::string& input,
                              int error_stream) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing sets these while a device is open
    std::vector<char*> command{std::getenv("TTCPU_REPORTER"), std::getenv(variable)};
    if (command[0] == nullptr || command[1] == nullptr) return std::nullopt;
    for (std::string& argument : arguments) command.push_back(argument.data());
    command.push_back(nullptr);
    const int file = memfd_create("input", MFD_CLOEXEC);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, file, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, error_stream, STDERR_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    pid_t script = 0;
    const bool runs = pwrite(file, input.data(), input.size(), 0) == ssize_t(input.size()) &&
                      posix_spawn(&script, command[0], &actions, &attributes, command.data(), environ) == 0;
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    close(file);
    int status = 0;
    if (!runs || TEMP_FAILURE_RETRY(waitpid(script, &status, 0)) != script || !WIFEXITED(status)) return std::nullopt;
    return WEXITSTATUS(status);
}

}  // namespace ttcpu
