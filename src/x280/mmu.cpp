#include "x280/mmu.h"

#include "x280/core.h"

namespace ttcpu::x280 {
namespace {

[[noreturn, gnu::cold]] void raise_page_fault(Purpose purpose, u64 address) {
    constexpr std::array kCauses{Cause::kLoadPageFault, Cause::kStorePageFault, Cause::kFetchPageFault};
    Core::raise(kCauses[u8(purpose)], address);
}

constexpr u32 kGigabyteLevel = 2;
size_t hash_of_gigabyte(u64 address) { return (address >> 30) * 0x9E37'79B9'7F4A'7C15 >> 55; }

}  // namespace

void raise_access_fault(Purpose purpose, u64 address) {
    constexpr std::array kCauses{Cause::kLoadFault, Cause::kStoreFault, Cause::kFetchFault};
    Core::raise(kCauses[u8(purpose)], address);
}

Mmu::View Mmu::view_for(Purpose purpose) const {
    const Hart& hart = core_.hart;
    const bool is_data = purpose != Purpose::kFetch;
    switch (is_data && (hart.mstatus & kMprv) != 0 ? previous_mode(hart.mstatus) : hart.mode) {
        case Mode::kUser: return kOfUser;
        case Mode::kSupervisor: return is_data && (hart.mstatus & kSum) != 0 ? kOfSupervisorWithSum : kOfSupervisor;
        default: return kOfMachine;
    }
}

void Mmu::follow_mode() {
    for_data = shortcuts_[view_for(Purpose::kLoad)].data();
    for_code = shortcuts_[view_for(Purpose::kFetch)].data();
}

void Mmu::drop_shortcuts(size_t index) {
    for (const View view : {kOfUser, kOfSupervisor, kOfSupervisorWithSum}) shortcuts_[view][index] = {};
}

void Mmu::forget_shortcuts() {
    for (const u16 index : with_shortcuts_)
        for (auto& of_view : shortcuts_) of_view[index] = {};
    with_shortcuts_.clear();
    has_shortcuts_.reset();
}

const Leaf& Mmu::leaf_for(u64 address, Purpose purpose) {
    const Satp satp(core_.hart.satp);
    Leaf& entry = tlb_.leaves[index(address)];
    if (entry.has(Leaf::kValid) && entry.page == page_of(address) &&
        (entry.asid == satp.asid || entry.has(Leaf::kGlobal)))
        return entry;
    const auto leaf = walk(satp, address, [&](u64 physical) {
        u64 value = 0;
        const bool is_allowed = (core_.hart.pmp.rights(physical, false) & right_to(Purpose::kLoad)) != 0;
        if (!is_allowed || !core_.read_physical(physical, &value, sizeof value)) raise_access_fault(purpose, address);
        return value;
    });
    if (!leaf) raise_page_fault(purpose, address);
    drop_shortcuts(index(address));
    if (leaf->level > kGigabyteLevel) tlb_.has_large_page.set();
    if (leaf->level != 0) tlb_.has_large_page.set(hash_of_gigabyte(address));
    entry = *leaf;
    return entry;
}

u64 Mmu::look_up(u64 address, Purpose purpose) {
    const Hart& hart = core_.hart;
    const View view = view_for(purpose);
    u64 frame = page_of(address);
    u32 rights = kAllRights;
    if (view != kOfMachine && !Satp(hart.satp).is_bare()) {
        const Leaf& leaf = leaf_for(address, purpose);
        const bool is_its_own = leaf.has(Leaf::kUser) == (view == kOfUser);
        rights = leaf.flags >> 1 & kAllRights;
        if (!leaf.has(Leaf::kDirty)) rights &= ~right_to(Purpose::kStore);
        if (!is_its_own) rights &= ~right_to(Purpose::kFetch);
        // What only MXR allows gets no shortcut, so a change of MXR drops none.
        const bool reads_code = purpose == Purpose::kLoad && (hart.mstatus & kMxr) != 0;
        if ((!is_its_own && view != kOfSupervisorWithSum) || ((rights & right_to(purpose)) == 0 && !reads_code))
            raise_page_fault(purpose, address);
        frame = leaf.frame;
    }
    const u32 allowed = hart.pmp.rights(frame, view == kOfMachine);
    if ((allowed & right_to(purpose)) == 0) raise_access_fault(purpose, address);

    const size_t at = index(address);
    Shortcut& shortcut = shortcuts_[view][at];
    for (u32 one = 0; one < shortcut.pages.size(); ++one)
        shortcut.pages[one] = flag(rights & allowed, one) ? page_of(address) : Shortcut::kNone;
    shortcut.to_physical = frame - page_of(address);
    if (!has_shortcuts_[at]) with_shortcuts_.push_back(u16(at));
    has_shortcuts_[at] = true;
    return address + shortcut.to_physical;
}

void Mmu::fence(std::optional<u64> address, std::optional<u16> asid) {
    const auto drop_if_meant = [&](size_t at) {
        Leaf& leaf = tlb_.leaves[at];
        if (!leaf.has(Leaf::kValid) || (address && !leaf.covers(*address))) return;
        if (asid && (leaf.asid != *asid || leaf.has(Leaf::kGlobal))) return;
        leaf.flags = 0;
        drop_shortcuts(at);
    };
    if (address && !tlb_.has_large_page[hash_of_gigabyte(*address)]) return drop_if_meant(index(*address));
    for (size_t at = 0; at < kEntries; ++at) drop_if_meant(at);
    if (!address && !asid) tlb_.has_large_page.reset();
}

void Mmu::transfer(Archive& archive) {
    archive.plain(tlb_);
    if (!archive.restores()) return;
    forget_shortcuts();
    follow_mode();
}

}  // namespace ttcpu::x280
