// A whole card, its host's memory, and the addresses that programs use. Addresses are the manual's.
#pragma once

#include <stdexcept>

#include "assembler.h"
#include "cards.h"
#include "machine/machine.h"

namespace ttcpu::test {

enum HartIndex : u8 { kBrisc, kTrisc0, kTrisc1, kTrisc2, kNcrisc };
constexpr std::array<u32, 5> kResetPc{0, 0x6000, 0xA000, 0xE000, 0x1'2000};

constexpr u32 kSoftReset = 0xFFB1'21B0, kWallClock = 0xFFB1'21F0, kNiu = 0xFFB2'0000, kStreams = 0xFFB4'0000;
constexpr u32 kMopConfig = 0xFFB8'0000, kDstWindow = 0xFFBD'8000, kGprs = 0xFFE0'0000, kPushes = 0xFFE4'0000;
constexpr u32 kPcBuffer = 0xFFE8'0000, kSemaphore = 0xFFE8'0020, kMailboxes = 0xFFEC'0000, kConfig = 0xFFEF'0000;

// NoC 0's counters, and the bits of NOC_CTRL.
constexpr u32 kAtomicResponses = kNiu + 0x200, kWriteAcks = kNiu + 0x204, kReadResponses = kNiu + 0x208;
constexpr u32 kWritesSent = kNiu + 0x228, kPostedWritesSent = kNiu + 0x22C;
constexpr u32 kNocRead = 0, kNocAtomic = 1, kNocWrite = 2, kByteEnables = 4, kInline = 8, kAcknowledged = 16;
constexpr u32 kBroadcast = 32, kIncludesSender = 1 << 17;

/// Free L1, and a place that is DRAM on both chips.
constexpr u32 kData = 0x2'0000, kResults = 0x3'0000;
constexpr Coordinate kDram{0, 0};

struct NocAddress {
    NocAddress(Coordinate tile, u64 offset) : coordinates(packed(tile)), address(offset) {}
    NocAddress(Coordinate start, Coordinate end, u64 offset)
        : coordinates(packed(start) << 12 | packed(end)), address(offset) {}

    u32 coordinates;
    u64 address;
};

/// Reads and plain writes move data from `target` to `back`. Atomics and inline writes act on `target`.
struct NocRequest {
    u32 control;
    NocAddress target, back;
    u32 length, data = 0, noc = 0, tag = 0;
};

class FakeHost final : public HostMemory {
public:
    static constexpr u64 kBase = 0x7000'0000'0000;

    void read(u64 address, void* data, u32 bytes) override { std::memcpy(data, at(address, bytes), bytes); }
    void write(u64 address, const void* data, u32 bytes) override { std::memcpy(at(address, bytes), data, bytes); }

    std::array<u32, 1024> words{};

private:
    u8* at(u64 address, u32 bytes) {
        if (address < kBase) {  // untranslated, as when the driver has set no region
            if (address + bytes > sizeof words) fail_at(FaultKind::kWildAddress, address, "The host refuses it.");
            address += kBase;
        }
        if (address - kBase > sizeof words || address - kBase + bytes > sizeof words)
            throw std::logic_error("The card reaches host memory that was never mapped.");
        return reinterpret_cast<u8*>(words.data()) + (address - kBase);
    }
};

struct CardOptions {
    u32 threads = 1;
    bool native = true;
    std::optional<u32> disabled_lines;
};

class CardRig {
public:
    explicit CardRig(std::string_view name, CardOptions options = {})
        : floorplan(card_named(name, options.disabled_lines)),
          is_blackhole(&floorplan.spec() == &kBlackhole),
          machine({.card = floorplan.card(),
                   .threads = options.threads,
                   .simd = choose_simd_path(""),
                   .compiles_riscv = options.native},
                  host) {}

    /// Workers count along the rows.
    [[nodiscard]] Coordinate worker(u32 index) const { return floorplan.translated(floorplan.hart_tiles()[index]); }

    u32 peek(Coordinate tile, u64 address) {
        u32 word = 0;
        machine.peek(tile, address, &word, sizeof word);
        return word;
    }
    void poke(Coordinate tile, u64 address, u32 word) { machine.poke(tile, address, &word, sizeof word); }

    /// Loads the program, and releases the hart whose reset address is its origin.
    void start(Coordinate tile, const Program& program) {
        constexpr std::array<u32, 5> kResetBits{11, 12, 13, 14, 18};
        machine.poke(tile, program.origin, program.words.data(), 4 * u32(program.words.size()));
        for (u32 hart = 0; hart < kResetPc.size(); ++hart)
            if (kResetPc[hart] == program.origin)
                poke(tile, kSoftReset, peek(tile, kSoftReset) & ~(1U << kResetBits[hart]));
    }
    void settle() {
        for (u32 calls = 0; !machine.clock(); ++calls)
            if (calls == 200) throw std::logic_error("The card never becomes quiet.");
    }
    void run(Coordinate tile, Program program) {
        program.halt();
        start(tile, program);
        settle();
    }

    /// Returns the address of the store that starts the request.
    u32 issue(Program& program, const NocRequest& request) const {
        const u32 niu = kNiu + 0x1'0000 * request.noc;
        const auto describe = [&](u32 registers, NocAddress place) {
            program.store(registers, u32(place.address));
            program.store(registers + 4, u32(place.address >> 32) | (is_blackhole ? 0 : place.coordinates << 4));
            if (is_blackhole) program.store(registers + 8, place.coordinates);
        };
        describe(niu, request.target);
        describe(niu + 0xC, request.back);
        if (request.tag != 0) program.store(niu + 0x18, request.tag);
        program.store(niu + 0x1C, request.control);
        program.store(niu + 0x20, request.length);
        program.store(niu + (is_blackhole ? 0x28 : 0x24), request.data);
        return program.store(niu + (is_blackhole ? 0x40 : 0x28), 1);
    }

    const Floorplan floorplan;
    const bool is_blackhole;
    FakeHost host;
    Machine machine;
};

}  // namespace ttcpu::test
