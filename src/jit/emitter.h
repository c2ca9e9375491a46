// What the compiler and the probes share as they make a region's code. Host registers:
//   rbx the guest's registers   rbp the core   r12 the way to memory, which for a small core is L1   r14 the fuel
//   rax, rcx, rdx scratch.
// The other eight hold a loop's guest registers. Under a probe they are the probe's, and r13 points to its state.
#pragma once

#include <bit>
#include <functional>

#include "jit/plan.h"
#include "jit/x86_assembler.h"
#include "riscv/core.h"

namespace ttcpu::jit {

/// Where a kind of core keeps what it shares with host code.
struct Layout {
    u8 register_bytes;
    i32 x, pc;               // from rbx
    i32 fuel, region_start;  // from rbp
    const u8* step;          // as riscv::NativeStep, for that kind of core
};

class Emitter : public x86::Assembler {
public:
    /// What is known of every way to an instruction. An entry starts with none.
    struct Facts {
        u64 constants = 1;                           // a bit for each register whose value is in `values`
        std::array<u32, riscv::kSink + 1> values{};  // with their signs extended, in a wider register
        i32 unpaid = 0;                              // instructions since the fuel was last charged
        u64 of_probe = 0;  // for the probe to use. They must hold after `to_step` too, and any other step clears them.
    };

    /// The instruction in hand.
    struct Site {
        u32 word = 0;
        Facts facts;
        x86::Label done{};  // after its code
        /// Of a load or a store. When a probe's `before` is called the access is known to have that reach. If that is
        /// the hart's own RAM and the address is not known, eax has its offset there in units of the access, and
        /// for L1 likewise. The probe must keep eax.
        u8 reach = 0;
        std::optional<u32> address;
    };

    /// Only small cores have probes, which need one of the target's.
    Emitter(const u8* origin, const riscv::Translation& translation, Layout layout, Plan plan,
            riscv::Core* small_core = nullptr);
    virtual ~Emitter() = default;

    [[nodiscard]] const riscv::Instruction& instruction() const { return translation.region.instructions[site.word]; }
    [[nodiscard]] i32 offset_of(u32 word) const { return i32(word * translation.region.word_bytes); }
    [[nodiscard]] i32 offset() const { return offset_of(site.word); }
    [[nodiscard]] bool is_wide() const { return layout_.register_bytes == 8; }
    [[nodiscard]] riscv::Core& core() const { return *small_core_; }

    /// Where the like of `part` is in any hart's state, given a part of this core's `probe_state`.
    [[nodiscard]] x86::Address in_state(const void* part) const {
        return {x86::r13, i32(static_cast<const u8*>(part) - static_cast<const u8*>(core().probe_state))};
    }

    [[nodiscard]] std::optional<u32> constant(u8 reg) const;
    /// A host register or memory.
    [[nodiscard]] x86::Operand guest(u8 reg) const;
    /// The same, or its value if that is known.
    [[nodiscard]] x86::Operand value(u8 reg) const;
    /// The host register that holds it, or else `otherwise`.
    [[nodiscard]] x86::Register host_or(u8 reg, x86::Register otherwise) const;
    /// The same, after loading it there.
    x86::Register loaded(u8 reg, x86::Register scratch);
    void load_sum(x86::Register to, u8 reg, i32 addend);
    /// `from` is a register or a number.
    void set(u8 reg, const x86::Operand& from);
    void learn(u8 reg, std::optional<u32> value);

    /// Code that is rarely run. It is made after all else, with the site as it is now.
    x86::Label cold(std::function<void()> emit);
    /// A jump to here has the instruction done by the step, in place of the rest of its code.
    x86::Label to_step();

    /// The function gets the core and what `set_arguments` puts in rsi and rdx, and returns a `Stop`.
    void call_out(const u8* function, const std::function<void()>& set_arguments);

    Site site;
    const riscv::Translation& translation;
    const x86::Register ax, cx, dx;  // the scratch registers, as wide as the guest's

protected:
    /// On the way out. A jump between regions moves only the window's start, so this sets the rest of it.
    virtual void note_region() = 0;

    [[nodiscard]] x86::Operand region_start() const {
        return {layout_.register_bytes, {x86::rbp, layout_.region_start}};
    }
    [[nodiscard]] const Allocation& allocation() const { return plan_.allocations[plan_.words[site.word].allocation]; }
    void store_guests(const Allocation& some);
    /// Only those that a call spoils, and `result`, if that is given.
    void load_guests(const Allocation& some, std::optional<u8> result = {});

    /// Sets the host's flags by the fuel that is left, unless that is already paid for.
    void pay(i32 instructions);

    /// The probe's, or else the core's own.
    [[nodiscard]] const u8* usual_step() const;
    void call_step(const u8* step);

    /// With the pc at that offset in the region.
    void leave(riscv::Stop stop, i32 at);
    /// Makes the rarely run code, and the ways out.
    void emit_rest();

    Plan plan_;
    const riscv::CompiledProbe* const probe_;
    /// The first two expect a `Stop` in edx, and in ax the pc's offset or the pc. The last has the `Stop` in eax.
    const x86::Label leave_at_offset_ = new_label(), leave_at_pc_ = new_label(), leave_in_place_ = new_label();

private:
    struct Cold {
        x86::Label label;
        Site site;
        std::function<void()> emit;
    };

    [[nodiscard]] x86::Register host(size_t n) const;
    [[nodiscard]] x86::Operand home_of(u8 reg) const;
    [[nodiscard]] x86::Operand guest_pc() const { return {layout_.register_bytes, {x86::rbx, layout_.pc}}; }
    [[nodiscard]] x86::Operand saved_fuel() const { return x86::dword_at({x86::rbp, layout_.fuel}); }

    const Layout layout_;
    riscv::Core* const small_core_;
    std::vector<Cold> cold_;
};

/// Those that the entry saves, in order. An odd number keeps the stack aligned.
constexpr x86::Register kSavedRegisters[] = {x86::rbx, x86::rbp, x86::r12, x86::r13, x86::r14, x86::r15, x86::rcx};

/// The rest are rare, and left to the interpreter.
bool is_compiled_arithmetic(riscv::Op op, bool is_wide);
void emit_arithmetic(Emitter& code);

}  // namespace ttcpu::jit
