// Shows GDB the X280 harts.
#pragma once

#include <map>

#include "tools/gdb/x280_target.h"

namespace ttcpu::debug {

class X280Inferior final : public Inferior {
public:
    /// Null while there is no card.
    void aim_at(const Machine* machine);

    [[nodiscard]] std::optional<X280Thread> hart_of(ThreadId thread) const;

    /// Whether the hart stands at the start of an image that was not known.
    bool learns_image(X280Thread thread);

    /// A watchpoint whose bytes have changed since it was last looked at.
    std::optional<Watch> changed_watch(X280Thread thread);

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

private:
    struct Watchpoint {
        X280Thread owner;
        Watch watch;
        std::vector<u8> value;
    };

    [[nodiscard]] std::optional<X280Thread> reader_of(ThreadId thread, u64 address) const;

    const Machine* machine_ = nullptr;
    std::map<TileId, X280Image> images_;
    std::vector<Watchpoint> watchpoints_;
};

}  // namespace ttcpu::debug
