// The memory map, the windows and the way through the cache. Manual: L2CPUTile/MemoryMap.md and TLBWindows.md.
#include <algorithm>
#include <utility>

#include "l2cpu/tile.h"
#include "l2cpu/tile_group.h"

namespace ttcpu::l2cpu {
namespace {

constexpr u64 kLim = 0x0800'0000, kZeroDevice = 0x0A00'0000, kZeroBytes = 2 << 20, kPeripherals = 0x2000'0000;
constexpr u64 kPort = 0x3000'0000, kCachedPort = 0x4000'3000'0000, kAddressEnd = u64{1} << x280::kPhysicalBits;
constexpr u64 kPeripheralsFromNoc = 0xFFFF'F7FE'FFF0'0000, kPeripheralBytes = 0x8'0000;

// Within a port, whose map repeats.
constexpr u64 kPortBytes = u64{1} << 44, kSmallWindows = u64{4} << 32, kLargeWindows = (u64{1} << 43) + kSmallWindows;
constexpr u32 kSmallBits = 21, kLargeBits = 37, kSmallCount = 224, kLargeCount = 32, kLargeSettings = 0xE00;

constexpr u32 kMulticastBit = 24, kNocBit = 31;
constexpr u64 kClock = 0x0200'BFF8, kFrameBytes = 4096;

// In nanoseconds, for each access that leaves the tile. docs/x280.md says where they come from.
constexpr u32 kBankRead = 50, kWindowRead = 330, kWrite = 28;

bool is_zero_device(u64 address) { return address - kZeroDevice < kZeroBytes; }
bool is_cached(u64 address) { return (address >= kCachedPort && address < kAddressEnd) || is_zero_device(address); }

/// Calls `visit(done, bytes)` for each part that lies in one line, until one returns false.
template <class Visit>
bool by_lines(u64 address, u32 bytes, Visit visit) {
    for (u32 done = 0, part = 0; done < bytes; done += part) {
        part = std::min(bytes - done, kLineBytes - u32((address + done) % kLineBytes));
        if (!visit(done, part)) return false;
    }
    return true;
}

}  // namespace

bool is_peripheral(u64 address) {
    return address - kPeripheralsFromNoc < kPeripheralBytes || address - kPeripherals < kPeripheralBytes;
}

std::optional<Tile::Route> Tile::route(u64 address) const {
    if (address < kPort || address >= kAddressEnd) return std::nullopt;
    const u64 offset = (address - kPort) % kPortBytes;
    if (offset < kSmallWindows) return Route{.address = u32(offset), .is_local_bank = true};
    const bool is_large = offset >= kLargeWindows;
    const u32 bits = is_large ? kLargeBits : kSmallBits;
    const u64 window = is_large ? ((offset - kLargeWindows) >> bits) % kLargeCount : u8(offset >> bits);
    if (window >= kSmallCount) return std::nullopt;
    const u8* const setting = &state_.windows[is_large ? kLargeSettings + 12 * window : 16 * window];
    const u64 page = is_large ? read_as<u32>(setting) : read_as<u64>(setting);
    const auto words = read_as<std::array<u32, 2>>(setting + (is_large ? 4 : 8));
    return Route{words[0], words[1], page << bits | ((offset - kSmallWindows) & x280::ones(bits)), false};
}

Node Tile::target(const Route& route) const {
    const Floorplan& floorplan = group_.floorplan;
    if (!route.is_local_bank) return floorplan.find(route.properties >> kNocBit, route.properties);
    const u8 bank = floorplan.spec().l2cpus[number_].dram_bank;
    if (floorplan.die().disabled_dram_bank == bank)
        fail_at(FaultKind::kBadNocTarget, route.address, "The DRAM bank of L2CPU cluster {} is disabled.", number_);
    return {NodeKind::kDram, bank, floorplan.spec().dram[bank][0]};
}

std::optional<Spot> Tile::home_of(u64 address) const {
    const auto way = route(address);
    if (!way || flag(way->properties, kMulticastBit)) return std::nullopt;
    const Floorplan& floorplan = group_.floorplan;
    const bool exists =
        way->is_local_bank ? floorplan.die().disabled_dram_bank != floorplan.spec().l2cpus[number_].dram_bank
                           : floorplan.try_find(way->properties >> kNocBit, way->properties).kind != NodeKind::kNothing;
    return exists ? std::optional(Spot{target(*way), way->address}) : std::nullopt;
}

void Tile::read_afar(const Route& route, void* data, u32 bytes, bool is_for_cache) {
    if (flag(route.properties, kMulticastBit))
        fail_at(FaultKind::kBadNocRequest, route.address, "The X280 reads through a window that multicasts.");
    reads_afar_ = true;
    const Spot spot{target(route), route.address};
    stall(route.is_local_bank ? kBankRead : kWindowRead);
    group_.probes.tell(Probe::kX280Memory, &Listener::before_x280_read, *this, spot, bytes, is_for_cache);
    group_.noc.read(route.properties >> kNocBit, spot.node, spot.address, data, bytes);
}

void Tile::write_afar(const Route& route, const void* data, u32 bytes, bool is_for_cache) {
    stall(kWrite);
    if (Line old; is_probing_ && route.is_local_bank) {
        group_.noc.read(0, target(route), route.address, old.data(), bytes);
        reads_afar_ = true;  // if another changes it, the hart will write it again
        if (std::memcmp(old.data(), data, bytes) == 0) return;
    }
    has_acted_ = true;
    const auto write_to = [&](Node node) {
        for (const Probe probe : {Probe::kX280Memory, Probe::kX280Steps})
            group_.probes.tell(probe, &Listener::before_x280_write, *this, Spot{node, route.address}, bytes,
                               is_for_cache);
        if (node.has_harts()) group_.touch(node);
        group_.noc.write(node, route.address, data, bytes);
    };
    if (!flag(route.properties, kMulticastBit)) return write_to(target(route));
    const auto skips = [&](u32 first) { return field(route.masks, first, 2) * field(route.masks, first + 2, 2) != 0; };
    if (skips(3) || skips(7) || flag(route.masks, 22))
        fail(FaultKind::kUnimplemented, "tt-cpu does not implement multicast windows that skip or exclude tiles.");
    group_.floorplan.for_each_worker(route.properties >> kNocBit, route.properties >> 12, route.properties, write_to);
}

void Tile::evict(u32 slot) {
    group_.probes.tell(Probe::kX280Memory, &Listener::before_line_drop, *this, slot);
    const u64 line = cache_.line(slot);
    const auto way = cache_.is_dirty(slot) ? route(line) : std::nullopt;
    cache_.drop(slot);
    shortcuts_.entries[x280::Shortcuts::index(line)] = {};
    if (!way) return;
    const auto bytes = read_as<Line>(cache_.data(slot));  // the write may come round and fill the slot again
    write_afar(*way, bytes.data(), kLineBytes, true);
}

void Tile::flush(u64 address) {
    has_flushed_ = true;
    if (const auto slot = cache_.find(line_of(address))) evict(*slot);
}

std::optional<u32> Tile::slot_for(u64 line) {
    if (const auto slot = cache_.find(line)) return slot;
    Line bytes{};
    const auto way = route(line);
    if (!way && !is_zero_device(line)) return std::nullopt;
    if (way) read_afar(*way, bytes.data(), kLineBytes, true);
    const auto slot = cache_.victim(line, actor_ != nullptr ? Cache::kFirstHartMaster + actor_->id : Cache::kNocMaster);
    require_defined(slot.has_value(), "A line is to be cached, and the way mask allows no way of L3.");
    while (cache_.is_used(*slot)) evict(*slot);  // writing one back may come round to this tile and fill it again
    cache_.fill(*slot, line, bytes);
    if (way)
        group_.probes.tell(Probe::kX280Memory, &Listener::on_line_fill, *this, *slot, Spot{target(*way), way->address});
    return slot;
}

void Tile::add_shortcut(u64 address, u8* data, bool for_stores) {
    const u64 key = x280::Shortcuts::key(address);
    shortcuts_.entries[x280::Shortcuts::index(address)] = {key, for_stores ? key : 0,
                                                           std::bit_cast<u64>(data) - address};
}

bool Tile::accesses_stack() const { return actor_ != nullptr && actor_->accessed() - actor_->hart.x[2] < kFrameBytes; }

void Tile::change(u8* place, const void* data, u32 bytes, bool may_be_undone) {
    if (is_probing_ && std::memcmp(place, data, bytes) != 0)
        has_acted_ |= !may_be_undone || is_in_atomic_ || !probe_.allow_change(place, bytes);
    std::memcpy(place, data, bytes);
}

/// In LIM or in the cache, or else null.
const u8* Tile::held_here(u64 address) const {
    if (address - kLim < cache_.lim_bytes()) return cache_.lim(address - kLim);
    const auto slot = is_cached(address) ? cache_.find(line_of(address)) : std::nullopt;
    return slot ? cache_.data(*slot) + address % kLineBytes : nullptr;
}

bool Tile::load(u64 address, void* data, u32 bytes) {
    if (is_probing_) dependencies_.add(address, bytes);
    if (is_probing_ && !accesses_stack() && address - kClock >= 8) {
        const Load now{address, bytes};
        Load* const place = std::ranges::find_if(loads_, [&](Load one) { return one.bytes == 0 || one == now; });
        if (place != loads_.end()) *place = now;
    }
    return load_any(address, data, bytes);
}

bool Tile::load_any(u64 address, void* data, u32 bytes) {
    if (is_cached(address)) {
        const auto slot = slot_for(line_of(address));
        if (!slot) return false;
        group_.probes.tell(Probe::kX280Memory, &Listener::before_cached_access, *this, *slot, Access::kLoad,
                           address % kLineBytes, bytes);
        u8* const place = cache_.data(*slot) + address % kLineBytes;
        add_shortcut(address, place, cache_.is_dirty(*slot));
        std::memcpy(data, place, bytes);
    } else if (address - kLim < cache_.lim_bytes()) {
        add_shortcut(address, cache_.lim(address - kLim), true);
        std::memcpy(data, cache_.lim(address - kLim), bytes);
    } else if (const auto way = route(address)) {
        read_afar(*way, data, bytes, false);
    } else {
        return load_device(address, data, bytes);
    }
    return true;
}

bool Tile::store(u64 address, const void* data, u32 bytes) {
    if (is_probing_) dependencies_.add(address, bytes);
    u8* place = nullptr;
    if (is_cached(address)) {
        const auto slot = slot_for(line_of(address));
        if (!slot) return false;
        group_.probes.tell(Probe::kX280Memory, &Listener::before_cached_access, *this, *slot, Access::kStore,
                           address % kLineBytes, bytes);
        cache_.soil(*slot);
        place = cache_.data(*slot) + address % kLineBytes;
    } else if (address - kLim < cache_.lim_bytes()) {
        place = cache_.lim(address - kLim);
    } else if (const auto way = route(address)) {
        write_afar(*way, data, bytes, false);
        return true;
    } else {
        return store_device(address, data, bytes);
    }
    add_shortcut(address, place, true);
    change(place, data, bytes, accesses_stack());
    return true;
}

bool Tile::fetch(u64 line, u8* data) {
    const bool is_executable = line >= kPeripherals || line - kLim < cache_.lim_bytes() || is_zero_device(line);
    return is_executable && load_any(line, data, kLineBytes);
}

// L1D carries out atomics. The manual says that the peripherals take them too; the NoC and DRAM have no means to.
x280::Bus::Atomics Tile::begin_atomic(u64 address) {
    is_in_atomic_ = true;
    return is_cached(address) ? Atomics::kReservationsToo : address < kPort ? Atomics::kOperations : Atomics::kNone;
}

bool Tile::peek(u64 address, void* data, u32 bytes) {
    return by_lines(address, bytes, [&](u32 done, u32 part) {
        const u64 at = address + done;
        u8* const to = static_cast<u8*>(data) + done;
        const u8* from = held_here(at);
        if (from == nullptr) from = peripheral_memory(at, part);
        if (from != nullptr) std::memcpy(to, from, part);
        const auto home = home_of(at);
        return from != nullptr || (home && group_.peek(*home, to, part));
    });
}

template <class Visit>
void Tile::serve_noc(u64 address, u32 bytes, Visit visit) {
    constexpr u32 kDeepest = 8;
    require_defined(++depth_ < kDeepest, "The windows of the L2CPU tiles lead round in a circle.");
    x280::Core* const interrupted = std::exchange(actor_, nullptr);
    const u64 own = address - kPeripheralsFromNoc < kPeripheralBytes ? address - kPeripheralsFromNoc + kPeripherals
                                                                     : address % kAddressEnd;
    by_lines(own, bytes, [&](u32 done, u32 part) {
        if (!visit(own + done, done, part))
            fail_at(FaultKind::kWildAddress, address + done, "L2CPU cluster {} has nothing at this address.", number_);
        return true;
    });
    actor_ = interrupted;
    --depth_;
}

void Tile::read(u64 address, void* data, u32 bytes) {
    serve_noc(address, bytes,
              [&](u64 at, u32 done, u32 part) { return load_any(at, static_cast<u8*>(data) + done, part); });
}

void Tile::write(u64 address, const void* data, u32 bytes) {
    note_news();
    group_.expect_answer();
    if (actor_ != nullptr) actor_->hart.reservation = 0;
    serve_noc(address, bytes,
              [&](u64 at, u32 done, u32 part) { return store(at, static_cast<const u8*>(data) + done, part); });
}

}  // namespace ttcpu::l2cpu
