// The hot kernels on each SIMD path, and a RISC-V loop. Each iteration is one instruction, one run of them or one face.
#include <benchmark/benchmark.h>

#include "support/hart_rig.h"
#include "support/random.h"
#include "support/tensix_rig.h"
#include "tools/timing/pipeline.h"

namespace ttcpu::test {
namespace {

struct alignas(64) Face : std::array<WordRow, 16> {};

Face random_face() {
    Random random(1);
    Face face;
    for (WordRow& row : face)
        for (u32& word : row) word = random.float_with_exponent(120, 127);
    return face;
}

/// Through the coprocessor, so that issue counts too.
void instruction(benchmark::State& state, SimdPath path, u32 word, bool fp32_dst, u32 lreg_mask) {
    TensixRig rig(kBlackhole, path);
    const Face face = random_face();
    for (u32 file = 0; file < 2; ++file)
        rig.give_src(file,
                     [&](u32 row, u32 column) { return std::bit_cast<float>(face[row % 16][column] & kBf16Mask); });
    for (u32 n = 0; n < 3 * kLanes; ++n)
        rig.tensix.vector.lreg[n / kLanes][n % kLanes] = face[n / 16][n % 16] & lreg_mask;
    if (fp32_dst) rig.use_fp32_dst();
    for ([[maybe_unused]] auto iteration : state) rig.push(word);
}

/// A cubic polynomial of four rows of Dst, as the kernel compiler writes it: replayed as a block, or word by word.
void polynomial(benchmark::State& state, SimdPath path, bool replays) {
    std::vector<u32> words{sfp_transfer(SFPLOAD, 0, 0, 0), sfp(SFPABS, 0, 0, 1, 1), sfp(SFPMOV, 0, 10, 2, 0)};
    for (u32 degree = 0; degree < 3; ++degree)
        words.insert(words.end(), {sfp_transfer(SFPLOADI, 3, 8, 0x3E2A), sfp_transfer(SFPLOADI, 3, 10, 0xAAAB + degree),
                                   sfp3(SFPMAD, 2, 1, 3, 2), op(SFPNOP)});
    words.insert(words.end(), {sfp(SFPSETSGN, 0, 2, 0, 0), sfp_transfer(SFPSTORE, 0, 0, 2), op(INCRWC, 0)});
    TensixRig rig(kBlackhole, path);
    rig.configure(1, u32(Format::kBf16) << 21);
    const Face face = random_face();
    for (u32 n = 0; n < 64; ++n) rig.set_dst(n / 16, n % 16, u16(face[n / 16][n % 16] >> 16));
    const u32 replay = op(REPLAY, u32(words.size()) << 4);
    rig.push(replay | 1);
    for (const u32 word : words) rig.push(word);
    if (replays) words = {replay};
    for ([[maybe_unused]] auto iteration : state)
        for (const u32 word : words) rig.push(word);
}

void decode(benchmark::State& state, SimdPath path, Decoding decoding) {
    const DecodeKernel kernel = kernels_for(path).decode[size_t(decoding)];
    const Face in = random_face();
    const auto* const bytes = reinterpret_cast<const u8*>(in.data());
    Face out;
    for ([[maybe_unused]] auto iteration : state) kernel(bytes, bytes, 16, out.data());
}

void encode(benchmark::State& state, SimdPath path, Encoding encoding, u8 datum_bits) {
    const PackConversion conversion{.reading = Reading::kWideExponent,
                                    .from_words = true,
                                    .rounds = true,
                                    .kept_bits = kBf16Mask,
                                    .encoding = encoding,
                                    .datum_bits = datum_bits};
    const auto kernel = kernels_for(path).encode;
    const Face in = random_face();
    std::array<u8, sizeof(Face)> data{}, exponents{};
    for ([[maybe_unused]] auto iteration : state) kernel(conversion, in.data(), 16, data.data(), exponents.data());
}

Program loop_program() {
    Program program;
    program.li(a2, 0x8000);
    program.repeat(a0, 1000, [&] {
        program.lw(a1, a2);
        program.mul(a1, a1, a0);
        program.addi(a1, a1, 7);
        program.sw(a1, a2);
    });
    program.halt();
    return program;
}

void riscv_loop(benchmark::State& state, bool native) {
    HartRig rig(native);
    rig.start(loop_program());
    for ([[maybe_unused]] auto iteration : state) {
        rig.hart.pc = 0;
        rig.run();
    }
    state.SetItemsProcessed(i64(rig.hart.retired));
}

/// The pipeline hands the product and the store to L1 back.
void timed_riscv_loop(benchmark::State& state) {
    HartRig rig(false);
    rig.start(loop_program());
    timing::Pipeline pipeline(kBlackhole.costs.hart, 0);
    for ([[maybe_unused]] auto iteration : state) {
        rig.hart.pc = 0;
        do {
            pipeline.run_locally(rig.core, {.until = ~u64{0} / 2, .retired = ~u64{0}});
        } while (rig.core.step() == riscv::Stop::kNone);
    }
    state.SetItemsProcessed(i64(rig.hart.retired));
}

void register_benchmarks() {
    for (const SimdPath path : usable_simd_paths()) {
        const auto add = [&](const char* name, auto function, auto... arguments) {
            benchmark::RegisterBenchmark(formatted("{}/{}", name, name_of(path)).c_str(), function, path, arguments...);
        };
        add("MVMUL/bf16", instruction, op(MVMUL), false, 0U);
        add("MVMUL/fp32", instruction, op(MVMUL), true, 0U);
        add("ELWADD", instruction, op(ELWADD), false, 0U);
        add("ELWMUL", instruction, op(ELWMUL), false, 0U);
        add("SFPMAD/bf16", instruction, sfp3(SFPMAD, 0, 1, 2, 3), false, kBf16Mask);
        add("SFPMAD/fp32", instruction, sfp3(SFPMAD, 0, 1, 2, 3), false, ~0U);
        add("polynomial/block", polynomial, true);
        add("polynomial/plain", polynomial, false);
        add("decode/bf16", decode, Decoding::kBf16);
        add("decode/bfp8", decode, Decoding::kBfp8);
        add("encode/bf16", encode, Encoding::kBf16, u8{16});
        add("encode/bfp8", encode, Encoding::kBlock, u8{8});
    }
    benchmark::RegisterBenchmark("RISC-V/native", riscv_loop, true);
    benchmark::RegisterBenchmark("RISC-V/interpreted", riscv_loop, false);
    benchmark::RegisterBenchmark("RISC-V/timed", timed_riscv_loop);
}

}  // namespace
}  // namespace ttcpu::test

int main(int count, char** arguments) {
    benchmark::Initialize(&count, arguments);
    if (benchmark::ReportUnrecognizedArguments(count, arguments)) return 1;
    ttcpu::test::register_benchmarks();
    benchmark::RunSpecifiedBenchmarks();
    benchmark::Shutdown();
}
