// Shows GDB the X280 harts.
#pragma once

#include <map>

#include "tools/gdb/x280_watchpoints.h"

namespace ttcpu::debug {

class X280Inferior final : public Inferior {
public:
    /// Where a hart is, closely enough to know it again when a trap's handler returns.
    struct Position {
        explicit Position(const x280::Hart& hart) : pc(hart.pc), sp(hart.x[2]), satp(hart.satp), mode(hart.mode) {}

        u64 pc, sp, satp;
        x280::Mode mode;
    };

    struct Step {
        Position start;              // of the instruction that is to be run
        bool is_in_handler = false;  // where GDB is not to see it
    };

    /// Null while there is no card.
    void aim_at(const Machine* machine);

    [[nodiscard]] std::optional<X280Thread> hart_of(ThreadId thread) const;

    /// Whether the hart stands at the start of an image that was not known.
    bool learns_image(X280Thread thread);

    /// The last that the cluster's harts have entered, or null.
    [[nodiscard]] const X280Image* image_of(const l2cpu::Tile& tile) const;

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
    [[nodiscard]] std::optional<std::string_view> why_not_backwards(ThreadId thread) const override;

    void on_resume() override;

    X280Watchpoints watchpoints;
    std::optional<Step> step;  // while there is a stepper

private:
    [[nodiscard]] std::optional<X280Thread> reader_of(ThreadId thread, u64 address) const;

    const Machine* machine_ = nullptr;
    std::map<TileId, X280Image> images_;
};

}  // namespace ttcpu::debug
