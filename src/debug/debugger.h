// One session with GDB. It lasts as long as the process, while machines come and go.
#pragma once

#include "debug/server.h"

namespace ttcpu::debug {

class Debugger {
public:
    /// Returns when GDB, at the other end of this socket, first lets the program run.
    explicit Debugger(int socket);

    /// `at_rest` is called wherever the card could be held.
    void attach(const Scene& scene, Observer* next, std::function<void()> at_rest);
    void detach();

    /// Holds the card at the finding's first site, until GDB lets it go.
    void stop_at(const Finding& finding);

    /// Call after each stretch of running.
    void hear_user(bool is_quiet);
    void on_exit(int status) { server_.on_exit(status); }

private:
    void end_if_killed() const;

    Server server_;
    std::optional<RunControl> control_;
};

}  // namespace ttcpu::debug
