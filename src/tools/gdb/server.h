// Answers GDB's remote protocol, in its all-stop mode. GDB's manual: "Remote Protocol".
#pragma once

#include "tools/gdb/connection.h"
#include "tools/gdb/run_control.h"

namespace ttcpu::debug {

class Server final : public RunControl::User {
public:
    /// It owns the socket.
    explicit Server(int socket) : connection_(socket) {}

    /// Null while there is no card.
    void aim_at(Target* target);

    std::optional<Resumption> on_stop(const Stop& stop) override;
    bool wants_stop() override { return connection_.is_interrupted(); }
    [[nodiscard]] bool has_gone() const override { return !connection_.is_open(); }

    // For while the card runs.
    void print(std::string_view text);
    void on_exit(int status);

    /// Whether GDB's user has asked to end the program.
    [[nodiscard]] bool is_killed() const { return is_killed_; }

    Images images;

private:
    void announce(const Stop& stop);
    [[nodiscard]] std::string stop_reply() const;
    std::optional<Resumption> resumption_in(Fields fields) const;
    Resumption parse_actions(Fields& fields) const;
    std::optional<Processor> parse_thread(Fields& fields) const;

    std::string answer(Fields fields);
    std::string answer_query(Fields& fields);
    std::string transfer(Fields& fields);
    std::string select_thread(Fields& fields);
    std::string read_memory(Fields& fields);
    std::string write_memory(Fields& fields);
    std::string write_register(Fields& fields);
    std::string change_point(Fields& fields, bool inserts);

    Connection connection_;
    Target* target_ = nullptr;
    Stop stop_;
    std::optional<Touch> watched_touch_;  // that led to this stop
    std::optional<Processor> selected_, resumed_;
    std::map<u32, Processor> readers_, owners_;  // of addresses: in this stop, and of watchpoints
    std::string document_, last_packet_;
    bool awaits_stop_ = false, awaits_view_ = false, is_killed_ = false;
};

}  // namespace ttcpu::debug
