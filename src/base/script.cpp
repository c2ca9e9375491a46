#include "base/script.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <mutex>

namespace ttcpu {
namespace {

struct Scripts {
    std::mutex mutex;
    std::map<std::string, std::vector<std::string>> commands;
};

Scripts& scripts() {
    static Scripts& known = *new Scripts;  // never destroyed: the last report is made at exit
    return known;
}

std::vector<std::string> command_of(const std::string& name) {
    const std::scoped_lock lock(scripts().mutex);
    return scripts().commands[name];
}

void send_all(int socket, std::string_view text) {
    while (!text.empty()) {
        const ssize_t sent = TEMP_FAILURE_RETRY(send(socket, text.data(), text.size(), MSG_NOSIGNAL));
        if (sent < 0) return;
        text.remove_prefix(size_t(sent));
    }
}

/// It is spawned, since a fork would copy the card, and out of the way of Ctrl-C.
std::optional<int> run_command(std::vector<std::string> words, std::string_view input, int output, int error_stream) {
    std::array<int, 2> line{};  // not a file, whose size the host may limit
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, line.data()) != 0) return std::nullopt;
    std::vector<char*> command(words.size() + 1);
    std::ranges::transform(words, command.begin(), [](std::string& word) { return word.data(); });
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, error_stream, STDERR_FILENO);
    posix_spawn_file_actions_adddup2(&actions, line[1], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    pid_t script = 0;
    const bool runs = posix_spawn(&script, command[0], &actions, &attributes, command.data(), environ) == 0;
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    close(line[1]);
    if (runs) send_all(line[0], input);
    shutdown(line[0], SHUT_WR);  // a fork may hold it open
    close(line[0]);
    int status = 0;
    if (!runs || TEMP_FAILURE_RETRY(waitpid(script, &status, 0)) != script || !WIFEXITED(status)) return std::nullopt;
    return WEXITSTATUS(status);
}

std::string contents_of(int file) {
    std::string text(size_t(std::max<off_t>(lseek(file, 0, SEEK_END), 0)), '\0');
    return pread(file, text.data(), text.size(), 0) == ssize_t(text.size()) ? text : "";
}

}  // namespace

void set_scripts(std::map<std::string, std::vector<std::string>> commands) {
    const std::scoped_lock lock(scripts().mutex);
    scripts().commands = std::move(commands);
}

ScriptResult run_script(const std::string& name, const std::vector<std::string>& arguments, const std::string& input,
                        int error_stream) {
    std::vector<std::string> command = command_of(name);
    if (command.empty()) return {};
    command.insert(command.end(), arguments.begin(), arguments.end());
    const int output_file = memfd_create("output", MFD_CLOEXEC);
    ScriptResult result;
    result.status = run_command(std::move(command), input, output_file, error_stream);
    result.output = contents_of(output_file);
    close(output_file);
    return result;
}

}  // namespace ttcpu
