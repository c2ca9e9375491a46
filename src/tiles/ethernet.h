// An Ethernet tile and its link. Its harts run TT-Metal's firmware; the base firmware shows only its results.
// Manual: EthernetTile/.
#pragma once

#include "tiles/hart_tile.h"

namespace ttcpu {

class Ethernet final : public HartTile {
public:
    Ethernet(const ChipCommons& commons, Node node);

    void read(u64 address, void* data, u32 bytes) override;
    void transfer(Archive& archive) override;

private:
    u32& link_register(u32 address) { return registers_[memory_map().link[address].slot]; }
    u32 read_own_block(u32 address) override;
    void write_own_block(u32 address, u32 value, Origin origin) override;
    void transmit(u32 queue, u32 command, Origin origin);
    void load_instruction_ram(u32 from);
    void serve_base_firmware();

    [[nodiscard]] u32 reset_bit(u32 hart) const override { return 11 + hart; }
    [[nodiscard]] std::optional<u32> reset_pc(u32 hart) const override;
    void after_delivery() override { serve_base_firmware(); }
    void before_sleep() override { serve_base_firmware(); }
    void after_turn() override {}
    void on_parked(u32 /*hart*/, std::span<const u32> /*watched*/) override {}

    std::optional<TileId> peer_;  // while the link is up
    std::vector<u32> registers_, instruction_ram_;
};

}  // namespace ttcpu
