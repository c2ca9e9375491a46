// Answers GDB's remote protocol about the X280 harts. One GDB cannot follow both these and the 32-bit processors.
#pragma once

#include <set>

#include "tools/gdb/connection.h"
#include "tools/gdb/x280_target.h"

namespace ttcpu::debug {

class X280Server {
public:
    struct Watchpoint {
        X280Thread owner;
        u64 address;
        std::vector<u8> value;
    };

    /// It owns the socket.
    explicit X280Server(int socket) : connection(socket) {}

    /// Null while there is no card.
    void aim_at(const Machine* machine);

    /// Tells GDB of a stop, and returns when GDB lets the card go on. `reason` is as in its stop replies.
    void hold(std::optional<X280Thread> thread, u8 signal, std::string_view reason = "");

    Connection connection;
    std::map<TileId, X280Image> images;

    // What GDB has asked for.
    std::set<u64> breakpoints;
    std::vector<Watchpoint> watchpoints;
    std::optional<X280Thread> stepper;
    bool steps_alone = false;  // so no other thread may stop

private:
    [[nodiscard]] std::vector<X280Thread> threads() const;
    std::optional<X280Thread> parse_thread(Fields& fields) const;
    bool resumes(Fields fields);
    std::string answer(Fields fields);
    std::string transfer(Fields& fields);
    std::string access_registers(Fields& fields, bool writes);
    std::string access_memory(Fields& fields, bool writes);
    std::string change_point(Fields& fields, bool inserts);

    const Machine* machine_ = nullptr;
    std::optional<X280Thread> stopped_, selected_;
    std::string stop_reply_;
    bool awaits_stop_ = false;
};

}  // namespace ttcpu::debug
