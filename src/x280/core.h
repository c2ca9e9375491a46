// One SiFive X280 hart in machine mode: RV64GCV with Zba, Zbb, Zfh and Zvfh.
#pragma once

#include <array>

#include "base/archive.h"
#include "riscv/instruction.h"
#include "x280/float.h"

namespace ttcpu::x280 {

constexpr u32 kLineBytes = 64, kVectorBytes = 64;
constexpr u64 line_of(u64 address) { return address & ~u64{kLineBytes - 1}; }

// Bits of mip and mie.
constexpr u64 kSoftwareInterrupt = 1 << 3, kTimerInterrupt = 1 << 7, kExternalInterrupt = 1 << 11;

enum class Cause : u8 {
    kFetchFault = 1,
    kIllegalInstruction,
    kBreakpoint,
    kMisalignedLoad,
    kLoadFault,
    kMisalignedStore,
    kStoreFault,
    kEnvironmentCall = 11,
};

/// Thrown by an instruction, and caught by Core::run.
struct Trap {
    Cause cause;
    u64 value;
};

/// Lines that a hart may use without asking its bus. An entry's addresses are complemented, so zeros match nothing.
struct Shortcuts {
    struct Entry {
        u64 for_loads, for_stores;
        u8* data;
    };
    static constexpr size_t index(u64 address) { return address / kLineBytes % 4096; }
    std::array<Entry, 4096> entries{};
};

/// What surrounds a hart. No access crosses a line, and one that returns false becomes an access fault.
class Bus {
public:
    enum class Atomics : u8 { kNone, kOperations, kReservationsToo };

    virtual bool fetch(u64 line, u8* data) = 0;
    virtual bool load(u64 address, void* data, u32 bytes) = 0;
    virtual bool store(u64 address, const void* data, u32 bytes) = 0;
    virtual Atomics begin_atomic(u64 address) = 0;

    virtual u64 cycles() = 0;
    virtual u64 time() = 0;
    virtual u64 interrupts() = 0;
    virtual u64 handler_of_rnmi_exceptions() = 0;

protected:
    ~Bus() = default;
};

enum class Activity : u8 { kInReset, kRunning, kWaitingForInterrupt, kCeased };

/// All that decides what a hart does next, but for memory and counters.
struct Registers {
    u64 pc;
    std::array<u64, 33> x;
    std::array<u64, 32> f;
    u64 fflags, frm, vstart, vxsat, vxrm, vl, vtype;
    u64 mstatus, mie, mtvec, mscratch, mepc, mcause, mtval, mnscratch, mnepc, mncause, mnstatus;
    std::array<u64, 20> inert;  // CSRs that hold a value and do nothing
    std::array<u8, size_t{32} * kVectorBytes> v;

    bool operator==(const Registers&) const = default;
};

struct Hart : Registers {
    u64 retired, traps, instret_offset, cycle_offset;
    u64 stalled;      // cycles beyond one for each instruction
    u64 reservation;  // the complement of its address
    Activity activity;
};

class Core {
public:
    Core(Bus& surroundings, u32 hart_id) : bus(surroundings), id(hart_id) {}

    void leave_reset(u64 pc);

    /// Runs `count` instructions, or fewer if one traps or may have let an interrupt in.
    void run(u64 count);

    [[nodiscard]] u64 cycles_used() const { return hart.retired + hart.stalled; }

    /// Makes `run` return after this instruction.
    void yield() { end_ = 0; }

    void take_interrupt(u64 pending);
    [[nodiscard]] bool takes_rnmi() const;
    void take_rnmi(u64 handler);

    /// The line as the instruction cache holds it, if it does.
    [[nodiscard]] const u8* cached_code(u64 line) const;
    void transfer(Archive& archive);

    // For the units that execute instructions.
    [[gnu::always_inline]] void read(u64 address, void* data, u32 bytes) {
        const Shortcuts::Entry& entry = shortcuts->entries[Shortcuts::index(address)];
        if (entry.for_loads != ~line_of(address)) [[unlikely]]
            return read_bus(address, data, bytes);
        std::memcpy(data, entry.data + address % kLineBytes, bytes);
    }
    [[gnu::always_inline]] void write(u64 address, const void* data, u32 bytes) {
        const Shortcuts::Entry& entry = shortcuts->entries[Shortcuts::index(address)];
        if (entry.for_stores != ~line_of(address)) [[unlikely]]
            return write_bus(address, data, bytes);
        std::memcpy(entry.data + address % kLineBytes, data, bytes);
    }
    [[gnu::always_inline]] u64 load(u64 address, u32 bytes) {
        if ((address & (bytes - 1)) != 0) raise(Cause::kMisalignedLoad, address);
        u64 value = 0;
        read(address, &value, bytes);
        return value;
    }
    [[gnu::always_inline]] void store(u64 address, u32 bytes, u64 value) {
        if ((address & (bytes - 1)) != 0) raise(Cause::kMisalignedStore, address);
        write(address, &value, bytes);
    }
    void set_x(u32 index, u64 value) { hart.x[index == 0 ? riscv::kSink : index] = value; }

    [[noreturn, gnu::cold]] static void raise(Cause cause, u64 value);

    /// Each traps if mstatus has the unit off, and marks it dirty otherwise.
    void use_floats(u32 word);
    void use_vectors(u32 word);

    /// Traps if the mode, or for 7 that in frm, is reserved.
    [[nodiscard]] Rounding rounding(u32 mode, u32 word) const;

    Hart hart{};
    Bus& bus;
    const Shortcuts* shortcuts = nullptr;
    const u32 id;

private:
    /// The instruction cache is coherent with nothing: only fence.i, or another line, drops one.
    struct CodeLine {
        std::array<u8, kLineBytes> bytes;
        std::array<riscv::Instruction, kLineBytes / 2> decoded;
    };
    static constexpr u32 kCodeLines = 512;

    class Interpreter;

    void execute_until_end();
    CodeLine& code_at(u64 address);
    riscv::Instruction decode_at(u64 address);
    void read_bus(u64 address, void* data, u32 bytes);
    void write_bus(u64 address, const void* data, u32 bytes);
    void enter_handler(u64 cause, u64 value);
    void take_exception(const Trap& trap);

    u64 execute_atomic(u32 word);
    u64 execute_system(u32 word);  // returns the next pc
    void execute_csr(u32 word);
    u64 read_csr(u32 number, u32 word);
    void write_csr(u32 number, u64 value, u32 word);
    u64* plain_csr(u32 number);

    u64 end_ = 0;  // of this run, in retired instructions
    std::array<u64, kCodeLines> code_tags_{};
    std::array<CodeLine, kCodeLines> code_{};
};

inline void require_legal(bool condition, u32 word) {
    if (!condition) [[unlikely]]
        Core::raise(Cause::kIllegalInstruction, word);
}

void execute_float(Core& core, u32 word);
void execute_float_transfer(Core& core, u32 word);
void execute_vector(Core& core, u32 word);
void execute_vector_transfer(Core& core, u32 word);

}  // namespace ttcpu::x280
