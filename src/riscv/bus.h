// All that a hart knows of the tile around it.
#pragma once

#include "base/types.h"

namespace ttcpu::riscv {

struct Core;

/// What reading an address again and again amounts to.
enum class Polling : u8 { kHarmless, kReadsTime, kHasEffect };

/// The result of a load. One that is not done stalls the hart, which tries again when it is woken.
struct Loaded {
    u32 value = 0;
    bool done = true;
};
constexpr Loaded kLoadStalls{.done = false};

/// Takes the accesses that miss L1 and the hart's own RAM. A `false` result stalls the hart.
class Bus {
public:
    virtual Loaded load(Core& core, u32 address, u32 bytes) = 0;
    virtual bool store(Core& core, u32 address, u32 bytes, u32 value) = 0;
    virtual bool push_instruction(Core& core, u32 word) = 0;

    /// The register at this aligned address, if a store to it does nothing but leave its word there.
    virtual u32* latch_at(u32 /*address*/) { return nullptr; }

    /// Reads one of the two CSRs that show the coprocessor's status.
    virtual u32 read_status(Core& core, u32 csr) = 0;

    [[nodiscard]] virtual Polling polling(u32 address) const = 0;

protected:
    ~Bus() = default;
};

/// The address that stands for those CSRs among what an idle hart watches.
constexpr u32 kStatusAddress = 0xFFFF'FFFC;

}  // namespace ttcpu::riscv
