// One hart and its memory, with no tile around it.
#pragma once

#include "assembler.h"
#include "jit/bus_calls.h"
#include "jit/compilers.h"
#include "riscv/core.h"

namespace ttcpu::test {

class HartRig final : riscv::Bus, WatchedMemory::Owner {
public:
    static constexpr u32 kMemoryBytes = 0x1'0000, kClock = 0xFFB1'21F0, kEmptyQueue = 0xFFEC'0000;

    /// Four latches, four that read as zero, and then registers that note each access and stall at every third.
    static constexpr AddressRange kRegisters{0xFFB2'0000, 64};
    static constexpr u32 kRarelyZero = 32;

    /// With no `patience`, all that runs is compiled first.
    explicit HartRig(bool native, bool extensions = true, bool rounds_addresses = false, u32 patience = 0)
        : memory(kMemoryBytes, *this),
          cache(extensions, native ? jit::make_riscv_compiler({}, patience) : nullptr),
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
    std::array<u32, 4> latches{};
    std::vector<std::array<u64, 4>> log;  // the pc, the cycle, the address and the value

private:
    bool note(const riscv::Core& from, u32 address, u32 value) {
        log.push_back({from.hart->pc, from.cycle(), address, value});
        return log.size() % 3 != 0;
    }
    static riscv::Loaded load_register(riscv::Core& from, u32 address) {
        auto& rig = static_cast<HartRig&>(*from.bus);
        const u32 index = (address - kRegisters.start) / 4;
        if (index < 8) return {index < 4 ? rig.latches[index] : 0};
        const bool done = rig.note(from, address, 0);
        return {u32(rig.log.size() % 4), done};
    }
    static bool store_register(riscv::Core& from, u32 address, u32 value) {
        auto& rig = static_cast<HartRig&>(*from.bus);
        const u32 index = (address - kRegisters.start) / 4;
        if (index >= 4) return rig.note(from, address, value);
        rig.latches[index] = value;
        return true;
    }
    riscv::Route route(const riscv::Core& /*core*/, Access access, u32 address) override {
        constexpr AddressRange kRouted{kRegisters.start, 48};
        if (!kRouted.has(address)) return {};
        const u32 index = (address - kRegisters.start) / 4;
        return {access == Access::kLoad ? jit::load_call<load_register> : jit::store_call<store_register>, kRouted,
                index < 4 ? &latches[index] : nullptr, access == Access::kLoad && index / 4 == 1};
    }

    riscv::Loaded load(riscv::Core& from, u32 address, u32 /*bytes*/) override {
        if (kRegisters.has(address)) return load_register(from, address);
        if (address == kEmptyQueue) return riscv::kLoadStalls;
        if (address != kClock) fail_at(FaultKind::kWildAddress, address, "Nothing is there to load.");
        return {u32(from.cycle())};
    }
    bool store(riscv::Core& from, u32 address, u32 /*bytes*/, u32 value) override {
        if (kRegisters.has(address)) return store_register(from, address, value);
        fail_at(FaultKind::kWildAddress, address, "Nothing is there to store to.");
    }
    bool push_instruction(riscv::Core& from, u32 word) override {
        if (!note(from, 0, word)) return false;
        pushed.push_back(word);
        return true;
    }
    u32 read_status(riscv::Core& /*core*/, u32 /*csr*/) override { return 0; }
    [[nodiscard]] riscv::Polling polling(u32 address) const override {
        return address == kClock ? riscv::Polling::kReadsTime : riscv::Polling::kHarmless;
    }
    void on_marked_write(u32 address, u32 bytes) override {
        log.push_back({hart.pc, core.cycle(), address, bytes});
        view.forget(address, bytes);
    }
};

}  // namespace ttcpu::test
