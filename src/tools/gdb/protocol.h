// GDB's remote protocol in its all-stop mode, for any kind of core. GDB's manual: "Remote Protocol".
#pragma once

#include <set>

#include "tools/gdb/connection.h"

namespace ttcpu::debug {

using ThreadId = u32;

/// GDB needs a thread at all times. This one stands in while no core runs.
constexpr ThreadId kIdleThread = 1;

constexpr u32 kMostPoints = 1 << 16;

/// In GDB's own numbering.
enum class Signal : u8 { kInterrupt = 2, kIllegal = 4, kTrap = 5, kAbort = 6, kBusError = 10, kSegmentation = 11 };
enum class StopCause : u8 { kSignal, kBreakpoint, kWatchpoint, kNewImage, kStartOfHistory };
enum class WatchKind : u8 { kWrite, kRead, kAccess };

/// It reads and writes every packet. What derives from it knows the cores.
class RemoteProtocol {
public:
    [[nodiscard]] bool is_open() const { return connection_.is_open(); }

    // For while the card runs. None of them waits.
    bool is_interrupted() { return connection_.is_interrupted(); }
    void print(std::string_view text);
    void on_exit(int status);

    std::set<u64> breakpoints;

protected:
    struct Abilities {
        bool reverses, steps_over_ranges, watches_reads;
    };

    struct Watch {
        WatchKind kind;
        u64 address;
        u32 bytes;
    };

    struct StopReply {
        ThreadId thread = kIdleThread;
        StopCause cause = StopCause::kSignal;
        Signal signal = Signal::kTrap;
        Watch watch{};
    };

    /// The threads are kIdleThread where GDB has named none.
    struct Resume {
        bool is_backward = false;
        ThreadId stepper = kIdleThread, only = kIdleThread;
        u64 range_start = 0, range_end = 0;  // where the stepper goes on stepping
        ThreadId awaited = kIdleThread;      // see `awaited_by`
    };

    struct Library {
        std::string elf;
        std::vector<u64> segments;
    };

    /// It owns the socket.
    RemoteProtocol(int socket, Abilities abilities) : connection_(socket), abilities_(abilities) {}
    ~RemoteProtocol() = default;

    /// Tells GDB of a stop, and answers it until it lets the card go on. Nothing once it has gone.
    /// If its user kills the program, this process ends.
    std::optional<Resume> serve(const StopReply& stop);

    /// Whether the next `serve` goes on with the last stop, and ignores its own.
    [[nodiscard]] bool owes_answer() const { return awaiting_query_.has_value(); }

    /// For when the card is replaced.
    void forget_threads();

    /// kIdleThread for all threads and for any.
    ThreadId parse_thread(Fields& fields) const;

private:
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

    /// What follows "qttcpu." in a packet. The scripts that run in GDB send these.
    virtual std::string answer_own_query(Fields /*query*/) { return kUnknown; }

    /// A thread that must run on, unseen by GDB, before such a query can be answered. Else kIdleThread.
    virtual ThreadId awaited_by(Fields /*query*/) { return kIdleThread; }

    std::optional<Resume> take(const std::string& packet);
    std::optional<Resume> resume_in(Fields fields) const;
    Resume parse_actions(Fields& fields) const;
    [[nodiscard]] std::string stop_reply() const;
    [[nodiscard]] std::string thread_list() const;
    [[nodiscard]] std::string library_list() const;

    std::string answer(Fields fields);
    std::string answer_transfer(Fields& fields);
    std::string answer_selection(Fields& fields);
    std::string answer_register_write(Fields& fields);
    std::string answer_memory(Fields& fields, bool writes);
    std::string answer_point(Fields& fields, bool inserts);

    Connection connection_;
    Abilities abilities_;
    StopReply stop_;
    ThreadId selected_ = kIdleThread, resumed_ = kIdleThread;
    std::string document_;  // that GDB is reading, part by part
    std::optional<std::string> awaiting_query_;
    bool has_stopped_before_ = false;
};

}  // namespace ttcpu::debug
