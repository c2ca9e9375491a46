// The configuration unit. Manual: BackendConfiguration.md.
#include <algorithm>
#include <bit>

#include "tensix/units.h"

namespace ttcpu::tensix {
namespace {

constexpr u32 kStateReset = 4;

u32 checked_index(const Coprocessor& tensix, u32 index) {
    require_defined(index < tensix.spec.config.words, "A configuration register is out of range.");
    return index;
}

void seed(VectorRegisters& vector, u32 state) {
    for (u32 n = 0; n < 32; ++n) state = next_random(state);
    for (u32 lane = kLanes; lane-- > 0;) vector.prng[lane] = state = next_random(next_random(state));
}

/// Addresses change with every tile and are always read afresh, so they leave the packers' plans standing.
bool shapes_pack_plans(const ConfigLayout& layout, u32 index) {
    if (index >= layout.first_global) return index == layout.int_descale_values;
    if (index < layout.thcon) return true;
    const u32 place = (index - layout.thcon) % layout.thcon_section_words;
    return place == 6 || place == 7 || place == 34 || place == 35;
}

void store_config(Coprocessor& tensix, u32 bank, u32 index, u32 value) {
    const ConfigLayout& layout = tensix.spec.config;
    if (tensix.config[bank][index] != value && shapes_pack_plans(layout, index)) tensix.derived.planned_packers = 0;
    tensix.config[bank][index] = value;
    if (index >= layout.first_global) tensix.config[1 - bank][index] = value;
    if (index != layout.prng_seed) return;
    seed(tensix.vector, value);
    seed_rounding(tensix, value);
}

}  // namespace

/// Tiles differ even under one seed, so that their errors are independent.
void seed_rounding(Coprocessor& tensix, u32 seed) {
    const u64 state = u64{tensix.tile} << 33 | seed;
    tensix.matrix_noise = {state};
    tensix.pack_noise = {state | u64{1} << 32};
}

void Coprocessor::write_config(u32 bank, u32 index, u32 value) {
    if (index != kStateReset) return store_config(*this, bank, checked_index(*this, index), value);
    std::fill_n(config[bank].begin(), spec.config.first_global, 0);
    derived.planned_packers = 0;
}

void decode_settings(const TensixSpec& spec, Thread& thread) {
    const ThreadConfigLayout& at = spec.thread_config;
    const auto read = [&](u32 index, u32 absent) { return index < at.words ? thread.config[index] : absent; };
    ThreadSettings& settings = thread.settings;
    for (u32 n = 0; n < settings.address_modes.size(); ++n)
        settings.address_modes[n] = {thread.config[at.src_modes + n * at.src_mode_stride],
                                     thread.config[at.dst_modes + n], thread.config[at.bias_modes + n]};
    settings.bank = thread.config[0] & 1;
    settings.dst_offset = thread.config[1];
    settings.fidelity_base = thread.config[at.fidelity_base] & 3;
    settings.keep_valid = thread.config[at.keep_valid] & 3;
    settings.address_mode_base = read(at.address_mode_base, 0) & 1;
    settings.implied_format = {!flag(read(at.no_implied_format, 1), 0), !flag(read(at.no_implied_format + 1, 1), 0)};
    settings.force_fp16 = flag(thread.config[at.force_fp16], 0);
    settings.has_vector_format = flag(read(at.vector_format, 0), 0);
    settings.vector_format = Format(field(read(at.vector_format, 0), 1, 4));
}

bool setc16(Coprocessor& tensix, Thread& thread, u32 word) {
    const u32 index = field(word, 16, 8), value = field(word, 0, 16);
    require_defined(index < tensix.spec.thread_config.words, "SETC16 names a register that is out of range.");
    const bool changed = thread.config[index] != value;
    thread.config[index] = u16(value);
    if (index == 1) {
        thread.settings.dst_offset = value;
    } else if (index == tensix.spec.thread_config.unpack_context) {
        for (u32 unpacker = 0; unpacker < 2; ++unpacker)
            if (flag(value, 4 + 8 * unpacker)) thread.unpack_context[unpacker] = 0;
    } else if (changed) {
        decode_settings(tensix.spec, thread);
    }
    return true;
}

bool wrcfg(Coprocessor& tensix, Thread& thread, u32 word) {
    const u32 count = flag(word, 15) ? 4 : 1;
    const u32 index = field(word, 0, 11) & (0 - count), gpr = field(word, 16, 6) & (0 - count);
    for (u32 n = 0; n < count; ++n) tensix.write_config(thread.settings.bank, index + n, thread.gprs[gpr + n]);
    return true;
}

bool rdcfg(Coprocessor& tensix, Thread& thread, u32 word) {
    thread.gprs[field(word, 16, 6)] = tensix.config_of(thread)[checked_index(tensix, field(word, 0, 11))];
    return true;
}

bool rmwcib(Coprocessor& tensix, Thread& thread, u32 word) {
    const u32 shift = 8 * ((word >> 24) - 0xB3), index = checked_index(tensix, field(word, 0, 8));
    const u32 value =
        merge_bits(field(word, 16, 8) << shift, field(word, 8, 8) << shift, tensix.config_of(thread)[index]);
    store_config(tensix, thread.settings.bank, index, value);
    return true;
}

bool cfgshiftmask(Coprocessor& tensix, Thread& thread, u32 word) {
    const Config& config = tensix.config_of(thread);
    const u32 index = checked_index(tensix, field(word, 0, 8)), operation = field(word, 20, 3);
    const u32 scratch = config[tensix.spec.config.scratch + (field(word, 8, 2) < 3 ? field(word, 8, 2) : thread.index)];
    const u32 mask = low_mask(field(word, 15, 5) + 1);
    const auto rotation = int(field(word, 10, 5));
    const u32 old = flag(word, 23) ? config[index] : config[index] & ~std::rotr(mask, rotation);
    const u32 operand = std::rotr(scratch & mask, rotation) ^ (operation >= 4 ? ~0U : 0);
    const u32 results[] = {old | operand, old & operand, old ^ operand, old + operand + operation / 4};
    tensix.write_config(thread.settings.bank, index, results[operation % 4]);
    return true;
}

bool streamwrcfg(Coprocessor& tensix, Thread& thread, u32 word) {
    constexpr u32 kStreams = 0xFFB4'0000;
    const u32 stream = thread.config[tensix.spec.thread_config.stream_selectors + field(word, 21, 2)] & 63;
    const u32 value = tensix.surroundings.read_register(kStreams + (stream << 12) + 4 * field(word, 11, 10));
    tensix.write_config(thread.settings.bank, field(word, 0, 11), value);
    return true;
}

}  // namespace ttcpu::tensix
