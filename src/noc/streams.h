// The overlay's stream registers, as TT-Metal uses them: counters, one of which can be added to from afar.
// Manual: NoC/Overlay/AsGeneralUse.md.
#pragma once

#include <array>
#include <span>

#include "chips/chip_spec.h"

namespace ttcpu::noc {

class Streams {
public:
    static constexpr u32 kStreams = map::kStreams.bytes / map::kStreamStride;

    static constexpr u32 number_at(u32 address) { return address / map::kStreamStride % kStreams; }

    [[nodiscard]] u32 read(const NocSpec& spec, u32 address) const {
        const Stream& stream = streams_[number_at(address)];
        const auto entry = spec.stream[address % map::kStreamStride];
        if (entry.role == StreamRole::kHolds || entry.role == StreamRole::kSize) return stream.held[entry.slot];
        if (entry.role != StreamRole::kSpace) refuse(Missing::kMessageStreams, address);
        return stream.space;
    }

    /// Returns whether the stream's free space may have changed.
    bool write(const NocSpec& spec, u32 address, u32 value) {
        Stream& stream = streams_[number_at(address)];
        const auto entry = spec.stream[address % map::kStreamStride];
        switch (entry.role) {
            case StreamRole::kHolds: stream.held[entry.slot] = value; return false;
            case StreamRole::kSize:
                stream.space = field(value, 0, kCountBits);
                stream.held[entry.slot] = stream.space;
                return true;
            case StreamRole::kSpaceUpdate:
                refuse_if(field(value, 0, 6) != 0, Missing::kStreamReceivers);
                stream.space = field(stream.space + (value >> 6), 0, kCountBits);
                return true;
            default: refuse(Missing::kMessageStreams, address);
        }
    }

    /// All that a write to this address can change.
    [[nodiscard]] std::span<u8> state_at(u32 address) {
        return {reinterpret_cast<u8*>(&streams_[number_at(address)]), sizeof(Stream)};
    }

private:
    static constexpr u32 kCountBits = 17;

    struct Stream {
        std::array<u32, std::max(std::size(kWormholeStreamRows), std::size(kBlackholeStreamRows))> held;
        u32 space;
    };
    std::array<Stream, kStreams> streams_;
};

}  // namespace ttcpu::noc
