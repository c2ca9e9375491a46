// Random programs, drawn from the table of instructions, end alike in the interpreter, the compiler and the pipeline.
// tests/riscv and tests/x280 hold the bodies to other simulators.
#include <gtest/gtest.h>

#include <numeric>
#include <set>

#include "riscv/dry_run.h"
#include "support/hart_rig.h"
#include "support/random.h"
#include "tools/timing/pipeline.h"

namespace ttcpu::test {
namespace {

class ProgramDrawer {
public:
    static constexpr u32 kData = 0x8000, kDataBytes = 256, kIsL1 = a0, kIsLocal = a1, kCounter = t0, kLink = t1;

    explicit ProgramDrawer(Random& random) : random_(random) {}

    /// A loop, whose jumps all go a little forwards.
    Program draw(std::set<const riscv::Row*>& drawn) {
        Program program;
        program.repeat(kCounter, 3, [&] {
            while (program.words.size() < 400) {
                const riscv::Row& row = riscv::kRows[random_.below(std::size(riscv::kRows))];
                if (!is_drawn(row)) continue;
                drawn.insert(&row);
                add(program, row);
            }
            program.addi(zero, zero, 0);
        });
        program.halt();
        return program;
    }

    static bool is_drawn(const riscv::Row& row) {
        return (row.isas & riscv::kExtended) != 0 && (touches_only_registers(row.op) || access_bytes(row.op) != 0);
    }

private:
    u32 any_register() { return random_.one_in(8) ? 0 : random_.between(12, 19); }

    void add(Program& program, const riscv::Row& row) {
        const u32 rd = any_register() << 7, rs1 = any_register() << 15, rs2 = any_register() << 20;
        const u32 base = random_.among({kIsL1, kIsLocal}) << 15;
        const u32 offset = random_.below(kDataBytes) & -access_bytes(row.op);
        u32 fields = 0;
        switch (row.category) {
            case riscv::Category::kLoad: fields = rd | base | offset << 20; break;
            case riscv::Category::kStore: fields = base | rs2 | offset / 32 << 25 | offset % 32 << 7; break;
            case riscv::Category::kAtomic: fields = rd | kIsL1 << 15 | rs2 | (random_.word() & 0xFE00'0000); break;
            case riscv::Category::kBranch: fields = rs1 | rs2 | 8 << 7; break;
            case riscv::Category::kJump: fields = rd | 8 << 20; break;
            case riscv::Category::kIndirectJump:
                program.addi(zero, zero, 0);  // so that no jump passes over what follows
                program.li(kLink, program.here() + 8);
                fields = rd | kLink << 15 | random_.between(8, 9) << 20;
                break;
            default: fields = rd | rs1 | (row.form == riscv::Form::kR ? rs2 : random_.awkward() << 20);
        }
        program.emit(row.match | (fields & ~row.mask));
    }

    Random& random_;
};

struct TwinRig {
    TwinRig(bool native, u64 seed, const Program& program) : rig(native) {
        Random random(seed);
        for (u32 n = 12; n < 20; ++n) rig.hart.x[n] = random.among({random.awkward(), random.word(), kSignBit, ~0U});
        for (u32 at = 0; at < ProgramDrawer::kDataBytes; ++at) {
            rig.hart.local[at] = u8(random.word());
            rig.memory.data()[ProgramDrawer::kData + at] = u8(random.word());
        }
        rig.hart.x[ProgramDrawer::kIsL1] = ProgramDrawer::kData;
        rig.hart.x[ProgramDrawer::kIsLocal] = riscv::kLocalBase;
        rig.start(program);
    }

    [[nodiscard]] auto state() const {
        const u8* const data = rig.memory.data() + ProgramDrawer::kData;
        return std::tuple(rig.hart.pc, rig.hart.retired, rig.hart.x,
                          std::vector(data, data + ProgramDrawer::kDataBytes),
                          std::vector(&rig.hart.local[0], &rig.hart.local[ProgramDrawer::kDataBytes]));
    }

    HartRig rig;
};

TEST(RiscvTwins, EndAlike) {
    std::set<const riscv::Row*> drawn;
    for (u64 seed = 0; seed < 100; ++seed) {
        Random random(seed);
        const Program program = ProgramDrawer(random).draw(drawn);
        TwinRig interpreted(false, seed, program), compiled(true, seed, program), timed(false, seed, program);
        ASSERT_EQ(interpreted.rig.run(), riscv::Stop::kPaused) << seed;
        ASSERT_EQ(compiled.rig.run(), riscv::Stop::kPaused) << seed;
        ASSERT_EQ(compiled.state(), interpreted.state()) << seed;

        timing::Pipeline pipeline(kBlackhole.costs.hart, 0);
        std::vector<u64> running(program.words.size());
        u32 handed_back = 0;
        for (riscv::Stop stop{}; stop == riscv::Stop::kNone; stop = timed.rig.core.step(), ++handed_back)
            pipeline.run_locally(timed.rig.core, {.until = ~u64{0} / 2, .retired = ~u64{0}, .running = running});
        ASSERT_EQ(timed.state(), interpreted.state()) << seed;
        ASSERT_LT(handed_back, timed.rig.hart.retired / 2) << seed;
        ASSERT_EQ(std::accumulate(running.begin(), running.end(), u64{0}), pipeline.time) << seed;
    }
    EXPECT_EQ(std::ssize(drawn), std::ranges::count_if(riscv::kRows, ProgramDrawer::is_drawn));
}

TEST(RiscvRows, NoneIsHiddenByAnEarlierOne) {
    for (const riscv::Row& row : riscv::kRows)
        for (const riscv::Isa isa : {riscv::kRv32im, riscv::kExtended, riscv::kRv64}) {
            const u32 word = row.match | (1U << 7 & ~row.mask);  // with a result, it is no hint
            EXPECT_TRUE((row.isas & isa) == 0 || decode(word, isa).op == row.op) << row.name;
        }
}

TEST(DryRun, TellsWhichValuesEndAWaitAndChangesNothing) {
    constexpr u32 kFlag = 0x8000;
    Program program;
    program.wait_until(kFlag, 3);
    program.store(kFlag + 4, 1);
    program.halt();
    HartRig rig(false);
    rig.start(program);
    EXPECT_TRUE(riscv::would_wait(rig.core, kFlag, 2, kFlag));
    EXPECT_FALSE(riscv::would_wait(rig.core, kFlag, 3, kFlag));
    EXPECT_EQ(rig.hart.pc, 0U);
    EXPECT_EQ(rig.hart.x, decltype(rig.hart.x){});
    EXPECT_EQ(read_as<u32>(rig.memory.data() + kFlag + 4), 0U);
}

}  // namespace
}  // namespace ttcpu::test
