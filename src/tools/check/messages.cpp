#include "tools/check/messages.h"

namespace ttcpu::check {
namespace {

u64 key_of(const noc::Packet& packet) { return u64{packet.origin.tile} << 32 | packet.serial; }

}  // namespace

void Messages::add(const noc::Request& request, Message message) {
    const noc::Packet& header = request.header;
    if (!header.is_broadcast && !header.to.has_harts()) return;
    const TileId sender = header.origin.tile;
    const auto shared = std::make_shared<const Message>(std::move(message));
    const auto add_for = [&](Node node) {
        const TileId receiver = tile_id(header.chip, node.index);
        if (receiver != sender) {
            tiles_[sender].outgoing.push_back({receiver, key_of(header), shared});
        } else if (!header.is_broadcast || request.includes_sender) {
            tiles_[sender].expected[key_of(header)] = shared;
        }
    };
    if (!header.is_broadcast) return add_for(header.to);
    topology_.floorplan(header.chip).for_each_worker(header.noc, header.rectangle >> 12, header.rectangle, add_for);
}

void Messages::distribute(TileId sender) {
    for (Outgoing& one : tiles_[sender].outgoing) tiles_[one.receiver].expected[one.key] = std::move(one.message);
    tiles_[sender].outgoing.clear();
}

std::shared_ptr<const Message> Messages::take(TileId receiver, const noc::Packet& packet) {
    if (packet.is_response()) return nullptr;
    const auto entry = tiles_[receiver].expected.extract(key_of(packet));
    return entry ? std::move(entry.mapped()) : nullptr;
}

}  // namespace ttcpu::check
