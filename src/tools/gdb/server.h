// Shows GDB the processors that run kernels.
#pragma once

#include "tools/gdb/protocol.h"
#include "tools/gdb/run_control.h"

namespace ttcpu::debug {

class Server final : public RemoteProtocol, public RunControl::User {
public:
    /// It owns the socket.
    explicit Server(int socket)
        : RemoteProtocol(socket, {.reverses = true, .steps_over_ranges = true, .watches_reads = true}) {}

    /// Null while there is no card.
    void aim_at(Target* target);

    std::optional<Resumption> on_stop(const Stop& stop) override;
    bool wants_stop() override { return is_interrupted(); }
    [[nodiscard]] bool has_gone() const override { return !is_open(); }
    [[nodiscard]] bool has_breakpoint(u32 pc) const override { return breakpoints.contains(pc); }

    Images images;

private:
    [[nodiscard]] std::string target_description() const override;
    [[nodiscard]] std::vector<Library> libraries() const override;
    [[nodiscard]] std::vector<ThreadId> running_threads() const override;
    [[nodiscard]] bool has_thread(ThreadId thread) const override { return processor_of(thread).has_value(); }
    [[nodiscard]] std::string name_of_thread(ThreadId thread) const override;
    std::vector<u8> read_registers(ThreadId thread) override;
    bool write_register(ThreadId thread, u32 index, std::span<const u8> value) override;
    std::vector<u8> read_memory(ThreadId thread, u64 address, u32 bytes) override;
    bool write_memory(ThreadId thread, u64 address, std::span<const u8> data) override;
    bool add_watchpoint(ThreadId thread, const Watch& watch) override;
    void remove_watchpoint(const Watch& watch) override;
    std::string answer_own_query(Fields query) override;
    ThreadId awaited_by(Fields query) override;

    [[nodiscard]] std::optional<Processor> processor_of(ThreadId thread) const;

    Target* target_ = nullptr;
    StopCause cause_ = StopCause::kSignal;
    std::optional<Touch> watched_touch_;         // that led to this stop
    std::map<u32, Processor> readers_, owners_;  // of addresses: in this stop, and of watchpoints
};

}  // namespace ttcpu::debug
