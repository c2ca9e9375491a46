// The management processor, by what its closed firmware shows: telemetry tables and answers to messages.
#pragma once

#include <span>

#include "base/archive.h"
#include "base/mapping.h"
#include "chips/floorplan.h"

namespace ttcpu {

class Arc {
public:
    explicit Arc(const Floorplan& floorplan);

    /// Addresses are those of the NoC.
    void read(u64 address, void* data, u32 bytes);
    void write(u64 address, const void* data, u32 bytes);
    void transfer(Archive& archive);

private:
    u32& memory_word(u32 offset);
    u32& reset_unit(u32 offset) { return reset_unit_[offset / 4]; }
    [[nodiscard]] RegisterPlace<arc::Role> place_of(u64 address, u32 bytes) const;
    void publish_telemetry();
    [[nodiscard]] u32 disabled_lines() const;
    u32& reported_clock();
    u32 answer(u32 code);
    void serve_messages();

    const Floorplan& floorplan_;
    Mapping memory_;
    std::array<u32, arc::kResetUnit.bytes / 4> reset_unit_{};
};

}  // namespace ttcpu
