#include "abi/reporter.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>

namespace ttcpu {
namespace {

constexpr int kShowedNoError = 0, kShowedError = 3;

/// The script's exit status. It is spawned, since a fork would copy the card, and out of the way of Ctrl-C.
std::optional<int> run_script(const std::string& input, int stream) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing sets these while a device is open
    std::array<char*, 3> command{std::getenv("TTCPU_REPORTER"), std::getenv("TTCPU_REPORTER_SCRIPT"), nullptr};
    if (command[0] == nullptr || command[1] == nullptr) return std::nullopt;
    const int file = memfd_create("findings", MFD_CLOEXEC);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, file, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, stream, STDERR_FILENO);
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

}  // namespace

Report::Report(const std::vector<Finding>& findings, const Layout* layout, bool is_final, int stream)
    : json_(as_json(findings, layout, is_final)), stream_(stream) {
    if (is_final) return;  // each has been shown
    for (const Finding& finding : findings) {
        bare_text_ += as_bare_text(finding, layout);
        has_error_ |= finding.severity >= Severity::kError;
    }
}

bool Report::show() const {
    std::fflush(nullptr);
    const auto status = run_script(json_, stream_);
    if (status == kShowedNoError || status == kShowedError) return status == kShowedError;
    dprintf(stream_, "%s", bare_text_.c_str());
    return has_error_;
}

}  // namespace ttcpu
