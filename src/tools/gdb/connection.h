// The line to GDB.
#pragma once

#include <array>

#include "tools/gdb/packets.h"

namespace ttcpu::debug {

/// Listens on loopback until a client sends something that GDB would, and gives its socket. Port 0 is any free one.
/// First it prints how to attach, if `gdb_command` is not empty.
int await_gdb(u16 port, std::string_view gdb_command);

class Connection {
public:
    /// It owns the socket.
    explicit Connection(int socket) : socket_(socket) {}
    ~Connection() { close(); }
    Connection(const Connection&) = delete;
    Connection& operator=(const Connection&) = delete;

    [[nodiscard]] bool is_open() const { return socket_ >= 0; }
    void close();

    /// Waits for a sound packet. Nothing once GDB has gone.
    std::optional<std::string> receive();
    void send(std::string_view text) { write(framed(text)); }

    /// For while the card runs: it does not wait. It notices too if GDB has gone.
    bool is_interrupted();

    void stop_acknowledging() { acknowledges_ = false; }

private:
    std::optional<char> next_byte(bool waits);
    void write(std::string_view bytes);

    int socket_;
    PacketParser parser_;
    std::array<char, 4096> buffer_{};
    std::string_view unread_;
    bool acknowledges_ = true;
    bool has_queued_interrupt_ = false;  // it came during a stop, perhaps one that GDB's user never sees
};

}  // namespace ttcpu::debug
