#include "tools/timing/pipeline_compiled.h"

#include "jit/emitter.h"

namespace ttcpu::timing {

using namespace jit::x86;  // NOLINT(google-build-using-namespace): register names

/// The time is in r15, and rsi points to the cycles at the region's first word. The facts have a bit for each register
/// that is surely ready, and 32 places higher for each that has just been given a latency.
class CompiledPipeline::Writer {
public:
    struct Variant {
        u64 line_offset : 4;  // of the region's start
        u64 pays_for_misses : 1;
        u64 first_counted : 29, past_counted : 30;  // the words that are the kernel's
    };

    explicit Writer(jit::Emitter& code)
        : code_(code),
          instruction_(code.instruction()),
          pipeline_(pipeline_of(code.core())),
          variant_(std::bit_cast<Variant>(code.translation.target.variant)) {}

    void step_if_noc_is_full() const {
        code_.cmp(dword_at(code_.in_state(&pipeline_.native_.is_noc_full)), 0);
        code_.jcc(kNotEqual, code_.to_step());
    }

    void issue() {
        if ((variant_.line_offset + code_.offset()) % Pipeline::kLineBytes == 0)
            fetch(code_.offset(), pipeline_.costs_.code_run_on_miss);
        await(instruction_.rs1);
        await(instruction_.rs2);
    }

    void retire() {
        u32 cycles = 1, latency = 1;
        if (category_of(instruction_.op) == riscv::Category::kMultiply) {
            cycles = pipeline_.costs_.multiply_occupancy;
            latency = pipeline_.multiply_latency();
        } else if (is_load(instruction_.op)) {
            latency = code_.site.reach == riscv::kReachesLocal ? Pipeline::kLocalLoad
                      : code_.site.reach == riscv::kReachesL1  ? Pipeline::kL1Load
                                                               : Pipeline::kRegisterLoad;
        }
        if (const u8 rd = instruction_.rd; latency > 1 && rd != riscv::kSink) {
            code_.lea(rcx, {r15, i32(cycles - 1 + latency)});
            code_.mov(ready(rd), rcx);
            code_.site.facts.of_probe = (code_.site.facts.of_probe & ~(u64{1} << rd)) | u64{1} << (32 + rd);
        }
        spend(i32(cycles));
    }

    void go(bool is_taken) {
        if (is_taken && (instruction_.closes_poll || !jit::target_of(code_.translation.region, code_.site.word)))
            return code_.jmp(code_.to_step());
        if (is_taken && instruction_.imm <= 0) {
            const Label step = code_.to_step();
            code_.cmp(r15, qword_at(code_.in_state(&pipeline_.native_.until)));
            code_.jcc(kNotBelow, step);
            code_.cmp(r14d, 4 * code_.site.facts.unpaid);
            code_.jcc(kNotGreater, step);
        }
        const i32 step = is_taken ? instruction_.imm - 4 : 0;
        code_.mov(ecx, dword_at(code_.in_state(&pipeline_.native_.first_word)));
        code_.add(ecx, i32(code_.site.word));
        code_.and_(ecx, i32(pipeline_.targets_.size() - 1));
        exchange(pipeline_.targets_.data(), step, pipeline_.costs_.mispredicted);
        if (step != 0) fetch(code_.offset() + instruction_.imm, pipeline_.costs_.code_jump_miss);
        spend(1);
    }

private:
    [[nodiscard]] Operand ready(u8 reg) const { return qword_at(code_.in_state(&pipeline_.ready_[reg])); }

    void spend(const Operand& cycles) const {
        code_.add(r15, cycles);
        if (code_.site.word >= variant_.first_counted && code_.site.word < variant_.past_counted)
            code_.add(qword_at({rsi, 8 * i32(code_.site.word)}), cycles);
    }

    /// Puts `value` in the table at the index in ecx. It takes so many cycles if that was not there.
    void exchange(const u32* table, const Operand& value, u32 cycles) {
        const Operand place = dword_at({r13, code_.in_state(table).offset, rcx, 2});
        const Label back = code_.new_label();
        code_.cmp(place, value);
        code_.jcc(kNotEqual, code_.cold([=, *this] {
            code_.mov(place, value);
            if (cycles != 0) spend(i32(cycles));
            code_.jmp(back);
        }));
        code_.bind(back);
    }

    void fetch(i32 at, u32 cycles) {
        code_.mov(edx, dword_at(code_.in_state(&pipeline_.native_.first_line)));
        code_.add(edx, i32((variant_.line_offset + u32(at)) / Pipeline::kLineBytes));
        code_.mov(ecx, edx);
        code_.and_(ecx, i32(pipeline_.lines_ - 1));
        exchange(pipeline_.cached_.data(), edx, variant_.pays_for_misses != 0 ? cycles : 0);
    }

    void await(u8 reg) {
        u64& facts = code_.site.facts.of_probe;
        if (((facts | 1) >> reg & 1) != 0) return;
        facts |= u64{1} << reg;
        const Label back = code_.new_label();
        const auto wait = [=, *this] {
            code_.mov(rcx, ready(reg));
            code_.sub(rcx, r15);
            spend(rcx);
        };
        code_.cmp(r15, ready(reg));
        if ((facts >> (32 + reg) & 1) != 0) {
            code_.jcc(kNotBelow, back);
            wait();
        } else {
            code_.jcc(kBelow, code_.cold([=, &code = code_] {
                wait();
                code.jmp(back);
            }));
        }
        code_.bind(back);
    }

    jit::Emitter& code_;
    const riscv::Instruction& instruction_;
    const Pipeline& pipeline_;
    Variant variant_;
};

riscv::Probing CompiledPipeline::probing(Pipeline& pipeline, const riscv::Core& core,
                                         const Pipeline::Bounds& bounds) const {
    const u32 start = core.window.start;
    const i64 words = core.window.bytes / 4, into_kernel = (i64{start} - bounds.text_start) / 4;
    const auto first = u64(std::clamp<i64>(-into_kernel, 0, words)),
               past = u64(std::clamp<i64>(std::ssize(bounds.running) - into_kernel, 0, words));
    pipeline.native_.first_word = start / 4;
    pipeline.native_.first_line = start / Pipeline::kLineBytes;
    pipeline.native_.running = std::bit_cast<u64>(bounds.running.data()) + u64(8 * into_kernel);
    const Writer::Variant variant{start % Pipeline::kLineBytes, start < map::kInstructionRam.start,
                                  first < past ? first : 0, first < past ? past : 0};
    return {this, &pipeline, std::bit_cast<u64>(variant)};
}

riscv::NativeStep CompiledPipeline::step_needed(const jit::Emitter& code) const {
    using riscv::Category;
    const u8 reach = code.site.reach;
    if (const riscv::Op op = code.instruction().op; reach == riscv::kReachesRegister) {
        const std::optional<u32> address = code.site.address;
        const bool is_plain =
            address && map::kNius.has(*address) &&
            code.core().bus->route(code.core(), is_load(op) ? Access::kLoad : Access::kStore, *address).is_plain();
        return is_plain ? nullptr : reach_;
    }
    switch (category_of(code.instruction().op)) {
        case Category::kSimple:
        case Category::kMultiply:
        case Category::kAddToPc:
        case Category::kFence:
        case Category::kBranch:
        case Category::kJump: return nullptr;
        case Category::kLoad: return reach == riscv::kReachesLocal || reach == riscv::kReachesL1 ? nullptr : finish_;
        case Category::kStore: return reach == riscv::kReachesLocal ? nullptr : finish_;
        case Category::kTensix: return push_;
        default: return finish_;
    }
}

void CompiledPipeline::before(jit::Emitter& code) const {
    Writer writer(code);
    if (is_store(code.instruction().op) && code.site.reach == riscv::kReachesRegister) writer.step_if_noc_is_full();
    writer.issue();
    if (!is_branch(code.instruction().op) && !is_jump(code.instruction().op)) writer.retire();
}

void CompiledPipeline::on_way(jit::Emitter& code, bool is_taken) const { Writer(code).go(is_taken); }

void CompiledPipeline::load_registers(jit::Emitter& code) const {
    code.mov(r15, qword_at(code.in_state(&pipeline_of(code.core()).time)));
    code.mov(rsi, qword_at(code.in_state(&pipeline_of(code.core()).native_.running)));
}

void CompiledPipeline::save_registers(jit::Emitter& code) const {
    code.mov(qword_at(code.in_state(&pipeline_of(code.core()).time)), r15);
}

}  // namespace ttcpu::timing
