#pragma once

#include "tensix/coprocessor.h"

namespace ttcpu::tensix {

/// Resolves the configuration of one of Wormhole's four packers, or of one of the four contexts of Blackhole's.
PackPlan plan_pack(const TensixSpec& spec, const Config& config, u32 packer, RoundingNoise& noise);

/// Words of the registers that all packers share, from ConfigLayout::packer.
namespace pack_registers {
constexpr u32 kInputStrides = 0, kOutputStrides = 2, kInputBase = 4, kOutputBase = 5, kReadControl = 6, kFaceSelect = 7;
constexpr u32 kRowSets = 8, kEdgeMasks = 12, kRowCounters = 16, kFaceSets = 24;
}  // namespace pack_registers

/// The X, Y, Z and W strides that two registers hold.
inline std::array<u32, 4> strides_of(const ConfigLayout& layout, const u32* words) {
    const u32 bits = layout.stride_bits;
    return {field(words[0], 0, 4), field(words[0], bits, bits), field(words[1], 0, bits), field(words[1], bits, 16)};
}

}  // namespace ttcpu::tensix
