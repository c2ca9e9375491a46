// One SiFive X280 hart: RV64GCV with Zba, Zbb, Zfh and Zvfh, in machine, supervisor and user mode.
#pragma once

#include <bit>
#include <exception>

#include "x280/code_store.h"
#include "x280/mmu.h"

namespace ttcpu::x280 {

class Core {
public:
    Core(Bus& surroundings, CodeStore& code, u32 hart_id);
    Core(const Core&) = delete;
    Core& operator=(const Core&) = delete;

    void leave_reset(u64 pc);
    void begin_turn();

    /// Runs `count` instructions, and on to a jump that may close a loop, so host code need count at no other place.
    /// It ends early after a trap, and after an instruction that may have let an interrupt in.
    /// False if it has only paused, before an instruction that the code store has marked.
    bool run(u32 count);

    /// Interprets one instruction. Returns whether `run` could have ended after it.
    bool step();

    [[nodiscard]] u64 cycles_used() const { return hart.retired + hart.stalled; }

    /// Makes `run` return after this instruction.
    void yield() { yields_ = true; }
    [[nodiscard]] bool has_yielded() const { return yields_; }

    /// Those that are pending and set in mie. Any of them ends a wfi.
    [[nodiscard]] u64 enabled_interrupts() const {
        return hart.mie == 0 ? 0 : (bus.interrupts(id) | hart.mip) & hart.mie;
    }
    [[nodiscard]] u64 interrupts_to_take() const;
    void take_interrupt();
    [[nodiscard]] bool takes_rnmi() const;
    void take_rnmi(u64 handler);

    /// By the page tables in memory, with no effect and no regard for rights. Machine mode has no translation, unless
    /// the supervisor's is asked for.
    [[nodiscard]] std::optional<u64> physical_address(u64 address, bool as_supervisor = false) const;

    /// Whatever the mode. Reading mip or a counter reads the clock. One that the hart lacks traps, as `word`.
    u64 read_csr(u32 number, u32 word);

    /// After anything but an instruction has changed the mode, mstatus, satp or the PMP.
    void follow_registers();

    /// The virtual address of the load or store that the bus is serving.
    [[nodiscard]] u64 accessed() const { return accessed_; }

    void transfer(Archive& archive);

    // For the units that execute instructions. No access crosses a line.
    [[gnu::always_inline]] bool read_physical(u64 physical, void* data, u32 bytes) {
        const Shortcuts::Entry& entry = shortcuts->entries[Shortcuts::index(physical)];
        if (entry.for_loads != Shortcuts::key(physical)) [[unlikely]]
            return bus.load(physical, data, bytes);
        std::memcpy(data, std::bit_cast<const u8*>(physical + entry.to_host), bytes);
        return true;
    }
    [[gnu::always_inline]] bool write_physical(u64 physical, const void* data, u32 bytes) {
        const Shortcuts::Entry& entry = shortcuts->entries[Shortcuts::index(physical)];
        if (entry.for_stores != Shortcuts::key(physical)) [[unlikely]]
            return bus.store(physical, data, bytes);
        std::memcpy(std::bit_cast<u8*>(physical + entry.to_host), data, bytes);
        return true;
    }
    [[gnu::always_inline]] void read(u64 address, void* data, u32 bytes) {
        accessed_ = address;
        if (!read_physical(mmu.translate(address, Purpose::kLoad), data, bytes)) raise(Cause::kLoadFault, address);
    }
    [[gnu::always_inline]] void write(u64 address, const void* data, u32 bytes) {
        accessed_ = address;
        if (!write_physical(mmu.translate(address, Purpose::kStore), data, bytes)) raise(Cause::kStoreFault, address);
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

    /// For host code: runs and retires an instruction, and returns a `riscv::Stop`, which is kNone to go on.
    static u32 native_step(Core& core, const riscv::Instruction& instruction) noexcept;

    /// The region that the pc is in. The pc is translated on the way into one, at an indirect jump, and as a turn
    /// begins.
    struct Window {
        Code* code = nullptr;
        u64 start = 0;  // virtual
        bool is_stale = true;
    };

    Hart hart{};
    Bus& bus;
    const Shortcuts* shortcuts = nullptr;
    const Jumps* const jumps;
    Window window;
    i32 fuel = 0;  // in host code: four for each instruction that is left of this run
    const u32 id;
    Mmu mmu{*this};

private:
    class Interpreter;

    // core.cpp
    bool run_until_end();
    [[nodiscard]] u64 word_of_pc() const { return (hart.pc - window.start) / 2; }
    [[nodiscard]] bool has_pc_in_window() const { return !window.is_stale && window.code->region.holds(word_of_pc()); }
    bool move_window();
    riscv::Instruction fetch_alone();
    bool execute(const riscv::Instruction& instruction);
    void enter_native(const u8* native);
    void count_fuel() { hart.retired = end_ - u64(fuel / 4); }
    u64 execute_atomic(u32 word);

    // system.cpp
    u64 execute_system(u32 word);  // returns the next pc
    u64 return_from_trap(u32 word);
    void fence_translations(u32 word);
    void switch_to(Mode mode);
    void enter_handler(u64 cause, u64 value, bool is_delegated);
    void take_exception(const Trap& trap);
    void require_handler(u64 handler, const Trap& trap);

    // csr.cpp
    void execute_csr(u32 word);
    [[nodiscard]] bool may_reach_csr(u32 number) const;
    void write_csr(u32 number, u64 value, u32 word);
    u64* plain_csr(u32 number);
    [[nodiscard]] u64 counted(u64 counter);
    void set_status(u64 value);
    void inhibit_counters(u64 value);

    CodeStore& code_;
    u64 end_ = 0;  // of this run, in retired instructions
    bool yields_ = false;
    u64 accessed_ = 0;
    std::optional<u64> known_handler_;  // one that has memory behind it
    std::exception_ptr thrown_;         // in host code, through which it cannot pass
};

inline void require_legal(bool condition, u32 word) {
    if (!condition) [[unlikely]]
        Core::raise(Cause::kIllegalInstruction, word);
}

/// The fields of a load or a store of the float unit. Other sizes than 2, 4, 8 and 16 mean the vector unit.
struct FloatTransfer {
    explicit FloatTransfer(u32 word);

    bool is_store;
    u8 reg, base;
    u32 bytes;
    i32 offset;
};

void execute_float(Core& core, u32 word);
void execute_float_transfer(Core& core, u32 word);
void execute_vector(Core& core, u32 word);
void execute_vector_transfer(Core& core, u32 word);

}  // namespace ttcpu::x280
