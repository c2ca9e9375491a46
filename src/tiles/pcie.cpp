#include "tiles/pcie.h"

#include "chips/board.h"
#include "noc/niu.h"

namespace ttcpu {
namespace {

constexpr u32 kVendor = 0x1E52, kAcceleratorClass = 0x1200'0000;
constexpr u64 kBar0 = u64{4} << 30, kBar0Bytes = 512 << 20, kBar2 = kBar0 + kBar0Bytes, kBar2Bytes = 1 << 20,
              kBar4 = u64{32} << 30;
constexpr u32 kTlbRegisters = 0x1FC0'0000, kArcBehindSecondTile = 0x1FE8'0000;
constexpr u64 kDeviceControl = 0xF800'0000'0000'0078;

__extension__ using Wide = unsigned __int128;

}  // namespace

u32 Pcie::read_configuration(u32 offset) const {
    constexpr u64 kBars[] = {kBar0, kBar2, kBar4};
    constexpr u32 kFirstBar = 0x10, kIs64Bits = 4;
    if (offset == 0) return u32(spec_.device_id) << 16 | kVendor;
    if (offset == 8) return kAcceleratorClass | spec_.revision;
    if (offset - kFirstBar >= sizeof kBars) return 0;
    const u64 bar = kBars[(offset - kFirstBar) / 8];
    return offset % 8 == 0 ? u32(bar) | kIs64Bits : u32(bar >> 32);
}

Pcie::Place Pcie::place_of(u64 host_address) const {
    if (host_address - kBar0 < kBar0Bytes) return {0, host_address - kBar0};
    if (host_address - kBar2 < kBar2Bytes) return {2, host_address - kBar2};
    const u64 offset = host_address - kBar4;
    if (offset >= spec_.bar4_bytes)
        fail_at(FaultKind::kWildAddress, host_address, "The host reaches past the card's BARs.");
    return spec_.bar4_mirrors_bar0 ? Place{0, kBar0Bytes - spec_.bar4_bytes + offset} : Place{4, offset};
}

// The high bits of the address, the end's and the start's coordinates, the NoC, and whether to broadcast.
Pcie::Target Pcie::through_tlb(u32 index, u32 window_bits, u64 offset) const {
    Wide setting = 0;
    std::memcpy(&setting, &state_.tlbs[size_t{index} * spec_.tlb_register_bytes], spec_.tlb_register_bytes);
    const u32 page_bits = spec_.address_bits - window_bits, broadcast_bit = spec_.tlb_register_bytes == 8 ? 25 : 26;
    const auto rest = u32(setting >> page_bits);
    return {field(rest, 24, 1), field(rest, 0, 24),
            (u64(setting) & ((u64{1} << page_bits) - 1)) << window_bits | offset, flag(rest, broadcast_bit)};
}

std::optional<Pcie::Target> Pcie::aim(u64 host_address, u32 bytes) const {
    const auto [bar, offset] = place_of(host_address);
    u32 first = 0;
    u64 within = offset;
    for (const TlbGroup& group : spec_.tlbs) {
        const u64 window = u64{1} << group.window_bits;
        if (group.bar == bar && within < group.count * window) {
            if (within % window + bytes > window)
                fail_at(FaultKind::kWildAddress, host_address, "A host access crosses the end of a window.");
            return through_tlb(first + u32(within >> group.window_bits), group.window_bits, within & (window - 1));
        }
        if (group.bar == bar) within -= group.count * window;
        first += group.count;
    }
    const u32 arc_in_bar0 = uses_second_pcie_tile(floorplan_.die()) ? kArcBehindSecondTile : spec_.arc_in_bar0;
    if (bar != 0 || arc_in_bar0 == 0 || offset < arc_in_bar0) return std::nullopt;
    const u64 in_arc = offset - arc_in_bar0;
    const u64 own =
        in_arc < arc::kMemory.bytes ? arc::kMemory.start + in_arc : arc::kPeripheralBase + in_arc - arc::kMemory.bytes;
    return Target{0, packed(floorplan_.spec().arc), floorplan_.spec().management.bus_base + own, false};
}

// UMD reads the first PCIe tile's id to see that the NoC works, even where that tile is off and the other faces the
// host.
Node Pcie::node_read_by(const Target& target, u32 bytes) const {
    const Node node = floorplan_.try_find(target.noc, target.coordinates);
    const bool reads_identity = bytes == 4 && noc::identity_offset(floorplan_.spec(), node.kind, target.address);
    if (reads_identity && node.place == floorplan_.spec().pcie) return node;
    return floorplan_.find(target.noc, target.coordinates);
}

u8* Pcie::stored(u64 host_address, u32 bytes) {
    const auto [bar, offset] = place_of(host_address);
    const std::span<u8> registers = bar == 0 ? std::span<u8>(state_.tlbs) : std::span<u8>(state_.regions);
    const u64 start = bar == 0 ? kTlbRegisters : spec_.outbound_regions;
    if (offset < start || offset + bytes > start + registers.size())
        fail_at(FaultKind::kUnimplemented, offset, "tt-cpu does not implement this register of BAR {}.", bar);
    return &registers[offset - start];
}

void Pcie::read_registers(u64 host_address, void* data, u32 bytes) {
    const u64 in_nius = host_address - kBar0 - spec_.niu_in_bar0;
    if (spec_.niu_in_bar0 != 0 && in_nius < map::kNius.bytes && bytes == 4)
        return write_as(
            data, noc::read_identity(floorplan_, u32(in_nius / map::kNiuStride),
                                     pcie_tile(floorplan_.spec(), floorplan_.die()), u32(in_nius % map::kNiuStride)));
    std::memcpy(data, stored(host_address, bytes), bytes);
}

void Pcie::write_registers(u64 host_address, const void* data, u32 bytes) {
    std::memcpy(stored(host_address, bytes), data, bytes);
}

// A card passes an address that no region holds straight to the host. Older drivers rely on that, and set no region.
// Once a driver has set one, such an address is memory that it never mapped.
u64 Pcie::host_address_of(u64 address, u32 bytes) const {
    const u64 offset = address - spec_.host_window;
    bool has_regions = false;
    for (size_t n = 0; n < kRegions && offset < spec_.host_window_bytes; ++n) {
        const auto region = read_as<std::array<u32, 9>>(&state_.regions[n * kRegionBytes]);
        const u32 limit_high = flag(region[0], 13) ? region[8] : region[3];
        const u64 base = u64(region[3]) << 32 | region[2], limit = u64(limit_high) << 32 | region[4];
        has_regions |= flag(region[1], 31);
        if (flag(region[1], 31) && offset >= base && offset + bytes - 1 <= limit)
            return (u64(region[6]) << 32 | region[5]) + offset - base;
    }
    if (!has_regions && offset < spec_.host_window_bytes) return offset;
    fail_at(FaultKind::kWildAddress, address, "The host has mapped no memory for the card at this address.");
}

void Pcie::read(u64 address, void* data, u32 bytes) {
    if (address == kDeviceControl && bytes == 4) return write_as(data, state_.device_control);
    host_.read(host_address_of(address, bytes), data, bytes);
}

void Pcie::write(u64 address, const void* data, u32 bytes) {
    if (address == kDeviceControl && bytes == 4) return write_as(&state_.device_control, read_as<u32>(data));
    host_.write(host_address_of(address, bytes), data, bytes);
}

}  // namespace ttcpu
