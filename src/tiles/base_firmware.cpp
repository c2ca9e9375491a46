#include "tiles/base_firmware.h"

#include <algorithm>

#include "chips/board.h"

namespace ttcpu::base_firmware {
namespace {

void put(WatchedMemory& l1, u32 address, std::initializer_list<u32> words) {
    const u32 bytes = 4 * u32(words.size());
    std::memcpy(l1.for_writing(address, bytes), words.begin(), bytes);
}

/// Blackhole's chip_info_t.
void put_blackhole_identity(const Topology& topology, TileId tile, WatchedMemory& l1, u32 address) {
    const Floorplan& chip = topology.floorplan(chip_of(tile));
    const Die& die = chip.die();
    const auto all = chip.spec().ethernet;
    const auto place = packed(topology.node(tile).place);
    const auto among_all = u32(std::ranges::find(all, place, packed) - all.begin());
    const u32 mac_address = (chip.unique_id() - 1) << 8 | index_of(tile);
    put(l1, address,
        {u32(die.place_on_board) << 8 | among_all << 16 | u32(topology.port_of(tile).channel) << 24,
         u32(die.board_id >> 32), u32(die.board_id), 0, mac_address, 0, chip.unique_id()});
}

void boot_blackhole(const Topology& topology, TileId tile, std::optional<TileId> peer, WatchedMemory& l1) {
    constexpr u32 kPort = 0x7'CC04, kReceiverIsUp = 0x7'CE04, kOwnIdentity = 0x7'CFC0, kPeerIdentity = 0x7'CFE0;
    constexpr u32 kUp = 1, kTrained = 2, kGigabits = 400;
    put_blackhole_identity(topology, tile, l1, kOwnIdentity);
    if (!peer) return;
    put(l1, kPort, {kUp, kTrained, kGigabits});
    put(l1, kReceiverIsUp, {1});
    put_blackhole_identity(topology, *peer, l1, kPeerIdentity);
}

/// The first word is the board's id cut to 32 bits, and the first two are the chip's id.
void put_wormhole_identity(const Topology& topology, TileId tile, WatchedMemory& l1, u32 address) {
    const Floorplan& chip = topology.floorplan(chip_of(tile));
    const Die& die = chip.die();
    put(l1, address,
        {u32(die.board_id >> 32) << 28 | field(u32(die.board_id), 0, 28), chip.unique_id(), die.address >> 16,
         field(die.address, 0, 16), topology.port_of(tile).channel, board_type(die)});
}

// Manual: EthernetTile/BabyRISCV/CallingIntoCustomerCode.md.
void put_launcher(WatchedMemory& l1) {
    put(l1, kLauncher,
        {
            0x0000'92B7,  // lui   t0, 0x9
            0x0042'A303,  // lw    t1, 4(t0)
            0xFE03'0EE3,  // beqz  t1, the lw
            0xFFB0'1137,  // lui   sp, the top of local RAM
            0x0402'80E7,  // jalr  0x40(t0)
            0xFEDF'F06F,  // j     the start
        });
}

void boot_wormhole(const Topology& topology, TileId tile, std::optional<TileId> peer, WatchedMemory& l1) {
    constexpr u32 kQueuePointer = 0x170, kRoutingIsOff = 0x104C, kTraining = 0x1104, kOwnAddress = 0x1108,
                  kPeerAddress = 0x1124, kLinkStatus = 0x1ED4, kOwnIdentity = 0x1FC0, kPeerIdentity = 0x1FE0;
    constexpr u32 kQueues = 0x1'1000, kTrained = 1, kActive = 6;
    const Floorplan& chip = topology.floorplan(chip_of(tile));
    put(l1, kQueuePointer, {kQueues});
    put(l1, kRoutingIsOff, {u32(!routes_requests(chip))});
    put(l1, kOwnAddress, {chip.die().address});
    put_wormhole_identity(topology, tile, l1, kOwnIdentity);
    if (!peer) return;
    const u32 address = topology.floorplan(chip_of(*peer)).die().address;
    put(l1, kTraining, {kTrained});
    put(l1, kLinkStatus, {kActive});
    put(l1, kPeerAddress, {field(address, 16, 6) << 16 | field(address, 24, 6) << 22, field(address, 0, 16)});
    put_wormhole_identity(topology, *peer, l1, kPeerIdentity);
    put_launcher(l1);
}

}  // namespace

void boot(const Topology& topology, TileId tile, WatchedMemory& l1) {
    const EthernetSpec& port = topology.spec().idle_port;
    for (const auto& [address, value] : port.boot_results) put(l1, address, {value});
    const auto cable = topology.peer(tile);
    const auto peer = cable && cable->is_up ? std::optional(cable->tile) : std::nullopt;
    switch (port.firmware) {
        case BaseFirmware::kOnOwnHart: return boot_blackhole(topology, tile, peer, l1);
        case BaseFirmware::kOnSharedHart: return boot_wormhole(topology, tile, peer, l1);
    }
}

void serve_mailboxes(WatchedMemory& l1) {
    constexpr u32 kMailboxes = 0x7'D000, kCount = 4, kBytes = 16, kCall = 0xCA11, kDone = 0xD0E5;
    constexpr u32 kCheckLink = 1, kResetNocCounters = 15;  // which have nothing to do here
    for (u32 at = kMailboxes; at < kMailboxes + kCount * kBytes; at += kBytes) {
        const auto message = read_as<u32>(l1.for_reading(at, 4)), type = field(message, 0, 16);
        if (message >> 16 != kCall) continue;
        if (type != kCheckLink && type != kResetNocCounters)
            fail(FaultKind::kUnimplemented, "tt-cpu does not implement the Ethernet firmware's message {}.", type);
        put(l1, at, {kDone << 16 | type});
    }
}

bool routes_requests(const Floorplan& chip) {
    return chip.spec().idle_port.firmware == BaseFirmware::kOnSharedHart && !is_on_wormhole_galaxy(chip.die());
}

}  // namespace ttcpu::base_firmware
