#include "noc/niu.h"

#include <bit>

#include "noc/rules.h"

namespace ttcpu::noc {
namespace {

constexpr u32 kConfig = 0x100, kTranslationOn = 1 << 14, kTranslationTables = 6;
constexpr u32 kTarget = 0, kReturn = 3, kTag = 6, kControl = 7, kLength = 8, kLengthHigh = 9, kExclusion = 11;

// Manual: NoC/Counters.md.
enum Counter : u8 {
    kAtomicResponses,
    kWriteAcks,
    kReadResponses,
    kReadFlits,
    kAccepted,
    kReadsSent,
    kAtomicsSent,
    kPostedAtomicsSent,
    kWriteFlits,
    kPostedWriteFlits,
    kWritesSent,
    kPostedWritesSent,
    kWritesStarted,
    kPostedWritesStarted,
    kReadsStarted,
    kAtomicsStarted,
    kOutstanding,
    kOutgoing = 32,
};

Endpoint endpoint(const NocSpec& spec, const u32* registers) {
    const u64 address = u64(registers[1]) << 32 | registers[0];
    if (spec.coordinates_in_own_register) return {registers[2], address};
    return {u32(address >> 36), address & ((u64{1} << 36) - 1)};
}

/// Longer requests are split into packets, and each is counted.
u32 pieces(u32 bytes, u32 size) { return (bytes + size - 1) >> std::countr_zero(size); }

void describe_masked_write(Request& request, u64 enables, u32 bytes) {
    request.header.kind = PacketKind::kMaskedWrite;
    request.header.detail = enables;
    request.header.bytes = bytes;
    request.header.address &= ~u64{15};
}

/// The tile that gets a response or an acknowledgement.
Node answered_tile(const Floorplan& floorplan, u32 noc, const Command& command) {
    const Node node = floorplan.try_find(noc, command.local().coordinates);
    if (!node.has_harts()) [[unlikely]] {
        const Coordinate at = unpacked(command.local().coordinates);
        fail(FaultKind::kBadNocTarget, "{} sends this request's {} to ({},{}), where no tile has L1.",
             command.is_write() ? "NOC_TARG_ADDR" : "NOC_RET_ADDR", command.is_write() ? "acknowledgement" : "answer",
             at.x, at.y);
    }
    return node;
}

[[noreturn]] void fail_register(u32 offset) {
    fail_at(FaultKind::kWildAddress, Niu::kBase + offset, "The NoC interface has no such register.");
}

}  // namespace

u32 node_id(const Floorplan& floorplan, u32 noc, Coordinate place) {
    const ChipSpec& spec = floorplan.spec();
    return packed(floorplan.as_seen_by(noc, place)) | u32(spec.width) << 12 | u32(spec.height) << 19 |
           u32(noc == 0) << 28;
}

u32 read_identity(const Floorplan& floorplan, u32 noc, Coordinate place, u32 offset) {
    if (offset == floorplan.spec().noc.node_id_register) return node_id(floorplan, noc, place);
    if (offset != kConfig) fail_register(offset);
    return kTranslationOn;
}

void Niu::power_on(const Floorplan& floorplan, Node node, u32 noc) {
    const ChipSpec& spec = floorplan.spec();
    noc_ = noc;
    node_ = node;
    node_id_ = node_id(floorplan, noc, node.place);
    config_[0] = kTranslationOn;
    config_[(spec.noc.logical_id_register - kConfig) / 4] = packed(floorplan.translated(node));
    if (spec.numbering != Numbering::kRowsFromSixteen) return;
    for (u8 n = 0; n < 32; ++n) {
        const Coordinate to =
            n < 16 ? Coordinate{n, n} : Coordinate{floorplan.raw(noc, {n, 16}).x, floorplan.raw(noc, {16, n}).y};
        config_[kTranslationTables + n / 8] |= u32(to.x) << 4 * (n % 8);
        config_[kTranslationTables + 4 + n / 8] |= u32(to.y) << 4 * (n % 8);
    }
}

u32 Niu::read_other(const NocSpec& spec, u32 offset) const {
    const u32 initiator = offset >> std::countr_zero(spec.initiator_stride),
              place = offset & (spec.initiator_stride - 1);
    if (initiator >= kInitiators) fail_register(offset);
    if (place == spec.node_id_register) return node_id_;
    if (place / 4 < initiators_[0].size()) return initiators_[initiator][place / 4];
    if (spec.coordinates_in_own_register && place == spec.clear_outstanding_register + 4)
        return 0x1010'1010;  // all slots free
    if ((offset - kConfig) / 4 >= config_.size()) fail_register(offset);
    return config_[(offset - kConfig) / 4];
}

bool Niu::write(const NocSpec& spec, u32 offset, u32 value) {
    const u32 initiator = offset >> std::countr_zero(spec.initiator_stride),
              place = offset & (spec.initiator_stride - 1);
    if (initiator >= kInitiators) fail_register(offset);
    if (place == spec.command_register) return flag(value, 0);
    if (place / 4 < initiators_[0].size()) {
        initiators_[initiator][place / 4] = value;
    } else if (offset == spec.clear_outstanding_register) {
        for (u32 transaction = 0; transaction < 16; ++transaction)
            if (flag(value, transaction)) counters_[kOutstanding + transaction] = 0;
    } else {
        if ((offset - kConfig) / 4 >= config_.size()) fail_register(offset);
        config_[(offset - kConfig) / 4] = value;
    }
    return false;
}

Request Niu::request(const Floorplan& floorplan, u32 offset) const {
    const NocSpec& spec = floorplan.spec().noc;
    const auto& registers = initiators_[offset >> std::countr_zero(spec.initiator_stride)];
    const Command command{
        .target = endpoint(spec, &registers[kTarget]),
        .back = endpoint(spec, &registers[kReturn]),
        .length = (spec.coordinates_in_own_register ? u64(registers[kLengthHigh]) << 32 : 0) | registers[kLength],
        .control = registers[kControl],
        .tag = registers[kTag]};
    const Endpoint remote = command.remote();

    Request request;  // NOLINT(cppcoreguidelines-pro-type-member-init): zeroing all of it, with padding, is slow
    request.header = {.kind = PacketKind::kWrite,
                      .noc = u8(noc_),
                      .transaction = u8(command.transaction()),
                      .is_broadcast = command.is_broadcast(),
                      .wants_response = command.wants_response(),
                      .rectangle = remote.coordinates,
                      .bytes = u32(command.length),
                      .operand = registers[spec.data_register / 4],
                      .reply_address = u32(command.back.address),
                      .address = remote.address};
    request.local_address = u32(command.local().address);
    request.is_inline = command.is_inline();
    request.includes_sender = command.includes_sender();
    request.initiator = u8(offset >> std::countr_zero(spec.initiator_stride));
    Packet& header = request.header;
    if (!header.is_broadcast) header.to = floorplan.find(noc_, remote.coordinates);
    require_legal(floorplan.spec(), command, header.to.kind);
    refuse_if(header.is_broadcast && spec.coordinates_in_own_register && flag(registers[kExclusion], 22),
              Missing::kExcludedCorner);
    if (header.wants_response && !request.is_inline) {
        const Node answered = answered_tile(floorplan, noc_, command);
        if (!command.is_write() || answered != node_) header.reply_to = answered;
    }

    if (command.type() == RequestType::kRead) {
        header.kind = PacketKind::kRead;
    } else if (command.type() == RequestType::kAtomic) {
        header.kind = PacketKind::kAtomic;
        header.detail = u32(command.length);
        header.bytes = 4;
    } else if (request.is_inline || command.has_byte_enables()) {
        if (remote.address >= kFirstMmio && (header.is_broadcast || header.to.has_harts())) {
            header.bytes = 4;  // a register ignores the byte enables
        } else if (request.is_inline) {
            describe_masked_write(request, u16(command.length | command.length >> 16), 16);
        } else {
            describe_masked_write(request, command.length, spec.flit_bytes);
        }
    }
    return request;
}

u32 packets_in(const NocSpec& spec, const Packet& packet) { return pieces(packet.bytes, spec.max_packet_bytes); }

void Niu::count_issued(const NocSpec& spec, const Packet& request) {
    const u32 packets = packets_in(spec, request);
    u32& outstanding = counters_[kOutstanding + request.transaction];
    counters_[kAccepted] += packets;
    if (request.wants_response) outstanding = u8(outstanding + packets);
    if (request.kind == PacketKind::kRead) {
        counters_[kReadsStarted] += packets;
    } else if (request.kind == PacketKind::kAtomic) {
        counters_[kAtomicsStarted] += u32(request.wants_response);
    } else {
        counters_[request.wants_response ? kWritesStarted : kPostedWritesStarted] += packets;
        counters_[kOutgoing + request.transaction] += packets;
    }
}

void Niu::count_left(const NocSpec& spec, const Packet& request) {
    const u32 packets = packets_in(spec, request);
    if (request.kind == PacketKind::kRead) {
        counters_[kReadsSent] += packets;
    } else if (request.kind == PacketKind::kAtomic) {
        ++counters_[request.wants_response ? kAtomicsSent : kPostedAtomicsSent];
    } else {
        counters_[request.wants_response ? kWritesSent : kPostedWritesSent] += packets;
        counters_[request.wants_response ? kWriteFlits : kPostedWriteFlits] += pieces(request.bytes, spec.flit_bytes);
        counters_[kOutgoing + request.transaction] -= packets;
    }
}

void Niu::count_completed(const NocSpec& spec, const Packet& packet, u32 responses) {
    u32& outstanding = counters_[kOutstanding + packet.transaction];
    outstanding = u8(outstanding - responses);
    if (packet.kind == PacketKind::kRead || packet.kind == PacketKind::kReadResponse) {
        counters_[kReadResponses] += responses;
        counters_[kReadFlits] += pieces(packet.bytes, spec.flit_bytes);
    } else if (packet.kind == PacketKind::kAtomic || packet.kind == PacketKind::kAtomicResponse) {
        counters_[kAtomicResponses] += responses;
    } else {
        counters_[kWriteAcks] += responses;
    }
}

u32 Niu::control(const Request& request) const { return initiators_[request.initiator][kControl]; }

u32 Niu::acknowledged() const { return counters_[kWriteAcks]; }

std::optional<Niu::CounterPlace> Niu::counter_at(u32 address) {
    if (address - kBase >= 2 * kStride || address % kStride - kCounters >= kCounterBytes) return std::nullopt;
    return CounterPlace{(address - kBase) / kStride, (address % kStride - kCounters) / 4};
}

std::optional<Niu::AddressPlace> Niu::address_register_at(const NocSpec& spec, u32 address) {
    const u32 initiator = address % kStride / spec.initiator_stride, index = address % spec.initiator_stride / 4;
    if (address - kBase >= 2 * kStride || initiator >= kInitiators || (index != kTarget && index != kReturn))
        return std::nullopt;
    return AddressPlace{(address - kBase) / kStride, initiator, index == kReturn};
}

std::optional<u32> Niu::CounterPlace::transaction() const {
    return index - kOutstanding < 32 ? std::optional(index % 16) : std::nullopt;
}
bool Niu::CounterPlace::counts_responses() const { return index == kWriteAcks || index == kAtomicResponses; }
bool Niu::CounterPlace::shows_reads_landed() const { return index == kReadResponses || index - kOutstanding < 16; }
bool Niu::CounterPlace::shows_writes_landed() const { return index == kWriteAcks || index - kOutstanding < 16; }
bool Niu::CounterPlace::shows_writes_sent() const {
    return index == kWriteAcks || index == kWritesSent || index == kPostedWritesSent || transaction();
}

}  // namespace ttcpu::noc
