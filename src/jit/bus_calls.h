// What native code calls to reach the bus. Each call returns a `Stop`, which is kNone to go on.
#pragma once

#include "jit/riscv_compiler.h"
#include "riscv/execute.h"

namespace ttcpu::jit {

using riscv::Core;
using riscv::Stop;

/// Exceptions cannot pass through native code.
[[gnu::noinline, gnu::cold]] inline u32 note_thrown(Core& core) noexcept {
    *core.thrown = std::current_exception();
    return u32(Stop::kFaulted);
}

constexpr u32 stop_unless(bool done) { return u32(done ? Stop::kNone : Stop::kStalled); }

constexpr bool is_register_word(u32 address) {
    return address >= riscv::kLocalBase + riscv::kMostLocalBytes && address % 4 == 0;
}

/// `Usual::of(core)` gives the core's bus if it is of that class. If the class is final, its functions are inlined.
template <class Usual>
struct CallsTo {
    [[gnu::flatten]] static u32 push(Core& core, u32 word) noexcept try {
        auto* const usual = Usual::of(core);
        return stop_unless(usual != nullptr ? usual->push_instruction(core, word)
                                            : core.bus->push_instruction(core, word));
    } catch (...) {
        return note_thrown(core);
    }

    [[gnu::flatten]] static u32 load_word(Core& core, u32 address, u32 rd) noexcept try {
        auto* const usual = is_register_word(address) ? Usual::of(core) : nullptr;
        const riscv::Loaded loaded = usual != nullptr ? usual->load(core, address, 4) : load(core, address, 4);
        if (loaded.done) core.hart->x[rd] = loaded.value;
        return stop_unless(loaded.done);
    } catch (...) {
        return note_thrown(core);
    }

    /// Most stores only fill in a NoC request, which needs no stack frame.
    static u32 store_word(Core& core, u32 address, u32 value) noexcept {
        auto* const usual = address % 4 == 0 ? Usual::of(core) : nullptr;
        u32* const latch = usual != nullptr ? usual->latch_at(address) : nullptr;
        if (latch == nullptr) return store_with_effect(core, address, value);
        *latch = value;
        return u32(Stop::kNone);
    }

    [[gnu::flatten, gnu::noinline]] static u32 store_with_effect(Core& core, u32 address, u32 value) noexcept try {
        auto* const usual = is_register_word(address) ? Usual::of(core) : nullptr;
        return stop_unless(usual != nullptr ? usual->store(core, address, 4, value) : store(core, address, 4, value));
    } catch (...) {
        return note_thrown(core);
    }

    static constexpr BusCalls kAll{push, load_word, store_word};
};

}  // namespace ttcpu::jit
