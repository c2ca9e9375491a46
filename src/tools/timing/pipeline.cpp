// Most instructions concern only their own hart. They run here, with the clock in a register.
#include "tools/timing/pipeline.h"

namespace ttcpu::timing {

using riscv::Op;

[[gnu::flatten]] const riscv::Instruction& Pipeline::run_locally(riscv::Core& core, const Bounds& bounds) {
    riscv::Hart& hart = *core.hart;
    const riscv::Instruction* next = &core.next_instruction();
    const u32 region = core.window.start, region_bytes = core.window.bytes;
    const u64 until = bounds.until + shared_;
    u64 now = time + shared_, retired = hart.retired;
    u32 pc = hart.pc;
    const std::span<u64> running = bounds.running;
    const u32 text_start = bounds.text_start;
    const bool is_single = bounds.is_single;

    for (;; ++retired) {
        const riscv::Instruction& instruction = *next;
        const u64 before = now;
        const u32 word = (pc - text_start) / 4;
        if (pc % kLineBytes == 0 && misses(pc)) now += costs_.code_run_on_miss;
        now = std::max(now, std::max(ready_[instruction.rs1], ready_[instruction.rs2]));

        const u32 a = hart.x[instruction.rs1], b = hart.x[instruction.rs2], imm = u32(instruction.imm);
        u32& result = hart.x[instruction.rd];
        const auto load = [&]<class Value>(Value /*type*/) {
            const u32 address = a + imm, local = address - riscv::kLocalBase;
            const bool is_local = local < core.local_units[0];
            if (address % sizeof(Value) != 0 || (!is_local && address >= core.l1_units[0])) return false;
            // NOLINTNEXTLINE(bugprone-signed-char-misuse): lb extends the sign
            result = u32(read_as<Value>(is_local ? &hart.local[local] : core.l1_data + address));
            ready_[instruction.rd] = now + (is_local ? kLocalLoad : kL1Load);
            return true;
        };
        const auto store = [&]<class Value>(Value value) {
            const u32 local = a + imm - riscv::kLocalBase;
            if (local % sizeof(Value) != 0 || local >= core.local_units[0]) return false;
            write_as(&hart.local[local], value);
            return true;
        };
        const auto branch = [&](bool is_taken) {
            const u32 target = pc + (is_taken ? imm : 4);
            if (target <= pc && (instruction.closes_poll || now >= until || retired >= bounds.retired)) return false;
            if (target - region >= region_bytes || target % 4 != 0) return false;
            result = pc + 4;
            now += bubble(pc, target);
            next += i32(target - pc) / 4 - 1;
            pc = target - 4;
            return true;
        };

        bool is_done = true;
        switch (instruction.op) {
            case Op::kAdd: result = a + b + imm; break;
            case Op::kSub: result = a - b; break;
            case Op::kAnd: result = a & (b + imm); break;
            case Op::kOr: result = a | (b + imm); break;
            case Op::kXor: result = a ^ (b + imm); break;
            case Op::kSll: result = a << ((b + imm) & 31); break;
            case Op::kSrl: result = a >> ((b + imm) & 31); break;
            case Op::kSh1add: result = 2 * a + b; break;
            case Op::kSh2add: result = 4 * a + b; break;
            case Op::kSh3add: result = 8 * a + b; break;
            case Op::kSltu: result = u32(a < b + imm); break;
            case Op::kFence: break;
            case Op::kLb: is_done = load(i8{}); break;
            case Op::kLbu: is_done = load(u8{}); break;
            case Op::kLh: is_done = load(i16{}); break;
            case Op::kLhu: is_done = load(u16{}); break;
            case Op::kLw: is_done = load(u32{}); break;
            case Op::kSb: is_done = store(u8(b)); break;
            case Op::kSh: is_done = store(u16(b)); break;
            case Op::kSw: is_done = store(b); break;
            case Op::kJal: is_done = branch(true); break;
            case Op::kBeq: is_done = branch(a == b); break;
            case Op::kBne: is_done = branch(a != b); break;
            case Op::kBlt: is_done = branch(i32(a) < i32(b)); break;
            case Op::kBge: is_done = branch(i32(a) >= i32(b)); break;
            case Op::kBltu: is_done = branch(a < b); break;
            case Op::kBgeu: is_done = branch(a >= b); break;
            default:
                is_done =
                    riscv::is_arithmetic(instruction.op) && instruction.rd != riscv::kSink && !is_slow(instruction.op);
                if (is_done) result = riscv::arithmetic(instruction.op, a, b + imm);
        }
        now += u64(is_done);
        if (word < running.size()) running[word] += now - before;
        if (!is_done) break;
        ++next;
        pc += 4;
        if (is_single) {
            ++retired;
            break;
        }
    }
    time = now - shared_;
    hart.pc = pc;
    hart.retired = retired;
    return *next;
}

}  // namespace ttcpu::timing
