// How a tile sends and receives. What it aims at itself, and what it reads from DRAM, is done at once.
#include "noc/atomics.h"
#include "tiles/hart_tile.h"

namespace ttcpu {

using noc::Packet;
using noc::PacketKind;

Packet& HartTile::make_packet(const Packet& header) {
    bytes_posted_ += sizeof(Packet) + header.payload_bytes();
    return store_->add(header);
}

Packet& HartTile::post(const Packet& header) {
    Packet& packet = make_packet(header);
    outbox.push_back(&packet);
    return packet;
}

void HartTile::send(u32 noc, u32 offset, Origin origin) {
    noc::Request request = state_.nius[noc].request(floorplan_, offset);
    Packet& header = request.header;
    header.chip = u8(floorplan_.chip());
    header.origin = origin;
    header.cycle = harts_.now();
    bytes_moved_ += header.bytes;
    header.serial = ++requests_issued_;
    probes_.tell(Probe::kNoc, &Listener::on_noc_request, request);
    policy_->on_issue(*this, request);
}

void HartTile::carry_out(const noc::Request& request) {
    request.header.kind == PacketKind::kRead ? send_read(request.header) : send_write(request);
    wake_counter_readers(request.header.noc);
}

void HartTile::post_copy(const Packet& packet) {
    std::memcpy(post(packet).payload(), packet.payload(), packet.payload_bytes());
    wake_counter_readers(packet.noc);
}

void HartTile::wake_counter_readers(u32 noc) {
    harts_.wake_readers(noc::Niu::kBase + noc * noc::Niu::kStride + noc::Niu::kCounters, noc::Niu::kCounterBytes);
}

void HartTile::send_read(const Packet& header) {
    state_.nius[header.noc].count_sent(noc_spec_, header, 1);
    if (header.reply_to == node_ && header.to == node_) {
        probes_.tell(Probe::kNoc, &Listener::on_noc_arrival, id(), header);
        return complete_read(header, [&](u8* to) { read(header.address, to, header.bytes); });
    }
    if (header.reply_to == node_ && header.to.kind == NodeKind::kDram) {
        const u8* const from = dram_.for_reading(header.to.index, header.address, header.bytes);
        if (const Span own = dram_written_[header.to.index];
            header.address >= own.end || header.address + header.bytes <= own.start)
            return complete_read(header, [&](u8* to) { std::memcpy(to, from, header.bytes); });
    }
    post(header);
}

void HartTile::send_write(const noc::Request& request) {
    const Packet& header = request.header;
    const bool is_atomic = header.kind == PacketKind::kAtomic;
    const u8* const data =
        is_atomic || request.is_inline ? nullptr : harts_.l1().for_reading(request.local_address, header.bytes);

    u32 others = header.is_broadcast || header.to == node_ ? 0 : 1;
    bool reaches_self = !header.is_broadcast && header.to == node_;
    if (header.is_broadcast)
        floorplan_.for_each_worker(header.noc, header.rectangle >> 12, header.rectangle, [&](Node node) {
            node == node_ ? void(reaches_self = request.includes_sender) : void(++others);
        });
    state_.nius[header.noc].count_sent(noc_spec_, header, others + u32(reaches_self));
    if (header.is_broadcast) state_.recent_writes.multicasts[header.noc] = {header.origin, others + u32(reaches_self)};
    if (others == 0 && reaches_self && header.kind == PacketKind::kWrite && data != nullptr &&
        !probes_.is_heard(Probe::kNoc) && header.bytes > 4 && !header.is_acknowledged_elsewhere())
        return write(header.address, data, header.bytes);

    Packet& packet = others != 0 ? post(header) : store_->add(header);
    if (data != nullptr) std::memcpy(packet.payload(), data, header.bytes);
    for (u32 at = 0; request.is_inline && at < header.bytes; at += 4) write_as(packet.payload() + at, header.operand);
    if (header.to.kind == NodeKind::kDram) {
        Span& own = dram_written_[header.to.index];
        own = {std::min(own.start, header.address), std::max(own.end, header.address + header.bytes)};
    }
    if (reaches_self) receive(packet);
}

void HartTile::send_over_link(TileId peer, u32 address, std::span<const u8> data, u32 from, Origin origin) {
    const Coordinate core = layout_.core(peer);
    const auto bytes = u32(data.size());
    bytes_moved_ += bytes;
    Packet& packet = make_packet({.kind = PacketKind::kWrite,
                                  .chip = u8(chip_of(peer)),
                                  .to = layout_.node(peer),
                                  .serial = ++requests_issued_,
                                  .rectangle = packed(core),
                                  .bytes = bytes,
                                  .address = address,
                                  .cycle = harts_.now(),
                                  .origin = origin});
    std::memcpy(packet.payload(), data.data(), bytes);
    probes_.tell(Probe::kNoc, &Listener::on_noc_request, noc::Request{.header = packet, .local_address = from});
    policy_->on_link_write(*this, packet);
}

void HartTile::receive(const Packet& packet) {
    harts_.catch_up(packet.cycle);
    if (packet.kind == PacketKind::kWriteAck) return count_acknowledged(packet, packet.operand);
    bytes_moved_ += sizeof(Packet) + packet.bytes;
    if (packet.is_signal()) state_.recent_writes.note_signal(packet.span().first, packet.origin);
    try {
        probes_.tell(Probe::kNoc, &Listener::on_noc_arrival, id(), packet);
        if (packet.kind == PacketKind::kRead || packet.kind == PacketKind::kAtomic) return answer(packet);
        for_each_run(packet, [&](u64 address, const u8* data, u32 bytes) { write(address, data, bytes); });
        if (packet.is_response()) count_answered(packet);
        if (packet.is_acknowledged_elsewhere()) acknowledge(packet);
    } catch (Fault& fault) {
        blame_sender(layout_, packet, fault);
        throw;
    }
}

void HartTile::answer(const Packet& request) {
    Packet header = request;
    header.kind = request.kind == PacketKind::kRead ? PacketKind::kReadResponse : PacketKind::kAtomicResponse;
    header.is_broadcast = false;
    header.to = request.reply_to;
    header.address = request.reply_address;
    header.cycle = harts_.now();
    const bool stays = !request.wants_response || header.to == node_;
    Packet& response = stays ? store_->add(header) : post(header);
    read(request.address, response.payload(), request.bytes);
    if (request.kind == PacketKind::kAtomic)
        noc::apply_atomic(u32(request.detail), request.operand,
                          harts_.l1().for_writing(request.address & ~u64{15}, 16));
    if (stays && request.wants_response) receive(response);
}

void HartTile::acknowledge(const Packet& write) {
    const u32 packets = noc::packets_in(noc_spec_, write);
    if (write.reply_to == node_) return count_acknowledged(write, packets);
    Packet header = write;
    header.kind = PacketKind::kWriteAck;
    header.is_broadcast = false;
    header.to = write.reply_to;
    header.bytes = 0;
    header.operand = packets;
    header.cycle = harts_.now();
    post(header);
}

void HartTile::count_acknowledged(const Packet& write, u32 acknowledgements) {
    state_.nius[write.noc].count_acknowledged(write, i32(acknowledgements));
    wake_counter_readers(write.noc);
}

void HartTile::count_answered(const Packet& response) {
    state_.nius[response.noc].count_answered(noc_spec_, response);
    wake_counter_readers(response.noc);
}

void blame_sender(const Layout& layout, const Packet& packet, Fault& fault) {
    if (fault.core) return;
    fault.pc = packet.origin.pc;
    fault.hart = u32{packet.origin.hart};
    fault.context = u32{packet.origin.context};
    fault.chip = chip_of(packet.origin.tile);
    fault.core = layout.core(packet.origin.tile);
    fault.processor = processor_name(layout.node(packet.origin.tile).kind, packet.origin.hart);
    const Coordinate target = unpacked(packet.rectangle);
    const std::string what =
        packet.crosses_link() ? formatted("An Ethernet write to chip {}'s core", packet.chip) : "A NoC request to";
    fault.what_happened = formatted("{} ({},{}) goes wrong. {}", what, target.x, target.y, fault.what_happened);
}

}  // namespace ttcpu
