// When packets arrive is a policy.
#pragma once

#include "noc/packet.h"

namespace ttcpu {

class Delivery {
public:
    virtual ~Delivery() = default;

    /// Called between rounds with what the round sent, by tile and then in order of issue. It leaves in `packets`
    /// what arrives now, which must stay in place until the next call. To hold a packet back, it must copy it.
    virtual void choose(noc::Packets& packets) = 0;

    [[nodiscard]] virtual bool holds_packets() const = 0;
};

/// Everything arrives before the next round, in the order that it was sent.
class EagerDelivery final : public Delivery {
public:
    void choose(noc::Packets& /*packets*/) override {}
    [[nodiscard]] bool holds_packets() const override { return false; }
};

}  // namespace ttcpu
