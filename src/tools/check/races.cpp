#include "tools/check/races.h"

#include <bit>

namespace ttcpu::check {
namespace {

constexpr u32 route(TileId sender, u32 noc) { return 2 * sender + noc; }

}  // namespace

Conflict conflict_with(const Site& earlier, u32 time, const Event& later, u64 address) {
    const TileId tile = earlier.place->tile;
    const bool is_own = tile == later.site.place->tile && earlier.agent == later.site.agent;
    return {earlier, address, is_noc(earlier.act) && (is_own || later.clock.time(tile, earlier.agent) >= time)};
}

u32 Site::lane() const {
    if (!is_noc(act) || go_round == 0) return agent;
    return (act == Act::kSend ? kSentLane : act == Act::kDeliver ? kLandedLane : kReadLane) + noc;
}

u32 Sites::number_of(const Site& site) {
    const u64 key = std::bit_cast<u64>(site.place.get()) << 4 | u32(site.act) << 1 | site.noc;
    auto& recent = recent_numbers_[key * 0x9E37'79B9'7F4A'7C15 >> 58];
    if (recent.first == key) return recent.second;
    if (sites_.size() > most_) return 0;
    const auto [entry, is_new] = numbers_.try_emplace(key, u32(sites_.size()));
    if (is_new) sites_.push_back(site);
    recent = *entry;
    return entry->second;
}

void Sites::clear() {
    sites_.resize(1);
    numbers_.clear();
    recent_numbers_ = {};
}

bool is_ordered(const Site& earlier, u32 time, const Event& later) {
    const Site& site = later.site;
    const TileId tile = earlier.place->tile;
    if (later.clock.time(tile, earlier.lane()) >= time) return true;
    if (earlier.go_round != site.go_round) return earlier.go_round != 0 && site.go_round != 0;  // dispatch orders them
    if (tile != site.place->tile) return false;
    if (!is_noc(earlier.act)) return earlier.agent == site.agent;
    // A NoC interface sends its writes in order, and two that take one route land in order.
    const bool both_write = earlier.act >= Act::kSend && site.act == Act::kDeliver && earlier.noc == site.noc;
    return both_write && (earlier.agent == site.agent || later.clock.time(tile, earlier.agent) >= time);
}

void complain_of(Complaints& complaints, const Conflict& conflict, const Site& later, std::string_view memory,
                 const PlacePtr& handover) {
    const Site& earlier = conflict.earlier;
    const bool is_read = earlier.act == Act::kFetch || earlier.act == Act::kFill;
    const std::string_view verb = writes(later.act) ? "writes" : "reads";
    if (conflict.start_is_ordered && earlier.place->tile == later.place->tile) {
        const auto word = [&] {
            Complaints::Words words{formatted("This {} may still be under way when a later {} {} {} at {:#x}.",
                                              name_of(earlier.act), name_of(later.act), verb, memory, conflict.address),
                                    is_read ? "call noc_async_read_barrier before the data is used or pushed."
                                    : earlier.act == Act::kSend
                                        ? "call noc_async_writes_flushed before the source is changed or popped."
                                        : "call noc_async_write_barrier before the destination is used.",
                                    {{formatted("The later {}:", name_of(later.act)), *later.place}}};
            if (handover) words.other_sites.push_back({"The page was handed over here:", *handover});
            return words;
        };
        return complaints.add(is_read ? "missing-read-barrier" : "missing-write-barrier",
                              writes(later.act) ? "overwritten" : "used", earlier.place, word, later.place);
    }
    const auto word = [&] {
        return Complaints::Words{
            formatted("This {} {} {} at {:#x}, and nothing orders it with a {} that {} the same bytes.",
                      name_of(later.act), verb, memory, conflict.address, name_of(earlier.act),
                      writes(earlier.act) ? "writes" : "reads"),
            !conflict.start_is_ordered ? "order the two with a semaphore or a circular buffer."
            : is_read ? "the signal can overtake that request: call noc_async_read_barrier before signalling."
                      : "the signal can overtake the data: call noc_async_write_barrier before signalling.",
            {{formatted("The other {}:", name_of(earlier.act)), *earlier.place}}};
    };
    complaints.add("data-race", writes(earlier.act) && writes(later.act) ? "write-write" : "read-write", later.place,
                   word, earlier.place);
}

void L1Races::begin_launch() {
    shadow_.begin_era();
    sites_.clear();
    routes_.clear();
}

bool L1Races::precedes(Stamp stamp, const Event& access) const {
    const Site& earlier = sites_[stamp.site];
    if (is_ordered(earlier, stamp.time, access)) return true;
    const auto found =
        earlier.act == Act::kDeliver ? routes_.find(route(earlier.place->tile, earlier.noc)) : routes_.end();
    for (u32 agent = 0; agent < kAgents && found != routes_.end(); ++agent) {
        const std::vector<Sighting>& sightings = found->second[agent];
        const auto first = std::ranges::lower_bound(sightings, stamp.time, {}, &Sighting::sent);
        if (first != sightings.end() && access.clock.time(tile_, agent) >= first->seen) return true;
    }
    return false;
}

L1Races::Outcome L1Races::record(const Event& access, u32 address, u32 bytes, bool spoilt) {
    Outcome outcome;
    const auto site = u16(sites_.number_of(access.site));
    const auto check = [&](Stamp stamp, u32 start, u16 touched) {
        if ((stamp.bytes & touched) == 0 || stamp.site == 0 || outcome.conflict || precedes(stamp, access)) return;
        outcome.conflict = conflict_with(sites_[stamp.site], stamp.time, access,
                                         start + u32(std::countr_zero(u16(stamp.bytes & touched))));
    };
    // Neighbouring bytes share a stamp, which can speak for them only while it is the same.
    const auto put = [&](Stamp& stamp, u16 touched) {
        const bool goes_on = stamp.time == access.time && stamp.site == site;
        stamp = {access.time, site, u16(touched | (goes_on ? stamp.bytes : 0))};
    };
    if (writes(access.site.act)) {
        shadow_.change_each(address, bytes, [&](Granule& granule, u32 start, u16 touched) {
            check(granule.write, start, touched);
            for (Stamp& read : granule.reads) {
                check(read, start, touched);
                read.bytes &= u16(~touched);
                if (read.bytes == 0) read = {};
            }
            put(granule.write, touched);
            granule.unset = u16(merge_bits(touched, spoilt ? Granule::kAll : 0, granule.unset));
        });
        return outcome;
    }
    u32 unset = 0, counted_up_to = address;
    const auto count_alike = [&](u32 end) { outcome.unset_bytes += unset * ((end - counted_up_to) / Granule::kBytes); };
    shadow_.change_each(address, bytes, [&](Granule& granule, u32 start, u16 touched) {
        if (start > counted_up_to) count_alike(start);
        counted_up_to = start + Granule::kBytes;
        unset = (granule.unset & touched) != 0 ? u32(std::popcount(u16(granule.unset & touched))) : 0;
        outcome.unset_bytes += unset;
        check(granule.write, start, touched);
        const Stamp first = granule.reads[0];
        put(granule.reads[first.site == 0 || first.site == site || precedes(first, access) ? 0 : 1], touched);
    });
    if (address + bytes > counted_up_to) count_alike(address + bytes);
    return outcome;
}

void L1Races::mark_written(u32 address, u32 bytes) {
    shadow_.change_each(address, bytes, [](Granule& granule, u32, u16 touched) { granule.unset &= u16(~touched); });
}

bool L1Races::is_set(u32 address) { return !flag(shadow_.at(address).unset, address % Granule::kBytes); }

std::optional<std::pair<Site, u32>> L1Races::last_write(u32 address) {
    const Stamp stamp = shadow_.at(address).write;
    return stamp.site != 0 ? std::optional(std::pair(sites_[stamp.site], stamp.time)) : std::nullopt;
}

bool L1Races::has_lost_writer(u32 address) {
    return is_set(address) && !flag(shadow_.at(address).write.bytes, address % Granule::kBytes);
}

void L1Races::learn_route(TileId sender, u32 noc, u32 sent, u32 agent, u32 now) {
    std::vector<Sighting>& sightings = routes_[route(sender, noc)][agent];
    if (sightings.empty() || sightings.back().sent < sent) sightings.push_back({sent, now});
}

}  // namespace ttcpu::check
