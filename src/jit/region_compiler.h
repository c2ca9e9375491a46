// Lays a region's instructions out along the ways that they mostly go, and compiles its jumps, for any kind of core.
// Fuel is charged only on the way into an entry, so straight-line code does no accounting.
#pragma once

#include "jit/emitter.h"

namespace ttcpu::jit {

class RegionCompiler : public Emitter {
public:
    using Emitter::Emitter;

    /// Gives each entry's word, and its offset in the code.
    std::vector<std::pair<u32, u32>> compile();

protected:
    /// Whether the code of a load or a store mostly calls out.
    [[nodiscard]] virtual bool access_makes_call(u32 /*word*/) const { return false; }
    /// Sets the site's reach, before a probe is asked about a load or a store.
    virtual void foresee_access() {}
    /// Whether `emit_transfer` takes this instruction of the float unit.
    [[nodiscard]] virtual bool transfers_float(const riscv::Instruction& /*one*/) const { return false; }
    /// A load, a store or a Tensix instruction.
    virtual void emit_transfer() = 0;
    virtual void note_poll_pass() {}
    /// Goes on in the host code for the pc in ax, with all guest registers at home. `missed` needs ax kept.
    virtual void look_up_jump(x86::Label missed) = 0;

    /// Does the load or the store in hand there.
    void transfer(const x86::Operand& memory);

private:
    using Next = std::optional<u32>;  // the word whose code is to follow at once

    struct Start {
        x86::Label label{};
        std::optional<u32> offset;
    };

    /// The less usual way of a branch.
    struct Side {
        x86::Label label;
        Site site;
        bool is_taken;
    };

    [[nodiscard]] bool is_inline(const riscv::Instruction& one) const;
    [[nodiscard]] bool makes_call(u32 word) const;
    u32 emit_entry(u32 word);
    void emit_from(Next next);
    void emit_side();
    Next emit_instruction();
    Next emit_step(const u8* step);

    void set_to_address(i32 at);
    [[nodiscard]] i32 offset_after() const { return offset() + i32(instruction().bytes()); }
    [[nodiscard]] Next word_on_way(bool is_taken) const;
    Next go(bool is_taken);
    Next go_within(u32 word, bool may_loop);
    void pay_and_test();
    void jump_afar(bool may_loop);
    Next emit_indirect_jump();
    x86::Label label_of_side(bool is_taken);
    Next emit_branch();

    void load_from(const x86::Operand& memory);
    void store_to(const x86::Operand& memory);

    std::vector<Start> starts_;  // of entries, by word
    std::vector<Side> sides_;
    // They expect the pc in ax.
    const x86::Label out_of_fuel_afar_ = new_label(), needs_code_ = new_label();
};

}  // namespace ttcpu::jit
