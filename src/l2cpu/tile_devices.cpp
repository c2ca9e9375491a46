// The tile's internal devices and external peripherals. chips/l2cpu_registers.h lists them.
#include "chips/l2cpu_registers.h"
#include "l2cpu/tile.h"
#include "l2cpu/tile_group.h"
#include "noc/niu.h"

namespace ttcpu::l2cpu {
namespace {

static_assert(kWayMasks == Cache::kMasters);

/// The peripherals' megabyte repeats.
u32 without_copies(u64 address) { return u32(kAllPeripherals.has(address) ? address & ~0x0FF0'0000U : address); }

[[noreturn]] void refuse_device(const Register<Role>& device, u32 address) {
    fail_at(FaultKind::kUnimplemented, address, "tt-cpu does not implement the L2CPU tile's {}.", device.name);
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

u32 Tile::hart_status() const {
    u32 status = read_as<u32>(&state_.control[kStatus]) & ~0xFFFFU;
    for (const x280::Core& core : cores_) {
        if (core.hart.activity == x280::Activity::kCeased) status |= 1U << core.id;
        if (core.hart.activity == x280::Activity::kWaitingForInterrupt) status |= 1U << (8 + core.id);
    }
    return status;
}

std::optional<u32> Tile::read_register(u32 address) {
    constexpr u32 kL3Shape = 0x0609'1004, kL2Shape = 0x0607'0802;  // banks, ways, then log2 of sets and of line bytes
    const auto place = locate<Role>(kDevices, address);
    if (!place) return std::nullopt;
    const u32 offset = 4 * place->word;
    switch (place->row->role) {
        case Role::kPeripheralMemory: return read_as<u32>(peripheral_memory(address, 4));
        case Role::kHartStatus: return hart_status();
        case Role::kClint: return state_.clint.read(offset, offset >= Clint::kTime ? ticks() : 0);
        case Role::kPlic: return state_.plic.read(offset, has_acted_);
        case Role::kMsiCatcher: {
            const u32 value = state_.catcher.read(offset, has_acted_);
            sense_interrupts();
            return value;
        }
        case Role::kNiu:
            return noc::read_identity(group_.floorplan, place->copy, group_.floorplan.l2cpu(number_).place, offset);
        case Role::kL3Shape: return kL3Shape;
        case Role::kL2Shape: return kL2Shape;
        case Role::kWayEnable: return cache_.last_way();
        case Role::kWayMask: return cache_.way_mask(place->copy);
        case Role::kL2Setting: return state_.l2_settings[place->copy];
        case Role::kPrefetcher: return state_.prefetchers[place->copy][place->word];
        case Role::kTestIndicator: return state_.test_indicator;
        case Role::kFlush64:
        case Role::kFlush32:
        case Role::kReserved: return 0;
        case Role::kUnbuilt: break;
    }
    refuse_device(*place->row, address);
}

bool Tile::write_register(u32 address, u32 value) {
    const auto place = locate<Role>(kDevices, address);
    if (!place) return false;
    const u32 offset = 4 * place->word;
    switch (place->row->role) {
        case Role::kFlush64:  // flushing a clean line changes nothing that others see, so it is no act
            if (place->word == 0) {
                state_.flush_low = value;
            } else {
                flush(u64{value} << 32 | state_.flush_low);
            }
            return true;
        case Role::kFlush32: flush(u64{value} << 4); return true;
        case Role::kPeripheralMemory:
        case Role::kHartStatus: write_as(peripheral_memory(address, 4), value); break;
        case Role::kClint: state_.clint.write(offset, value, ticks()); break;
        case Role::kPlic: state_.plic.write(offset, value); break;
        case Role::kMsiCatcher: state_.catcher.write(offset, value); break;
        case Role::kWayEnable:
            cache_.enable_ways(value);
            forget_shortcuts();
            break;
        case Role::kWayMask: cache_.way_mask(place->copy) = u16(value); break;
        case Role::kL2Setting: state_.l2_settings[place->copy] = value; break;
        case Role::kPrefetcher: state_.prefetchers[place->copy][place->word] = value; break;
        case Role::kTestIndicator: state_.test_indicator = value; break;
        case Role::kL3Shape:
        case Role::kL2Shape:
        case Role::kReserved: break;
        case Role::kNiu:
            fail_at(FaultKind::kUnimplemented, address, "tt-cpu does not implement writes to an L2CPU tile's NIU.");
        case Role::kUnbuilt: refuse_device(*place->row, address);
    }
    has_acted_ = true;
    return true;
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
