// The hot arithmetic, built once for each instruction set. The scalar build is every other build's twin.
#pragma once

#include "base/simd_path.h"
#include "numerics/conversions.h"
#include "numerics/matrix.h"
#include "numerics/vector_registers.h"

namespace ttcpu {

/// Rows of SrcA or SrcB made ready for one fidelity phase, which many multiplies then share.
template <u32 kRows>
struct alignas(64) Prepared {
    std::array<std::array<float, kRowDatums>, kRows> values;
    std::array<u32, kRows * kRowDatums / 2> exponent_pairs;
    bool usable;  // false if an exponent is too great for the host's floats
    bool all_zero;
};
using PreparedA = Prepared<16>;
using PreparedB = Prepared<8>;

struct MatrixKernels {
    void (*prepare_a)(const WordRow* rows, u32 mask, bool low_digits, PreparedA& out);
    void (*prepare_b)(const WordRow* rows, u32 mask, bool low_digits, PreparedB& out);
    void (*multiply)(const MatrixMode& mode, const PreparedA& a, const PreparedB& b, u32 rows, void* dst);
    void (*combine)(const MatrixMode& mode, ElementwiseOp op, const WordRow* a, const WordRow* b, void* dst);
};

using VectorKernel = void (*)(VectorRegisters& registers, VectorOp op);

/// Decodes rows of 16 datums; block formats take an exponent for each row.
using DecodeKernel = void (*)(const u8* data, const u8* exponents, u32 rows, WordRow* out);

struct Kernels {
    const MatrixKernels* matrix;  // for 8-bit exponents; null where only the definition is built
    std::array<VectorKernel, size_t(VectorOpcode::kCount)> vector;

    /// Between an LReg and the four rows of Dst that hold `address`. `op.mode` is a DstFormat.
    void (*vector_load)(VectorRegisters& registers, VectorOp op, u32 address, const void* rows);
    void (*vector_store)(VectorRegisters& registers, VectorOp op, u32 address, void* rows);

    std::array<DecodeKernel, size_t(Decoding::kCount)> decode;
    void (*encode)(const PackConversion& conversion, const void* dst, u32 rows, u8* data, u8* exponents);
    void (*accumulate)(Accumulation accumulation, const u8* addends, u32 bytes, u8* sums);

    /// Copies Src words to Dst cells that have 8-bit exponents.
    void (*narrow_rows)(const WordRow* from, u32 rows, bool flushes, CellRow* to);
    void (*transpose_face)(const WordRow* from, WordRow* to);
    void (*column_maxima)(const WordRow* face, u32 mask, WordRow& maxima);
};

const Kernels& kernels_for(SimdPath path);

}  // namespace ttcpu
