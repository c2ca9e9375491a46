// Wormhole's PCIe DMA engines, which copy between pinned memory and a window. UMD uses them only on silicon, and only
// their first channel each way. Registers are those of its wormhole_dma_transfer.cpp.
#pragma once

#include "host/driver/card.h"

namespace ttcpu::driver {

class DmaEngine {
public:
    /// Null for a chip that has none. It lasts as long as the process.
    static DmaEngine* of(const Node& node);

    /// Whether this write, to an address on the card's bus, is the engine's. A transfer is done at once.
    bool takes(u64 address, const void* data, u32 bytes);

    explicit DmaEngine(const Node& node);

private:
    [[nodiscard]] u64 pair_at(u32 offset) const { return read_as<u64>(&registers_[offset]); }

    Card& card_ = Card::get();
    u32 chip_;
    u64 bar0_, bar2_;
    std::array<u8, 0x400> registers_{};
};

}  // namespace ttcpu::driver
