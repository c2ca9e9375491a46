// One hart and its memory, with no tile around it.
#pragma once

#include "assembler.h"
#include "jit/riscv_compiler.h"
#include "riscv/core.h"

namespace ttcpu::test {

class HartRig final : riscv::Bus, WatchedMemory::Owner {
public:
    static constexpr u32 kMemoryBytes = 0x1'0000, kClock = 0xFFB1'21F0, kEmptyQueue = 0xFFEC'0000;

    explicit HartRig(bool native, bool extensions = true, bool rounds_addresses = false)
        : memory(kMemoryBytes, *this),
          cache(extensions, native ? jit::make_riscv_compiler() : nullptr),
          view(cache, memory),
          core(hart, memory, view, *this, {.local_bytes = 4096, .rounds_addresses = rounds_addresses, .tile = 0}) {}

    void write(u32 address, const void* data, u32 bytes) {
        std::memcpy(memory.for_writing(address, bytes), data, bytes);
    }
    void start(const Program& program) {
        write(program.origin, program.words.data(), 4 * u32(program.words.size()));
        hart.pc = program.origin;
    }
    /// Runs through poll loops, for about that many instructions.
    riscv::Stop run(u32 instructions = 1'000'000) {
        const u64 end = hart.retired + instructions;
        riscv::Stop stop = core.run(instructions);
        while (stop == riscv::Stop::kPollLoop && hart.retired < end) stop = core.run(u32(end - hart.retired));
        return stop;
    }

    riscv::Hart hart{};
    WatchedMemory memory;
    riscv::CodeCache cache;
    riscv::CodeView view;
    riscv::Core core;
    std::vector<u32> pushed;

private:
    riscv::Loaded load(riscv::Core& from, u32 address, u32 /*bytes*/) override {
        if (address == kEmptyQueue) return riscv::kLoadStalls;
        if (address != kClock) fail_at(FaultKind::kWildAddress, address, "Nothing is there to load.");
        return {u32(from.cycle())};
    }
    bool store(riscv::Core& /*core*/, u32 address, u32 /*bytes*/, u32 /*value*/) override {
        fail_at(FaultKind::kWildAddress, address, "Nothing is there to store to.");
    }
    bool push_instruction(riscv::Core& /*core*/, u32 word) override {
        pushed.push_back(word);
        return true;
    }
    u32 read_status(riscv::Core& /*core*/, u32 /*csr*/) override { return 0; }
    [[nodiscard]] riscv::Polling polling(u32 address) const override {
        return address == kClock ? riscv::Polling::kReadsTime : riscv::Polling::kHarmless;
    }
    void on_marked_write(u32 address, u32 bytes) override { view.forget(address, bytes); }
};

}  // namespace ttcpu::test
