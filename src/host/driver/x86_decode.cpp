#include "host/driver/x86_decode.h"

#include <algorithm>

namespace ttcpu::driver {
namespace {

using Kind = Access::Kind;

constexpr u8 kOperandSize = 0x66, kRepeatUnequal = 0xF2, kRepeat = 0xF3;
constexpr u32 kExtendsBase = 0, kExtendsIndex = 1, kExtendsRegister = 2, kWide = 3;  // bits of a REX prefix

class Decoder {
public:
    explicit Decoder(const SavedRegisters& registers)
        : registers_(registers),
          start_(reinterpret_cast<const u8*>(registers.pc())),  // NOLINT(performance-no-int-to-ptr)
          next_(start_) {}

    std::optional<Access> decode() {
        if (!read_prefixes()) return std::nullopt;
        const u8 opcode = *next_++;
        std::optional<Access> access = map_ == 0 ? one_byte(opcode) : escaped(opcode);
        if (access) access->length = u32(next_ - start_);
        return access;
    }

private:
    bool read_prefixes() {
        for (; *next_ == kOperandSize || *next_ == kRepeatUnequal || *next_ == kRepeat; ++next_) {
            is_narrow_ |= *next_ == kOperandSize;
            if (prefix_ == 0 || *next_ != kOperandSize) prefix_ = *next_;
        }
        if (*next_ == 0xC4 || *next_ == 0xC5 || *next_ == 0x62) return read_vector_prefix();
        if (*next_ >> 4 == 4) rex_ = *next_++;
        if (*next_ != 0x0F) return true;
        map_ = *++next_ == 0x38 ? 2 : 1;
        next_ += map_ - 1;
        return true;
    }

    bool read_vector_prefix() {
        constexpr u8 kPrefixes[] = {0, kOperandSize, kRepeat, kRepeatUnequal};
        const u8 form = *next_++, first = *next_++, second = form == 0xC5 ? first & 0x7F : *next_++;
        rex_ = field(~first, 5, 3) & (form == 0xC5 ? 1 << kExtendsRegister : 7);
        rex_ |= field(second, 7, 1) << kWide;
        map_ = form == 0xC5 ? 1 : field(first, 0, form == 0xC4 ? 5 : 4);
        prefix_ = kPrefixes[second % 4];
        clears_top_ = true;
        vector_bytes_ = 16 << field(second, 2, 1);
        if (form != 0x62) return map_ != 0;
        const u8 third = *next_++;
        is_evex_ = true;
        high_registers_ = flag(first, 4) ? 0 : 16;
        vector_bytes_ = 16 << field(third, 5, 2);
        return map_ != 0 && flag(second, 2) && (third & 0x97) == 0;  // with no mask and no broadcast
    }

    [[nodiscard]] u32 word_bytes() const { return flag(rex_, kWide) ? 8 : is_narrow_ ? 2 : 4; }
    [[nodiscard]] u32 extended(u32 number, u32 rex_bit) const { return number | u32(flag(rex_, rex_bit)) << 3; }

    i64 read_signed(u32 bytes) {
        u32 value = 0;
        std::memcpy(&value, next_, bytes);
        next_ += bytes;
        return sign_extend(value, 8 * bytes);
    }

    /// Reads the register and the address. No compiler reaches a device relative to the instruction pointer.
    std::optional<Access> operands(Access access, u32 immediate_bytes = 0) {
        const u32 mode = *next_ >> 6, number = field(*next_, 3, 3);
        u32 base = *next_++ % 8;
        if (mode == 3 || (mode == 0 && base == 5)) return std::nullopt;
        if (base == 4) {
            const u32 index = extended(field(*next_, 3, 3), kExtendsIndex);
            if (index != 4) access.address = registers_.general(index) << (*next_ >> 6);
            base = *next_++ % 8;
        }
        const bool has_base = mode != 0 || base != 5;
        if (has_base) access.address += registers_.general(extended(base, kExtendsBase));
        if (mode == 1) access.address += read_signed(1) * (is_evex_ ? access.bytes : 1);
        if (mode == 2 || !has_base) access.address += read_signed(4);
        if (immediate_bytes != 0) access.immediate = read_signed(std::min(immediate_bytes, 4U));
        access.is_high_byte = access.register_bytes == 1 && rex_ == 0 && number >= 4;
        access.number = access.is_high_byte ? number - 4 : extended(number, kExtendsRegister) + high_registers_;
        return access;
    }

    std::optional<Access> one_byte(u8 opcode) {
        const u32 bytes = opcode % 2 == 0 ? 1 : word_bytes();
        const auto with_register = [&](Kind kind) { return operands({kind, bytes, bytes}); };
        const auto with_immediate = [&](u32 variant, Kind kind, u32 immediate_bytes) {
            return field(*next_, 3, 3) == variant ? operands({kind, bytes}, immediate_bytes) : std::nullopt;
        };
        if (opcode == 0x63) return operands({Kind::kLoadSigned, std::min(bytes, 4U), bytes});
        if (opcode == 0x83) return with_immediate(7, Kind::kCompare, 1);
        switch (opcode & ~1) {
            case 0x38: return with_register(Kind::kCompare);
            case 0x3A: return with_register(Kind::kCompareFrom);
            case 0x80: return with_immediate(7, Kind::kCompare, bytes);
            case 0x84: return with_register(Kind::kTest);
            case 0x88: return with_register(Kind::kStore);
            case 0x8A: return with_register(Kind::kLoad);
            case 0xA4: return Access{.kind = Kind::kCopyString, .bytes = bytes, .repeats = prefix_ == kRepeat};
            case 0xAA: return Access{.kind = Kind::kFillString, .bytes = bytes, .repeats = prefix_ == kRepeat};
            case 0xC6: return with_immediate(0, Kind::kStore, bytes);
            case 0xF6: return with_immediate(0, Kind::kTest, bytes);
            default: return std::nullopt;
        }
    }

    std::optional<Access> escaped(u8 opcode) {
        const auto load = [&](u32 bytes) { return operands({Kind::kLoadVector, bytes, clears_top_ ? 64U : 16U}); };
        const auto store = [&](u32 bytes) { return operands({Kind::kStoreVector, bytes}); };
        const auto only = [](bool condition, std::optional<Access> access) {
            return condition ? access : std::nullopt;
        };
        const u32 floats = prefix_ == kRepeat ? 4 : prefix_ == kRepeatUnequal ? 8 : vector_bytes_;
        const u32 integer = flag(rex_, kWide) ? 8 : 4;
        if (map_ != 1) return map_ == 2 && opcode == 0x2A && prefix_ == kOperandSize ? load(floats) : std::nullopt;
        switch (opcode) {  // without a prefix, the moves of integers are MMX's
            case 0x10:
            case 0x28: return load(floats);
            case 0x11:
            case 0x29:
            case 0x2B: return store(floats);
            case 0x6E: return only(prefix_ != 0, load(integer));
            case 0x6F:
            case 0xF0: return only(prefix_ != 0, load(vector_bytes_));
            case 0x7E: return only(prefix_ != 0, prefix_ == kRepeat ? load(8) : store(integer));
            case 0x7F:
            case 0xE7: return only(prefix_ != 0, store(vector_bytes_));
            case 0xD6: return store(8);
            case 0xB6:
            case 0xB7: return operands({Kind::kLoad, 1U + opcode % 2, word_bytes()});
            case 0xBE:
            case 0xBF: return operands({Kind::kLoadSigned, 1U + opcode % 2, word_bytes()});
            case 0xC3: return operands({Kind::kStore, integer, integer});
            default: return std::nullopt;
        }
    }

    const SavedRegisters& registers_;
    const u8 *start_, *next_;
    u32 rex_ = 0, map_ = 0, vector_bytes_ = 16, high_registers_ = 0;
    u8 prefix_ = 0;  // the one that selects among vector instructions
    bool is_narrow_ = false, is_evex_ = false, clears_top_ = false;
};

}  // namespace

std::optional<Access> decode_access(const SavedRegisters& registers) { return Decoder(registers).decode(); }

}  // namespace ttcpu::driver
