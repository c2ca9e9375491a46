// Shows GDB the X280 harts. One GDB cannot follow both these and the 32-bit processors.
#pragma once

#include "tools/gdb/protocol.h"
#include "tools/gdb/x280_target.h"

namespace ttcpu::debug {

class X280Server final : public RemoteProtocol {
public:
    struct Watchpoint {
        X280Thread owner;
        u64 address;
        std::vector<u8> value;
    };

    /// It owns the socket.
    explicit X280Server(int socket)
        : RemoteProtocol(socket, {.reverses = false, .steps_over_ranges = false, .watches_reads = false}) {}

    /// Null while there is no card.
    void aim_at(const Machine* machine);

    /// Tells GDB of a stop, and returns when GDB lets the card go on.
    void hold(std::optional<X280Thread> thread, Signal signal, StopCause cause = StopCause::kSignal, u64 watched = 0);

    std::map<TileId, X280Image> images;

    // What GDB has asked for.
    std::vector<Watchpoint> watchpoints;
    std::optional<X280Thread> stepper;
    bool steps_alone = false;  // so no other thread may stop

private:
    [[nodiscard]] std::string target_description() const override { return describe_x280_registers(); }
    [[nodiscard]] std::vector<Library> libraries() const override;
    [[nodiscard]] std::vector<ThreadId> running_threads() const override;
    [[nodiscard]] bool has_thread(ThreadId thread) const override { return hart_of(thread).has_value(); }
    [[nodiscard]] std::string name_of_thread(ThreadId thread) const override;
    std::vector<u8> read_registers(ThreadId thread) override;
    bool write_register(ThreadId thread, u32 index, std::span<const u8> value) override;
    std::vector<u8> read_memory(ThreadId thread, u64 address, u32 bytes) override;
    bool write_memory(ThreadId thread, u64 address, std::span<const u8> data) override;
    bool add_watchpoint(ThreadId thread, const Watch& watch) override;
    void remove_watchpoint(const Watch& watch) override;

    [[nodiscard]] std::optional<X280Thread> hart_of(ThreadId thread) const;

    const Machine* machine_ = nullptr;
};

}  // namespace ttcpu::debug
