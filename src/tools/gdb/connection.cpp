#include "tools/gdb/connection.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdio>
#include <system_error>
#include <utility>

#include "base/fault.h"

namespace ttcpu::debug {
namespace {

constexpr int kOn = 1;
constexpr timeval kLongestSilence{.tv_sec = 5}, kForEver{};

/// A port probe says nothing, and a web page that is aimed at the port starts with a verb.
bool speaks_like_gdb(int client) {
    char first = 0;
    setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &kLongestSilence, sizeof kLongestSilence);
    const bool speaks = TEMP_FAILURE_RETRY(recv(client, &first, 1, MSG_PEEK)) == 1;
    setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &kForEver, sizeof kForEver);
    return speaks && (first == '+' || first == '$');
}

}  // namespace

int await_gdb(u16 port, std::string_view gdb_command) {
    const auto checked = [&](auto result) {
        if (result < 0)
            fail(FaultKind::kHostResource, "cannot wait for GDB on port {}: {}.", port,
                 std::generic_category().message(errno));
        return int(result);
    };
    const int listener = checked(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    sockaddr_in place{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    auto* const address = reinterpret_cast<sockaddr*>(&place);
    socklen_t length = sizeof place;
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &kOn, sizeof kOn);
    checked(bind(listener, address, length));
    checked(listen(listener, SOMAXCONN));
    checked(getsockname(listener, address, &length));
    if (!gdb_command.empty())
        dprintf(STDERR_FILENO, "ttcpu: waiting for GDB. Attach it with:\n  %s -ex 'target remote 127.0.0.1:%d'\n",
                std::string(gdb_command).c_str(), ntohs(place.sin_port));
    for (;;) {
        const int client = checked(TEMP_FAILURE_RETRY(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC)));
        if (speaks_like_gdb(client)) {
            close(listener);
            setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &kOn, sizeof kOn);
            return client;
        }
        close(client);
    }
}

void Connection::close() {
    if (is_open()) ::close(std::exchange(socket_, -1));
    unread_ = {};
}

std::optional<char> Connection::next_byte(bool waits) {
    if (unread_.empty() && is_open()) {
        const auto count = TEMP_FAILURE_RETRY(recv(socket_, buffer_.data(), buffer_.size(), waits ? 0 : MSG_DONTWAIT));
        if (count > 0) {
            unread_ = {buffer_.data(), size_t(count)};
        } else if (count == 0 || errno != EAGAIN) {
            close();
        }
    }
    if (unread_.empty()) return std::nullopt;
    const char byte = unread_.front();
    unread_.remove_prefix(1);
    return byte;
}

std::optional<std::string> Connection::receive() {
    while (const auto byte = next_byte(true)) {
        const PacketParser::Event event = parser_.take(*byte);
        if (event == PacketParser::Event::kInterrupt) has_queued_interrupt_ = true;
        if (event == PacketParser::Event::kRefused) write(acknowledges_ ? "-" : framed(kRefused));
        if (event != PacketParser::Event::kPacket) continue;
        if (acknowledges_) write("+");
        return parser_.packet();
    }
    return std::nullopt;
}

bool Connection::is_interrupted() {
    if (std::exchange(has_queued_interrupt_, false)) return true;
    while (const auto byte = next_byte(false))
        if (parser_.take(*byte) == PacketParser::Event::kInterrupt) return true;
    return false;
}

void Connection::write(std::string_view bytes) {
    while (!bytes.empty() && is_open()) {
        const auto count = TEMP_FAILURE_RETRY(::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL));
        if (count <= 0) return close();
        bytes.remove_prefix(size_t(count));
    }
}

}  // namespace ttcpu::debug
