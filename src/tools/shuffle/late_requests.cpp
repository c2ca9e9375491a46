#include "tools/shuffle/late_requests.h"

#include <utility>

namespace ttcpu {
namespace {

constexpr u64 kUsualDelay = 4, kLongDelay = 24, kOneLongDelayIn = 8, kForEver = ~u64{0} / 2;
constexpr size_t kMostHeld = 128;

bool is_read(const noc::Request& request) { return request.header.kind == noc::PacketKind::kRead; }

/// TT-Metal's fabric announces a packet to a router or a multiplexer so, and relies on the packet being there first,
/// though the manual does not promise that.
bool adds_to_stream(const ChipSpec& spec, const noc::Packet& packet) {
    return packet.address - map::kStreams.start < map::kStreams.bytes &&
           spec.noc.stream[u32(packet.address % map::kStreamStride)].role == noc::StreamRole::kSpaceUpdate;
}

}  // namespace

u64 LateRequests::draw_delay() {
    const u64 drawn = random_();
    return drawn / kOneLongDelayIn % (drawn % kOneLongDelayIn == 0 ? kLongDelay : kUsualDelay);
}

void LateRequests::add(HartTile& tile, const noc::Request& request, u64 now) {
    if (held_.size() >= kMostHeld) send_all(tile);
    const u8 channel = channels_.next(tile.niu(request.header.noc).control(request));
    held_.push_back({request, channel, now + 1 + (is_read(request) ? draw_delay() : random_() % kUsualDelay)});
}

// Multicasts share the start of their trees, whatever their rectangles.
bool LateRequests::must_land_before(const Held& earlier, const Held& later) const {
    const noc::Packet &first = earlier.request.header, &second = later.request.header;
    return !is_read(earlier.request) && noc::are_same_channel(earlier.channel, later.channel) &&
           first.to.kind == second.to.kind && first.to.index == second.to.index &&
           (noc::is_for_register(first) || !noc::is_for_register(second) || adds_to_stream(topology_.spec(), second));
}

bool LateRequests::leave(HartTile& tile, Held& held, u64 now) {
    const noc::Packet& header = held.request.header;
    HartTile::Transmitted sent{};
    try {
        sent = tile.transmit(held.request);
    } catch (Fault& fault) {
        blame_sender(topology_, header, fault);
        throw;
    }
    tile.leave(header);
    if (sent.packet != nullptr && !is_read(held.request)) {
        held.parcel = noc::parcel_of(*sent.packet);
        held.responses = sent.responses;
        held.due = now == kForEver ? now : now + draw_delay();
        return false;
    }
    if (sent.packet != nullptr) tile.post(*sent.packet);
    if (sent.responses != 0) tile.complete(header, sent.responses);
    return true;
}

void LateRequests::send(HartTile& tile, u64 now) {
    std::vector<Held> kept;
    bool writes_may_leave = true;  // they do so in order
    const auto may_land = [&](const Held& held) {
        return held.due <= now &&
               std::ranges::none_of(kept, [&](const Held& one) { return must_land_before(one, held); });
    };
    const auto goes_on = [&](Held& held) {
        if (is_read(held.request)) return may_land(held) && leave(tile, held, now);
        if (!held.parcel) {
            writes_may_leave = writes_may_leave && held.due <= now;
            if (!writes_may_leave) return false;
            if (leave(tile, held, now)) return true;
        }
        if (!may_land(held)) return false;
        tile.post_copy(held.parcel[0]);
        if (held.responses != 0) tile.complete(held.parcel[0], held.responses);
        return true;
    };
    for (Held& held : std::exchange(held_, {}))
        if (!goes_on(held)) kept.push_back(std::move(held));
    held_ = std::move(kept);
}

void LateRequests::send_all(HartTile& tile) { send(tile, kForEver); }

}  // namespace ttcpu
