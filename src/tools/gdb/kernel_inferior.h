// Shows GDB the processors that run kernels.
#pragma once

#include "tools/gdb/protocol.h"
#include "tools/gdb/run_control.h"

namespace ttcpu::debug {

class KernelInferior final : public Inferior, public RunControl::User {
public:
    explicit KernelInferior(RemoteProtocol& protocol) : protocol_(protocol) {}

    /// Null while there is no card.
    void aim_at(Target* target);

    std::optional<Resumption> on_stop(const Stop& stop) override;
    bool wants_stop() override { return protocol_.is_interrupted(); }
    [[nodiscard]] bool has_gone() const override { return !protocol_.follows(*this); }
    [[nodiscard]] bool has_breakpoint(u32 pc) const override { return breakpoints.contains(pc); }

    /// How GDB has let the kernels go on. Nothing once it has gone.
    [[nodiscard]] std::optional<Resumption> resumption() const;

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
    [[nodiscard]] std::optional<std::string_view> why_not_backwards(ThreadId thread) const override;
    std::string answer_own_query(ThreadId thread, Fields query) override;
    bool is_awaited_by(ThreadId thread, Fields query) override;

    Images images;

private:
    [[nodiscard]] std::optional<Processor> processor_of(ThreadId thread) const;

    RemoteProtocol& protocol_;
    Target* target_ = nullptr;
    StopCause cause_ = StopCause::kSignal;
    std::optional<Touch> watched_touch_;  // that led to this stop
};

}  // namespace ttcpu::debug
