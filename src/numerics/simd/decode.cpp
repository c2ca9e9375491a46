// The unpackers' conversions. Manual: UNPACR_Regular.md.
#include <bit>

#include "numerics/simd/build.h"

namespace ttcpu::TTCPU_BUILD {
namespace {

constexpr u32 from_integer(u32 sign, u32 magnitude) {
    constexpr u32 kFixedExponent = 16 << 23;
    return sign << 24 | magnitude << 13 | (magnitude != 0 ? kFixedExponent : 0);
}

constexpr u32 from_e4m3(u32 byte) {
    const u32 magnitude = byte & 0x7F;
    const u32 half = (magnitude << 7) + (magnitude >= 8 ? 8 << 10 : 0) + (magnitude == 0x7F ? 0x7F : 0);
    return src_from_fp16((byte & 0x80) << 8 | half);
}

template <Decoding kDecoding>
constexpr u32 convert(u32 datum) {
    switch (kDecoding) {
        case Decoding::kBf16: return datum << 16;
        case Decoding::kFp16: return src_from_fp16(datum);
        case Decoding::kInt16: return cell_from_raw(datum) << 16;
        case Decoding::kFp32ToTf32: return datum & kTf32Mask;
        case Decoding::kFp32ToBf16: return flush_keeping_sign(datum) & kBf16Mask;
        case Decoding::kFp32ToFp16: return src_from_fp16(fp16_from_fp32(datum));
        case Decoding::kInt8: return from_integer(datum & 0x80, datum & 0x7F);
        case Decoding::kUint8: return from_integer(0, datum);
        case Decoding::kE5M2: return src_from_fp16(datum << 8);
        case Decoding::kE5M2Saturating: return src_from_fp16(datum << 8 | ((datum & 0x7F) == 0x7F ? 0xFF : 0));
        case Decoding::kE4M3: return from_e4m3(datum);
        default: return datum;
    }
}

template <class Datum, Decoding kDecoding>
void decode_plain(const u8* __restrict data, const u8* /*exponents*/, u32 rows, WordRow* out) {
    u32* __restrict words = out->data();
    for (size_t n = 0; n < size_t{rows} * kRowDatums; ++n)
        words[n] = convert<kDecoding>(read_as<Datum>(data + n * sizeof(Datum)));
}

/// Converting the magnitude to a float normalises it. An exponent that goes below zero wraps, as on the card.
template <bool kWideExponent>
inline u32 from_block(u32 byte, u32 exponent) {
    constexpr u32 kMask = kWideExponent ? ~kSignBit : kSrcFp16Mask & ~kSignBit;
    const u32 sign = byte << 24 & kSignBit, magnitude = byte & 0x7F;
    const u32 normal = (std::bit_cast<u32>(float(i32(magnitude))) + ((exponent - 133) << 23)) & kMask;
    const u32 minus_infinity = u32(i32(sign) >> 31) & kExponentMask & kMask;
    return sign | merge_bits(0 - u32(magnitude != 0), normal, minus_infinity);
}

template <u32 kBits, bool kWideExponent>
void decode_blocks(const u8* __restrict data, const u8* __restrict exponents, u32 rows, WordRow* __restrict out) {
    constexpr u32 kPerByte = 8 / kBits, kBatch = 16;
    for (u32 first = 0; first < rows; first += kBatch) {
        const size_t batch = rows - first < kBatch ? rows - first : kBatch;
        const u8* const packed = data + size_t{first} * kRowDatums / kPerByte;
        alignas(64) u32 bytes[kBatch * kRowDatums];
        for (size_t n = 0; n < batch * kRowDatums / kPerByte; ++n)
            for (u32 part = 0; part < kPerByte; ++part)
                bytes[n * kPerByte + part] = field(packed[n], part * kBits, kBits) << (8 - kBits);
        for (size_t row = 0; row < batch; ++row) {
            const u32 exponent = exponents[first + row];
#pragma GCC unroll 1
            for (u32 j = 0; j < kRowDatums; ++j)
                out[first + row][j] = from_block<kWideExponent>(bytes[row * kRowDatums + j], exponent);
        }
    }
}

}  // namespace

void add_decode_kernels(Kernels& kernels) {
    kernels.decode = {
        decode_plain<u16, Decoding::kBf16>,
        decode_plain<u16, Decoding::kFp16>,
        decode_plain<u16, Decoding::kInt16>,
        decode_plain<u32, Decoding::kWords>,
        decode_plain<u32, Decoding::kFp32ToTf32>,
        decode_plain<u32, Decoding::kFp32ToBf16>,
        decode_plain<u32, Decoding::kFp32ToFp16>,
        decode_plain<u8, Decoding::kInt8>,
        decode_plain<u8, Decoding::kUint8>,
        decode_plain<u8, Decoding::kE5M2>,
        decode_plain<u8, Decoding::kE5M2Saturating>,
        decode_plain<u8, Decoding::kE4M3>,
        decode_blocks<8, true>,
        decode_blocks<4, true>,
        decode_blocks<2, true>,
        decode_blocks<8, false>,
        decode_blocks<4, false>,
        decode_blocks<2, false>,
    };
}

}  // namespace ttcpu::TTCPU_BUILD
