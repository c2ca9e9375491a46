// Whose memory an access touches: a circular buffer's, a tensor's, TT-Metal's own, or nobody's.
#pragma once

#include "tools/check/complaints.h"

namespace ttcpu::check {

/// An address as the allocator counts them.
struct Location {
    bool is_in_dram;
    u64 address;
    u32 bank = 0, banks = 0;  // none if they are not known
};

/// Which bank lies where, from the tables in a processor's RAM that its kernel finds pages by.
class Banks {
public:
    Banks(const Floorplan& floorplan, const riscv::Hart& hart, const metal::Symbols& symbols);

    [[nodiscard]] Location locate(Node node, u64 address) const;

private:
    struct Bank {
        u32 number, offset;
    };
    std::multimap<std::pair<NodeKind, u8>, Bank> banks_;
    std::array<u32, 2> counts_{};
};

struct Reach {
    const PlacePtr& place;
    Act act;
    Location at;
    u32 bytes;
};

class Bounds {
public:
    enum class Owner : u8 { kNobody, kMetal, kCircularBuffer, kTensor };

    Bounds(const Scene& scene, Complaints& complaints) : scene_(scene), complaints_(complaints) {}

    void begin_launch(const metal::Launch& launch, u32 unreserved_start,
                      std::shared_ptr<const metal::Allocations> tensors);

    /// It is checked like a circular buffer's memory.
    void add_scratchpad(u32 address, u32 bytes) {
        scratchpads_.push_back({address, u64{address} + bytes, Owner::kCircularBuffer});
    }

    /// False, after a complaint, if the access leaves what its address was worked out from.
    bool stays_in_origin(const Reach& reach, Pointer pointer);

    /// Of this tile's L1, or of DRAM. It does not complain.
    [[nodiscard]] Owner owner(Location at, u32 bytes);
    void complain_of_stray(const Reach& reach);
    void check_reserved_write(const Reach& reach);

    [[nodiscard]] const metal::Allocation* tensor_at(Location at) const;
    [[nodiscard]] bool starts_tensor(u32 address) const;
    [[nodiscard]] std::optional<u32> buffer_at(u64 address) const;
    [[nodiscard]] const std::shared_ptr<const metal::Allocations>& tensors() const { return tensors_; }

private:
    struct Span {
        u64 start = 0, end = 0;
        Owner owner = Owner::kNobody;
    };

    [[nodiscard]] Span span_at(Location at) const;
    void complain_of_buffer(const Reach& reach, u32 buffer);
    void complain_of_tensor(const Reach& reach, const metal::Allocation& tensor);

    const Scene& scene_;
    Complaints& complaints_;
    metal::Launch launch_{};
    u32 unreserved_start_ = 0;
    std::shared_ptr<const metal::Allocations> tensors_;
    std::vector<Span> scratchpads_;
    std::array<Span, 4> recent_;  // in L1
    u32 next_recent_ = 0;
};

}  // namespace ttcpu::check
