// A session in which GDB's threads are the X280 harts. It keeps no history, so it runs only forwards.
#pragma once

#include "tools/gdb/session.h"
#include "tools/gdb/x280_server.h"

namespace ttcpu::debug {

class X280Debugger final : public Session, private Listener {
public:
    /// Returns when GDB, at the other end of this socket, first lets the program run.
    explicit X280Debugger(int socket);

    void attach(const Scene& scene, std::function<void()> at_rest) override;
    void detach() override;
    void stop_at(const Finding& finding) override;
    void hear_user(bool is_quiet) override;
    void on_exit(int status) override { server_.on_exit(status); }

private:
    [[nodiscard]] ProbeSet probes() const override { return {Probe::kX280Steps}; }
    void before_x280_step(l2cpu::Tile& tile) override;
    void after_x280_step(l2cpu::Tile& tile) override;
    [[nodiscard]] bool may_stop(X280Thread thread) const;
    void hold_before_last_step(X280Thread thread, Signal signal);
    std::optional<u64> changed_watchpoint(X280Thread thread);

    X280Server server_;
    Machine* machine_ = nullptr;
    std::function<void()> at_rest_;
    std::optional<X280Thread> just_stepped_;
    u64 pc_before_ = 0, traps_before_ = 0;
};

}  // namespace ttcpu::debug
