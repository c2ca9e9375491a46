#include "tiles/ethernet.h"

#include "tiles/base_firmware.h"

namespace ttcpu {
namespace {

constexpr u32 kLinkWordBytes = 16;
constexpr u32 kSendRaw = 1, kSendToL1 = 2, kSendToRegister = 4, kFlush = 8;

std::vector<riscv::CoreOptions> ethernet_hart_options(const ChipSpec& spec, TileId tile) {
    return {spec.ethernet_harts, {spec.mover_local_bytes, spec.rounds_addresses, tile}};
}

}  // namespace

Ethernet::Ethernet(const ChipCommons& commons, Node node)
    : HartTile(commons, node, commons.floorplan.spec().ethernet_l1_bytes,
               ethernet_hart_options(commons.floorplan.spec(), commons.floorplan.id(node))),
      registers_(memory_map().link.slots),
      instruction_ram_(spec().ethernet_instruction_ram ? map::kInstructionRam.bytes / 4 : 0) {
    harts_.code().add_instruction_ram(map::kInstructionRam.start, instruction_ram_);
    base_firmware::boot(topology(), id(), harts_.l1());
    if (const auto cable = topology().peer(id()); cable && cable->is_up) {
        peer_ = cable->tile;
        back_off_readily();
    }
    // The base firmware runs on the first hart, and UMD looks for links only where it does.
    if (topology().chips() > 1 || peer_)
        write_word(control::kSoftReset, held(control::kSoftReset) & ~(1U << reset_bit(0)), {});
}

void Ethernet::read(u64 address, void* data, u32 bytes) {
    const EthernetSpec& port = spec().idle_port;
    if (address == port.heartbeat_address && (peer_ || harts_.is_in_reset(0))) {
        u8* const heartbeat = harts_.l1().for_writing(address, 4);
        write_as(heartbeat, port.heartbeat_signature | u16(read_as<u32>(heartbeat) + 1));
    }
    HartTile::read(address, data, bytes);
}

// Commands are done at once, so their registers never show that one is under way.
u32 Ethernet::read_own_block(u32 address) {
    switch (memory_map().link[address].role) {
        case link::Role::kHolds: return link_register(address);
        case link::Role::kLinkStatus: return u32(peer_.has_value());
        case link::Role::kCommand:
        case link::Role::kInstructionRamLoad:
        case link::Role::kReadsZero: return 0;
        default: fail_unbuilt(address);
    }
}

void Ethernet::write_own_block(u32 address, u32 value, Origin origin) {
    switch (memory_map().link[address].role) {
        case link::Role::kHolds: link_register(address) = value; return;
        case link::Role::kCommand: return transmit(address - link::kCommand, value, origin);
        case link::Role::kInstructionRamLoad: return load_instruction_ram(kLinkWordBytes * value);
        case link::Role::kLinkStatus:
        case link::Role::kReadsZero: return;
        default: fail_unbuilt(address);
    }
}

// A link resends until a packet is acknowledged, so nothing is lost or reordered; nothing crosses one that is down.
void Ethernet::transmit(u32 queue, u32 command, Origin origin) {
    refuse_if(command == kSendRaw, Missing::kRawEthernet);
    if (command == 0 || command == kFlush) return;
    require_defined(command == kSendToL1 || command == kSendToRegister,
                    "An Ethernet transmit queue is given several commands at once, or an unknown one.");
    const u32 to = link_register(queue + link::kDestination);
    ++link_register(queue + link::kTransfers);
    if (command == kSendToRegister) {
        const auto* const value = reinterpret_cast<const u8*>(&link_register(queue + link::kValue));
        if (peer_) send_over_link(*peer_, to, {value, 4}, queue + link::kValue, origin);
        return;
    }
    const u32 from = link_register(queue + link::kSource), bytes = link_register(queue + link::kSize);
    if ((from | to | bytes) % kLinkWordBytes != 0)
        fail_at(FaultKind::kMisalignedAccess, from,
                "An Ethernet write of {} bytes from {:#x} to {:#x} needs all three to be multiples of {}.", bytes, from,
                to, kLinkWordBytes);
    const u8* const data = harts_.l1().for_reading(from, bytes);
    if (peer_ && bytes != 0) send_over_link(*peer_, to, {data, bytes}, from, origin);
}

void Ethernet::load_instruction_ram(u32 from) {
    std::memcpy(instruction_ram_.data(), harts_.l1().for_reading(from, map::kInstructionRam.bytes),
                map::kInstructionRam.bytes);
    harts_.code().forget(map::kInstructionRam.start, map::kInstructionRam.bytes);
}

void Ethernet::serve_base_firmware() {
    if (spec().idle_port.firmware == BaseFirmware::kOnOwnHart && harts_.is_in_reset(0))
        base_firmware::serve_mailboxes(harts_.l1());
}

// With no address set, or no code at the fixed one, the hart would be running the base firmware.
std::optional<u32> Ethernet::reset_pc(u32 hart) const {
    if (spec().idle_port.firmware == BaseFirmware::kOnOwnHart) {
        const u32 pc = held(control::kEthernetResetPcs + control::kEthernetResetPcStride * hart);
        return pc != 0 ? std::optional(pc) : std::nullopt;
    }
    if (read_as<u32>(harts_.l1().data()) != 0) return 0;
    return peer_ ? std::optional(base_firmware::kLauncher) : std::nullopt;
}

void Ethernet::transfer(Archive& archive) {
    HartTile::transfer(archive);
    for (std::vector<u32>* const words : {&registers_, &instruction_ram_})
        for (u32& word : *words) archive.plain(word);
}

}  // namespace ttcpu
