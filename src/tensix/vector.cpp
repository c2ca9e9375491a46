// Issue to the vector unit. The instructions' arithmetic is in numerics/simd.
#include "tensix/vector.h"

#include <utility>

namespace ttcpu::tensix {
namespace {

/// An instruction that names LReg 12 to 15 is kept as a template for SFPLOADMACRO, and does not run.
bool becomes_template(VectorRegisters& vector, u32 vd, u32 word) {
    if (vd < kFirstTemplateLReg || (vector.any_config & lane_config::kNoBackdoor) != 0) [[likely]]
        return false;
    vector.macro_config[vd - kFirstTemplateLReg].fill(word);
    return true;
}

template <VectorOpcode kOpcode, bool kSecondGeneration>
bool issue(Coprocessor& tensix, Thread& /*thread*/, u32 word) {
    const VectorOp op = decode_vector(kOpcode, word, kSecondGeneration);
    const bool runs = kOpcode == VectorOpcode::kConfig || !becomes_template(tensix.vector, op.vd, word);
    if (tensix.macros.active) [[unlikely]] {
        issue_beside_macros(tensix, runs ? kOpcode : VectorOpcode::kNop, op);
    } else if (runs && kOpcode != VectorOpcode::kNop) {
        tensix.kernels.vector[size_t(kOpcode)](tensix.vector, op);
    }
    return true;
}

template <bool kSecondGeneration, size_t... kOpcodes>
constexpr std::array<Handler, sizeof...(kOpcodes)> handlers(std::index_sequence<kOpcodes...> /*opcodes*/) {
    return {issue<VectorOpcode(kOpcodes), kSecondGeneration>...};
}

/// Blackhole has a stack pointer into Dst, which one format uses in place of the row counter.
u32 stack_address(Coprocessor& tensix, Thread& thread, u32 word, bool stores) {
    const TensixSpec& spec = tensix.spec;
    const Config& config = tensix.config_of(thread);
    const u32 offset = word + thread.settings.dst_offset + (thread.dst_row.value + AluConfig{config}.dst_base()) % 4;
    if (spec.config.stack_base == 0) return offset % Dst::kRows;
    const u32 step = thread.config[spec.thread_config.stack_step];
    if (!stores && thread.stack_row != 0) thread.stack_row = (thread.stack_row - step) % Dst::kRows;
    const u32 address = offset + thread.stack_row + config[spec.config.stack_base];
    if (stores) thread.stack_row = (thread.stack_row + step) % Dst::kRows;
    return address % Dst::kRows;
}

/// The other formats still add the stack pointer's two low bits.
u32 row_address(Coprocessor& tensix, const Thread& thread, u32 word) {
    const u32 base = tensix.spec.config.stack_base;
    return dst_row_of(tensix, thread, word + (base != 0 ? (thread.stack_row + tensix.config_of(thread)[base]) % 4 : 0));
}

/// SrcB's format, or for a load the thread's own.
DstFormat sixteen_bit_format(const Thread& thread, const AluConfig& alu, bool stores) {
    bool is_bf16 = has_wide_exponent(alu.src_format(1));
    if (thread.settings.has_vector_format) [[unlikely]] {
        refuse_if(stores && has_wide_exponent(thread.settings.vector_format) != is_bf16, Missing::kStoreFormatOverride);
        is_bf16 = has_wide_exponent(thread.settings.vector_format);
    }
    return is_bf16 ? DstFormat::kBf16 : DstFormat::kFp16;
}

[[gnu::always_inline]] inline VectorOp transfer(Coprocessor& tensix, Thread& thread, u32 word, VectorOpcode opcode,
                                                u32 vd, bool is_macro) {
    const bool stores = opcode == VectorOpcode::kStore;
    const DstFormat format = resolve_format(tensix, thread, field(word, 16, 4), stores);
    const u32 address = format == DstFormat::kInt32All ? stack_address(tensix, thread, word, stores)
                                                       : row_address(tensix, thread, word);
    if (is_macro) vd |= address % 2 * 4;
    const VectorOp op{.immediate = u16(address), .vd = u8(vd), .mode = u8(format)};
    tensix.macros.active ? issue_beside_macros(tensix, opcode, op) : execute_vector(tensix, opcode, op);
    apply_address_mode(thread, field(word, 0, 16) >> (16 - tensix.spec.address_mode_bits), false);
    return op;
}

template <VectorOpcode kOpcode>
bool load_or_store(Coprocessor& tensix, Thread& thread, u32 word) {
    if (!becomes_template(tensix.vector, field(word, 20, 4), word)) {
        transfer(tensix, thread, word, kOpcode, field(word, 20, 4), false);
    } else if (tensix.macros.active) {
        issue_beside_macros(tensix, VectorOpcode::kNop, {});
    }
    return true;
}

}  // namespace

DstFormat resolve_format(Coprocessor& tensix, const Thread& thread, u32 code, bool stores) {
    auto format = DstFormat(code);
    if (format == DstFormat::kFromSrcB) {
        const AluConfig alu{tensix.config_of(thread)};
        if (!alu.fp32_vector()) return sixteen_bit_format(thread, alu, stores);
        format = DstFormat::kFp32;
    }
    if (tensix.spec.second_generation) return format;
    if (format == DstFormat::kFp32 && stores) return DstFormat::kInt32;  // keeps denormals
    if (format == DstFormat::kInt32Plain) return DstFormat::kInt32Complement;
    return format == DstFormat::kInt11 ? DstFormat::kInt11Complement : format;
}

void execute_vector(Coprocessor& tensix, VectorOpcode opcode, VectorOp op) {
    const u32 row = op.immediate & ~3U;
    if (opcode == VectorOpcode::kLoad) {
        const u8* const rows =
            tensix.dst.for_reading({row, 4, loads_words(DstFormat(op.mode))}, tensix.derived.scratch);
        tensix.kernels.vector_load(tensix.vector, op, op.immediate, rows);
    } else if (opcode == VectorOpcode::kStore) {
        tensix.kernels.vector_store(tensix.vector, op, op.immediate,
                                    tensix.dst.for_overwriting({row, 4, stores_words(DstFormat(op.mode))}));
    } else {
        tensix.kernels.vector[size_t(opcode)](tensix.vector, op);
    }
}

std::optional<VectorCall> plain_vector_call(const TensixSpec& spec, const Kernels& kernels, u32 word) {
    using enum VectorOpcode;
    if (word >> 24 == kNopOpcode) return VectorCall{};
    if (instruction_table(spec)[word >> 24].unit != Unit::kVector) return std::nullopt;
    const auto opcode = VectorOpcode((word >> 24) - kFirstVectorOpcode);
    const VectorOp op = decode_vector(opcode, word, spec.second_generation);
    const bool may_fault = opcode == kPushC || opcode == kPopC || (opcode == kShft2 && op.mode > 6) ||
                           (opcode == kLoadI && !is_immediate_format(op.mode));
    if (may_fault || op.vd >= kFirstTemplateLReg || kernels.vector[size_t(opcode)] == nullptr) return std::nullopt;
    return VectorCall{opcode == kNop ? nullptr : kernels.vector[size_t(opcode)], op};
}

Handler vector_handler(VectorOpcode opcode, bool second_generation) {
    constexpr auto kOpcodes = std::make_index_sequence<size_t(VectorOpcode::kCount)>{};
    return (second_generation ? handlers<true>(kOpcodes) : handlers<false>(kOpcodes))[size_t(opcode)];
}

bool sfpload(Coprocessor& tensix, Thread& thread, u32 word) {
    return load_or_store<VectorOpcode::kLoad>(tensix, thread, word);
}
bool sfpstore(Coprocessor& tensix, Thread& thread, u32 word) {
    return load_or_store<VectorOpcode::kStore>(tensix, thread, word);
}

bool sfploadmacro(Coprocessor& tensix, Thread& thread, u32 word) {
    const VectorOp load = transfer(tensix, thread, word, VectorOpcode::kLoad, field(word, 20, 2), true);
    schedule_macro(tensix, thread, field(word, 22, 2), load, field(word, 16, 4));
    return true;
}

}  // namespace ttcpu::tensix
