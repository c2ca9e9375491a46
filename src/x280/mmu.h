// Translation and protection. The TLB is the manual's second level, and is coherent with nothing: only sfence.vma, or
// another page, drops an entry. Manual: L2CPUTile/Caches.md.
#pragma once

#include <bitset>
#include <vector>

#include "base/archive.h"
#include "x280/hart.h"
#include "x280/page_table.h"

namespace ttcpu::x280 {

class Core;

class Mmu {
public:
    static constexpr u32 kEntries = 1024;

    /// What the TLB and the PMP have already allowed. It goes when its entry of the TLB does, so it changes no result.
    struct alignas(32) Shortcut {
        static constexpr u64 kNone = ~u64{0};

        std::array<u64, 3> pages{kNone, kNone, kNone};  // by purpose
        u64 to_physical = 0;                            // what to add to an address
    };

    explicit Mmu(Core& core) : core_(core) {}

    static constexpr size_t index(u64 address) { return address / kPageBytes % kEntries; }

    /// Throws a page fault or an access fault.
    [[gnu::always_inline]] u64 translate(u64 address, Purpose purpose) {
        const Shortcut& shortcut = (purpose == Purpose::kFetch ? for_code : for_data)[index(address)];
        if (shortcut.pages[u8(purpose)] != page_of(address)) [[unlikely]]
            return look_up(address, purpose);
        return address + shortcut.to_physical;
    }

    /// After a change of the mode or of mstatus.
    void follow_mode();
    /// After a change of satp or of the PMP.
    void forget_shortcuts();

    /// sfence.vma.
    void fence(std::optional<u64> address, std::optional<u16> asid);

    void transfer(Archive& archive);

    Shortcut* for_data = nullptr;
    Shortcut* for_code = nullptr;

private:
    /// Who makes an access. Each has shortcuts of its own, so a trap drops none.
    enum View : u8 { kOfUser, kOfSupervisor, kOfSupervisorWithSum, kOfMachine, kViews };

    struct Tlb {
        std::array<Leaf, kEntries> leaves;
        std::bitset<512> has_large_page;  // by a hash of the gigabyte, which spares most fences a search
    };

    [[nodiscard]] View view_for(Purpose purpose) const;
    u64 look_up(u64 address, Purpose purpose);
    const Leaf& leaf_for(u64 address, Purpose purpose);
    void drop_shortcuts(size_t index);

    Core& core_;
    Tlb tlb_{};
    std::array<std::array<Shortcut, kEntries>, kViews> shortcuts_;
    std::bitset<kEntries> has_shortcuts_;
    std::vector<u16> with_shortcuts_;  // the same, as a list
};

[[noreturn, gnu::cold]] void raise_access_fault(Purpose purpose, u64 address);

}  // namespace ttcpu::x280
