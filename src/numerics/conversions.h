// What the unpackers and packers do to each datum, chosen once when their registers change.
#pragma once

#include "numerics/formats.h"
#include "numerics/rounding_noise.h"

namespace ttcpu {

/// From L1 to Src words; kWords leaves 32-bit data whole, for Dst.
enum class Decoding : u8 {
    kBf16,
    kFp16,
    kInt16,
    kWords,
    kFp32ToTf32,
    kFp32ToBf16,
    kFp32ToFp16,
    kInt8,
    kUint8,
    kE5M2,
    kE5M2Saturating,
    kE4M3,
    kBfp8,
    kBfp4,
    kBfp2,
    kBfp8a,
    kBfp4a,
    kBfp2a,
    kCount,
};

/// The early conversion, from Dst. Floats leave it as FP32 bits, and integers as they will lie in L1.
enum class Reading : u8 { kWideExponent, kNarrowExponent, kInt16, kInt8, kUint8, kRawInt8, kRawUint8 };

/// The late conversion, to L1.
enum class Encoding : u8 { kWords, kBf16, kFp16, kE5M2, kE4M3, kHalves, kBytes, kBlock, kNarrowBlock };

enum class Accumulation : u8 { kNone, kFp32, kBf16, kFp16, kInt32, kInt32Sticky, kInt8, kUint8 };

struct PackConversion {
    Reading reading;
    bool from_words;  // Dst is read 32 bits at a time
    bool rounds;      // else the mantissa is cut, and denormals and NaNs pass
    u32 kept_bits;    // of the FP32 layout
    u8 integer_shift;
    u8 relu_mode;
    u32 relu_threshold, least_magnitude;  // as FP32 bits; smaller magnitudes become zero
    Encoding encoding;
    u8 datum_bits;
    bool flushes_late;
    RoundingNoise *early_noise, *block_noise;  // for a conversion that rounds stochastically
};

constexpr u32 kMostPackedRows = 4;

}  // namespace ttcpu
