// The matrix unit's instructions that move, turn and clear rows. Each has its page in the manual.
#include <algorithm>

#include "tensix/matrix.h"

namespace ttcpu::tensix {
namespace {

u32 blocked_columns(const VectorRegisters& vector) {
    if (field(vector.any_config, lane_config::kBlockMoveShift, 2) == 0) return 0;
    u32 columns = 0;
    for (u32 lane = 0; lane < 8; ++lane)
        columns |= field(vector.config[lane], lane_config::kBlockMoveShift, 2) << 2 * lane;
    return columns;
}

/// Writes `value(index, old)` to each datum that the vector unit's configuration does not block.
template <class Datum, class Value>
void write_datums(const Coprocessor& tensix, void* target, u32 rows, Value value) {
    auto* const datums = static_cast<Datum*>(target);
    const u32 blocked = blocked_columns(tensix.vector);
    for (u32 n = 0; n < rows * kRowDatums; ++n)
        if (blocked == 0 || !flag(blocked, n % kRowDatums)) datums[n] = Datum(value(n, u32(datums[n])));
}

u32 src_row_of(const Thread& thread, u32 file, u32 offset, u32 rows) {
    return (offset + thread.src_row[file].value) & (kSrcRows - rows);
}

void move_to_dst(Coprocessor& tensix, Thread& thread, u32 word, const WordRow* from, u32 count, Format format) {
    const bool to_low_half = flag(word, 23), flushes = AluConfig{tensix.config_of(thread)}.flushes_src();
    const DstRows rows{dst_row_of(tensix, thread, word) & (0 - count), count, to_low_half || format == Format::kTf32};
    const auto datum = [&, words = from->data()](u32 n) { return flushes ? flush_to_plus_zero(words[n]) : words[n]; };
    const auto cell = [&](u32 n) {
        return has_wide_exponent(format) ? datum(n) >> 16 : cell_from_fp16(fp16_from_src(datum(n)));
    };
    if (format == Format::kTf32) {
        write_datums<u32>(tensix, tensix.dst.for_overwriting(rows), count,
                          [&](u32 n, u32) { return datum(n) | (to_low_half ? raw_from_cell(cell(n)) : 0); });
    } else if (to_low_half) {
        write_datums<u32>(tensix, accumulator(tensix, thread, rows), count,
                          [&](u32 n, u32 old) { return (old & kBf16Mask) | raw_from_cell(cell(n)); });
    } else if (has_wide_exponent(format) && blocked_columns(tensix.vector) == 0) {
        tensix.kernels.narrow_rows(from, count, flushes, reinterpret_cast<CellRow*>(tensix.dst.for_overwriting(rows)));
    } else {
        write_datums<u16>(tensix, tensix.dst.for_overwriting(rows), count, [&](u32 n, u32) { return cell(n); });
    }
    apply_matrix_address_mode(tensix, thread, word);
}

/// SrcA's format governs SrcB's moves too; where formats are implied, that means SrcB's own.
Format move_format(Coprocessor& tensix, const Thread& thread, u32 file) {
    if (!thread.settings.implied_format[0] || thread.settings.force_fp16) return src_format_of(tensix, thread, 0);
    return tensix.src[file].format[tensix.src[file].matrix_bank];
}

void clear_one_row(Coprocessor& tensix, const Thread& thread, u32 row, bool asks_for_words) {
    if (tensix.spec.second_generation) return tensix.dst.undefine({row, 1, asks_for_words});
    const AluConfig alu{tensix.config_of(thread)};
    const DstRows rows{row, 1, alu.fp32_dst() || alu.integer_math()};
    tensix.dst.undefine(rows);
    // A hardware bug clears the 16-bit row of that number too, if it lies in another quarter of Dst.
    const DstRows narrow{row, 1, false};
    if (narrow.group() / (Dst::kGroups / 4) != rows.group() / (Dst::kGroups / 4)) tensix.dst.undefine(narrow);
}

/// The block of 16 rows that ZEROACC's immediate names, if any. `row` is the one that its one-row mode would clear.
std::optional<u32> block_to_clear(const Coprocessor& tensix, u32 immediate, u32 row, bool wide) {
    constexpr u32 kNoBlock = 0xFF;  // TT-Metal's way to apply an address mode alone
    const u32 access = tensix.spec.config.dst_access, blocks = wide ? 32 : 64;
    if (access == 0) return u8(immediate) < blocks ? std::optional<u32>(u8(immediate)) : std::nullopt;
    if (immediate == kNoBlock) return std::nullopt;
    // Blackhole counts from the half of Dst that holds `row`, unless told otherwise.
    const bool in_upper_half = !flag(tensix.config[0][access], 3) && row >= 16 * blocks / 2;
    return (immediate + (in_upper_half ? blocks / 2 : 0)) % blocks;
}

void clear_sixteen_rows(Coprocessor& tensix, std::optional<u32> block, bool wide, bool reverts) {
    if (!block) return;
    for (const u32 row : {16 * *block, 16 * *block + 8}) {
        if (reverts) {
            tensix.dst.define({row, 8, wide});
        } else {
            tensix.dst.undefine({row, 8, wide});
        }
    }
}

}  // namespace

void fill_bank(Coprocessor& tensix, u32 file, u32 bank, u32 value) {
    if (value == 0 && tensix.derived.is_zeroed[file][bank]) return;
    u32* const words = tensix.write_src(file, bank, 0)->data();
    tensix.derived.is_zeroed[file][bank] = value == 0;
    if (value == 0) {
        std::memset(words, 0, kSrcRows * sizeof(WordRow));
    } else {
        std::fill_n(words, kSrcRows * kRowDatums, value);
    }
}

bool movdbga2d(Coprocessor& tensix, Thread& thread, u32 word) {
    const u32 count = flag(word, 13) ? 8 : 1;
    move_to_dst(tensix, thread, word, tensix.src[0].rows(src_row_of(thread, 0, word >> 17, count)), count,
                move_format(tensix, thread, 0));
    return true;
}

bool mova2d(Coprocessor& tensix, Thread& thread, u32 word) {
    return tensix.src[0].can_read() && movdbga2d(tensix, thread, word);
}

bool movb2d(Coprocessor& tensix, Thread& thread, u32 word) {
    if (!tensix.src[1].can_read()) return false;
    const u32 how = field(word, 14 - tensix.spec.address_mode_bits, 3), plain_count = flag(how, 2) ? 4 : 1;
    const bool one_column = flag(how, 0), one_row = flag(how, 1);
    const u32 count = one_row ? 8 : plain_count, mask = src_mask_of(src_format_of(tensix, thread, 1));
    const WordRow* const from = tensix.src[1].rows(src_row_of(thread, 1, word >> 17, one_row ? 1 : count));
    alignas(64) std::array<WordRow, 8> spread;
    for (u32 i = 0; i < count; ++i) {
        spread[i] = from[one_row ? 0 : i];
        if (one_column) spread[i].fill(u32{spread[i][0]});
        for (u32& datum : spread[i]) datum &= mask;
    }
    move_to_dst(tensix, thread, word, spread.data(), count, move_format(tensix, thread, 1));
    return true;
}

bool movb2a(Coprocessor& tensix, Thread& thread, u32 word) {
    if (!tensix.src[1].can_read()) return false;
    const u32 count = flag(word, 13) ? 4 : 1;
    const u32* const from = tensix.src[1].rows(src_row_of(thread, 1, word, count))->data();
    const bool flushes = AluConfig{tensix.config_of(thread)}.flushes_src();
    write_datums<u32>(tensix, tensix.write_src(0, tensix.src[0].matrix_bank, src_row_of(thread, 0, word >> 17, count)),
                      count, [&](u32 n, u32) { return flushes ? flush_to_plus_zero(from[n]) : from[n]; });
    apply_matrix_address_mode(tensix, thread, word);
    return true;
}

bool movd2src(Coprocessor& tensix, Thread& thread, u32 word) {
    const u32 file = word >> 24 == 0x0A ? 1 : 0, count = flag(word, 13) ? 4 : 1;
    const Format format = move_format(tensix, thread, file);
    const bool low_half = flag(word, 23);
    const DstRows rows{dst_row_of(tensix, thread, word) & (0 - count), count, matrix_mode(tensix, thread).wide_dst};
    require_defined(rows.wide || (!low_half && format != Format::kTf32), "A move reads 32 bits from a 16-bit Dst.");
    const u8* const from = AluConfig{tensix.config_of(thread)}.shows_undefined_dst()
                               ? tensix.dst.contents(rows)
                               : tensix.dst.for_reading(rows, tensix.derived.scratch);
    const auto from_cell = [&](u32 cell) {
        return has_wide_exponent(format) ? cell << 16 : src_from_fp16(fp16_from_cell(cell));
    };
    const auto write = [&](auto value) {
        write_datums<u32>(
            tensix, tensix.write_src(file, tensix.src[file].matrix_bank, src_row_of(thread, file, word >> 17, count)),
            count, [&](size_t n, u32) {
                return value(rows.wide ? read_as<u32>(from + 4 * n) : u32(read_as<u16>(from + 2 * n)) << 16);
            });
    };
    if (format != Format::kTf32) {
        write([&](u32 datum) { return from_cell(low_half ? cell_from_raw(datum) : datum >> 16); });
    } else {
        write([&](u32 datum) {
            return low_half ? field(datum, 0, 8) << 23 | field(datum, 8, 5) << 13 : datum & kTf32Mask;
        });
    }
    apply_matrix_address_mode(tensix, thread, word);
    return true;
}

bool trnspsrcb(Coprocessor& tensix, Thread& /*thread*/, u32 /*word*/) {
    if (!tensix.src[1].can_read()) return false;
    WordRow* const face = tensix.write_src(1, tensix.src[1].matrix_bank, 16);
    tensix.kernels.transpose_face(face, face);
    return true;
}

bool shiftxb(Coprocessor& tensix, Thread& thread, u32 word) {
    if (!tensix.src[1].can_read()) return false;
    WordRow& row = *tensix.write_src(1, tensix.src[1].matrix_bank, src_row_of(thread, 1, word, 1));
    std::ranges::rotate(row, row.begin() + 1);
    if (flag(word, 10)) row.back() = 0;
    apply_matrix_address_mode(tensix, thread, word);
    return true;
}

bool zeroacc(Coprocessor& tensix, Thread& thread, u32 word) {
    const bool wide = flag(word, tensix.spec.second_generation ? 18 : 21);
    const bool reverts = flag(word, tensix.spec.second_generation ? 17 : 18);
    const u32 mode = field(word, 19, tensix.spec.second_generation ? 3 : 2), row = dst_row_of(tensix, thread, word);
    require_defined(mode < 4, "ZEROACC has no such mode.");
    require_defined(!reverts || (mode == 1 && tensix.spec.second_generation),
                    "ZEROACC cannot bring rows back in this mode.");
    switch (mode) {
        case 0: clear_one_row(tensix, thread, row, wide); break;
        case 1: clear_sixteen_rows(tensix, block_to_clear(tensix, field(word, 0, 10), row, wide), wide, reverts); break;
        case 2: tensix.dst.undefine_groups(flag(word, 0) ? Dst::kGroups / 2 : 0, Dst::kGroups / 2); return true;
        default: tensix.dst.undefine_groups(0, Dst::kGroups); return true;
    }
    apply_matrix_address_mode(tensix, thread, word);
    return true;
}

bool zerosrc(Coprocessor& tensix, Thread& /*thread*/, u32 word) {
    for (u32 file = 0; file < 2; ++file) {
        const SrcFile& src = tensix.src[file];
        for (u32 bank = 0; bank < 2 && flag(word, file); ++bank)
            if (flag(word, 2) || bank == (flag(word, 3) ? src.matrix_bank : src.unpack_bank))
                fill_bank(tensix, file, bank, file == 0 && flag(word, 4) ? kTf32Mask : 0);
    }
    return true;
}

bool cleardvalid(Coprocessor& tensix, Thread& /*thread*/, u32 word) {
    const u32 files = field(word, 22, 2);
    if (!flag(word, 0)) {
        if (gives_back_early(tensix, files)) return false;
        flip_src_banks(tensix, flag(word, 1) ? 0 : files, files);
        return true;
    }
    for (u32 file = 0; file < 2; ++file) {
        SrcFile& src = tensix.src[file];
        src.filled = {};
        src.matrix_bank = src.unpack_bank = 0;
        tensix.forget_prepared(file);
    }
    tensix.conditions_changed();
    return true;
}

}  // namespace ttcpu::tensix
