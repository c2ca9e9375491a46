// How a tile sends and receives. What it aims at itself, and what it reads from DRAM, is done at once.
#include "noc/atomics.h"
#include "tiles/hart_tile.h"

namespace ttcpu {

using noc::Packet;
using noc::PacketKind;

Packet& HartTile::make_packet(const Packet& header) {
    bytes_posted_ += sizeof(Packet) + header.payload_bytes();
    return outbox_->store->add(header);
}

void HartTile::post(const Packet& packet) {
    if (packet.to.kind != NodeKind::kDram) return outbox_->packets.push_back(&packet);
    outbox_->for_dram[packet.to.index].add(packet);
    outbox_->dram_bytes += sizeof(Packet) + packet.bytes;
    if (packet.kind != PacketKind::kRead) note_dram_write(packet.to.index, packet.address, packet.bytes);
}

void HartTile::note_dram_write(u32 bank, u64 address, u32 bytes) {
    Span& own = dram_written_[bank];
    own = {std::min(own.start, address), std::max(own.end, address + bytes)};
    has_written_dram_ = outbox_->writes_dram = true;
}

void HartTile::post_copy(const Packet& packet) {
    Packet& copy = make_packet(packet);
    std::memcpy(copy.payload(), packet.payload(), packet.payload_bytes());
    post(copy);
}

[[gnu::noinline, gnu::flatten]] void HartTile::write_niu(u32 address, u32 value, Origin origin) {
    const u32 noc = map::noc_of(address), offset = address % map::kNiuStride;
    const auto entry = noc_spec_.niu[offset];
    if (entry.role == noc::NiuRole::kCommand && flag(value, 0) && has_plain_noc_ && copy_with_dram(noc, entry.copy))
        return;
    if (state_.nius[noc].write(noc_spec_, offset, value)) issue(noc, offset, origin);
}

/// Most requests. It does what `issue` would under the eager policy, or nothing, and then returns false.
[[gnu::always_inline]] inline bool HartTile::copy_with_dram(u32 noc, u32 initiator) {
    noc::Niu& niu = state_.nius[noc];
    const std::optional<noc::DramCopy> copy = niu.dram_copy(noc_spec_, floorplan_, initiator);
    WatchedMemory& l1 = harts_.l1();
    if (!copy || u64{copy->local_address} + copy->bytes > l1.size() || !dram_.has(copy->address, copy->bytes))
        return false;
    if (copy->is_write) {
        copy_bytes(outbox_->for_dram[copy->bank].add_write(copy->address, copy->bytes), l1.data() + copy->local_address,
                   copy->bytes);
        note_dram_write(copy->bank, copy->address, copy->bytes);
        bytes_posted_ += sizeof(Packet) + copy->bytes;
        outbox_->dram_bytes += sizeof(Packet) + copy->bytes;
    } else {
        if (dram_written_[copy->bank].meets(copy->address, copy->bytes)) return false;
        copy_bytes(l1.for_writing(copy->local_address, copy->bytes),
                   dram_.for_reading(copy->bank, copy->address, copy->bytes), copy->bytes);
        dram_.prefetch_after(copy->bank, copy->address, copy->bytes);
    }
    ++requests_issued_;
    bytes_moved_ += copy->bytes;
    niu.count_all_steps(noc_spec_, *copy);
    wake_counter_readers(noc);
    return true;
}

[[gnu::noinline, gnu::flatten]] void HartTile::issue(u32 noc, u32 offset, Origin origin) {
    noc::Request request = state_.nius[noc].request(floorplan_, offset);
    Packet& header = request.header;
    header.chip = u8(floorplan_.chip());
    header.serial = ++requests_issued_;
    header.origin = origin;
    header.cycle = harts_.now();
    bytes_moved_ += header.bytes;
    probes_.tell(Probe::kNoc, &Listener::on_noc_request, request);
    state_.nius[noc].count_issued(noc_spec_, header);
    policy_->on_issue(*this, request);
    wake_counter_readers(noc);
}

HartTile::Transmitted HartTile::transmit(const noc::Request& request) {
    return request.header.kind == PacketKind::kRead ? transmit_read(request.header) : transmit_write(request);
}

void HartTile::leave(const Packet& request) {
    state_.nius[request.noc].count_left(noc_spec_, request);
    wake_counter_readers(request.noc);
}

void HartTile::complete(const Packet& packet, u32 responses) {
    state_.nius[packet.noc].count_completed(noc_spec_, packet, responses);
    wake_counter_readers(packet.noc);
}

// `issue` wakes the counters' readers, once for all three steps.
void HartTile::carry_out(const noc::Request& request) {
    const Packet& header = request.header;
    const Transmitted sent = transmit(request);
    state_.nius[header.noc].count_left(noc_spec_, header);
    if (sent.packet != nullptr) post(*sent.packet);
    if (sent.responses != 0) state_.nius[header.noc].count_completed(noc_spec_, header, sent.responses);
}

void HartTile::wake_counter_readers(u32 noc) {
    harts_.wake_readers(map::kNius.start + noc * map::kNiuStride + noc::kNiuCounters, noc::Niu::kCounterBytes);
}

HartTile::Transmitted HartTile::transmit_read(const Packet& header) {
    const Transmitted landed{.responses = noc::packets_in(noc_spec_, header)};
    if (header.reply_to == node_ && header.to == node_) {
        probes_.tell(Probe::kNoc, &Listener::on_noc_arrival, id(), header);
        land_read(header, [&](u8* to) { read(header.address, to, header.bytes); });
        return landed;
    }
    if (header.reply_to == node_ && header.to.kind == NodeKind::kDram) {
        const u8* const from = dram_.for_reading(header.to.index, header.address, header.bytes);
        if (!dram_written_[header.to.index].meets(header.address, header.bytes)) {
            land_read(header, [&](u8* to) { std::memcpy(to, from, header.bytes); });
            return landed;
        }
    }
    return {.packet = &make_packet(header), .other_tiles = 1};
}

/// Atomics too. A write's acknowledgements to its own sender need no packets.
HartTile::Transmitted HartTile::transmit_write(const noc::Request& request) {
    const Packet& header = request.header;
    const bool is_atomic = header.kind == PacketKind::kAtomic;
    const u8* const data =
        is_atomic || request.is_inline ? nullptr : harts_.l1().for_reading(request.local_address, header.bytes);

    u32 others = header.is_broadcast || header.to == node_ ? 0 : 1;
    bool reaches_self = !header.is_broadcast && header.to == node_;
    if (header.is_broadcast)
        floorplan_.for_each_worker(header.noc, header.rectangle >> 12, header.rectangle, [&](Node node) {
            if (node == node_) reaches_self = request.includes_sender;
            if (node != node_) ++others;
        });
    const u32 receivers = others + u32(reaches_self);
    if (header.is_broadcast) state_.recent_writes.multicasts[header.noc] = {header.origin, receivers};
    const bool is_acknowledged = !is_atomic && header.wants_response && !header.is_acknowledged_elsewhere();
    const u32 responses = is_acknowledged ? receivers * noc::packets_in(noc_spec_, header) : 0;

    const bool is_local_copy = others == 0 && reaches_self && header.kind == PacketKind::kWrite && data != nullptr &&
                               !header.is_signal() && !header.is_acknowledged_elsewhere();
    if (is_local_copy && !probes_.is_heard(Probe::kNoc)) {  // what `receive` would do, with no packet
        bytes_moved_ += sizeof(Packet) + header.bytes;
        write(header.address, data, header.bytes);
        return {.responses = responses};
    }

    Packet& packet = others != 0 ? make_packet(header) : outbox_->store->add(header);
    if (data != nullptr) std::memcpy(packet.payload(), data, header.bytes);
    for (u32 at = 0; request.is_inline && at < header.bytes; at += 4) write_as(packet.payload() + at, header.operand);
    if (reaches_self) receive_and_post(packet);
    return {others != 0 ? &packet : nullptr, others, responses};
}

void HartTile::send_over_link(TileId peer, u32 address, std::span<const u8> data, u32 from, Origin origin) {
    refuse_if(outbox_ == nullptr, Missing::kRemoteRequest);
    const Coordinate core = topology_.core(peer);
    const auto bytes = u32(data.size());
    bytes_moved_ += bytes;
    Packet& packet = make_packet({.kind = PacketKind::kWrite,
                                  .chip = u8(chip_of(peer)),
                                  .to = topology_.node(peer),
                                  .serial = ++requests_issued_,
                                  .rectangle = packed(core),
                                  .bytes = bytes,
                                  .address = address,
                                  .cycle = harts_.now(),
                                  .origin = origin});
    std::memcpy(packet.payload(), data.data(), bytes);
    if (!topology_.card().is_far(packet.chip))  // listeners end at the rank's edge
        probes_.tell(Probe::kNoc, &Listener::on_noc_request, noc::Request{.header = packet, .local_address = from});
    policy_->on_link_write(*this, packet);
}

void HartTile::receive_and_post(const Packet& packet) {
    if (const Packet* const response = receive(packet)) post(*response);
}

const Packet* HartTile::receive(const Packet& packet) {
    harts_.catch_up(packet.cycle);
    if (packet.kind == PacketKind::kWriteAck) {
        complete(packet, packet.operand);
        return nullptr;
    }
    bytes_moved_ += sizeof(Packet) + packet.bytes;
    if (packet.is_signal()) state_.recent_writes.note_signal(packet.span().first, packet.origin);
    try {
        probes_.tell(Probe::kNoc, &Listener::on_noc_arrival, id(), packet);
        if (packet.kind == PacketKind::kRead || packet.kind == PacketKind::kAtomic) return answer(packet);
        for_each_run(packet, [&](u64 address, const u8* data, u32 bytes) { write(address, data, bytes); });
        if (packet.is_response()) complete(packet, noc::packets_in(noc_spec_, packet));
        return packet.is_acknowledged_elsewhere() ? acknowledge(packet) : nullptr;
    } catch (Fault& fault) {
        blame_sender(topology_, packet, fault);
        throw;
    }
}

const Packet* HartTile::answer(const Packet& request) {
    Packet header = request;
    header.kind = request.kind == PacketKind::kRead ? PacketKind::kReadResponse : PacketKind::kAtomicResponse;
    header.is_broadcast = false;
    header.to = request.reply_to;
    header.address = request.reply_address;
    header.cycle = harts_.now();
    const bool stays = !request.wants_response || header.to == node_;
    Packet& response = stays ? outbox_->store->add(header) : make_packet(header);
    read(request.address, response.payload(), request.bytes);
    if (request.kind == PacketKind::kAtomic)
        noc::apply_atomic(u32(request.detail), request.operand,
                          harts_.l1().for_writing(request.address & ~u64{15}, 16));
    if (!request.wants_response) return nullptr;
    return stays ? receive(response) : &response;
}

const Packet* HartTile::acknowledge(const Packet& write) {
    const u32 packets = noc::packets_in(noc_spec_, write);
    if (write.reply_to == node_) {
        complete(write, packets);
        return nullptr;
    }
    Packet header = write;
    header.kind = PacketKind::kWriteAck;
    header.is_broadcast = false;
    header.to = write.reply_to;
    header.bytes = 0;
    header.operand = packets;
    header.cycle = harts_.now();
    return &make_packet(header);
}

void blame_sender(const Topology& topology, const Packet& packet, Fault& fault) {
    if (fault.core) return;
    fault.pc = packet.origin.pc;
    fault.hart = u32{packet.origin.hart};
    fault.context = u32{packet.origin.context};
    fault.chip = chip_of(packet.origin.tile);
    fault.core = topology.core(packet.origin.tile);
    fault.processor = processor_name(topology.node(packet.origin.tile).kind, packet.origin.hart);
    const Coordinate target = unpacked(packet.rectangle);
    const std::string what = packet.crosses_link()
                                 ? formatted("An Ethernet write to chip {}'s core", topology.number_of(packet.chip))
                                 : "A NoC request to";
    fault.what_happened = formatted("{} ({},{}) goes wrong. {}", what, target.x, target.y, fault.what_happened);
}

}  // namespace ttcpu
