#include "tiles/backoff.h"

#include <utility>

namespace ttcpu {
namespace {

using noc::Packet;
using noc::PacketKind;

constexpr u64 kSilenceBeforeYielding = 1024;
constexpr u64 kLongSilence = 16 * 1024;  // more than a pass of a router's outermost loop
constexpr u64 kMostInstructionsPerPoll = 64;
constexpr u32 kMostPolledBytes = 64, kRepeatsOfAPoll = 8;

u64 fingerprint(const Packet& packet) {
    u64 hash = 0;
    const auto mix = [&](u64 value) { hash = (hash ^ hash >> 32 ^ value) * 0x9E37'79B9'7F4A'7C15; };
    for (const u64 part : {packet.address, u64{packet.rectangle}, u64{packet.reply_address}, u64{packet.bytes}})
        mix(part);
    for (u32 n = 0; n < packet.payload_bytes(); ++n) mix(packet.payload()[n]);
    return hash;
}

}  // namespace

void Backoff::begin_run(const noc::Packets& inbox, bool is_waiting) {
    level_ = Level::kNone;
    silence_in_run_ = 0;
    if (repeats_ < kRepeatsOfAPoll) return;
    bool has_old_answer = false;
    for (const Packet* packet : inbox) {
        if (packet->kind == PacketKind::kRead) continue;
        if (packet->kind != PacketKind::kReadResponse || packet->bytes > kMostPolledBytes) return;
        if (const u64 answer = fingerprint(*packet); std::exchange(last_answer_, answer) != answer) return;
        has_old_answer = true;
    }
    if (has_old_answer && is_waiting) level_ = Level::kPollingAfar;
}

/// A poll, or a greeting sent over a link until the other end answers.
bool Backoff::is_repeat(const Packet& packet) {
    constexpr u32 kRegisterBytes = 4;  // a write to a register may add to it
    const bool is_greeting = packet.crosses_link() && packet.bytes > kRegisterBytes;
    if (packet.bytes > kMostPolledBytes || (packet.kind != PacketKind::kRead && !is_greeting)) return false;
    const u64 request = fingerprint(packet);
    return std::exchange(last_request_, request) == request;
}

void Backoff::after_turn(const Turn& turn) {
    u64 repeated_bytes = 0;
    for (const Packet* packet : turn.sent) {
        if (!is_repeat(*packet)) break;
        repeated_bytes += packet->bytes;
    }
    const bool acted = std::exchange(wrote_counter_, false) || turn.used_tensix || turn.bytes_moved != repeated_bytes;
    const bool polled = std::exchange(counter_reads_, 0) * kMostInstructionsPerPoll >= turn.instructions;
    repeats_ = acted ? 0 : std::min(repeats_ + u32(turn.sent.size()), kRepeatsOfAPoll);
    if (acted || !(polled || backs_off_readily_)) {
        silence_ = silence_in_run_ = 0;
        return;
    }
    silence_ += turn.instructions;
    silence_in_run_ += turn.instructions;
    if (silence_in_run_ >= kSilenceBeforeYielding) level_ = is_long_silent() ? Level::kSilent : Level::kYielding;
}

bool Backoff::is_silent() const { return silence_ >= kSilenceBeforeYielding; }
bool Backoff::is_long_silent() const { return silence_ >= kLongSilence; }

}  // namespace ttcpu
