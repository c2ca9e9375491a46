// SFPLOAD and SFPSTORE. Lane n takes the even or the odd one of datums 2n and 2n + 1 in four rows of Dst.
#include "numerics/simd/lanes.h"

namespace ttcpu::TTCPU_BUILD {
namespace {

using namespace lane_config;  // NOLINT(google-build-using-namespace)

struct Transfer {
    VectorRegisters& r;
    Lanes& lreg;
    u32 every_lane, odd_address;  // masks

    Transfer(VectorRegisters& registers, SfpTransfer op)
        : r(registers),
          lreg(r.lreg[op.vd]),
          every_lane(mask_if(op.format == DstFormat::kInt32All)),
          odd_address(mask_if(op.odd_columns)) {}

    [[nodiscard]] u32 active(u32 n, u32 blocked) const {
        return (r.enabled[n] | every_lane) & mask_if((r.config[n] & blocked) == 0);
    }
    [[nodiscard]] u32 odd(u32 n, u32 exchanged) const { return odd_address | mask_if((r.config[n] & exchanged) != 0); }

    template <class Convert>
    void load_cells(const void* rows, Convert convert) const {
        const auto* const pairs = static_cast<const u8*>(rows);
        each_lane([&](u32 n) {
            const auto pair = read_as<u32>(pairs + size_t{4} * n);
            const u32 cell = merge_bits(odd(n, kLoadOdd), pair >> 16, pair & 0xFFFF);
            lreg[n] = merge_bits(active(n, kBlockLoad), convert(cell, n), lreg[n]);
        });
    }

    template <class Convert>
    void load_words(const void* rows, Convert convert) const {
        const auto* const words = static_cast<const u32*>(rows);
        each_lane([&](size_t n) {
            const u32 word = merge_bits(odd(n, kLoadOdd), words[2 * n + 1], words[2 * n]);
            lreg[n] = merge_bits(active(n, kBlockLoad), convert(word), lreg[n]);
        });
    }

    template <class Convert>
    void store_cells(void* rows, Convert convert) const {
        auto* const pairs = static_cast<u8*>(rows);
        each_lane([&](u32 n) {
            const u32 cell = convert(lreg[n]), half = active(n, kBlockStore) & (odd(n, kStoreOdd) ^ 0xFFFF);
            write_as(pairs + size_t{4} * n, merge_bits(half, cell << 16 | cell, read_as<u32>(pairs + size_t{4} * n)));
        });
    }

    template <class Convert>
    void store_words(void* rows, Convert convert) const {
        auto* const words = static_cast<u32*>(rows);
        each_lane([&](size_t n) {
            const u32 word = convert(lreg[n]), writes = active(n, kBlockStore), is_odd = odd(n, kStoreOdd);
            words[2 * n] = merge_bits(writes & ~is_odd, word, words[2 * n]);
            words[2 * n + 1] = merge_bits(writes & is_odd, word, words[2 * n + 1]);
        });
    }
};

constexpr u32 from_fp16(u32 cell, bool has_infinity) {
    const u32 half = fp16_from_cell(cell), word = src_from_fp16(half);
    const u32 finite = word + (exponent_of(word) != 0 ? kFp16Rebias << 23 : 0);
    return has_infinity && (half & 0x7FFF) == 0x7FFF ? (word & kSignBit) | kExponentMask : finite;
}

constexpr u32 from_integer(u32 cell, u32 first, u32 bits) {
    return cell >> 15 << 31 | field(raw_from_cell(cell), first, bits);
}

void capture_indices(const Transfer& transfer, Lanes& indices, u32 first_row) {
    for (u32 n = 0; n < kLanes; ++n)
        if (transfer.active(n, kBlockLoad) != 0 && (~transfer.r.config[n] & (kDstIndex | kCaptureIndex)) == 0)
            indices[n] = first_row * kRowDatums + 2 * n + (transfer.odd(n, kLoadOdd) & 1);
}

void sfpload(VectorRegisters& r, VectorOp operands, const void* rows) {
    const SfpTransfer op{operands};
    if (op.vd >= kWritableLRegs) return;
    const Transfer transfer(r, op);
    const Lanes& old = transfer.lreg;
    const auto cells = [&](auto convert) { transfer.load_cells(rows, convert); };
    switch (op.format) {
        using enum DstFormat;
        case kBf16: cells([](u32 cell, u32) { return cell << 16; }); break;
        case kFp16: cells([&](u32 cell, u32 n) { return from_fp16(cell, (r.config[n] & kFp16Infinity) != 0); }); break;
        case kInt8: cells([bits = r.errata ? 7U : 8U](u32 cell, u32) { return from_integer(cell, 5, bits); }); break;
        case kInt11: cells([](u32 cell, u32) { return from_integer(cell, 5, 10); }); break;
        case kInt11Complement:
            cells([](u32 cell, u32) { return to_twos_complement(from_integer(cell, 5, 10)); });
            break;
        case kInt16: cells([](u32 cell, u32) { return from_integer(cell, 0, 15); }); break;
        case kUint16:
        case kLo16: cells([](u32 cell, u32) { return raw_from_cell(cell); }); break;
        case kHi16: cells([](u32 cell, u32) { return raw_from_cell(cell) << 16; }); break;
        case kLo16Only: cells([&](u32 cell, u32 n) { return (old[n] & kBf16Mask) | raw_from_cell(cell); }); break;
        case kHi16Only: cells([&](u32 cell, u32 n) { return raw_from_cell(cell) << 16 | (old[n] & 0xFFFF); }); break;
        case kZero: cells([](u32, u32) { return 0U; }); break;
        case kInt32Complement: transfer.load_words(rows, [](u32 word) { return to_twos_complement(word); }); break;
        default: transfer.load_words(rows, [](u32 word) { return word; });
    }
    if ((r.any_config & kCaptureIndex) != 0 && op.vd < 4) capture_indices(transfer, r.lreg[op.vd + 4], op.first_row);
}

constexpr u32 to_fp16(u32 word) { return fp16_from_fp32(exponent_of(word) <= kFp16Rebias ? word & kSignBit : word); }
constexpr u32 to_int11(u32 word) { return cell_from_fp16(word >> 31 << 15 | 16 << 10 | (word & 0x3FF)); }

void sfpstore(VectorRegisters& r, VectorOp operands, void* rows) {
    const SfpTransfer op{operands};
    const Transfer transfer(r, op);
    const auto cells = [&](auto convert) { transfer.store_cells(rows, convert); };
    const auto words = [&](auto convert) { transfer.store_words(rows, convert); };
    switch (op.format) {
        using enum DstFormat;
        case kBf16: return cells([](u32 word) { return flush_keeping_sign(word) >> 16; });
        case kFp16: return cells([](u32 word) { return cell_from_fp16(to_fp16(word)); });
        case kInt8:
        case kInt11: return cells([](u32 word) { return to_int11(word); });
        case kInt11Complement: return cells([](u32 word) { return to_int11(to_sign_magnitude(word)); });
        case kInt16: return cells([](u32 word) { return cell_from_raw(word >> 31 << 15 | (word & 0x7FFF)); });
        case kUint16:
        case kLo16Only: return cells([](u32 word) { return cell_from_raw(word); });
        case kHi16Only: return cells([](u32 word) { return cell_from_raw(word >> 16); });
        case kZero: return cells([](u32) { return 0U; });
        case kFp32: return words([](u32 word) { return flush_keeping_sign(word); });
        case kHi16: return words([](u32 word) { return word_from_raw(word); });
        case kLo16: return words([](u32 word) { return word_from_raw(word << 16 | word >> 16); });
        case kInt32Complement: return words([](u32 word) { return to_sign_magnitude(word); });
        default: return words([](u32 word) { return word; });
    }
}

}  // namespace

void add_vector_transfer_kernels(Kernels& kernels) {
    kernels.vector_load = sfpload;
    kernels.vector_store = sfpstore;
}

}  // namespace ttcpu::TTCPU_BUILD
