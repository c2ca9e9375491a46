// The tile's internal devices and external peripherals. Manual: L2CPUTile/MemoryMap.md.
#include "l2cpu/clusters.h"
#include "l2cpu/tile.h"
#include "noc/niu.h"

namespace ttcpu::l2cpu {
namespace {

struct Range {
    u32 start, bytes;
    [[nodiscard]] bool has(u64 address) const { return address - start < bytes; }
};

constexpr Range kTestIndicator{0x4000, 4}, kClint{0x0200'0000, 0x1'0000}, kL3Control{0x0201'0000, 0x4000},
    kPrefetchers{0x0203'0000, 0x8000}, kPlic{0x0C00'0000, 0x400'0000}, kL2Control{0x1010'4000, 0x1'0000},
    kAllPeripherals{0x2000'0000, 0x1000'0000}, kWindowSettings{0x2000'0000, 0xF80}, kControl{0x2001'0000, 0x458},
    kNius{0x2005'6000, 0x2000}, kCatcher{0x2006'0000, 16}, kWayMasks{0x0201'0800, 8 * Cache::kMasters};

constexpr std::pair<Range, const char*> kMissingDevices[] = {{{0x0170'0000, 0x4000}, "bus-error units"},
                                                             {{0x0300'8000, 0x1000}, "SLPC"},
                                                             {{0x1000'0000, 0x1'9000}, "trace encoders"},
                                                             {{0x2008'0000, 0x8'0000}, "DMA engine"}};

// Within kL3Control and kControl.
constexpr u32 kWayEnable = 0x8, kFlush64 = 0x200, kFlush32 = 0x240;
constexpr u32 kStatus = 0x400, kGlobalInterrupts = 0x404, kRnmiTriggers = 0x414, kRnmiHandlers = 0x418;

/// The peripherals' megabyte repeats.
u32 without_copies(u64 address) { return u32(kAllPeripherals.has(address) ? address & ~0x0FF0'0000U : address); }

void refuse_missing_device(u32 address) {
    for (const auto& [range, name] : kMissingDevices)
        if (range.has(address))
            fail_at(FaultKind::kUnimplemented, address, "tt-cpu does not implement the L2CPU tile's {}.", name);
}

}  // namespace

u64 Tile::vector_at(u32 offset) const { return read_as<u64>(&state_.control[offset]) & x280::ones(47); }
bool Tile::has_rnmi(u32 hart) const { return flag(state_.control[kRnmiTriggers], hart); }
u64 Tile::rnmi_handler(u32 hart) const { return vector_at(kRnmiHandlers + 16 * hart); }
u64 Tile::handler_of_rnmi_exceptions() { return vector_at(kRnmiHandlers + 16 * actor_->id + 8); }

void Tile::sense_interrupts() {
    constexpr u32 kFirstGlobal = 5, kCatcherHasAny = 6, kCatcherIsHigh = 7;
    const auto wires = read_as<std::array<u64, 2>>(&state_.control[kGlobalInterrupts]);
    Plic::Sources levels = (Plic::Sources(wires[1]) << 64 | Plic::Sources(wires[0])) << kFirstGlobal;
    if (state_.catcher.has_any()) levels.set(kCatcherHasAny);
    if (state_.catcher.is_high()) levels.set(kCatcherIsHigh);
    state_.plic.sense(levels);
}

u8* Tile::peripheral_memory(u64 address, u32 bytes) {
    if (!kAllPeripherals.has(address)) return nullptr;
    const u32 first = without_copies(address), last = first + bytes - 1;
    if (kWindowSettings.has(last)) return &state_.windows[first - kWindowSettings.start];
    return kControl.has(first) && kControl.has(last) ? &state_.control[first - kControl.start] : nullptr;
}

u32* Tile::inert_register(u32 address) {
    if (kPrefetchers.has(address) && address % 0x2000 < 8)
        return &state_.inert[(address - kPrefetchers.start) / 0x2000 * 2 + address % 8 / 4];
    if (kL2Control.has(address) && address % 0x4000 == 0x1008)
        return &state_.inert[2 * kHarts + (address - kL2Control.start) / 0x4000];
    return kTestIndicator.has(address) ? &state_.inert.back() : nullptr;
}

std::optional<u32> Tile::read_register(u32 address) {
    constexpr u32 kL3Shape = 0x0609'1004, kL2Shape = 0x0607'0802;  // banks, ways, then log2 of sets and of line bytes
    if (const u8* const memory = peripheral_memory(address, 4)) {
        u32 value = read_as<u32>(memory);
        if (address != kControl.start + kStatus) return value;
        value &= ~0xFFFFU;
        for (const x280::Core& core : cores_)
            value |= (u32(core.hart.activity == x280::Activity::kCeased) |
                      u32(core.hart.activity == x280::Activity::kWaitingForInterrupt) << 8)
                     << core.id;
        return value;
    }
    if (const u32* const value = inert_register(address)) return *value;
    if (kClint.has(address))
        return state_.clint.read(address - kClint.start, address - kClint.start >= Clint::kTime ? ticks() : 0);
    if (kPlic.has(address)) return state_.plic.read(address - kPlic.start, has_acted_);
    if (kCatcher.has(address)) {
        const u32 value = state_.catcher.read(address - kCatcher.start, has_acted_);
        sense_interrupts();
        return value;
    }
    if (kNius.has(address))
        return noc::read_identity(clusters_.floorplan, field(address, 12, 1), clusters_.floorplan.l2cpu(number_).place,
                                  address % 0x1000);
    if (kWayMasks.has(address)) return address % 8 == 0 ? cache_.way_mask((address - kWayMasks.start) / 8) : 0;
    if (address == kL3Control.start + kWayEnable) return cache_.last_way();
    if (kL3Control.has(address)) return address == kL3Control.start ? kL3Shape : 0;
    if (kL2Control.has(address)) return address % 0x4000 == 0 ? kL2Shape : 0;
    refuse_missing_device(address);
    return kAllPeripherals.has(address) || kPrefetchers.has(address) ? std::optional(0U) : std::nullopt;
}

bool Tile::write_register(u32 address, u32 value) {
    switch (address - kL3Control.start) {  // flushing a clean line changes nothing that others see
        case kFlush64: state_.flush_low = value; return true;
        case kFlush64 + 4: flush(u64{value} << 32 | state_.flush_low); return true;
        case kFlush32: flush(u64{value} << 4); return true;
        case kWayEnable:
            cache_.enable_ways(value);
            forget_shortcuts();
            break;
        default: break;
    }
    has_acted_ = true;
    if (u8* const memory = peripheral_memory(address, 4)) write_as(memory, value);
    if (u32* const place = inert_register(address)) *place = value;
    if (kClint.has(address)) state_.clint.write(address - kClint.start, value, ticks());
    if (kPlic.has(address)) state_.plic.write(address - kPlic.start, value);
    if (kCatcher.has(address)) state_.catcher.write(address - kCatcher.start, value);
    if (kWayMasks.has(address) && address % 8 == 0) cache_.way_mask((address - kWayMasks.start) / 8) = u16(value);
    refuse_missing_device(address);
    return kClint.has(address) || kPlic.has(address) || kL3Control.has(address) || kL2Control.has(address) ||
           kPrefetchers.has(address) || kAllPeripherals.has(address) || kTestIndicator.has(address);
}

bool Tile::load_device(u64 address, void* data, u32 bytes) {
    if (address > UINT32_MAX) return false;
    for (u32 done = 0, part = 0; done < bytes; done += part) {
        const u32 at = without_copies(address + done);
        const auto value = read_register(at & ~3U);
        if (!value) return false;
        const u32 shifted = *value >> 8 * (at % 4);
        part = std::min(4 - at % 4, bytes - done);
        std::memcpy(static_cast<u8*>(data) + done, &shifted, part);
    }
    return true;
}

bool Tile::store_device(u64 address, const void* data, u32 bytes) {
    if (u8* const memory = peripheral_memory(address, bytes)) {
        change(memory, data, bytes, kWindowSettings.has(without_copies(address)));
    } else {
        if (address > UINT32_MAX || address % 4 != 0 || bytes % 4 != 0) return false;
        for (u32 done = 0; done < bytes; done += 4)
            if (!write_register(without_copies(address + done), read_as<u32>(static_cast<const u8*>(data) + done)))
                return false;
    }
    if (kAllPeripherals.has(address)) sense_interrupts();
    if (actor_ != nullptr) actor_->yield();
    return true;
}

}  // namespace ttcpu::l2cpu
