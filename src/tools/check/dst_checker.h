// The handshake by which math and the packer share Dst, and the origin of numbers that are not finite.
#pragma once

#include "tools/check/complaints.h"

namespace ttcpu::check {

/// tile_regs_acquire, _commit, _wait and _release are instructions on one semaphore. Manual: SyncUnit.md.
class DstProtocol {
public:
    DstProtocol(tensix::Coprocessor& tensix, Complaints& complaints) : tensix_(tensix), complaints_(complaints) {}

    [[nodiscard]] bool is_of_interest(u32 word) const;
    [[nodiscard]] bool is_math_write(u32 word) const;  // to Dst, by the matrix or the vector unit

    void begin_launch() { state_ = {}; }
    void on_instruction(const PlacePtr& place, u32 thread, u32 word);
    void on_pack(const PlacePtr& place, tensix::DstRows rows);
    void end_launch();

private:
    struct State {
        bool is_set_up, is_acquired, is_awaited;
        u32 commits;
        PlacePtr acquire, last_write, last_commit;
    };

    void on_math_write(const PlacePtr& place);
    void on_acquire(const PlacePtr& place);
    void complain(std::string_view rule, const PlacePtr& place, std::string_view text, const PlacePtr& write = {});

    tensix::Coprocessor& tensix_;
    Complaints& complaints_;
    State state_{};
};

/// Follows, for each tile of Dst, which instruction first gave it a NaN or an infinity.
class NonFiniteOrigins {
public:
    explicit NonFiniteOrigins(tensix::Coprocessor& tensix) : tensix_(tensix) {}

    void begin_launch() { makers_ = {}; }
    void on_write(const PlacePtr& place, u32 thread);

    /// The makers of what the packer now reads: of a NaN, and of an infinity.
    [[nodiscard]] std::array<PlacePtr, 2> on_pack(tensix::DstRows rows);

private:
    [[nodiscard]] std::array<bool, 2> scan(tensix::DstRows rows);

    tensix::Coprocessor& tensix_;
    std::array<std::array<PlacePtr, 2>, 16> makers_;
};

}  // namespace ttcpu::check
