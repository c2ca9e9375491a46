// All that is checked of one tile's coprocessor. It is the checker's only listener to that, as each costs a call for
// every instruction.
#pragma once

#include <memory>

#include "tools/check/hazard_checker.h"
#include "tools/check/known_operations.h"

namespace ttcpu::check {

/// The checks that need nothing but a coprocessor.
class UnitChecks : public Listener {
public:
    /// With `hears_all`, it spares no instruction.
    UnitChecks(tensix::Coprocessor& tensix, TensixReports& reports, UnsetBytes& l1, bool hears_all);

    void begin_launch();
    /// See HazardChecker.
    void on_hart_load(Origin origin, u32 address, const std::function<bool()>& polls) {
        hazards_.on_hart_load(origin, address, polls);
    }

    [[nodiscard]] ProbeSet probes() const override { return {Probe::kTensix}; }
    void on_transfer(Origin origin, const Transfer& transfer) override;
    void on_tensix_access(Origin origin, Access access, u32 address, u32 bytes) override;
    void on_tensix_instruction(Origin origin, u32 thread, u32 word) override;
    void on_tensix_fault(Origin origin, u32 thread, u32 word) override;
    void on_tensix_expansion(Origin origin, u32 thread, u32 word) override;
    void on_coprocessor_store(Origin origin, u32 address, u32 bytes) override;

protected:
    /// It must set the bytes of a store.
    virtual void check_access(Origin origin, Access access, u32 address, u32 bytes) = 0;
    /// For one that writes Dst or uses a semaphore. An operation that goes unheard has its first write checked at once.
    virtual void check_turn(Origin origin, u32 thread, u32 word) = 0;

private:
    const VectorUse& use_of(u32 word);
    void on_other_instruction(const Issued& issued);

    tensix::Coprocessor& tensix_;
    const Sorts sorts_;
    std::array<RowCounters, tensix::kThreads> counters_{};
    InitChecker inits_;
    HazardChecker hazards_;
    UnsetFlow flow_;
    KnownOperations known_;
    const bool hears_all_;
    bool has_backdoor_ = true;
    std::array<VectorUse, 512> vector_uses_{};  // by a hash of the word
};

class TileChecker;
struct Options;

class TensixChecker final : TensixReports, public UnitChecks {
public:
    /// It attaches itself to the checker's worker, for as long as it lasts.
    TensixChecker(TileChecker& checker, Options options);
    ~TensixChecker() override;
    TensixChecker(const TensixChecker&) = delete;
    TensixChecker& operator=(const TensixChecker&) = delete;

    void begin_launch();

    void on_transfer(Origin origin, const Transfer& transfer) override;
    void on_tensix_access(Origin origin, Access access, u32 address, u32 bytes) override;
    void on_tensix_instruction(Origin origin, u32 thread, u32 word) override;
    void on_tensix_fault(Origin origin, u32 thread, u32 word) override;
    void on_tensix_expansion(Origin origin, u32 thread, u32 word) override;
    void on_coprocessor_store(Origin origin, u32 address, u32 bytes) override;

private:
    /// The calls that are not inlined, and that led to an instruction.
    struct Callers {
        u32 key;  // the context and the hart; 0 for none
        metal::ComputeCall call;
    };

    [[nodiscard]] bool is_checking() const;
    [[nodiscard]] const metal::ComputeCall& inlined_call_at(u32 hart, u32 pc) const;

    void check_access(Origin origin, Access access, u32 address, u32 bytes) override;
    void check_turn(Origin origin, u32 thread, u32 word) override;
    void report(const Mistake& mistake, const std::function<Words()>& word) override;
    metal::ComputeCall call_at(Origin origin) override;
    bool may_share_code(u32 hart, const metal::ComputeCall& init, const metal::ComputeCall& operation) override;
    Cause make_unset(Origin origin, std::string_view what) override;
    Cause carry(Cause cause, Origin origin) override;

    TileChecker& checker_;
    bool checks_mistakes_;
    std::array<std::shared_ptr<const metal::ComputeCalls>, 8> calls_;  // by hart; null for all but compute kernels
    std::array<Callers, 16> callers_{};
};

}  // namespace ttcpu::check
