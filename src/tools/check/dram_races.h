// Finds unordered accesses to one chip's DRAM, within a launch.
#pragma once

#include "tools/check/races.h"

namespace ttcpu::check {

class DramRaces {
public:
    std::optional<Conflict> record(const Event& access, u32 channel, u64 address, u32 bytes);

private:
    static constexpr u32 kBlockBytes = 2048;

    /// The part of an access that lies in one block.
    struct Extent {
        u16 start, end;
        u32 time, site;
    };
    using Block = std::vector<Extent>;

    std::optional<Conflict> record_in(Block& block, u64 base, Extent added, const Event& access);

    u64 go_round_ = 0;
    Sites sites_{UINT32_MAX};
    std::unordered_map<u64, Block> blocks_;  // by channel and address
};

}  // namespace ttcpu::check
