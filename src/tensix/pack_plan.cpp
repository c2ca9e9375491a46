// Manual: Packers/FormatConversion.md and Accumulation.md.
#include "tensix/pack_plan.h"

#include "tensix/units.h"

namespace ttcpu::tensix {
namespace {

using namespace pack_registers;  // NOLINT(google-build-using-namespace)

constexpr u32 keeping(u32 mantissa_bits) { return ~low_mask(23 - mantissa_bits); }
constexpr bool is_integer(Format format) {
    return format == Format::kInt32 || format == Format::kInt16 || format == Format::kInt8;
}

struct ReadControl {
    bool words, is_unsigned, raw, ten_bits;
};

void plan_float_reading(PackConversion& plan, Format format, ReadControl read) {
    plan.rounds = !read.raw;
    if (!has_wide_exponent(format) && !read.words && (format != Format::kFp16 || !read.ten_bits)) {
        plan.reading = Reading::kNarrowExponent;
        const u32 block_bits = read.raw ? 7 : 6;
        plan.kept_bits = keeping(is_block_float(format) ? block_bits : 10);
        return;
    }
    plan.reading = Reading::kWideExponent;
    if (format == Format::kInt32 || (read.raw && datum_bits(format) == 32) ||
        (format == Format::kFp32 && !read.ten_bits)) {
        plan.rounds = false;
        plan.kept_bits = ~0U;
    } else if (has_wide_exponent(format) && is_block_float(format)) {
        plan.kept_bits = keeping(read.raw ? 7 : 6);
    } else {
        plan.kept_bits = keeping(format == Format::kBf16 && !read.ten_bits ? 7 : 10);
    }
}

void plan_reading(PackConversion& plan, Format format, ReadControl read) {
    plan.from_words = read.words;
    if (format == Format::kInt16) {
        plan.reading = Reading::kInt16;
    } else if (format != Format::kInt8) {
        plan_float_reading(plan, format, read);
    } else if (read.raw) {
        plan.reading = read.is_unsigned ? Reading::kRawUint8 : Reading::kRawInt8;
    } else {
        plan.reading = read.is_unsigned ? Reading::kUint8 : Reading::kInt8;
    }
}

Encoding encoding_of(Format out, bool e4m3) {
    if (is_block_float(out)) return has_wide_exponent(out) ? Encoding::kBlock : Encoding::kNarrowBlock;
    switch (out) {
        case Format::kBf16: return Encoding::kBf16;
        case Format::kFp16: return Encoding::kFp16;
        case Format::kFp8: return e4m3 ? Encoding::kE4M3 : Encoding::kE5M2;
        case Format::kInt16: return Encoding::kHalves;
        case Format::kInt8: return Encoding::kBytes;
        default: require_defined(has_wide_exponent(out), "A packer is set to a format that does not exist.");
    }
    return Encoding::kWords;
}

Accumulation accumulation_of(const TensixSpec& spec, Format out, bool is_unsigned) {
    if (out == Format::kBf16) return Accumulation::kBf16;
    if (out == Format::kFp16) return Accumulation::kFp16;
    if (out == Format::kInt32) return spec.full_integer_sums_stick ? Accumulation::kInt32Sticky : Accumulation::kInt32;
    if (out == Format::kInt8 && spec.l1_adds_bytes) return is_unsigned ? Accumulation::kUint8 : Accumulation::kInt8;
    require_defined(datum_bits(out) == 32, "A packer accumulates in L1 in a format that L1 cannot add.");
    return Accumulation::kFp32;
}

void plan_limits(PackConversion& plan, const AluConfig& alu, Format intermediate, u32 options) {
    const bool narrow = !has_wide_exponent(intermediate) && intermediate != Format::kInt8;
    const u32 rebias = narrow ? kFp16Rebias << 23 : 0, threshold = alu.relu_threshold();
    plan.relu_mode = u8(alu.relu_mode());
    require_defined(plan.relu_mode < 2 || threshold < 0x8000, "A packer's ReLU has a negative threshold.");
    plan.relu_threshold = narrow && threshold != 0 ? src_from_fp16(threshold) + rebias : threshold << 16;
    if (flag(options, 20) && options >> 24 != 0 && !is_integer(intermediate))
        plan.least_magnitude = (options >> 24 << 23) + (plan.reading == Reading::kNarrowExponent ? rebias : 0);
}

}  // namespace

PackPlan plan_pack(const TensixSpec& spec, const Config& config, u32 packer, RoundingNoise& noise) {
    const ConfigLayout& layout = spec.config;
    const AluConfig alu{config};
    const u32* const shared = &config[layout.packer];
    const u32 section = layout.thcon + packer / 2 * layout.thcon_section_words;
    PackPlan plan{};
    plan.registers = section + (packer % 2 == 0 ? 4 : 32);
    plan.limit_registers = section + 36 + 2 * (packer % 2);
    const u32 formats = config[plan.registers + 2], options = config[plan.registers + 3],
              control = shared[kReadControl];
    const auto in = Format(field(formats, 8, 4)), out = Format(field(formats, 4, 4));
    const ReadControl read{flag(control, 0), flag(control, 1), flag(control, 2), flag(control, 3)};

    const u32 first_formats = config[layout.thcon + 6];
    const bool uncompressed =
        spec.packers > 1 && flag(first_formats, 21) ? flag(first_formats, 17 + packer) : flag(formats, 0);
    refuse_if(!uncompressed && !flag(first_formats, 21), Missing::kCompression);
    refuse_if(flag(formats, 16), Missing::kPackFromL1);
    refuse_if(flag(formats, 1), Missing::kPackerOffset);
    refuse_if(packer % 2 == 0 && flag(formats, 22), Missing::kTileHeaders);
    refuse_if(spec.packers == 1 && flag(formats, 13), Missing::kPortChoice);

    PackConversion& conversion = plan.conversion;
    plan_reading(conversion, alu.pack_format(), read);
    plan_limits(conversion, alu, alu.pack_format(), options);
    refuse_if(field(config[layout.int_descale], 0, 2) == 3, Missing::kFaceDescale);
    conversion.integer_shift = flag(config[layout.int_descale], 0) ? config[layout.int_descale_values] & 31 : 0;
    conversion.encoding = encoding_of(out, spec.has_e4m3 && flag(config[section + 7], 23));
    conversion.datum_bits = u8(datum_bits(out));
    if (alu.stochastic_early_pack()) conversion.early_noise = &noise;
    if (alu.stochastic_block_pack() && is_block_float(out)) conversion.block_noise = &noise;
    const bool narrow_in = conversion.reading == Reading::kNarrowExponent;
    conversion.flushes_late =
        !conversion.rounds && !is_integer(out) &&
        (narrow_in ? has_wide_exponent(out) : datum_bits(in) == 32 && datum_bits(out) < 32 && has_wide_exponent(out));
    if (flag(options, layout.pack_accumulate_bit)) plan.accumulation = accumulation_of(spec, out, read.is_unsigned);

    plan.input_strides = strides_of(layout, &shared[kInputStrides]);
    plan.input_base = field(shared[kInputBase], 0, layout.base_bits);
    plan.input_shift = stride_bytes(in) / 2;
    plan.rows_per_plane = field(shared[kRowCounters + packer], 8, 8);
    plan.is_block = is_block_float(out);
    plan.has_exponent_section = datum_bits(out) < 16;
    plan.downsampling = u16(options) != 0 ? u16(options) : 0xFFFF;
    // Rows that all map to mask 0 are the usual case.
    const u32 select = field(shared[kEdgeMasks], 17 + 2 * packer, 2);
    plan.masks_edges =
        flag(shared[kFaceSelect], 8) || shared[kRowSets + select] != 0 || u16(shared[kEdgeMasks]) != 0xFFFF;
    const u32 minus_infinity = narrow_in ? 0xFFFF'0000 : kSignBit | kExponentMask;
    plan.masked_datum = flag(shared[kEdgeMasks], 16) ? minus_infinity >> (read.words ? 0 : 16) : 0;
    return plan;
}

}  // namespace ttcpu::tensix
