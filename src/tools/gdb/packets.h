// The framing of GDB's remote protocol, and its way of writing numbers and bytes.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/types.h"

namespace ttcpu::debug {

constexpr u32 kLongestPacket = 0x4000, kLongestReply = kLongestPacket / 2 - 16;
constexpr const char *kDone = "OK", *kRefused = "E01", *kUnknown = "";

/// Takes any bytes, and never holds more than one packet's worth.
class PacketParser {
public:
    enum class Event : u8 { kNone, kPacket, kRefused, kInterrupt };

    Event take(char byte);

    /// After kPacket.
    [[nodiscard]] const std::string& packet() const { return text_; }

private:
    enum class Part : u8 { kBetween, kText, kChecksum };

    Part part_ = Part::kBetween;
    std::string text_, checksum_;
    bool is_too_long_ = false;
};

std::string framed(std::string_view text);

std::string as_hex(std::span<const u8> bytes);
std::string as_hex(std::string_view text);
std::string as_xml(std::string_view text);

/// What `Fields` throws.
struct BadPacket : std::exception {};

/// Reads a packet from left to right.
class Fields {
public:
    explicit Fields(std::string_view text) : rest_(text) {}

    [[nodiscard]] bool is_empty() const { return rest_.empty(); }
    [[nodiscard]] std::string_view rest() const { return rest_; }

    /// Passes over `text`, if that comes next.
    bool skip(std::string_view text);
    void expect(std::string_view text);

    /// In hexadecimal.
    u32 number();
    u64 wide_number();
    /// All that is left, from pairs of digits.
    std::vector<u8> bytes();

private:
    std::string_view rest_;
};

}  // namespace ttcpu::debug
