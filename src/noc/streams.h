// The overlay's stream registers, as TT-Metal uses them: counters, one of which can be added to from afar.
// Manual: NoC/Overlay/AsGeneralUse.md.
#pragma once

#include <array>
#include <span>

#include "chips/chip_spec.h"

namespace ttcpu::noc {

class Streams {
public:
    static constexpr u32 kBase = 0xFFB4'0000, kStreams = 64, kStride = 0x1000;

    [[nodiscard]] u32 read(const NocSpec& spec, u32 address) const {
        const auto& stream = streams_[address / kStride % kStreams];
        const u32 index = address % kStride / 4;
        return index == spec.stream_space_register ? stream.space : stream.plain[plain_index(address)];
    }

    /// Returns the address of the count of free space if that changed too, else `address`.
    u32 write(const NocSpec& spec, u32 address, u32 value) {
        auto& stream = streams_[address / kStride % kStreams];
        const u32 index = address % kStride / 4;
        if (index == spec.stream_space_update_register) {
            refuse_if(field(value, 0, 6) != 0, Missing::kStreamReceivers);
            stream.space = field(stream.space + (value >> 6), 0, kCountBits);
        } else if (index == spec.stream_size_register) {
            stream.plain[index] = stream.space = field(value, 0, kCountBits);
        } else {
            stream.plain[plain_index(address)] = value;
            return address;
        }
        return address / kStride * kStride + 4 * spec.stream_space_register;
    }

    /// All that a write to this address can change.
    [[nodiscard]] std::span<u8> state_at(u32 address) {
        return {reinterpret_cast<u8*>(&streams_[address / kStride % kStreams]), sizeof(Stream)};
    }

private:
    static constexpr u32 kCountBits = 17, kPlainRegisters = 11;

    static u32 plain_index(u32 address) {
        if (address % kStride / 4 >= kPlainRegisters) [[unlikely]]
            refuse(Missing::kMessageStreams, address);
        return address % kStride / 4;
    }

    struct Stream {
        std::array<u32, kPlainRegisters> plain;
        u32 space;
    };
    std::array<Stream, kStreams> streams_;
};

}  // namespace ttcpu::noc
