// One kind of core, which GDB takes for a process: it has its own architecture, symbols, breakpoints and threads.
#pragma once

#include <set>

#include "tools/gdb/packets.h"

namespace ttcpu::debug {

/// Each inferior numbers its own.
using ThreadId = u32;

/// GDB needs a thread in each inferior at all times. This one stands in while no core runs.
constexpr ThreadId kIdleThread = 1;

constexpr u32 kMostPoints = 1 << 16;

/// In GDB's own numbering.
enum class Signal : u8 {
    kNone = 0,
    kInterrupt = 2,
    kIllegal = 4,
    kTrap = 5,
    kAbort = 6,
    kBusError = 10,
    kSegmentation = 11
};
enum class StopCause : u8 { kSignal, kBreakpoint, kWatchpoint, kNewImage, kStartOfHistory };
enum class WatchKind : u8 { kWrite, kRead, kAccess };

struct Watch {
    WatchKind kind;
    u64 address;
    u32 bytes;

    bool operator==(const Watch&) const = default;
};

struct StopReply {
    ThreadId thread = kIdleThread;
    StopCause cause = StopCause::kSignal;
    Signal signal = Signal::kTrap;
    Watch watch{};
};

/// How GDB has let an inferior go on. The threads are kIdleThread where it has named none.
struct Resume {
    bool is_backward = false;
    bool is_muted = false;  // GDB has resumed only the other inferior. This one runs too, as it must, but does not stop
    ThreadId stepper = kIdleThread, only = kIdleThread;
    u64 range_start = 0, range_end = 0;  // where the stepper goes on stepping
    ThreadId awaited = kIdleThread;      // see `is_awaited_by`
};

struct Library {
    std::string elf;
    std::vector<u64> segments;
};

class Inferior {
public:
    [[nodiscard]] virtual std::string target_description() const = 0;
    [[nodiscard]] virtual std::vector<Library> libraries() const = 0;
    [[nodiscard]] virtual std::vector<ThreadId> running_threads() const = 0;
    [[nodiscard]] virtual bool has_thread(ThreadId thread) const = 0;

    // Each of these may be given kIdleThread. False, or no bytes, refuses.
    [[nodiscard]] virtual std::string name_of_thread(ThreadId thread) const = 0;
    virtual std::vector<u8> read_registers(ThreadId thread) = 0;
    virtual bool write_register(ThreadId thread, u32 index, std::span<const u8> value) = 0;
    virtual std::vector<u8> read_memory(ThreadId thread, u64 address, u32 bytes) = 0;
    virtual bool write_memory(ThreadId thread, u64 address, std::span<const u8> data) = 0;
    virtual bool add_watchpoint(ThreadId thread, const Watch& watch) = 0;
    virtual void remove_watchpoint(const Watch& watch) = 0;

    /// Why the thread cannot go backwards, or nothing if it can.
    [[nodiscard]] virtual std::optional<std::string_view> why_not_backwards(ThreadId thread) const = 0;

    /// What follows "qttcpu.THREAD:" in a packet. The scripts that run in GDB send these.
    virtual std::string answer_own_query(ThreadId /*thread*/, Fields /*query*/) { return kUnknown; }

    /// Whether the thread must run on, unseen by GDB, before such a query can be answered.
    virtual bool is_awaited_by(ThreadId /*thread*/, Fields /*query*/) { return false; }

    /// Comes once `resume` is set, while the card still stands.
    virtual void on_resume() {}

    // What GDB has asked for.
    std::set<u64> breakpoints;
    Resume resume;

protected:
    ~Inferior() = default;
};

}  // namespace ttcpu::debug
