// GDB's remote protocol in its all-stop mode, with a process for each kind of core. GDB's manual: "Remote Protocol".
#pragma once

#include <list>
#include <map>

#include "tools/gdb/connection.h"
#include "tools/gdb/inferior.h"

namespace ttcpu::debug {

/// It reads and writes every packet. The inferiors know the cores.
class RemoteProtocol {
public:
    /// It owns the socket.
    explicit RemoteProtocol(int socket) : connection_(socket) {}

    /// GDB first hears of an inferior when that stops.
    void add(Inferior& inferior, u32 process_id) { processes_.push_back({&inferior, process_id}); }

    /// False once GDB has gone, or has detached from this inferior.
    [[nodiscard]] bool follows(const Inferior& inferior) const;

    /// Tells GDB of a stop, and answers it until it has gone or has given each inferior its `resume`.
    /// If its user kills the program, this process ends.
    void serve(const Inferior& inferior, const StopReply& stop);

    /// Whether the next `serve` goes on with the last stop, and ignores its own.
    [[nodiscard]] bool owes_answer() const { return awaiting_query_.has_value(); }

    /// For when the card is replaced.
    void forget_threads();

    // For while the card runs. Neither waits.

    /// It stays true until GDB is told of a signal.
    bool is_interrupted();
    void print(std::string_view text);

    /// It waits only if GDB has a second inferior, until GDB turns to that.
    void on_exit(int status);

private:
    static constexpr std::string_view kOwnQuery = "qttcpu.";

    struct Process {
        enum class State : u8 { kUnseen, kShown, kLeft };

        Inferior* inferior;
        u32 id;
        State state = State::kUnseen;
        std::map<u64, ThreadId> readers{}, owners{};  // of addresses: in this stop, and of watchpoints
    };

    /// With no process, it is all of them. With kIdleThread, it may be any thread or all.
    struct Thread {
        Process* process = nullptr;
        ThreadId id = kIdleThread;
    };

    /// How GDB lets the card go on.
    struct Request {
        Thread scope, stepper;
        bool is_backward = false;
        u64 range_start = 0, range_end = 0;
    };

    // protocol.cpp: stopping and going on.
    Process& process_of(const Inferior& inferior);
    Thread parse_thread(Fields& fields);
    [[nodiscard]] Thread or_stopped(Thread thread) const {
        return thread.process != nullptr ? thread : Thread{stopped_, stop_.thread};
    }
    void announce(Process& process, const StopReply& stop);
    void answer_until_resumed();
    bool take(const std::string& packet);
    bool awaits_thread(const std::string& packet);
    bool take_plain_resume(Fields fields);
    Request parse_actions(Fields& fields);
    void resume(const Request& request);
    void detach(Fields fields);
    [[nodiscard]] std::string stop_reply() const;

    // protocol_answers.cpp: all that leaves the card where it is.
    std::string answer(Fields fields);
    std::string answer_transfer(Fields& fields);
    std::string answer_selection(Fields& fields);
    std::string answer_register_write(Fields& fields) const;
    std::string answer_memory(Fields& fields, bool writes);
    std::string answer_point(Fields& fields, bool inserts);
    [[nodiscard]] ThreadId owner_of_watchpoint(u64 address) const;
    [[nodiscard]] std::vector<ThreadId> threads_of(const Process& process) const;
    [[nodiscard]] std::string target_description() const { return selected_.process->inferior->target_description(); }
    [[nodiscard]] std::string thread_list() const;
    [[nodiscard]] std::string library_list() const;

    Connection connection_;
    std::list<Process> processes_;
    Process* stopped_ = nullptr;
    StopReply stop_;
    Thread selected_, resumed_;
    Thread examined_;       // the user's own choice, as far as can be told: GDB also selects threads to set breakpoints
    Request request_;       // the last
    std::string document_;  // that GDB is reading, part by part
    std::optional<std::string> awaiting_query_;
    bool is_interrupted_ = false;
};

}  // namespace ttcpu::debug
