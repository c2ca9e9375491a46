// The tracer in host code. Its twin is `before_instruction` and `after_instruction`: what is not listed here as inline
// is a step that calls those, and so is an inline instruction that meets anything but the plain case. An access outside
// the hart's own RAM calls `load` or `store` itself.
#include "jit/emitter.h"
#include "riscv/native.h"
#include "tools/check/tile_checker.h"

namespace ttcpu::check {

using namespace jit::x86;  // NOLINT(google-build-using-namespace): register names

/// For code that is not followed. It only sees to it that the tracer is asked again in each region.
class HartTracer::Absent final : public riscv::CompiledProbe {
    [[nodiscard]] riscv::NativeStep step_needed(const jit::Emitter& /*code*/) const override { return nullptr; }
    [[nodiscard]] riscv::NativeStep step() const override { return riscv::native_step<riscv::step_plainly>; }
};

/// Its facts have a bit for each register whose tag is plain.
class HartTracer::Compiled final : public riscv::CompiledProbe {
public:
    static u64 variant_for(metal::Symbols::Range interfaces) {
        return u64{interfaces.address} << 32 | interfaces.bytes;
    }

private:
    using Category = riscv::Category;

    static AddressRange interfaces(const jit::Emitter& code) {
        return {u32(code.translation.target.variant >> 32), u32(code.translation.target.variant)};
    }
    static HartTracer& tracer_of(const riscv::Core& core) { return *static_cast<HartTracer*>(core.probe_state); }

    static riscv::Stop trace(riscv::Core& core, const riscv::Instruction& instruction) {
        const u32 pc = core.hart->pc;
        tracer_of(core).before_instruction(core, instruction);
        const riscv::Flow flow = execute(core, instruction);
        tracer_of(core).after_instruction(core, instruction, flow);
        return retire(core, instruction, pc, flow);
    }

    [[nodiscard]] riscv::NativeStep step() const override { return riscv::native_step<trace>; }
    [[nodiscard]] riscv::NativeStep step_needed(const jit::Emitter& code) const override {
        return is_inline(code) ? nullptr : step();
    }

    static bool is_inline(const jit::Emitter& code) {
        const riscv::Instruction& instruction = code.instruction();
        if (instruction.rd == kStackPointer) return false;
        switch (category_of(instruction.op)) {
            case Category::kSimple:
            case Category::kMultiply:
            case Category::kDivide:
            case Category::kAddToPc:
            case Category::kBranch:
            case Category::kFence:
            case Category::kHint:
            case Category::kTensix: return true;
            case Category::kJump: return !is_link(instruction.rd);
            case Category::kLoad:
            case Category::kStore:
                return code.site.reach == riscv::kReachesLocal || code.site.reach == riscv::kReachesL1 ||
                       code.site.reach == riscv::kReachesRegister;
            default: return false;
        }
    }

    void before(jit::Emitter& code) const override {
        const riscv::Instruction& instruction = code.instruction();
        if (is_arithmetic(instruction.op)) return combine(code);
        if (is_unheard_register(code)) return pass_register(code);
        if (code.site.reach != 0 && !is_plain_local(code)) return call_for_access(code);
        step_if_unset(code, instruction.rs1);
        if (is_branch(instruction.op)) return step_if_unset(code, instruction.rs2);
        if (is_load(instruction.op)) return load(code);
        if (is_store(instruction.op)) return store(code);
        set_plain(code);
    }

    static Operand tag_of(const jit::Emitter& code, u8 reg) {
        return dword_at(code.in_state(&tracer_of(code.core()).registers_[reg]));
    }
    static bool is_plain(const jit::Emitter& code, u8 reg) { return ((code.site.facts.of_probe | 1) >> reg & 1) != 0; }

    static void set_plain(jit::Emitter& code) {
        const u8 rd = code.instruction().rd;
        if (rd != riscv::kSink && !is_plain(code, rd)) code.mov(tag_of(code, rd), 0);
        code.site.facts.of_probe |= u64{1} << rd;
    }

    static void set_from_ecx(jit::Emitter& code) {
        code.mov(tag_of(code, code.instruction().rd), ecx);
        code.site.facts.of_probe &= ~(u64{1} << code.instruction().rd);
    }

    static void step_if_unset(jit::Emitter& code, u8 reg) {
        if (is_plain(code, reg)) return;
        code.cmp(tag_of(code, reg), i32(tag(Sort::kUnset)));  // the last sort
        code.jcc(kNotBelow, code.to_step());
    }

    /// Plain sources give a plain result, and a sum with a plain one has the other's tag.
    static void combine(jit::Emitter& code) {
        const riscv::Instruction& instruction = code.instruction();
        const bool adds = instruction.op == riscv::Op::kAdd;
        u8 first = instruction.rs1, second = instruction.rs2;
        if (is_plain(code, first)) std::swap(first, second);
        if (is_plain(code, first) || instruction.rd == riscv::kSink) return set_plain(code);
        if (adds && is_plain(code, second) && first == instruction.rd) return;
        code.mov(ecx, tag_of(code, first));
        if (adds && is_plain(code, second)) return set_from_ecx(code);
        is_plain(code, second) ? code.test(ecx, ecx) : code.or_(ecx, tag_of(code, second));
        const Label known = code.new_label();
        code.jcc(kNotEqual, !adds ? code.to_step() : code.cold([=, &code] {
            code.cmp(tag_of(code, first), 0);
            code.jcc(kEqual, known);
            code.cmp(tag_of(code, second), 0);
            code.jcc(kEqual, known);
            code.jmp(code.to_step());
        }));
        code.bind(known);
        set_from_ecx(code);
    }

    static bool is_plain_local(const jit::Emitter& code) {
        const std::optional<u32> address = code.site.address;
        const bool reads_pointer = is_load(code.instruction().op) && address && interfaces(code).has(*address) &&
                                   is_buffer_pointer(*address - interfaces(code).start);
        return code.site.reach == riscv::kReachesLocal && !reads_pointer;
    }

    /// A load gets its tag before its value. If it then stalls, nothing reads either until it is tried again.
    template <bool kIsLoad>
    static u32 trace_access(riscv::Core& core, const riscv::Instruction& instruction) noexcept try {
        HartTracer& tracer = tracer_of(core);
        if constexpr (kIsLoad) {
            tracer.registers_[instruction.rd] = tracer.load(core, instruction);
        } else {
            tracer.store(core, instruction);
        }
        return u32(riscv::Stop::kNone);
    } catch (...) {
        return note_thrown(core);
    }

    static void call_for_access(jit::Emitter& code) {
        const riscv::Instruction& instruction = code.instruction();
        if (code.site.reach == riscv::kReachesRegister && instruction.rd == instruction.rs1)
            step_unless_plain(code, instruction.rs1);  // that second try would find the address's tag gone
        const riscv::NativeStep call = is_load(instruction.op) ? &trace_access<true> : &trace_access<false>;
        code.mov(r15d, eax);
        code.call_out(std::bit_cast<const u8*>(call), [&] { code.movabs(rsi, std::bit_cast<u64>(&instruction)); });
        code.mov(eax, r15d);
        code.site.facts.of_probe &= ~(u64{1} << instruction.rd);
    }

    static bool is_unheard_register(const jit::Emitter& code) {
        if (code.site.reach != riscv::kReachesRegister || !code.site.address) return false;
        return is_load(code.instruction().op)
                   ? !TileChecker::hears_register_load(code.core().hart->index, *code.site.address)
                   : !tracer_of(code.core()).checker_.hears_register_store(*code.site.address);
    }

    static void pass_register(jit::Emitter& code) {
        step_unless_plain(code, code.instruction().rs1);
        step_unless_plain(code, code.instruction().rs2);
        set_plain(code);
    }

    static void step_unless_plain(jit::Emitter& code, u8 reg) {
        if (is_plain(code, reg)) return;
        code.cmp(tag_of(code, reg), 0);
        code.jcc(kNotEqual, code.to_step());
    }

    static Operand local_tag(jit::Emitter& code) {
        const Tag* const tags = tracer_of(code.core()).local_.data();
        if (code.site.address) return dword_at(code.in_state(tags + (*code.site.address - riscv::kLocalBase) / 4));
        Address place = code.in_state(tags);
        place.shift = 2;
        place.index = rax;
        if (const u32 bytes = access_bytes(code.instruction().op); bytes != 4) {
            code.mov(edx, eax);
            code.shr(edx, std::countr_zero(4 / bytes));
            place.index = rdx;
        }
        return dword_at(place);
    }

    static void load(jit::Emitter& code) {
        const AddressRange buffers = interfaces(code);
        code.mov(ecx, local_tag(code));
        code.cmp(ecx, i32(tag(Sort::kUnset)));
        code.jcc(access_bytes(code.instruction().op) == 4 ? kEqual : kNotBelow, code.to_step());
        if (code.site.address && buffers.has(*code.site.address)) code.mov(ecx, 0);
        if (!code.site.address && buffers.bytes != 0) {
            code.mov(edx, eax);
            code.shl(edx, std::countr_zero(access_bytes(code.instruction().op)));
            code.sub(edx, i32(buffers.start - riscv::kLocalBase));
            code.cmp(edx, i32(buffers.bytes));
            code.jcc(kBelow, code.to_step());
        }
        set_from_ecx(code);
    }

    static void store(jit::Emitter& code) {
        const riscv::Instruction& instruction = code.instruction();
        const Operand place = local_tag(code);
        if (access_bytes(instruction.op) != 4 || is_plain(code, instruction.rs2)) return code.mov(place, 0);
        code.mov(ecx, tag_of(code, instruction.rs2));
        code.mov(place, ecx);
        Address line = code.in_state(tracer_of(code.core()).may_have_tags_.data());
        if (code.site.address) {
            line.offset += i32((*code.site.address - riscv::kLocalBase) / 4 / kTagsInLine);
        } else {
            code.mov(edx, eax);
            code.shr(edx, std::countr_zero(kTagsInLine));
            line.index = rdx;
        }
        code.mov(byte_at(line), 1);
    }
};

riscv::Probing HartTracer::probing(riscv::Core& core) {
    static constexpr Compiled kCompiled;
    static constexpr Absent kAbsent;
    if (is_in_kernel()) return {&kCompiled, this, Compiled::variant_for(symbols_->buffer_interfaces)};
    // The interpreter takes the hart across the firmware's end.
    const u32 start = core.window.start, firmware_end = scene_.map.firmware_end;
    const bool stays = is_in_kernel_ ? start >= firmware_end : start + core.window.bytes <= firmware_end;
    return stays ? riscv::Probing{&kAbsent} : riscv::Probing{};
}

}  // namespace ttcpu::check
