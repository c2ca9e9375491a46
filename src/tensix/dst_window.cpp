#include "tensix/dst_window.h"

namespace ttcpu::tensix {
namespace {

enum class View : u8 { kFp32, kInt32, kFp16, kBf16, kInt16, kInt8 };

struct Window {
    View view;
    bool raw, is_signed;
    DstRows row;
    size_t column;

    Window(Coprocessor& tensix, u32 thread, u32 offset, u32 bytes) {
        constexpr u8 kBytes[8] = {4, 4, 2, 2, 2, 1};
        const u32 control = tensix.config_of(tensix.threads[thread])[3] >> (14 + 5 * thread), datum = offset / bytes;
        require_defined(kBytes[field(control, 2, 3)] == bytes,
                        "An access to Dst has another size than its configured format.");
        view = View(field(control, 2, 3));
        raw = flag(control, 0);
        is_signed = !raw && !flag(control, 1);
        row = {datum / kRowDatums % Dst::kRows, 1, bytes == 4};
        column = datum % kRowDatums;
    }
};

u32 negated_if(bool negative, u32 magnitude) { return negative ? 0 - magnitude : magnitude; }

u32 cell_for(const Window& window, u32 value) {
    if (window.view == View::kInt8) {
        const bool negative = window.is_signed && value >= 0x80;
        const u32 magnitude =
            negative ? u8(0x180 - value - u32(value == 0x80)) : value;  // not a negation: a hardware bug
        return cell_from_raw(u32(negative) << 15 | magnitude << 5 | (value != 0 ? 16 : 0));
    }
    if (window.view == View::kInt16 && window.is_signed && value >= 0x8000)
        value = 0x8000 | (0 - value - u32(value == 0x8000));
    if (window.raw || window.view == View::kInt16) return cell_from_raw(value);
    return window.view == View::kFp16 ? cell_from_fp16(value) : value;
}

}  // namespace

u32 load_from_dst(Coprocessor& tensix, u32 thread, u32 offset, u32 bytes) {
    const Window window(tensix, thread, offset, bytes);
    const u8* const row = tensix.dst.for_reading(window.row, tensix.derived.scratch);
    if (window.row.wide) {
        const auto word = read_as<u32>(row + 4 * window.column);
        if (window.raw) return raw_from_word(word);
        return window.view == View::kInt32 ? to_twos_complement(word) : word;
    }
    const u32 cell = read_as<u16>(row + 2 * window.column), raw = raw_from_cell(cell);
    const bool negative = window.is_signed && flag(raw, 15);
    if (window.view == View::kInt8) return u8(negated_if(negative, field(raw, 5, window.is_signed ? 7 : 8)));
    if (window.raw || window.view == View::kInt16)
        return window.view == View::kInt16 && negative ? u16(0 - (raw & 0x7FFF)) : raw;
    return window.view == View::kFp16 ? fp16_from_cell(cell) : cell;
}

void store_to_dst(Coprocessor& tensix, u32 thread, u32 offset, u32 bytes, u32 value) {
    const Window window(tensix, thread, offset, bytes);
    u8* const row = tensix.dst.for_overwriting(window.row);
    if (!window.row.wide) return write_as(row + 2 * window.column, u16(cell_for(window, field(value, 0, 8 * bytes))));
    if (window.view == View::kInt32 && !window.raw) value = to_sign_magnitude(value + u32(value == kSignBit));
    write_as(row + 4 * window.column, window.raw ? word_from_raw(value) : value);
}

}  // namespace ttcpu::tensix
