// Replayed blocks of vector instructions against their twin: the same words, issued one at a time.
#include "support/random_instruction.h"
#include "support/tensix_test.h"

namespace ttcpu::test {
namespace {

struct VectorBlocks : TensixTest {
    VectorBlocks() {
        for (u32 n = 0; n < 64 * kRowDatums; ++n) {
            const auto cell = u16(random.awkward() >> 16);
            set_dst(n / 16, n % 16, cell);
            twin.set_dst(n / 16, n % 16, cell);
        }
        for (TensixRig* rig : {static_cast<TensixRig*>(this), &twin})
            rig->push(setc16(spec.thread_config.dst_modes + 1, 2));
    }

    /// One that cannot fault, whatever has run before it.
    u32 draw_word() {
        if (random.one_in(3))
            return sfp_transfer(SFPLOADI, random.below(2), random.among({0, 1, 2, 4, 8, 8, 10, 10}),
                                random.below(0x10000));
        for (;;) {
            const u32 opcode = random.one_in(6) ? random.among({NOP, INCRWC, SETRWC, SFPLOAD, SFPSTORE})
                                                : random.between(SFPLOAD, SFPARECIP);
            const u32 word = draw_instruction(random, tensix.isa, opcode);
            const tensix::Instruction& row = tensix.isa.row_of(word);
            if (opcode == SETRWC) return word & ~(3U << 22);
            if (row.mnemonic == nullptr || opcode == SFPCONFIG) continue;
            if (row.unit != tensix::Unit::kVector || !may_fault(row.operation, row.vector_op(word, tensix.isa.set)))
                return word;
        }
    }

    template <class Part>
    static bool equal(const Part& a, const Part& b) {
        return std::memcmp(static_cast<const void*>(&a), static_cast<const void*>(&b), sizeof a) == 0;
    }

    TensixRig twin{is_blackhole() ? kBlackhole : kWormhole};
    Random random{1};
};
TTCPU_ON_BOTH_CHIPS(VectorBlocks);

TEST_P(VectorBlocks, DoWhatTheirWordsDoOneAtATime) {
    std::array<u32, 32> recorded{};
    u32 fused_words = 0;
    for (u32 trial = 0; trial < 3000; ++trial) {
        // A few ranges come back often, and some words change under them.
        if (trial % 8 == 0) {
            const u32 first = trial == 0 ? 0 : random.below(32), count = trial == 0 ? 32 : random.between(1, 6);
            push(op(REPLAY, first << 14 | count << 4 | 1));
            for (u32 n = 0; n < count; ++n) push(recorded[(first + n) % 32] = draw_word());
        }
        const u32 first = random.one_in(4) ? random.below(32) : 0,
                  count = random.one_in(2) ? 16 : random.between(1, 40);
        push(op(REPLAY, first << 14 | count << 4));
        for (u32 n = 0; n < count; ++n) twin.push(recorded[(first + n) % 32]);

        const tensix::Thread &got = tensix.threads[0], &wanted = twin.tensix.threads[0];
        ASSERT_TRUE(equal(tensix.vector, twin.tensix.vector)) << "trial " << trial;
        ASSERT_TRUE(equal(tensix.dst, twin.tensix.dst)) << "trial " << trial;
        ASSERT_TRUE(equal(got.dst_row, wanted.dst_row) && equal(got.src_row, wanted.src_row)) << "trial " << trial;
        ASSERT_EQ(got.executed, wanted.executed) << "trial " << trial;
        const tensix::VectorBlock& block = tensix.derived.vector_blocks.blocks[trial % tensix::VectorBlocks::kCount];
        fused_words += block.covered - block.step_count;
    }
    EXPECT_GT(fused_words, 100U);
}

}  // namespace
}  // namespace ttcpu::test
