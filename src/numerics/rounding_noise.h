// The random bits of stochastic rounding in the matrix unit and the packers. A card's are not published, so these
// are not a card's: they come from SplitMix64.
#pragma once

#include "base/types.h"

namespace ttcpu {

struct RoundingNoise {
    u64 state;

    u32 next() {
        state += 0x9E37'79B9'7F4A'7C15;
        u64 mixed = (state ^ state >> 30) * 0xBF58'476D'1CE4'E5B9;
        mixed = (mixed ^ mixed >> 27) * 0x94D0'49BB'1331'11EB;
        return u32(mixed >> 32);
    }

    /// Added to a magnitude before its low `bits` are cut, this rounds up as often as those bits say.
    u32 below_bit(u32 bits) { return next() & low_mask(bits); }
};

}  // namespace ttcpu
