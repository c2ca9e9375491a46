// Runs one tile in the order of virtual time: each hart has a clock, and whoever is earliest goes next.
#pragma once

#include "tools/findings/scene.h"
#include "tools/timing/core_run.h"
#include "tools/timing/event_queue.h"
#include "tools/timing/messages.h"
#include "tools/timing/pipeline.h"

namespace ttcpu::timing {

class TileClock final : Listener {
public:
    TileClock(const Scene& scene, HartTile& tile);
    ~TileClock() override;
    TileClock(const TileClock&) = delete;
    TileClock& operator=(const TileClock&) = delete;

    /// Something outside the model has written to the tile. What that woke starts at the next horizon.
    void touch() { is_touched_ = true; }

    /// Empties the harts' instruction caches and predictors, and has them probed as if they had just started.
    void forget_history() {
        for (Hart& hart : clocks_) hart.forget_history();
    }

    /// Returns the instructions retired.
    u64 run_until(u64 horizon, bool stops_at_launch);

    /// Takes in all that is due to happen, however late, and runs no hart.
    void land_packets(u64 horizon);

    void expect(u64 time, Event event) { events_.add(time, std::move(event)); }
    void send(const noc::Request& request);
    void send_over_link(const noc::Packet& packet);
    bool holds_instruction(u32 thread, u32 word);

    [[nodiscard]] u64 next_time(bool of_harts_too) const;
    [[nodiscard]] bool expects_anything() const { return !events_.empty() || unanswered_ != 0; }

    /// Whether it has polled for a while, and expects nothing of the network.
    [[nodiscard]] bool only_polls() const { return !expects_anything() && tile_.backoff().is_silent(); }

    /// Takes back the time of its polling since then. Its wall clock goes on.
    void go_back_to(u64 time);

    /// For a card with nothing else to do: the wall clock jumps for long naps, and a silent router gets a turn.
    /// False if there is neither.
    bool wake_on_quiet_card();

    /// For the model to take between rounds. A run is listed when it starts, and again, with its end, when it ends.
    std::vector<Departure> departures;
    std::vector<std::pair<std::shared_ptr<CoreRun>, bool>> runs;

private:
    struct Hart {
        Hart(const HartCosts& costs, u32 index) : pipeline(costs, index) {}

        void forget_history() {
            pipeline.forget_code();
            next_probe = probe_gap = 0;
        }

        Pipeline pipeline;
        std::span<u64> running;  // empty outside a launch's kernel
        u32 text_start = 0;
        u32 return_pc = 0;  // to the firmware; 0 while it is there
        u32 probe_gap = 0;
        u64 next_probe = 0;
        u64 nap_began = kNever, nap_ends = kNever;
        WaitCause cause = WaitCause::kOther;
        u64* stall_cycles = nullptr;  // that its present wait adds to
    };

    // tile_clock.cpp: the order of things, and the NoC.
    [[nodiscard]] u32 awake() const { return is_asleep_ ? 0 : harts_.runnable(); }
    void tell_backoff(u64 retired);
    void take_event();
    void notice_wakes(u64 time);
    void take_turn(u32 n);
    void name_wait(u32 n, std::span<const u32> watched);
    void nap(u32 n);
    Departure& depart(const noc::Packet& header);
    [[nodiscard]] ProbeSet probes() const override { return {Probe::kCounters, Probe::kTensix}; }
    void on_counter_write(Origin origin, u32 address, u32 value) override;
    void on_transfer(Origin /*origin*/, const Transfer& transfer) override { tensix_->on_transfer(transfer.format); }
    void on_tensix_access(Origin /*origin*/, Access /*access*/, u32 /*address*/, u32 bytes) override {
        tensix_->on_access(bytes);
    }
    void on_tensix_instruction(Origin /*origin*/, u32 thread, u32 word) override {
        tensix_->on_instruction(thread, word);
    }

    // tile_clock_harts.cpp: a hart's instructions.
    riscv::Verdict run(riscv::Core& core, riscv::WatchList& watched);
    riscv::Verdict probe(riscv::Core& core, u32 limit, riscv::WatchList& watched);
    riscv::Verdict run_listened(riscv::Core& core, riscv::WatchList& watched);
    riscv::Stop run_interpreted(riscv::Core& core, Hart& hart);
    riscv::Stop run_compiled(riscv::Core& core, Hart& hart);
    [[nodiscard]] Pipeline::Bounds bounds(const Hart& hart, bool is_single = false) const;
    const riscv::Instruction& run_locally(riscv::Core& core, Hart& hart, bool is_single);
    riscv::Stop finish(riscv::Core& core, Hart& hart, const riscv::Instruction& instruction);
    static riscv::Stop finish_natively(riscv::Core& core, const riscv::Instruction& instruction);
    static riscv::Stop push_natively(riscv::Core& core, const riscv::Instruction& instruction);
    static riscv::Stop reach_natively(riscv::Core& core, const riscv::Instruction& instruction);
    [[nodiscard]] bool lets_others_go_first(const riscv::Core& core, const riscv::Instruction& instruction) const;
    riscv::Flow time_instruction(riscv::Core& core, Hart& hart, const riscv::Instruction& instruction);
    std::optional<riscv::Verdict> after_backward_jump(riscv::Core& core, const riscv::Instruction& jump,
                                                      riscv::WatchList& watched);
    riscv::Flow time_push(riscv::Core& core, Hart& hart, const riscv::Instruction& instruction);
    riscv::Flow carry_out(riscv::Core& core, Hart& hart, const riscv::Instruction& instruction);
    template <class Access>
    riscv::Flow reach_out(riscv::Core& core, Hart& hart, const riscv::Instruction& instruction, u32 address,
                          Access access);
    riscv::Flow push(riscv::Core& core, Hart& hart, const riscv::Instruction& instruction, u32 thread);
    u32 time_vector_block(riscv::Core& core, Hart& hart, std::span<const u32> words);
    void wait_for_tensix(riscv::Core& core, Hart& hart, u64 until);
    void show_time(riscv::Core& core, const Hart& hart);

    // tile_clock_launches.cpp: following TT-Metal's firmware.
    [[nodiscard]] ProcessorRun* recording(u32 n) const;
    void look_for_launch();
    void follow_call(u32 n);
    void start_kernel(u32 n);
    void end_launch(u64 time);

    const Scene& scene_;
    HartTile& tile_;
    Harts& harts_;
    Worker* worker_;  // null for an Ethernet tile
    std::vector<Hart> clocks_;
    std::optional<TensixClock> tensix_;
    std::array<u64, tensix::kThreads> thread_due_{};
    EventList<Event> events_;
    u64 now_ = 0, horizon_ = 0, retired_ = 0;
    u64 limit_ = 0;                        // the time of whoever is next after the running hart
    riscv::WatchList* watched_ = nullptr;  // the running hart's
    riscv::Verdict verdict_{};             // behind Stop::kYielded
    u64 wall_clock_lead_ = 0, long_nap_ = 0;
    u32 known_runnable_ = 0, held_harts_ = 0;
    u32 unsent_ = 0, unanswered_ = 0;
    bool is_touched_ = false, has_acted_ = false, is_asleep_ = false, is_landing_ = false, saw_go_ = false;
    // On a simulator TT-Metal gives the second processor of a Blackhole Ethernet tile the work that a card's two share.
    bool works_for_two_ = false;
    u32 go_address_ = ~0U;                     // during a launch
    std::shared_ptr<CoreRun> run_, last_run_;  // the second is kept for its memory
};

}  // namespace ttcpu::timing
