// Seeded draws that are the same with every standard library.
#pragma once

#include <initializer_list>

#include "base/types.h"

namespace ttcpu::test {

class Random {
public:
    explicit Random(u64 seed) : state_(seed) {}

    u32 word() {  // SplitMix64
        u64 mixed = state_ += 0x9E37'79B9'7F4A'7C15;
        mixed = (mixed ^ mixed >> 30) * 0xBF58'476D'1CE4'E5B9;
        mixed = (mixed ^ mixed >> 27) * 0x94D0'49BB'1331'11EB;
        return u32(mixed >> 32);
    }
    u32 below(u32 end) { return u32(u64{word()} * end >> 32); }
    u32 between(u32 least, u32 most) { return least + below(most - least + 1); }
    bool one_in(u32 count) { return below(count) == 0; }
    u32 among(std::initializer_list<u32> choices) { return choices.begin()[below(u32(choices.size()))]; }

    /// A word with about one bit in `1 << thinning` set.
    u32 sparse(u32 thinning) {
        u32 bits = ~0U;
        for (u32 n = 0; n < thinning; ++n) bits &= word();
        return bits;
    }

    /// FP32 bits. Mantissas are often short or nearly full, which makes ties and carries.
    u32 float_with_exponent(u32 least, u32 most) {
        const u32 mantissa = among({word(), word(), word() << below(24), sparse(3), ~sparse(3)}) & 0x7F'FFFF;
        const u32 exponent = between(least, most);
        return (word() & kSignBit) | exponent << 23 | mantissa;
    }

    /// Any kind of word: ordinary floats, the ends of their range, and small integers.
    u32 awkward() {
        switch (below(8)) {
            case 0: return word();
            case 1: return float_with_exponent(0, 2);
            case 2: return float_with_exponent(253, 255);
            case 3: return below(80) - 40;
            case 4: return among({0, kSignBit, 0x7F80'0000, 0xFF80'0000, 0x3F80'0000, 0x7FFF'FFFF});
            default: return float_with_exponent(108, 146);
        }
    }

private:
    u64 state_;
};

}  // namespace ttcpu::test
