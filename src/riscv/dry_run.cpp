#include "riscv/dry_run.h"

#include "riscv/execute.h"

namespace ttcpu::riscv {
namespace {

constexpr u32 kMostSteps = 96, kMostStepsBetweenReads = 32, kPassesOfACountingPoll = 3;
constexpr u32 kFirstCounter = 0xFFB2'0000, kCounterBytes = 0x6'0000;  // the NoC interfaces and the streams

class DryRun {
public:
    DryRun(Core& core, u32 address, u32 value, u32 first_data)
        : core_(core),
          x_(core.hart->x),
          pc_(core.hart->pc),
          word_(address & ~3U),
          value_(value),
          first_data_(first_data) {}

    bool waits() {
        for (u32 steps = 0; steps < kMostSteps && steps_since_read_++ < kMostStepsBetweenReads; ++steps) {
            if (!step()) return false;
            if (repeats_) return true;
        }
        return passes_ >= kPassesOfACountingPoll && steps_since_read_ <= kMostStepsBetweenReads;
    }

private:
    [[nodiscard]] bool is_local(u32 address) const { return address - kLocalBase < core_.local_units[0]; }

    std::optional<u32> word_at(u32 address) {
        if (address == word_) {
            steps_since_read_ = 0;
            passes_ = pc_ == read_pc_ ? passes_ + 1 : 0;
            repeats_ = passes_ != 0 && x_ == registers_at_read_;
            read_pc_ = pc_;
            registers_at_read_ = x_;
            return value_;
        }
        for (u32 n = stores_; n-- != 0;)
            if (stored_[n].first == address) return stored_[n].second;
        const bool is_harmless = address < first_data_ || is_local(address) || address - kFirstCounter < kCounterBytes;
        if (!is_harmless) return std::nullopt;
        return load(core_, address, 4).value;
    }

    bool step_load(const Instruction& instruction, u32 address) {
        const auto word = word_at(address & ~3U);
        if (!word) return false;
        const u32 bits = 8 * access_bytes(instruction.op), part = field(*word, 8 * (address % 4), bits);
        const bool is_signed = instruction.op == Op::kLb || instruction.op == Op::kLh;
        x_[instruction.rd] = is_signed ? u32(sign_extend(part, bits)) : part;
        return true;
    }

    bool step() {
        const u32 word = core_.code->look_at(pc_, window_);
        const Instruction instruction = window_.region->instructions[word];
        const Op op = instruction.op;
        const u32 a = x_[instruction.rs1], b = x_[instruction.rs2], imm = u32(instruction.imm);
        u32 next = pc_ + 4;
        if (is_arithmetic(op)) {
            x_[instruction.rd] = arithmetic(op, a, b + imm);
        } else if (is_load(op)) {
            if (!step_load(instruction, a + imm)) return false;
        } else if (op == Op::kSw && is_local(a + imm) && stores_ < stored_.size()) {
            stored_[stores_++] = {a + imm, b};
        } else if (is_branch(op)) {
            if (is_taken(op, a, b)) next = pc_ + imm;
        } else if (op == Op::kJal || op == Op::kJalr) {
            x_[instruction.rd] = next;
            next = op == Op::kJal ? pc_ + imm : (a + imm) & ~1U;
        } else if (op == Op::kAuipc) {
            x_[instruction.rd] = pc_ + imm;
        } else if (op != Op::kFence) {
            return false;
        }
        x_[kSink] = 0;
        pc_ = next;
        return true;
    }

    Core& core_;
    CodeView::Window window_ = core_.window;
    std::array<u32, 33> x_, registers_at_read_{};
    u32 pc_, word_, value_, first_data_;
    u32 read_pc_ = 1, passes_ = 0, steps_since_read_ = 0, stores_ = 0;
    bool repeats_ = false;
    std::array<std::pair<u32, u32>, 16> stored_{};
};

}  // namespace

bool would_wait(Core& core, u32 address, u32 value, u32 first_data) {
    try {
        return DryRun(core, address, value, first_data).waits();
    } catch (const Fault&) {  // it would get as far as the fault
        return false;
    }
}

}  // namespace ttcpu::riscv
