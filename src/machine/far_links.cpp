#include "machine/far_links.h"

#include <algorithm>

namespace ttcpu {
namespace {

/// The data follow.
struct FarHeader {
    u16 chip;  // among those of all ranks
    u16 channel;
    u32 address, bytes;
};

[[noreturn]] void fail_to_match() {
    fail(FaultKind::kBadSetting,
         "Another rank writes over a link that this one lacks. All ranks need the same ttcpu, and the same card.");
}

}  // namespace

void FarLinks::send(const noc::Packet& packet) {
    const Die& die = topology_.card().die(packet.chip);
    const FarHeader header{die.number.value_or(0), topology_.port_of(tile_id(packet.chip, packet.to.index)).channel,
                           u32(packet.address), packet.bytes};
    std::vector<u8>& batch = batches_[die.rank];
    const auto* const start = reinterpret_cast<const u8*>(&header);
    batch.insert(batch.end(), start, start + sizeof header);
    batch.insert(batch.end(), packet.payload(), packet.payload() + packet.bytes);
}

std::vector<FarLinks::Write> FarLinks::unpack(std::span<const u8> batch) const {
    const std::vector<Die>& dies = topology_.card().dies;
    std::vector<Write> writes;
    while (!batch.empty()) {
        if (batch.size() < sizeof(FarHeader)) fail_to_match();
        const auto header = read_as<FarHeader>(batch.data());
        batch = batch.subspan(sizeof header);
        const auto chip = u32(std::ranges::find(dies, std::optional(header.chip), &Die::number) - dies.begin());
        if (chip == dies.size() || header.bytes > batch.size()) fail_to_match();
        const TileId tile = topology_.tile_at({u8(chip), u8(header.channel)});
        if (!topology_.peer(tile)) fail_to_match();
        writes.push_back({tile, header.address, batch.first(header.bytes)});
        batch = batch.subspan(header.bytes);
    }
    return writes;
}

}  // namespace ttcpu
