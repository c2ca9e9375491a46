#include "tiles/ethernet.h"

namespace ttcpu {
namespace {

constexpr u32 kHartControl = 0xFFB1'4000, kLinkRegisters = 0xFFB9'0000;

std::vector<riscv::CoreOptions> hart_options(const ChipSpec& spec, TileId tile) {
    return {spec.ethernet_harts, {spec.mover_local_bytes, spec.rounds_addresses, tile}};
}

}  // namespace

Ethernet::Ethernet(const ChipCommons& commons, Node node)
    : HartTile(commons, node, commons.floorplan.spec().ethernet_l1_bytes,
               hart_options(commons.floorplan.spec(), commons.floorplan.id(node))) {
    for (const auto& [address, value] : spec().idle_port.boot_results) write(address, &value, sizeof value);
}

void Ethernet::read(u64 address, void* data, u32 bytes) {
    const EthernetSpec& port = spec().idle_port;
    if (address == port.heartbeat_address && harts_.is_in_reset(0)) {
        u8* const heartbeat = harts_.l1().for_writing(address, 4);
        write_as(heartbeat, port.heartbeat_signature | u16(read_as<u32>(heartbeat) + 1));
    }
    HartTile::read(address, data, bytes);
}

u32& Ethernet::own_register(u32 address) {
    refuse_if(address - kLinkRegisters < 0x3'0000, Missing::kEthernetLinks);
    if ((address - kHartControl) / 4 >= hart_control_.size() || !spec().idle_port.has_reset_pcs) fail_unmapped(address);
    return hart_control_[(address - kHartControl) / 4];
}

std::optional<u32> Ethernet::reset_pc(u32 hart) const {
    const u32 pc = hart_control_[size_t{2} * hart];
    // With no address set, or no code at the fixed one, the hart would be running the base firmware.
    if (spec().idle_port.has_reset_pcs ? pc == 0 : read_as<u32>(harts_.l1().data()) == 0) return std::nullopt;
    return pc;
}

void Ethernet::transfer(Archive& archive) {
    HartTile::transfer(archive);
    archive.plain(hart_control_);
}

}  // namespace ttcpu
