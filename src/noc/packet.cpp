#include "noc/packet.h"

namespace ttcpu::noc {

Parcel parcel_of(const Packet& packet) {
    const size_t bytes = sizeof(Packet) + packet.payload_bytes();
    // NOLINTNEXTLINE(modernize-avoid-c-arrays)
    auto parcel = std::make_shared_for_overwrite<Packet[]>((bytes + sizeof(Packet) - 1) / sizeof(Packet));
    std::memcpy(parcel.get(), &packet, bytes);
    return parcel;
}

void PacketStore::next_chunk() {
    if (chunks_in_use_ == chunks_.size())
        chunks_.push_back(std::make_unique<Mapping>(kChunkUnits * sizeof(Packet), Mapping::Use::kDense));
    ++chunks_in_use_;
    used_ = 0;
}

}  // namespace ttcpu::noc
