// A session in which GDB's threads are the processors that run kernels.
#pragma once

#include "tools/gdb/server.h"
#include "tools/gdb/session.h"

namespace ttcpu::debug {

class Debugger final : public Session {
public:
    /// Returns when GDB, at the other end of this socket, first lets the program run.
    explicit Debugger(int socket);

    void attach(const Scene& scene, std::function<void()> at_rest) override;
    void detach() override;
    void stop_at(const Finding& finding) override;
    void hear_user(bool is_quiet) override;
    void on_exit(int status) override { server_.on_exit(status); }

private:
    Server server_;
    std::optional<RunControl> control_;
};

}  // namespace ttcpu::debug
