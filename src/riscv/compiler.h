// What turns regions into host code. src/jit has one for x86-64; the interpreter is its twin, and stands in elsewhere.
#pragma once

#include "base/types.h"

namespace ttcpu::jit {
class Emitter;
}

namespace ttcpu::riscv {

struct Core;
struct Instruction;
class Translation;

/// Why a hart stopped running. Host code returns these numbers.
enum class Stop : u8 {
    kNone,
    kOutOfFuel,
    kPollLoop,
    kStalled,
    kPaused,
    kYielded,  // for a reason that the tool which runs it knows
    // The rest only end a stay in host code.
    kFaulted,
    kNeedsCode,
    kUnforeseen,   // the instruction at the pc is to be interpreted
    kChangedCode,  // the instruction at the pc is done, though not retired, and has written to code
};

/// Runs the core from its pc, whose code is given, and returns a `Stop`.
using NativeEntry = u32 (*)(Core* core, const u8* native);

/// Runs and retires a whole instruction for host code, and returns a `Stop`. That is kNone to go on with the next word.
using NativeStep = u32 (*)(Core& core, const Instruction& instruction);

/// A tool's part in host code. It adds a few host instructions for what is common, and all else goes to a step, which
/// is the tool's plain twin. Such code stays within its region, and keeps all guest registers in memory.
/// An object of this class has no state and is static, since its address names the code that it makes.
class CompiledProbe {
public:
    /// Null if the instruction in hand needs no step, as far as the compiler can tell.
    [[nodiscard]] virtual NativeStep step_needed(const jit::Emitter& code) const = 0;
    /// The one behind `Emitter::to_step`.
    [[nodiscard]] virtual NativeStep step() const = 0;

    /// For each instruction that needs none, before it has any effect.
    virtual void before(jit::Emitter& /*code*/) const {}
    /// Then for each way that a branch or a direct jump can go, if `follows_ways`.
    virtual void on_way(jit::Emitter& /*code*/, bool /*is_taken*/) const {}
    [[nodiscard]] virtual bool follows_ways() const { return false; }

    /// They move what it keeps in host registers: at each entry and exit, and around calls.
    virtual void load_registers(jit::Emitter& /*code*/) const {}
    virtual void save_registers(jit::Emitter& /*code*/) const {}

protected:
    ~CompiledProbe() = default;
};

/// What every compiler has, whichever cores it serves.
class CodeRoom {
public:
    virtual ~CodeRoom() = default;

    /// For each word that has run, so many instructions are interpreted before a region is compiled.
    [[nodiscard]] virtual u32 patience() const = 0;

    /// Whether its code is filling the room that it has.
    [[nodiscard]] virtual bool is_crowded() const = 0;

    /// Frees the code of all regions.
    virtual void clear() = 0;
};

class Compiler : public CodeRoom {
public:
    [[nodiscard]] virtual NativeEntry entry() const = 0;

    /// `core` is of the translation's target.
    virtual void compile(Translation& translation, Core& core) = 0;
};

}  // namespace ttcpu::riscv
