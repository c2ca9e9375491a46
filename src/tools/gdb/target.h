// The card under a debugger. It follows each instruction and write of the workers that run the user's kernels, keeps
// their history, and calls its controller wherever the card could be held. That needs the card to run on one thread.
#pragma once

#include "riscv/execute.h"
#include "tools/gdb/history.h"
#include "tools/gdb/images.h"
#include "tools/gdb/queue_log.h"
#include "tools/hang/waits.h"

namespace ttcpu::debug {

class Target final : public Listener {
public:
    /// The card stands still for as long as one of these calls takes.
    class Controller {
    public:
        virtual void on_new_image(Processor processor) = 0;
        virtual void before_instruction(Processor processor, bool may_stall, bool repeats_poll) = 0;
        virtual void after_instruction(Processor processor, bool has_retired) = 0;
        virtual void between_turns() = 0;

        /// The exception: this comes before the access, in the middle of something else. Returns whether it matters.
        virtual bool on_touch(const Touch& touch) = 0;

    protected:
        ~Controller() = default;
    };

    /// A NoC request, and when its processor first looked at a counter that shows it done.
    struct Flight {
        noc::Request request;
        History::Position start;
        std::optional<History::Position> end;
    };

    /// It attaches itself to the machine, until it is released.
    Target(const Scene& scene, Images& images, Controller& controller);
    ~Target() override;

    /// Returns to the present, and lets the card run as it would without a debugger.
    void release();

    /// Whether the card has such a processor, and it has run.
    [[nodiscard]] bool has(Processor processor) const;

    /// Those that are in a kernel.
    [[nodiscard]] std::vector<Processor> running() const;
    [[nodiscard]] bool is_running(Processor processor) const;

    [[nodiscard]] const Placement& placement(Processor processor) const;
    [[nodiscard]] riscv::Hart& hart(Processor processor) const;
    [[nodiscard]] u32 shown_pc(Processor processor) const { return placement(processor).shown(hart(processor).pc); }

    /// As the processor sees memory. Nothing where reading would change something.
    [[nodiscard]] std::optional<u32> read_word(Processor processor, u32 address) const;
    /// Only L1 and the processor's own RAM.
    bool write(Processor processor, u32 address, std::span<const u8> bytes);
    /// After a change by the debugger, which may end a wait.
    void wake(TileId id);

    /// The requests of this core that were made, and not yet waited for.
    [[nodiscard]] std::vector<noc::Request> in_flight(TileId tile) const;

    /// When the Tensix instructions that the processor has issued so far were over. Nothing if they are not yet.
    [[nodiscard]] std::optional<History::Position> settled(Processor processor, History::Position position) const;

    const Scene& scene;
    History history;

    [[nodiscard]] ProbeSet probes() const override {
        return {Probe::kTurns, Probe::kCounters, Probe::kTensix, Probe::kNoc, Probe::kX280Steps};
    }
    void before_harts(TileId id) override;
    void after_harts(TileId id) override;
    void after_round(std::span<const TileId> tiles) override;
    void on_counter_write(Origin origin, u32 address, u32 value) override;
    void on_tensix_access(Origin origin, Access access, u32 address, u32 bytes) override;
    void on_tensix_instruction(Origin origin, u32 thread, u32 word) override;
    void on_noc_request(const noc::Request& request) override;
    void on_noc_arrival(TileId id, const noc::Packet& packet) override;
    void on_noc_fill(TileId id, const noc::Packet& request) override;
    [[nodiscard]] bool wants_x280_steps(const l2cpu::Tile& /*tile*/) const override { return false; }
    void before_x280_write(l2cpu::Tile& cluster, l2cpu::Spot spot, u32 bytes, bool is_for_cache) override;

private:
    struct Tile;

    struct Follower final : Listener {
        [[nodiscard]] ProbeSet probes() const override { return {Probe::kInstructions}; }
        void before_instruction(riscv::Core& core, const riscv::Instruction& instruction) override;
        void after_instruction(riscv::Core& core, const riscv::Instruction& instruction, riscv::Flow flow) override;
        void on_instruction_fault(riscv::Core& core) override;

        Target* target = nullptr;
        Tile* tile = nullptr;
        Processor processor{};
        Placement placement;
        u64 launch = 0;  // the last that it took part in
        bool was_in_firmware = true, repeats_poll = false;
    };

    struct Tile {
        HartTile* hardware;
        Worker* worker;  // null unless it is one, and is followed
        std::array<Follower, Harts::kMost> followers;
        std::unique_ptr<tensix::State> tensix_before;
        std::deque<Flight> flights;
        std::array<QueueLog, tensix::kThreads> queues;
        bool needs_waking;
    };

    Tile& tile(TileId id);
    [[nodiscard]] bool is_firmware(u32 pc) const;
    [[nodiscard]] bool is_service(HartTile& worker) const;
    const Image* image_of(Worker& worker, u32 hart);
    void enter_kernel(Follower& follower);
    void begin_launch();
    void end_instruction(Tile& state, bool has_retired);
    void note_access(riscv::Core& core, const Touch& touch);
    void note_barrier(Origin origin, noc::Niu::CounterPlace counter);
    void note_in_l1(const Touch& touch);
    void note_queues(Tile& state) const;

    Images& images_;
    Controller& controller_;
    std::vector<std::unique_ptr<Tile>> tiles_;
    u64 launch_ = 0;
    bool is_in_instruction_ = false, is_released_ = false;
};

}  // namespace ttcpu::debug
