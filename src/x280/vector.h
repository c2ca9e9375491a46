// What the vector instructions share. Elements that are masked off or in the tail keep their values.
#pragma once

#include <span>

#include "x280/core.h"

namespace ttcpu::x280 {

/// Registers that hold one operand.
struct Group {
    u32 first, count;
    u32 width;  // of an element, in bits; 1 for a mask
    bool is_fraction;
    u8* data;

    [[nodiscard]] u64 get(u64 index) const {
        switch (width) {
            case 1: return data[index / 8] >> index % 8 & 1;
            case 8: return data[index];
            case 16: return read_as<u16>(data + 2 * index);
            case 32: return read_as<u32>(data + 4 * index);
            default: return read_as<u64>(data + 8 * index);
        }
    }

    void set(u64 index, u64 value) const {
        switch (width) {
            case 1: data[index / 8] = u8(merge_bits(1U << index % 8, u32(value) << index % 8, data[index / 8])); break;
            case 8: data[index] = u8(value); break;
            case 16: write_as(data + 2 * index, u16(value)); break;
            case 32: write_as(data + 4 * index, u32(value)); break;
            default: write_as(data + 8 * index, value);
        }
    }

    [[nodiscard]] bool overlaps(const Group& other) const {
        return first < other.first + other.count && other.first < first + count;
    }
};

/// funct3: the kind of arithmetic, and where the second operand comes from.
enum Form : u8 { kIvv, kFvv, kMvv, kIvi, kIvx, kFvf, kMvx, kConfigure };

/// One instruction, under the current vtype. Whatever it is asked for that is reserved makes it trap.
struct VectorInstruction {
    VectorInstruction(Core& on, u32 encoding);

    void require(bool condition) const { require_legal(condition, word); }

    /// As many elements of `width` bits as vtype gives, from register `first`.
    [[nodiscard]] Group group(u32 first, u32 width) const;
    [[nodiscard]] Group single(u32 index, u32 width) const;
    [[nodiscard]] Group destination(u32 width) const;

    /// A source, which may overlap `to` only where no element is overwritten before it is read.
    [[nodiscard]] Group source(u32 first, u32 width, const Group& to) const;
    [[nodiscard]] Group apart_from(const Group& to, u32 first, u32 width) const;

    [[nodiscard]] bool is_float() const { return form == kFvv || form == kFvf; }
    [[nodiscard]] bool has_scalar() const { return form >= kIvi; }
    [[nodiscard]] u64 scalar(bool has_unsigned_immediate = false) const;
    [[nodiscard]] FloatUnit float_unit(u32 width) const;

    [[nodiscard]] bool mask_bit(u64 index) const { return flag(hart.v[index / 8], index % 8); }
    [[nodiscard]] bool is_active(u64 index) const { return !is_masked || mask_bit(index); }

    template <class Visit>
    void for_each_active(Visit visit) const {
        for (u64 index = hart.vstart; index < hart.vl; ++index)
            if (is_active(index)) visit(index);
    }

    Core& core;
    Hart& hart;
    const u32 word, vd, vs1, vs2, function;
    const Form form;
    const bool is_masked;
    const u32 sew, vlmax;
};

/// One element's operands, extended to 64 bits or converted to the widest format.
struct Lane {
    u64 a, b, d;  // from vs2; from vs1 or a scalar; from vd
    u64 carry;
    u32 width;  // SEW
    FloatUnit unit;
    Hart& hart;
};

/// An instruction that does the same to each element, or folds them.
struct LaneOperation {
    enum Shape : u16 {
        kSignedA = 1 << 0,
        kSignedB = 1 << 1,
        kSigned = kSignedA | kSignedB,
        kWideA = 1 << 2,
        kWideResult = 1 << 3,
        kMaskResult = 1 << 4,
        kShift = 1 << 5,    // its immediate has no sign
        kCarries = 1 << 6,  // v0 is an operand, not a mask
        kReduces = 1 << 7,
    };

    u8 function;
    u8 forms;  // a bit for each Form
    u16 shape;
    u64 (*compute)(Lane& lane);
};

std::span<const LaneOperation> integer_operations();
std::span<const LaneOperation> float_operations();

/// Each returns false if the instruction is not of its kind.
bool execute_permutation(const VectorInstruction& in);
bool execute_mask_operation(const VectorInstruction& in);
bool execute_unary(const VectorInstruction& in);

}  // namespace ttcpu::x280
