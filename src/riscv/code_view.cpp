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
    const bool may_be_known = pc < top_ && (pc >= l1_.size() || (l1_.mark(pc) & kCodeMark) != 0);
    const auto known = std::find_if(may_be_known ? placed_.begin() : placed_.end(), placed_.end(),
                                    [&](const Placed& at) { return pc - at.start < at.end - at.start; });
    const Placed placed = known != placed_.end() ? *known : place(pc);
    const Region& region = *placed.region;
    const u32 word = (pc - placed.start) / 4;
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
    top_ = std::max(top_, placed.end);
    return placed_.emplace_back(placed);
}

void CodeView::mark_lines(u32 start, u32 end) {
    for (u8 *mark = &l1_.mark(start), *const last = &l1_.mark(end - 1); mark <= last; ++mark) *mark |= kCodeMark;
}

void CodeView::drop_entries(u32 start, u32 end) {
    for (Entry& entry : entries_)
        if (entry.pc - start < end - start) entry.pc = Entry{}.pc;
}

// Kernels are written round a ring, so what lies above goes too. That is once a lap, and not at every launch.
void CodeView::forget(u32 address, u32 bytes) {
    const auto is_written = [&](const Placed& placed) {
        return placed.start < address + bytes && placed.end > address;
    };
    if (address >= top_ || std::ranges::none_of(placed_, is_written)) return;
    const u32 end = address < l1_.size() ? l1_.size() : address + bytes;
    u32 lowest = ~0U, highest = 0;
    top_ = 0;
    std::erase_if(placed_, [&](const Placed& placed) {
        if (placed.start >= end || placed.end <= address) {
            top_ = std::max(top_, placed.end);
            return false;
        }
        lowest = std::min(lowest, placed.start);
        highest = std::max(highest, placed.end);
        return true;
    });
    ++generation_;
    drop_entries(lowest, highest);
    if (address >= l1_.size()) return;
    for (u8 *mark = &l1_.mark(lowest), *const last = &l1_.mark(highest - 1); mark <= last; ++mark) *mark &= ~kCodeMark;
    for (const Placed& placed : placed_)
        if (placed.start < l1_.size() && placed.end + kLineBytes > lowest) mark_lines(placed.start, placed.end);
}

void CodeView::forget_all() {
    forget(0, l1_.size());
    ++generation_;
    placed_.clear();
    entries_.fill({});
}

}  // namespace ttcpu::riscv
