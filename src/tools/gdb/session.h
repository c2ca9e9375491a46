// One session with GDB. It lasts as long as the process, while machines come and go.
#pragma once

#include "tools/gdb/kernel_inferior.h"
#include "tools/gdb/x280_control.h"

namespace ttcpu::debug {

class Session final : X280Control::User {
public:
    /// Returns when GDB, at the other end of this socket, first lets the program run.
    Session(int socket, bool follows_kernels);

    /// `at_rest` is called wherever the card could be held.
    void attach(const Scene& scene, const std::function<void()>& at_rest);
    void detach();

    /// Holds the card at the finding's site, until GDB lets it go.
    void stop_at(const Finding& finding);

    /// Call after each stretch of running.
    void hear_user(bool is_quiet);
    void on_exit(int status) { protocol_.on_exit(status); }

private:
    bool hart_may_stop() override;
    void on_hart_stop(const StopReply& stop) override;
    bool stop_kernel_at(const Finding& finding);

    RemoteProtocol protocol_;
    KernelInferior kernels_{protocol_};
    X280Inferior harts_;
    std::optional<RunControl> kernel_control_;
    std::optional<X280Control> hart_control_;
};

}  // namespace ttcpu::debug
