// The matrix unit's multiplies and element-wise instructions. Manual: MVMUL.md, GAPOOL.md and ELW*.md.
#include "tensix/matrix.h"

namespace ttcpu::tensix {
namespace {

/// One for each host thread, so that it stays in the processor's cache as tiles come and go.
[[gnu::noinline]] ProductCache& product_cache(Coprocessor& tensix) {
    thread_local struct {
        const Coprocessor* user;
        ProductCache cache;
    } own;
    Derived& derived = tensix.derived;
    if (own.user != &tensix || derived.products != &own.cache) {
        own.user = &tensix;
        derived.products = &own.cache;
        derived.changed_src = 3;
    }
    for (u32 file = 0; file < 2 && derived.changed_src != 0; ++file)
        if (flag(derived.changed_src, file)) own.cache.forget(file);
    derived.changed_src = 0;
    return own.cache;
}

const MatrixKernels* fast_kernels(const Coprocessor& tensix, const MatrixMode& mode) {
    return mode.style == MatrixStyle::kWideExponent && mode.noise == nullptr ? tensix.kernels.matrix : nullptr;
}

u32 face_row_of(const Thread& thread) {
    const u32 row = thread.src_row[0].value & 0x38;
    require_defined(row + 16 <= kSrcRows, "The matrix unit reads past the end of SrcA.");
    return row;
}

void multiply_block(Coprocessor& tensix, const Thread& thread, const MatrixMode& mode, DstRows rows) {
    const u32 a_row = face_row_of(thread), b_row = thread.src_row[1].value & 0x38;
    const WordRow *a = tensix.src[0].rows(a_row), *b = tensix.src[1].rows(b_row);
    u8* const dst = accumulator(tensix, thread, rows);
    if (const MatrixKernels* fast = fast_kernels(tensix, mode))
        return fast->multiply(mode, {tensix.src[0].rows(0), tensix.src[1].rows(0), a_row, b_row, rows.count},
                              product_cache(tensix), dst);
    for (u32 i = 0; i < rows.count; ++i) multiply_row(mode, a, b[i], dst + i * rows.row_bytes());
}

bool multiply(Coprocessor& tensix, Thread& thread, u32 word, u32 rows, bool broadcasts) {
    if (!has_operands(tensix)) return false;
    const MatrixMode mode = arithmetic_mode(tensix, thread);
    const u32 first = dst_row_of(tensix, thread, word);
    if (!broadcasts) {
        multiply_block(tensix, thread, mode, {first & (0 - rows), rows, mode.wide_dst});
    } else {
        for (u32 i = 0; i < rows; i += 2)
            multiply_row(mode, tensix.src[0].rows(face_row_of(thread)), *tensix.src[1].rows(thread.src_row[1].value),
                         accumulator(tensix, thread, {(first & ~6U) + i, 1, mode.wide_dst}));
    }
    finish_with_src(tensix, thread, word);
    return true;
}

}  // namespace

void flip_src_banks(Coprocessor& tensix, u32 files, u32 released) {
    for (u32 file = 0; file < 2; ++file) {
        SrcFile& src = tensix.src[file];
        if (flag(released, file)) src.filled[src.matrix_bank] = false;
        if (!flag(files, file)) continue;
        src.matrix_bank ^= 1;
        tensix.forget_prepared(file);
    }
    tensix.conditions_changed();
}

bool mvmul(Coprocessor& tensix, Thread& thread, u32 word) {
    if (!multiply(tensix, thread, word, 8, flag(word, 19))) return false;
    apply_matrix_address_mode(tensix, thread, word);
    return true;
}

[[gnu::flatten]] u32 multiply_many(Coprocessor& tensix, Thread& thread, std::span<const u32> words) {
    if (!has_operands(tensix)) return 0;
    MatrixMode mode = arithmetic_mode(tensix, thread);
    const MatrixKernels* const fast = fast_kernels(tensix, mode);
    if (fast == nullptr) return 0;
    ProductCache& cache = product_cache(tensix);
    Product product{.a_bank = tensix.src[0].rows(0), .b_bank = tensix.src[1].rows(0), .rows = 8};
    u32 done = 0;
    for (const u32 word : words) {
        if (word >> 24 != kMultiplyOpcode || flag(word, 19)) break;
        mode.phase = u8((thread.fidelity + thread.settings.fidelity_base) & 3);
        product.a_row = face_row_of(thread);
        product.b_row = thread.src_row[1].value & 0x38;
        fast->multiply(mode, product, cache,
                       accumulator(tensix, thread, {dst_row_of(tensix, thread, word) & ~7U, 8, mode.wide_dst}));
        finish_with_src(tensix, thread, word);
        apply_matrix_address_mode(tensix, thread, word);
        ++done;
        if (field(word, 22, 2) != 0) break;
    }
    return done;
}

bool dotpv(Coprocessor& tensix, Thread& thread, u32 word) { return mvmul(tensix, thread, word & ~(1U << 19)); }

bool gapool(Coprocessor& tensix, Thread& thread, u32 word) {
    if (!multiply(tensix, thread, word, 4, false)) return false;
    apply_address_mode(thread, field(word, 15, 2), true);
    return true;
}

[[gnu::flatten]] bool elementwise(Coprocessor& tensix, Thread& thread, u32 word) {
    if (!has_operands(tensix)) return false;
    const bool multiplies = word >> 24 == 0x27;
    const Elementwise sum = word >> 24 == 0x28 ? Elementwise::kAdd : Elementwise::kSubtract;
    const ElementwiseOp op{multiplies ? Elementwise::kMultiply : sum, multiplies || flag(word, 21), flag(word, 20),
                           flag(word, 19)};
    const MatrixMode mode = arithmetic_mode(tensix, thread);
    const DstRows rows{dst_row_of(tensix, thread, word) & ~7U, 8, mode.wide_dst};
    const MatrixKernels* const fast = fast_kernels(tensix, mode);
    (fast != nullptr ? fast->combine : combine_rows)(
        mode, op, tensix.src[0].rows(thread.src_row[0].value & 0x38),
        tensix.src[1].rows(thread.src_row[1].value & (op.broadcasts_row ? 0x3F : 0x38)),
        op.accumulates ? accumulator(tensix, thread, rows) : tensix.dst.for_overwriting(rows));
    finish_with_src(tensix, thread, word);
    apply_matrix_address_mode(tensix, thread, word);
    return true;
}

}  // namespace ttcpu::tensix
