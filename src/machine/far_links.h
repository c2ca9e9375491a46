// The Ethernet links that lead to another rank's chips. What crosses one is the write that a tile made, as bytes.
#pragma once

#include <map>
#include <utility>

#include "chips/topology.h"
#include "noc/packet.h"

namespace ttcpu {

class FarLinks {
public:
    /// For each rank, the writes to its chips, in the order in which they were made.
    using Batches = std::map<u32, std::vector<u8>>;

    struct Write {
        TileId tile;
        u32 address;
        std::span<const u8> data;
    };

    explicit FarLinks(const Topology& topology) : topology_(topology) {}

    void send(const noc::Packet& packet);
    Batches take() { return std::exchange(batches_, {}); }

    /// The data stay in the batch. It is a fault if this rank lacks a link that the sender has.
    [[nodiscard]] std::vector<Write> unpack(std::span<const u8> batch) const;

private:
    const Topology& topology_;
    Batches batches_;
};

}  // namespace ttcpu
