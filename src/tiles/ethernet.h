// An Ethernet tile with no cable. Its harts run TT-Metal's firmware; the base firmware shows only its results.
#pragma once

#include "tiles/hart_tile.h"

namespace ttcpu {

class Ethernet final : public HartTile {
public:
    Ethernet(const ChipCommons& commons, Node node);

    void read(u64 address, void* data, u32 bytes) override;
    void transfer(Archive& archive) override;

private:
    u32& own_register(u32 address);
    u32 read_own(u32 address) override { return own_register(address); }
    void write_own(u32 address, u32 value, Origin /*origin*/) override { own_register(address) = value; }
    [[nodiscard]] u32 reset_bit(u32 hart) const override { return 11 + hart; }
    [[nodiscard]] std::optional<u32> reset_pc(u32 hart) const override;
    void after_turn() override {}
    void on_parked(u32 /*hart*/, std::span<const u32> /*watched*/) override {}

    std::array<u32, 16> hart_control_{};  // reset addresses and interrupt modes
};

}  // namespace ttcpu
