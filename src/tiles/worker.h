// A Tensix tile: five harts and the coprocessor. Manual: TensixTile/BabyRISCV/README.md has the memory map.
#pragma once

#include "jit/compilers.h"
#include "tensix/coprocessor.h"
#include "tiles/hart_tile.h"
#include "tiles/mailboxes.h"

namespace ttcpu {

class Worker final : public HartTile, tensix::Surroundings {
public:
    static constexpr u32 kBrisc = 0, kFirstTrisc = 1, kNcrisc = 4;

    Worker(const ChipCommons& commons, Node node, const Kernels& kernels);

    /// Lets compiled RISC-V code call the vector unit's kernels directly.
    static jit::Shortcuts shortcuts(const TensixSpec& spec, const Kernels& kernels);

    [[nodiscard]] tensix::Coprocessor& tensix() { return tensix_; }
    /// For a policy: see Coprocessor::lagging. Those that lagged so far catch up.
    void let_threads_lag(u32 threads);
    /// Null if the core is another kind of tile's.
    static Worker* of(riscv::Core& core) {
        auto* const tile = static_cast<HartTile*>(core.bus);
        return tile->node().kind == NodeKind::kWorker ? static_cast<Worker*>(tile) : nullptr;
    }

    [[nodiscard]] u64 tensix_instructions() const override { return tensix_.executed(); }
    void transfer(Archive& archive) override;

    riscv::Loaded load(riscv::Core& core, u32 address, u32 bytes) override;
    bool store(riscv::Core& core, u32 address, u32 bytes, u32 value) override;
    bool push_instruction(riscv::Core& core, u32 word) override;
    riscv::Route route(const riscv::Core& core, Access access, u32 address) override;
    [[nodiscard]] riscv::Route::Call push_call(const riscv::Core& core) const override;
    [[nodiscard]] RunCall run_call(std::span<const u32> words) const override;
    /// `push_instruction` for the TRISC of that thread, if the word only joins a backlog. Else it does nothing, and
    /// returns false.
    bool queue_instruction(const riscv::Core& core, u32 thread, u32 word) {
        return flag(tensix_.backlog, thread) &&
               tensix::Coprocessor::enqueue(tensix_.threads[thread], pushed_by(core, kFirstTrisc + thread, word));
    }
    /// `push_instruction` for a known hart and thread.
    [[gnu::always_inline]] bool push(riscv::Core& core, u32 hart, u32 thread, u32 word) {
        const bool done = tensix_.push(thread, word, [&] { return pushed_by(core, hart, word); });
        // Only the vector unit's words have shortcuts, and they come together.
        const bool opens_shortcuts = tensix_.isa.dispatch_of(word).unit == tensix::Unit::kVector && hart != kBrisc &&
                                     tensix_.is_unhindered(thread);
        core.shortcut_context = opens_shortcuts ? &tensix_.vector : nullptr;
        return done;
    }
    /// Some of the first words, or 0 if the queue is full.
    u32 push_some(riscv::Core& core, std::span<const u32> words);
    /// `store` for a word of the coprocessor's, in a block that the hart reaches.
    bool store_word(map::Block block, riscv::Core& core, u32 address, u32 value);
    u32 read_status(riscv::Core& core, u32 csr) override;
    [[nodiscard]] riscv::Polling polling(u32 address) const override;

private:
    struct State {
        Mailboxes mailboxes;
        u32 watch_coprocessor;  // parked harts that read its registers
    };

    // worker.cpp: what only harts reach.
    static tensix::Pushed pushed_by(const riscv::Core& core, u32 hart, u32 word) {
        return {word, core.hart->pc, core.context, u8(hart), hart == kBrisc};
    }
    bool push_to_thread(riscv::Core& core, u32 thread, u32 word);
    [[nodiscard]] map::Block block_at(u32 address, u32 hart) const;
    riscv::Loaded load_any_size(u32 hart, u32 address, u32 bytes);
    bool store_any_size(riscv::Core& core, u32 address, u32 bytes, u32 value);
    void announce_store(const riscv::Core& core, u32 address, u32 bytes) const;
    riscv::Loaded load_coprocessor(map::Block block, u32 hart, u32 address);
    bool store_coprocessor(map::Block block, riscv::Core& core, u32 address, u32 value);
    riscv::Loaded load_thread_sync(u32 thread, u32 address);
    void store_thread_sync(riscv::Core& core, u32 address, u32 value);
    bool store_mop_config(u32 thread, u32 address, u32 value);
    riscv::Loaded load_mailbox(u32 hart, u32 address);
    bool store_mailbox(u32 hart, u32 address, u32 value);
    void on_reset(u32 hart) override;
    riscv::Loaded took(std::optional<u32> word);
    bool gave(bool done);
    u32& gpr(u32 hart, u32 address);
    u32 read_config(u32 address);
    void write_config(u32 address, u32 value);
    [[nodiscard]] bool must_sync(u32 hart, u32 tracked) const;
    void after_turn() override;
    void on_parked(u32 hart, std::span<const u32> watched) override;
    void after_delivery() override;
    void before_sleep() override;
    void on_probes_changed() override;

    // worker_control.cpp: what the NoC and the coprocessor reach too.
    u32 read_own_block(u32 address) override;
    void write_own_block(u32 address, u32 value, Origin origin) override;
    u32 read_own_control(control::Role role, u32 address) override;
    void write_own_control(control::Role role, u32 address, u32 value) override;
    void on_release(u32 hart) override;
    u8* shared_local_ram(u32 address);
    u32 read_debug_array();
    void command_mover(u32 command);
    [[nodiscard]] u32 reset_bit(u32 hart) const override;
    [[nodiscard]] std::optional<u32> reset_pc(u32 hart) const override;
    u32 read_register(u32 address) override { return read_word(address); }
    void write_register(u32 address, u32 value) override {
        write_word(address, value,
                   tensix_.listeners != nullptr ? tensix_.origin : Origin{0, id(), Origin::kCoprocessor});
    }
    void move(u32 to, u32 from, u32 bytes, u32 direction) override;
    bool holds_instruction(u32 thread, u32 word) override { return policy().holds_instruction(id(), thread, word); }

    State state_{};
    std::vector<u32> instruction_ram_;
    tensix::Coprocessor tensix_;
};

}  // namespace ttcpu
