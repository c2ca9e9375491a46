#include "tools/check/line_checker.h"

#include <bit>

namespace ttcpu::check {
namespace {

constexpr u32 kNocAgent = l2cpu::kHarts, kCacheLineBytes = x280::kLineBytes;

u32 key_of(const l2cpu::Tile& tile, u32 slot) { return tile.number() * l2cpu::Cache::kSlots + slot; }

u64 key_of(l2cpu::Spot spot) {
    return u64(spot.node.kind) << 60 ^ u64 { spot.node.index } << 52 ^ spot.address / kCacheLineBytes;
}

u64 bytes_from(u64 offset, u64 count) { return x280::ones(u32(count)) << offset; }

u64 bytes_differing(const u8* a, const u8* b) {
    if (std::memcmp(a, b, kCacheLineBytes) == 0) return 0;
    u64 differing = 0;
    for (u32 n = 0; n < kCacheLineBytes; ++n) differing |= u64{a[n] != b[n]} << n;
    return differing;
}

u32 agent_number(const l2cpu::Tile& tile) { return tile.actor() != nullptr ? tile.actor()->id : kNocAgent; }

std::string first_of(const l2cpu::Tile& tile, l2cpu::Spot home, u64 bytes) {
    return name_of(tile.group().floorplan, {home.node, home.address + u32(std::countr_zero(bytes))});
}

}  // namespace

LineChecker::Agent& LineChecker::agent(l2cpu::Tile& tile) { return agents_[tile.number()][agent_number(tile)]; }

LineChecker::Deed LineChecker::deed(l2cpu::Tile& tile) {
    const x280::Core* const core = tile.actor();
    return core != nullptr ? Deed{core->id, core->hart.pc, core->hart.x[1], ++now_} : Deed{kNocAgent, 0, 0, ++now_};
}

LineChecker::Copy* LineChecker::copy_in(const l2cpu::Tile& tile, u32 slot) {
    const auto found = copies_.find(key_of(tile, slot));
    return found != copies_.end() ? &found->second : nullptr;
}

/// Calls `visit(copy, its bytes that are in the range)`.
template <class Visit>
void LineChecker::for_each_copy(l2cpu::Spot spot, u32 bytes, Visit visit) {
    for (const u64 end = spot.address + bytes; spot.address < end && !by_home_.empty();) {
        const u64 offset = spot.address % kCacheLineBytes,
                  count = std::min(end - spot.address, kCacheLineBytes - offset);
        for (auto [entry, last] = by_home_.equal_range(key_of(spot)); entry != last; ++entry)
            visit(*entry->second, bytes_from(offset, count));
        spot.address += count;
    }
}

void LineChecker::add_site(Finding& finding, const Copy& copy, const Deed& deed, std::string note) {
    if (deed.agent != kNocAgent)
        finding.sites.push_back({std::move(note), x280_place(*copy.tile, deed.agent, deed.pc, deed.link)});
}

// Only DRAM and L1 can be looked at with no effect, so other lines are not followed.
void LineChecker::on_fill(l2cpu::Tile& tile, u32 slot, l2cpu::Spot home) {
    Copy copy{.tile = &tile, .slot = slot, .home = home, .fill = deed(tile), .news = now_};
    if (tile.group().peek(home, copy.in_memory.data(), kCacheLineBytes))
        by_home_.emplace(key_of(home), &(copies_[key_of(tile, slot)] = std::move(copy)));
}

void LineChecker::on_write(l2cpu::Spot spot, u32 bytes) {
    for_each_copy(spot, bytes, [&](Copy& copy, u64 /*bytes*/) {
        if (copy.changed == 0) copy.changed = now_;
    });
}

void LineChecker::before_load(l2cpu::Tile& tile, u32 slot, u32 offset, u32 bytes) {
    Copy* const copy = copy_in(tile, slot);
    if (copy == nullptr) return;
    if (copy->changed != 0 || copy->home.node.kind != NodeKind::kDram) check_fresh(*copy, bytes_from(offset, bytes));
    agent(tile).heard = std::max(agent(tile).heard, copy->news);
    for_each_copy({copy->home.node, copy->home.address + offset}, bytes, [&](Copy& other, u64 bytes_read) {
        if (&other == copy) return;
        check_flushed(other, bytes_read & ~copy->stored, &tile, [&] {
            return tile.actor() != nullptr ? std::optional(x280_standing(tile, tile.actor()->id)) : std::nullopt;
        });
    });
}

void LineChecker::before_store(l2cpu::Tile& tile, u32 slot, u32 offset, u32 bytes) {
    Copy* const copy = copy_in(tile, slot);
    if (copy == nullptr) return;
    copy->store = deed(tile);
    copy->stored |= bytes_from(offset, bytes);
    copy->news = std::max(copy->news, tile.actor() != nullptr ? agent(tile).heard : now_);
    tile.group().peek({copy->home.node, copy->home.address + offset}, &copy->in_memory[offset], bytes);
}

void LineChecker::check_fresh(Copy& copy, u64 bytes_read) {
    l2cpu::Tile& tile = *copy.tile;
    l2cpu::Line now;
    tile.group().peek(copy.home, now.data(), kCacheLineBytes);
    const u64 stale = bytes_read & bytes_differing(now.data(), copy.in_memory.data()) &
                      bytes_differing(now.data(), tile.cache().data(copy.slot));
    if (stale == 0) return;
    const x280::Core* const core = tile.actor();
    const bool has_heard = core == nullptr || agent(tile).heard > std::max(copy.changed, copy.fill.time);
    if (!has_heard && agent(tile).if_it_waits) return;
    Finding finding{
        .kind = "missing-invalidate",
        .rule = "stale",
        .text = formatted(
            "{} {} from the cache of X280 cluster {}, but another has written there since the line was cached.",
            core != nullptr ? "This loads" : "A read from the NoC gets", first_of(tile, copy.home, stale),
            tile.number()),
        .help = "call x280_invalidate after the other has written, and before the read."};
    if (has_heard && !is_new(finding.rule, tile, core != nullptr ? core->hart.pc : 0, copy.fill.pc)) return;
    if (core != nullptr) finding.sites.push_back({"", x280_standing(tile, core->id)});
    add_site(finding, copy, copy.fill, "The line was cached here:");
    has_heard ? findings_.add(std::move(finding)) : void(agent(tile).if_it_waits = std::move(finding));
}

void LineChecker::before_read(l2cpu::Spot spot, u32 bytes, const l2cpu::Tile* cluster, const Reader& reader) {
    for_each_copy(spot, bytes, [&](Copy& copy, u64 bytes_read) { check_flushed(copy, bytes_read, cluster, reader); });
}

void LineChecker::check_flushed(Copy& copy, u64 bytes_read, const l2cpu::Tile* cluster, const Reader& reader) {
    if ((bytes_read & copy.stored) == 0) return;
    l2cpu::Tile& tile = *copy.tile;
    l2cpu::Line now;
    tile.group().peek(copy.home, now.data(), kCacheLineBytes);
    const u64 missed = bytes_read & copy.stored & bytes_differing(now.data(), tile.cache().data(copy.slot)) &
                       ~bytes_differing(now.data(), copy.in_memory.data());
    const Deed& store = copy.store;
    const bool is_sure = store.agent == kNocAgent || agents_[tile.number()][store.agent].told > store.time ||
                         (cluster == &tile && agent_number(tile) == store.agent);
    Finding finding{.kind = "missing-flush",
                    .rule = "read",
                    .help = "call x280_flush after writing, and before telling the reader."};
    if (missed == 0 || (is_sure ? !is_new(finding.rule, tile, store.pc, store.link) : copy.if_writer_waits.has_value()))
        return;
    const std::optional<Place> place = reader();
    finding.text = formatted("What {} is still only in the cache of X280 cluster {}, when {} reads {}.",
                             store.agent != kNocAgent ? "this stores" : "was written over the NoC", tile.number(),
                             place ? "another" : "the host", first_of(tile, copy.home, missed));
    add_site(finding, copy, store, "");
    if (place) finding.sites.push_back({"The read:", *place});
    if (is_sure) return findings_.add(std::move(finding));
    copy.if_writer_waits = std::move(finding);
    suspects_.insert(key_of(tile, copy.slot));
}

void LineChecker::before_drop(l2cpu::Tile& tile, u32 slot) {
    Copy* const copy = copy_in(tile, slot);
    if (copy == nullptr) return;
    if (copy->stored != 0) check_write_back(*copy);
    auto entry = by_home_.equal_range(key_of(copy->home)).first;
    while (entry->second != copy) ++entry;
    by_home_.erase(entry);
    suspects_.erase(key_of(tile, slot));
    copies_.erase(key_of(tile, slot));
    agent(tile).if_it_waits.reset();
}

void LineChecker::check_write_back(const Copy& copy) {
    l2cpu::Tile& tile = *copy.tile;
    l2cpu::Line now;
    tile.group().peek(copy.home, now.data(), kCacheLineBytes);
    const u64 lost =
        bytes_differing(now.data(), copy.in_memory.data()) & bytes_differing(now.data(), tile.cache().data(copy.slot));
    Finding finding{.kind = "missing-flush", .rule = "overwrites"};
    if (lost == 0 || !is_new(finding.rule, tile, copy.store.pc, copy.store.link)) return;
    finding.text = formatted(
        "The line that {} made dirty leaves the cache of X280 cluster {}, and wipes out what another has written to "
        "{}.",
        copy.store.agent != kNocAgent ? "this" : "a write over the NoC", tile.number(),
        first_of(tile, copy.home, lost));
    finding.help = "flush a line before another writes to it, and give each writer whole lines of 64 bytes.";
    add_site(finding, copy, copy.store, "");
    findings_.add(std::move(finding));
}

void LineChecker::on_sleep(l2cpu::Tile& tile, bool flushes_as_it_waits) {
    on_telling(tile);
    if (auto finding = std::exchange(agent(tile).if_it_waits, std::nullopt); finding && !flushes_as_it_waits) {
        const Place& place = finding->sites[0].place;
        if (is_new("waits", tile, place.x280->pc, 0)) findings_.add(std::move(*finding));
    }
    std::erase_if(suspects_, [&](u32 key) {
        Copy& copy = copies_.at(key);
        if (copy.tile != &tile || copy.store.agent != agent_number(tile)) return false;
        if (auto finding = std::exchange(copy.if_writer_waits, std::nullopt)) findings_.add(std::move(*finding));
        return true;
    });
}

bool LineChecker::is_new(std::string_view rule, const l2cpu::Tile& tile, u64 pc, u64 other) {
    return reported_.emplace(rule, tile.number(), pc, other).second;
}

}  // namespace ttcpu::check
