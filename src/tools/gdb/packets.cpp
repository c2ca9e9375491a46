#include "tools/gdb/packets.h"

#include <charconv>

#include "base/fault.h"

namespace ttcpu::debug {
namespace {

constexpr char kInterrupt = 3, kEscape = '}', kEscapeBit = 0x20;

u8 checksum_of(std::string_view text) {
    u8 sum = 0;
    for (const char letter : text) sum += u8(letter);
    return sum;
}

std::optional<u8> byte_of(std::string_view digits) {
    u8 value = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, 16);
    return digits.size() == 2 && error == std::errc{} && end == digits.end() ? std::optional(value) : std::nullopt;
}

}  // namespace

PacketParser::Event PacketParser::take(char byte) {
    if (byte == '$') {  // it is never part of a packet, so it gives up one that was cut short
        *this = {};
        part_ = Part::kText;
    } else if (part_ == Part::kBetween) {
        if (byte == kInterrupt) return Event::kInterrupt;
    } else if (part_ == Part::kChecksum) {
        checksum_ += byte;
        if (checksum_.size() < 2) return Event::kNone;
        part_ = Part::kBetween;
        return !is_too_long_ && byte_of(checksum_) == checksum_of(text_) ? Event::kPacket : Event::kRefused;
    } else if (byte == '#') {
        part_ = Part::kChecksum;
    } else if (text_.size() < kLongestPacket) {
        text_ += byte;
    } else {
        is_too_long_ = true;
    }
    return Event::kNone;
}

std::string framed(std::string_view text) {
    std::string escaped;
    for (const char letter : text) {
        const bool is_special = std::string_view("$#}*").find(letter) != std::string_view::npos;
        if (is_special) escaped += kEscape;
        escaped += is_special ? char(letter ^ kEscapeBit) : letter;
    }
    return formatted("${}#{:02x}", escaped, checksum_of(escaped));
}

std::string as_hex(std::span<const u8> bytes) {
    constexpr std::string_view kDigits = "0123456789abcdef";
    std::string text;
    for (const u8 byte : bytes) text += {kDigits[byte / 16], kDigits[byte % 16]};
    return text;
}

std::string as_hex(std::string_view text) { return as_hex({reinterpret_cast<const u8*>(text.data()), text.size()}); }

std::string as_xml(std::string_view text) {
    std::string result;
    for (const char letter : text)
        result += std::string_view("<>&\"'").find(letter) != std::string_view::npos ? formatted("&#{};", int(letter))
                                                                                    : std::string(1, letter);
    return result;
}

bool Fields::skip(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
}

void Fields::expect(std::string_view text) {
    if (!skip(text)) throw BadPacket();
}

u32 Fields::number() {
    const u64 value = wide_number();
    if (value > UINT32_MAX) throw BadPacket();
    return u32(value);
}

u64 Fields::wide_number() {
    u64 value = 0;
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), value, 16);
    if (error != std::errc{}) throw BadPacket();
    rest_ = {end, rest_.end()};
    return value;
}

std::vector<u8> Fields::bytes() {
    std::vector<u8> result;
    for (; !rest_.empty(); rest_.remove_prefix(2)) {
        const auto byte = byte_of(rest_.substr(0, 2));
        if (!byte) throw BadPacket();
        result.push_back(*byte);
    }
    return result;
}

}  // namespace ttcpu::debug
