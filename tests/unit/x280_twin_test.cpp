// Random programs go alike on an interpreted X280 hart, a stepped one and a compiled one, through page tables.
#include <gtest/gtest.h>

#include <map>
#include <set>

#include "jit/compilers.h"
#include "support/random.h"
#include "x280/core.h"

namespace ttcpu::test {
namespace {

/// Memory from address 0. It gives a line a shortcut only now and then, and takes some back, as a cache would.
class FlatBus final : public x280::Bus {
public:
    static constexpr u64 kBytes = 0x1'0000;

    bool fetch(u64 line, u8* data) override {
        ++fetches;
        return peek(line, data, x280::kLineBytes);
    }
    bool load(u64 address, void* data, u32 bytes) override { return note(address) && peek(address, data, bytes); }
    bool store(u64 address, const void* data, u32 bytes) override {
        if (!note(address)) return false;
        std::memcpy(&memory[address], data, bytes);
        return true;
    }
    Atomics begin_atomic(u64 /*address*/) override { return Atomics::kReservationsToo; }
    bool peek(u64 address, void* data, u32 bytes) override {
        if (address < kBytes) std::memcpy(data, &memory[address], bytes);
        return address < kBytes;
    }
    u64 cycles() override { return core->hart.retired; }
    u64 time() override { return core->hart.retired / 3; }
    [[nodiscard]] u64 interrupts(u32 /*hart*/) const override { return 0; }
    u64 read_interrupts() override { return 0; }
    u64 handler_of_rnmi_exceptions() override { return 0; }

    std::vector<u8> memory = std::vector<u8>(kBytes);
    x280::Shortcuts shortcuts;
    const x280::Core* core = nullptr;
    u64 fetches = 0, history = 0;

private:
    bool note(u64 address) {
        history = (history + address + core->hart.retired + core->hart.pc) * 0x9E37'79B9'7F4A'7C15;
        if (address >= kBytes) return false;
        const u64 key = x280::Shortcuts::key(address), kind = history >> 62;
        shortcuts.entries[x280::Shortcuts::index(history >> 20 & (kBytes - 1))] = {};
        shortcuts.entries[x280::Shortcuts::index(address)] = {kind >= 1 ? key : 0, kind >= 2 ? key : 0,
                                                              std::bit_cast<u64>(memory.data())};
        return true;
    }
};

/// Two pages of code and two of data, far from where they lie. Machine mode skips whatever traps.
class WideProgram {
public:
    static constexpr u64 kHandler = 0x100, kTables = 0x1000, kCode = 0x4000, kData = 0x8000;
    static constexpr u64 kVirtual = 0xFFFF'FFC0'0000'0000, kCodeBytes = 0x2000;
    static constexpr u32 kDataBase = 31, kCodeBase = 30, kHandlers = 29;  // registers that the code leaves alone

    explicit WideProgram(u64 seed) : random_(seed), start_(kCodeBytes / 2 - 2 * random_.below(200)) {
        const u32 length = random_.between(20, 250);
        for (u32 n = 0; n < length; ++n) draw();
        starts_.push_back(u32(halves_.size()));
        emit(0x67 | kCodeBase << 15);  // jalr, to the start
        for (const u32 at : jumps_) aim(at);
    }

    void load_into(FlatBus& bus, x280::Core& core, u64 seed) const {
        Random random(seed);
        for (u64 at = kData; at < kData + 0x2000; at += 4) write_as(&bus.memory[at], random.awkward());
        // csrr, addi 4, csrw and mret. Landing within an instruction makes more regions.
        write_as(&bus.memory[kHandler],
                 std::array<u32, 4>{0x3410'2073 | kHandlers << 7, 0x0040'0013 | kHandlers * 0x8080,
                                    0x3410'1073 | kHandlers << 15, 0x3020'0073});
        std::memcpy(&bus.memory[kCode + start_], halves_.data(), 2 * halves_.size());
        const auto set_entry = [&](u64 at, u64 frame, u64 flags) { write_as(&bus.memory[at], frame >> 2 | flags); };
        set_entry(kTables + 8 * 256, kTables + 0x1000, 1);
        set_entry(kTables + 0x1000, kTables + 0x2000, 1);
        for (const auto& [page, frame] : {std::pair{0, kCode}, {1, kCode + 0x1000}, {2, kData + 0x1000}, {3, kData}})
            set_entry(kTables + 0x2000 + 8 * page, frame, page == 3 && seed % 3 == 0 ? 0x43 : 0xCF);
        core.leave_reset(kVirtual + start_);
        x280::Hart& hart = core.hart;
        for (u32 reg = 1; reg < 32; ++reg)
            hart.x[reg] =
                random.one_in(2) ? u64{random.awkward()} << 32 | random.awkward() : u64(i32(random.awkward()));
        hart.x[kDataBase] = kVirtual + 0x3000;
        hart.x[kCodeBase] = hart.pc;
        hart.mtvec = kHandler;
        hart.mstatus = x280::kFs | x280::kVs;
        hart.mcounteren = 7;
        hart.satp = u64{8} << 60 | kTables >> 12;
        hart.pmp.set_address(0, ~u64{0});
        hart.pmp.set_configuration(0x1F);
        hart.mode = x280::Mode::kSupervisor;
        core.follow_registers();
    }

    /// Whether the hart is still among the instructions.
    [[nodiscard]] bool has(u64 pc) const { return pc - kVirtual - start_ < 2 * halves_.size() || pc < kTables; }

    static bool is_drawn(const riscv::Row& row) {
        return (row.isas & riscv::kRv64) != 0 && row.category <= riscv::Category::kAtomic;
    }

    std::set<const riscv::Row*> drawn;

private:
    void emit(u32 word) {
        halves_.push_back(u16(word));
        if (!x280::is_compressed(word)) halves_.push_back(u16(word >> 16));
    }

    u32 any_register() { return random_.one_in(3) ? random_.below(kHandlers) : random_.between(8, 15); }

    void draw() {
        starts_.push_back(u32(halves_.size()));
        const u32 rd = any_register() << 7, rs1 = any_register() << 15;
        switch (random_.below(16)) {
            case 0: return emit(0x13 | rd | random_.among({0, 1, 63, 0x7FF, 0x800, 0xFFF}) << 20);  // li
            case 1: return emit(0x37 | rd | random_.among({0x7FFF'F000, kSignBit, 0x1000}));        // lui
            case 2: return draw_compressed();
            case 3:  // csrr of counters and sscratch, fmv both ways, vsetvli, fence.i, sfence.vma and ecall
                return emit(random_.among({0xC020'2073 | rd, 0xC010'2073 | rd, 0x1400'1073 | rd | rs1, 0xE200'0053 | rd,
                                           0xF200'0053 | rs1, 0x0C00'7057 | rd | rs1, 0x100F, 0x1200'0073, 0x73}));
            case 4: {  // loads and stores of floats, and csrrc of one bit of FS, which leaves it clean
                const u32 fields = kDataBase << 15 | random_.between(1, 3) << 12 | random_.below(128) << 25;
                const u32 reg = random_.below(32);
                if (random_.one_in(8)) {
                    emit(0x2037 | kHandlers << 7);
                    emit(0x1000'3073 | kHandlers << 15);
                }
                return emit(fields | random_.among({0x07 | reg << 7, 0x27 | reg << 20}));
            }
            default: return draw_row(rd, rs1);
        }
    }

    void draw_compressed() {
        for (;;) {
            const u32 half = random_.below(0x1'0000);
            const riscv::Instruction one = x280::decode(half);
            if (x280::is_compressed(half) && is_arithmetic(one.op) && one.rd < kHandlers) return emit(half);
        }
    }

    void draw_row(u32 rd, u32 rs1) {
        const riscv::Row* row = nullptr;
        while (row == nullptr || !is_drawn(*row)) row = &riscv::kRows[random_.below(std::size(riscv::kRows))];
        drawn.insert(row);
        u32 fields = (random_.word() & 0xFE00'7000) | rd | rs1 | any_register() << 20;
        const auto with_base = [&](u32 base) { return (fields & ~(31U << 15)) | base << 15; };
        switch (row->category) {
            case riscv::Category::kLoad: fields = with_base(kDataBase) & ~(random_.one_in(8) ? 0 : 7U << 20); break;
            case riscv::Category::kStore: fields = with_base(kDataBase) & ~(random_.one_in(8) ? 0 : 7U << 7); break;
            case riscv::Category::kAtomic: fields = with_base(kDataBase) & ~(random_.one_in(4) ? 0 : 3U << 27); break;
            case riscv::Category::kIndirectJump:
                fields = rd | kCodeBase << 15 | 2 * starts_[random_.below(u32(starts_.size()))] << 20;
                break;
            case riscv::Category::kBranch:
            case riscv::Category::kJump: jumps_.push_back(u32(halves_.size())); break;
            default: break;
        }
        emit((fields & ~row->mask) | row->match);
    }

    void aim(u32 at) {
        const auto own = u32(std::ranges::find(starts_, at) - starts_.begin());
        const u32 first = random_.one_in(4) ? own - std::min(own, 12U) : own + 1;
        const u32 by = 2 * (starts_[std::min(first + random_.below(8), u32(starts_.size() - 1))] - at);
        u32 word = read_as<u32>(&halves_[at]);
        if (flag(word, 2)) {
            word = (word & 0xFFF) | field(by, 20, 1) << 31 | field(by, 1, 10) << 21 | field(by, 11, 1) << 20 |
                   field(by, 12, 8) << 12;
        } else {
            word = (word & 0x01FF'F07F) | field(by, 12, 1) << 31 | field(by, 5, 6) << 25 | field(by, 1, 4) << 8 |
                   field(by, 11, 1) << 7;
        }
        write_as(&halves_[at], word);
    }

    Random random_;
    u64 start_;
    std::vector<u16> halves_;
    std::vector<u32> starts_, jumps_;
};

struct WideRig {
    WideRig(const WideProgram& program, u64 seed, std::unique_ptr<x280::Compiler> compiler)
        : code(std::move(compiler)) {
        bus.core = &core;
        core.shortcuts = &bus.shortcuts;
        program.load_into(bus, core, seed);
    }

    /// As a tile gives it.
    void take_turn(u32 count, bool is_stepped) {
        core.begin_turn();
        for (const u64 end = core.hart.retired + count; core.hart.retired < end;) {
            for (bool may_end = false; !may_end;) {
                if (!is_stepped && core.run(u32(end - std::min(end, core.hart.retired)))) break;
                marked_steps += u32(code.is_marked(core.hart.pc));
                may_end = core.step();
            }
        }
    }

    [[nodiscard]] auto state() const {
        return std::tuple(core.hart.pc, core.hart.x, core.hart.mstatus, core.hart.retired, core.hart.traps, bus.fetches,
                          bus.history, marked_steps);
    }

    FlatBus bus;
    x280::CodeStore code;
    x280::Core core{bus, code, 0};
    u32 marked_steps = 0;
};

/// Counts what it is asked to do.
class CountingCompiler final : public x280::Compiler {
public:
    CountingCompiler(std::unique_ptr<x280::Compiler> inner, std::map<std::string, u32>& counts)
        : inner_(std::move(inner)), counts_(counts) {}

    [[nodiscard]] u32 patience() const override { return inner_->patience(); }
    [[nodiscard]] bool is_crowded() const override { return inner_->is_crowded(); }
    [[nodiscard]] x280::NativeEntry entry() const override { return inner_->entry(); }
    void clear() override {
        ++counts_["clears"];
        inner_->clear();
    }
    void compile(x280::Code& code, const x280::Core& core) override {
        ++counts_["compiles"];
        inner_->compile(code, core);
    }

private:
    std::unique_ptr<x280::Compiler> inner_;
    std::map<std::string, u32>& counts_;
};

TEST(X280Twins, RunAlike) {
    if (!jit::make_x280_compiler()) GTEST_SKIP() << "this host has no compiler";
    std::set<const riscv::Row*> drawn;
    std::map<std::string, u32> counts;
    for (u64 seed = 0; seed < 120; ++seed) {
        WideProgram program(seed);
        drawn.merge(program.drawn);
        const u32 patience = seed % 16 == 0 ? 0 : u32(1 + seed % 2);  // with none, each new word compiles it all again
        auto compiler = std::make_unique<CountingCompiler>(jit::make_x280_compiler(patience, 96 << 10), counts);
        const auto interpreted = std::make_unique<WideRig>(program, seed, nullptr);
        const auto compiled = std::make_unique<WideRig>(program, seed, std::move(compiler));
        Random random(seed);
        for (u32 turn = 0; turn < 30 && program.has(interpreted->core.hart.pc); ++turn) {
            const u32 count = random.among({1, 40, 300, 1000});
            if (seed % 3 == 0 && turn % 5 == 4) {  // as a debugger's breakpoints come and go
                x280::CodeStore::Marks marks;
                marks[x280::CodeStore::mark_of(interpreted->core.hart.pc)] = turn % 10 == 4;
                interpreted->code.set_marks(marks);
                compiled->code.set_marks(marks);
            }
            interpreted->take_turn(count, random.one_in(2));
            compiled->take_turn(count, false);
            ASSERT_EQ(compiled->state(), interpreted->state()) << "seed " << seed << ", turn " << turn;
            ++counts["turns"];
        }
        counts["marked steps"] += compiled->marked_steps;
        const x280::Registers &expected = interpreted->core.hart, &got = compiled->core.hart;
        ASSERT_TRUE(got == expected && compiled->bus.memory == interpreted->bus.memory) << "seed " << seed;
    }
    EXPECT_EQ(std::ssize(drawn), std::ranges::count_if(riscv::kRows, WideProgram::is_drawn));
    EXPECT_GT(counts["turns"], 2000U);
    EXPECT_GT(counts["compiles"], 500U);
    EXPECT_GT(counts["marked steps"], 500U);
    EXPECT_GT(counts["clears"], 0U);
}

}  // namespace
}  // namespace ttcpu::test
