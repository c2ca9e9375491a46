#include "tools/check/dram_races.h"

namespace ttcpu::check {
namespace {

constexpr u32 kChannelShift = 40;

}  // namespace

std::optional<Conflict> DramRaces::record_in(Block& block, u64 base, Extent added, const Event& access) {
    std::optional<Conflict> conflict;
    const bool is_write = writes(access.site.act);
    bool keeps_a_read = false;
    const auto check_and_outdate = [&](const Extent& earlier) {
        if (earlier.end <= added.start || earlier.start >= added.end) return false;
        const Site& site = sites_[earlier.site];
        const bool is_before = is_ordered(site, earlier.time, access);
        if (!is_before && !conflict && (writes(site.act) || is_write))
            conflict = conflict_with(site, earlier.time, access, base + std::max(earlier.start, added.start));
        if (earlier.start < added.start || earlier.end > added.end) return false;
        if (is_write) return true;
        // A whole grid may read one page, so only one unordered read stays beside the newest.
        return !writes(site.act) && (is_before || std::exchange(keeps_a_read, true));
    };
    std::erase_if(block, check_and_outdate);
    block.push_back(added);
    return conflict;
}

std::optional<Conflict> DramRaces::record(const Event& access, u32 channel, u64 address, u32 bytes) {
    if (std::exchange(go_round_, access.site.go_round) != access.site.go_round) {
        sites_.clear();
        blocks_.clear();
    }
    const u32 site = sites_.number_of(access.site);
    const u64 end = address + bytes;
    std::optional<Conflict> first;
    for (u64 base = address - address % kBlockBytes; base < end; base += kBlockBytes) {
        const Extent added{u16(std::max(address, base) - base), u16(std::min<u64>(end - base, kBlockBytes)),
                           access.time, site};
        auto conflict = record_in(blocks_[u64{channel} << kChannelShift | base], base, added, access);
        if (!first) first = std::move(conflict);
    }
    return first;
}

}  // namespace ttcpu::check
