#include "tiles/ethernet.h"

#include "tiles/base_firmware.h"

namespace ttcpu {
namespace {

constexpr u32 kHartResetPcs = 0xFFB1'4000, kInstructionRamBase = 0xFFC0'0000, kInstructionRamBytes = 16 * 1024;

constexpr u32 kQueues = 0xFFB9'0000, kQueueStride = 0x1000, kLinkWordBytes = 16;
constexpr u32 kCommand = 0x04, kSource = 0x14, kSize = 0x18, kDestination = 0x1C, kTransfers = 0x30, kValue = 0x44;
constexpr u32 kSendRaw = 1, kSendToL1 = 2, kSendToRegister = 4, kFlush = 8;

std::vector<riscv::CoreOptions> ethernet_hart_options(const ChipSpec& spec, TileId tile) {
    return {spec.ethernet_harts, {spec.mover_local_bytes, spec.rounds_addresses, tile}};
}

}  // namespace

Ethernet::Ethernet(const ChipCommons& commons, Node node)
    : HartTile(commons, node, commons.floorplan.spec().ethernet_l1_bytes,
               ethernet_hart_options(commons.floorplan.spec(), commons.floorplan.id(node))),
      link_(link_spec(spec())),
      instruction_ram_(link_.instruction_ram_load != 0 ? kInstructionRamBytes / 4 : 0) {
    for (const LinkSpec::Block block : link_.registers) registers_.resize(registers_.size() + block.bytes / 4);
    harts_.code().add_instruction_ram(kInstructionRamBase, instruction_ram_);
    base_firmware::boot(layout(), id(), harts_.l1());
    if (const auto cable = layout().peer(id()); cable && cable->is_up) {
        peer_ = cable->tile;
        if (link_.status_register != 0) own_register(link_.status_register) = 1;
        back_off_readily();
    }
    // The base firmware runs on the first hart, and UMD looks for links only where it does.
    if (layout().chips() > 1) write_word(kSoftReset, read_word(kSoftReset) & ~(1U << reset_bit(0)), {});
}

void Ethernet::read(u64 address, void* data, u32 bytes) {
    const EthernetSpec& port = spec().idle_port;
    if (address == port.heartbeat_address && (peer_ || harts_.is_in_reset(0))) {
        u8* const heartbeat = harts_.l1().for_writing(address, 4);
        write_as(heartbeat, port.heartbeat_signature | u16(read_as<u32>(heartbeat) + 1));
    }
    HartTile::read(address, data, bytes);
}

size_t Ethernet::register_index(u32 address) const {
    size_t before = 0;
    for (const LinkSpec::Block block : link_.registers) {
        if (address - block.start < block.bytes) return before + (address - block.start) / 4;
        before += block.bytes / 4;
    }
    if (address - kQueues < 0x3'0000) refuse(Missing::kEthernetLinks, address);
    fail_unmapped(address);
}

// Commands are done at once, so their registers never show that one is under way.
void Ethernet::write_own(u32 address, u32 value, Origin origin) {
    u32& target = own_register(address);
    if (address - kQueues < link_.transmit_queues * kQueueStride && address % kQueueStride == kCommand)
        return transmit(address - kCommand, value, origin);
    if (address == link_.instruction_ram_load) return load_instruction_ram(kLinkWordBytes * value);
    if (address != link_.status_register) target = value;
}

// A link resends until a packet is acknowledged, so nothing is lost or reordered; nothing crosses one that is down.
void Ethernet::transmit(u32 queue, u32 command, Origin origin) {
    refuse_if(command == kSendRaw, Missing::kEthernetLinks);
    if (command == 0 || command == kFlush) return;
    require_defined(command == kSendToL1 || command == kSendToRegister,
                    "An Ethernet transmit queue is given several commands at once, or an unknown one.");
    const u32 to = own_register(queue + kDestination);
    ++own_register(queue + kTransfers);
    if (command == kSendToRegister) {
        const auto* const value = reinterpret_cast<const u8*>(&own_register(queue + kValue));
        if (peer_) send_over_link(*peer_, to, {value, 4}, queue + kValue, origin);
        return;
    }
    const u32 from = own_register(queue + kSource), bytes = own_register(queue + kSize);
    if ((from | to | bytes) % kLinkWordBytes != 0)
        fail_at(FaultKind::kMisalignedAccess, from,
                "An Ethernet write of {} bytes from {:#x} to {:#x} needs all three to be multiples of {}.", bytes, from,
                to, kLinkWordBytes);
    const u8* const data = harts_.l1().for_reading(from, bytes);
    if (peer_ && bytes != 0) send_over_link(*peer_, to, {data, bytes}, from, origin);
}

void Ethernet::load_instruction_ram(u32 from) {
    std::memcpy(instruction_ram_.data(), harts_.l1().for_reading(from, kInstructionRamBytes), kInstructionRamBytes);
    harts_.code().forget(kInstructionRamBase, kInstructionRamBytes);
}

void Ethernet::serve_base_firmware() {
    if (spec().idle_port.has_reset_pcs && harts_.is_in_reset(0)) base_firmware::serve_mailboxes(harts_.l1());
}

// With no address set, or no code at the fixed one, the hart would be running the base firmware.
std::optional<u32> Ethernet::reset_pc(u32 hart) const {
    if (spec().idle_port.has_reset_pcs) {
        const u32 pc = registers_[register_index(kHartResetPcs + 8 * hart)];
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
