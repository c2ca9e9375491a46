#include "riscv/code_view.h"

#include <algorithm>

namespace ttcpu::riscv {
namespace {

constexpr u32 kLineBytes = 1U << WatchedMemory::kLineShift;

}  // namespace

void CodeView::add_instruction_ram(u32 base, std::span<const u32> words) {
    ram_base_ = base;
    ram_ = words;
}

const CodeView::Entry& CodeView::fill(u32 pc) {
    if (pc % 4 != 0) fail_at(FaultKind::kMisalignedAccess, pc, "A jump goes to the middle of an instruction.");
    const auto known =
        std::find_if(placed_.rbegin(), placed_.rend(), [&](const Placed& at) { return pc >= at.start && pc < at.end; });
    const Placed placed = known != placed_.rend() ? *known : place(pc);
    const Region& region = *placed.region;
    const u32 word = (pc - placed.start) / 4;
    entry_pcs_[pc / 4 % kEntries] = pc;
    return entries_[pc / 4 % kEntries] = {
               .pc = pc,
               .region_start = placed.start,
               .native = region.native != nullptr ? region.native + region.native_offsets[word] : nullptr,
               .region = &region};
}

CodeView::Placed CodeView::place(u32 pc) {
    const bool in_l1 = pc < l1_.size();
    if (!in_l1 && pc - ram_base_ >= ram_.size_bytes())
        fail_at(FaultKind::kWildAddress, pc, "A jump leaves the memory that can hold code.");
    const std::span<const u32> l1_words(reinterpret_cast<const u32*>(l1_.data()), l1_.size() / 4);
    const Region& region = in_l1 ? cache_.region_at(l1_words, pc / 4) : cache_.region_at(ram_, (pc - ram_base_) / 4);
    const u32 start = pc - 4 * region.entry;
    const Placed placed{start, start + 4 * u32(region.words.size()), &region};
    if (in_l1) mark_lines(placed.start, placed.end);
    ++placements_;
    return placed_.emplace_back(placed);
}

void CodeView::mark_lines(u32 start, u32 end) {
    for (u32 line = start & ~(kLineBytes - 1); line < end; line += kLineBytes) l1_.mark(line) |= kCodeMark;
}

void CodeView::drop_entries(u32 start, u32 end) {
    constexpr u32 kTogether = 8;
    for (size_t first = 0; first < kEntries; first += kTogether) {
        u32 any = 0;
        for (size_t n = 0; n < kTogether; ++n) any |= u32(entry_pcs_[first + n] - start < end - start);
        for (size_t n = first; any != 0 && n < first + kTogether; ++n)
            if (entry_pcs_[n] - start < end - start) entries_[n].pc = entry_pcs_[n] = Entry{}.pc;
    }
}

void CodeView::forget(u32 address, u32 bytes) {
    const u32 end = address + bytes;
    u32 lowest = address, highest = end;
    const size_t dropped = std::erase_if(placed_, [&](const Placed& placed) {
        if (placed.start >= end || placed.end <= address) return false;
        lowest = std::min(lowest, placed.start);
        highest = std::max(highest, placed.end);
        return true;
    });
    if (dropped == 0) return;
    ++generation_;
    drop_entries(lowest, highest);
    if (address >= l1_.size()) return;
    for (u32 line = lowest & ~(kLineBytes - 1); line < highest; line += kLineBytes) l1_.mark(line) &= ~kCodeMark;
    for (const Placed& placed : placed_)
        if (placed.start < highest + kLineBytes && placed.end + kLineBytes > lowest)
            mark_lines(placed.start, placed.end);
}

void CodeView::forget_all() {
    forget(0, l1_.size());
    ++generation_;
    placed_.clear();
    entries_.fill({});
}

}  // namespace ttcpu::riscv
