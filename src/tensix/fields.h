// How the fields of a Tensix instruction are declared. A declaration both decodes a field and lists it.
#pragma once

#include <vector>

#include "chips/tensix_spec.h"

namespace ttcpu::tensix {

struct Bits {
    u8 first, width;
};

/// A field that a chip lacks reads as zero.
constexpr Bits kNoBits{0, 0};

struct Field {
    const char* name;
    Bits bits;
    bool is_flag;
};

/// The base of each instruction's operands. Decoding is inlined, so a field that is not used costs nothing.
struct Operands {
    u32 word;
    InstructionSet set;
    std::vector<Field>* listing;  // if not null, takes each field that is read

protected:
    [[gnu::always_inline]] constexpr u32 read(Field wanted) const {
        if (listing != nullptr && wanted.bits.width != 0) listing->push_back(wanted);
        return field(word, wanted.bits.first, wanted.bits.width);
    }
    [[gnu::always_inline]] constexpr u32 number(const char* name, u8 first, u8 width) const {
        return read({name, {first, width}, false});
    }
    [[gnu::always_inline]] constexpr u32 number(const char* name, Bits wormhole, Bits blackhole) const {
        return set == InstructionSet::kWormhole ? read({name, wormhole, false}) : read({name, blackhole, false});
    }
    [[gnu::always_inline]] constexpr bool bit(const char* name, u8 place) const {
        return read({name, {place, 1}, true}) != 0;
    }
    [[gnu::always_inline]] constexpr bool bit(const char* name, Bits wormhole, Bits blackhole) const {
        return (set == InstructionSet::kWormhole ? read({name, wormhole, true}) : read({name, blackhole, true})) != 0;
    }
    template <class Value>
    [[gnu::always_inline]] constexpr Value by_chip(Value wormhole, Value blackhole) const {
        return set == InstructionSet::kWormhole ? wormhole : blackhole;
    }
};

template <class Op>
[[gnu::always_inline]] constexpr Op decode(u32 word, InstructionSet set) {
    return Op{Operands{word, set, nullptr}};
}

constexpr u32 kOpcodeShift = 24;
constexpr u32 opcode_of(u32 word) { return word >> kOpcodeShift; }

/// For the few instructions that other code must know by name.
template <class Op>
constexpr bool is(u32 word) {
    return opcode_of(word) == Op::kOpcode;
}

}  // namespace ttcpu::tensix
