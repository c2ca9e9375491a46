#include "noc/packet.h"

namespace ttcpu::noc {

void PacketStore::next_chunk() {
    if (chunks_in_use_ == chunks_.size())
        chunks_.push_back(std::make_unique<Mapping>(kChunkUnits * sizeof(Packet), Mapping::Use::kDense));
    ++chunks_in_use_;
    used_ = 0;
}

}  // namespace ttcpu::noc
