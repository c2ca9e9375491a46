// Layouts are those that UMD reads (device/arc), and tags those of the firmware's telemetry.h.
#include "tiles/arc.h"

#include <algorithm>

#include "chips/board.h"
#include "noc/niu.h"

namespace ttcpu {
namespace {

// In the reset unit.
constexpr u32 kPostCode = 0x60, kMessageArgument = 0x6C, kMessageCode = 0x74, kControl = 0x100, kInterruptBit = 16;
constexpr u32 kBootStatus = 0x408, kQueuePointer = 0x42C;

// In its memory.
constexpr u32 kTags = 0x100, kValues = 0x200, kQueueDirectory = 0x300, kFirstQueue = 0x400;
constexpr u32 kQueueCount = 4, kQueueEntries = 8, kEntryBytes = 32, kClockTag = 14;

u32 offset_in(RegisterPlace<arc::Role> place, u64 address) { return 4 * place.word + u32(address % 4); }

/// By the indices of UMD's wormhole::LegacyTelemetryTag.
std::vector<std::pair<u32, u32>> legacy_telemetry(const ChipSpec& spec, const Die& die) {
    return {
        {4, u32(die.board_id >> 32)},
        {5, u32(die.board_id)},
        {14, 0x22'2222},                              // every bank is trained
        {24, spec.clock_mhz << 16 | spec.clock_mhz},  // AI clock: highest, and present
        {25, 900},                                    // AXI clock
        {26, 540},                                    // ARC clock
        {28, 800},                                    // core voltage, in mV
        {29, 40 << 4},                                // chip temperature
        {49, spec.management.firmware_bundle},
    };
}

}  // namespace

Arc::Arc(const Floorplan& floorplan) : floorplan_(floorplan), memory_(arc::kMemory.bytes, Mapping::Use::kScattered) {
    const ArcSpec& spec = floorplan.spec().management;
    publish_telemetry();
    reset_unit(spec.tags_pointer) = arc::kMemory.start + kTags;
    reset_unit(spec.values_pointer) = arc::kMemory.start + kValues;
    if (spec.message_queues) {
        reset_unit(kBootStatus) = 5;
        reset_unit(kQueuePointer) = arc::kMemory.start + kQueueDirectory;
        memory_word(kQueueDirectory) = arc::kMemory.start + kFirstQueue;
        memory_word(kQueueDirectory + 4) = kQueueCount << 8 | kQueueEntries;
    } else {
        reset_unit(kPostCode) = 0xC0DE'0001;
        for (const auto& [index, value] : legacy_telemetry(floorplan.spec(), floorplan.die()))
            memory_word(4 * index) = value;
    }
}

u32& Arc::memory_word(u32 offset) { return reinterpret_cast<u32*>(memory_.data())[offset / 4]; }

u32 Arc::disabled_lines() const {
    u32 mask = 0, bit = 0;
    for (const u8 line : floorplan_.spec().harvest_order)
        mask |= u32(flag(floorplan_.die().disabled_lines, line)) << bit++;
    return mask;
}

void Arc::publish_telemetry() {
    const Die& die = floorplan_.die();
    const ChipSpec& spec = floorplan_.spec();
    const u32 ethernet = low_mask(u32(spec.ethernet.size())) & ~die.disabled_ethernet, banks = u32(spec.dram.size());
    std::vector<std::pair<u32, u32>> entries{
        {1, u32(die.board_id >> 32)},             // board id, high
        {2, u32(die.board_id)},                   // and low
        {3, floorplan_.unique_id()},              // chip id
        {4, u32(die.disabled_lines != 0)},        // harvested
        {6, 800},                                 // core voltage, in mV
        {11, 40 << 16},                           // chip temperature
        {13, 35 << 16},                           // board temperature
        {kClockTag, spec.clock_mhz},              // AI clock
        {15, 900},                                // AXI clock
        {16, 540},                                // ARC clock
        {21, ethernet},                           // live Ethernet tiles
        {22, 0x5555'5555 & low_mask(2 * banks)},  // every bank is trained
        {28, firmware_bundle(floorplan_.card())},
        {32, 1},                   // heartbeat
        {52, die.place_on_board},  // place on the board
    };
    if (spec.management.reports_enabled_tiles)
        entries.insert(entries.end(), {{34, low_mask(u32(spec.harvest_order.size())) & ~disabled_lines()},
                                       {35, ethernet},
                                       {36, low_mask(banks) & ~(1U << die.disabled_dram_bank.value_or(banks))},
                                       {37, low_mask(u32(spec.l2cpus.size()))},   // live L2CPU tiles
                                       {38, uses_second_pcie_tile(die) ? 4 : 1},  // which faces the host
                                       {61, 0},                                   // chip id, high
                                       {62, floorplan_.unique_id()}});
    memory_word(kTags) = 1;  // the table's version
    memory_word(kTags + 4) = u32(entries.size());
    for (u32 n = 0; n < entries.size(); ++n) {
        memory_word(kTags + 8 + 4 * n) = n << 16 | entries[n].first;
        memory_word(kValues + 4 * n) = entries[n].second;
    }
}

// UMD waits until it reads back the clock that it has asked for. The card runs no slower for it.
u32& Arc::reported_clock() {
    u32 n = 0;
    while (u16(memory_word(kTags + 8 + 4 * n)) != kClockTag) ++n;
    return memory_word(kValues + 4 * n);
}

u32 Arc::answer(u32 code) {
    // Power states, watchdogs and the like: nothing of them is modelled, so there is nothing to change.
    constexpr u8 kAcknowledged[] = {0x11, 0x21, 0x51, 0x53, 0x90, 0xA0, 0xA3, 0xB7, 0xBA, 0xBC, 0xC1};
    switch (code) {
        case 0x2C: return 0;  // where the legacy telemetry is
        case 0x34: return reported_clock();
        case 0x52: reported_clock() = floorplan_.spec().clock_mhz; return 0;
        case 0x54: reported_clock() = floorplan_.spec().management.idle_clock_mhz; return 0;
        case 0x57: return disabled_lines();
        case 0x58: return 1;  // DRAM is trained
        default:
            if (std::ranges::count(kAcknowledged, code) == 0)
                fail(FaultKind::kUnimplemented, "tt-cpu does not implement ARC message {:#x}.", code);
            return 0;
    }
}

void Arc::serve_messages() {
    if (!floorplan_.spec().management.message_queues) {
        reset_unit(kMessageCode) &= 0xFF;
        reset_unit(kMessageArgument) = answer(reset_unit(kMessageCode));
        return;
    }
    for (u32 n = 0; n < kQueueCount; ++n) {
        // A header, the requests, then the responses. Pointers count to twice the length.
        const u32 header = kFirstQueue + n * kEntryBytes * (1 + 2 * kQueueEntries);
        u32 &taken = memory_word(header + 0x10), &answered = memory_word(header + 0x14);
        for (; (memory_word(header) - taken) % (2 * kQueueEntries) != 0; taken = (taken + 1) % (2 * kQueueEntries)) {
            const u32 response = header + kEntryBytes * (1 + kQueueEntries + answered % kQueueEntries);
            std::memset(&memory_word(response), 0, kEntryBytes);
            memory_word(response + 4) = answer(u8(memory_word(header + kEntryBytes * (1 + taken % kQueueEntries))));
            answered = (answered + 1) % (2 * kQueueEntries);
        }
    }
}

/// Memories take any access that stays inside them, and registers whole words.
RegisterPlace<arc::Role> Arc::place_of(u64 address, u32 bytes) const {
    const ArcSpec& spec = floorplan_.spec().management;
    if (const auto place = locate(spec.registers, address - spec.bus_base)) {
        const bool is_memory =
            place->row->role == arc::Role::kMemory || place->row->role == arc::Role::kLegacyTelemetry;
        const bool fits = u64{offset_in(*place, address)} + bytes <= u64{4} * place->row->words;
        if (is_memory ? fits : address % 4 == 0 && bytes == 4) return *place;
    }
    fail_at(FaultKind::kUnimplemented, address, "tt-cpu does not implement this address of the ARC tile.");
}

void Arc::read(u64 address, void* data, u32 bytes) {
    const auto place = place_of(address, bytes);
    const u32 offset = offset_in(place, address);
    switch (place.row->role) {
        case arc::Role::kMemory:
        case arc::Role::kLegacyTelemetry: std::memcpy(data, memory_.data() + offset, bytes); return;  // at its start
        case arc::Role::kNiu:
            return write_as(data, noc::read_identity(floorplan_, place.copy, floorplan_.spec().arc, offset));
        case arc::Role::kResetUnit: return write_as(data, reset_unit(offset));
        default: fail_at(FaultKind::kUnimplemented, address, "tt-cpu does not implement reads of {}.", place.row->name);
    }
}

void Arc::write(u64 address, const void* data, u32 bytes) {
    const auto place = place_of(address, bytes);
    const u32 offset = offset_in(place, address);
    switch (place.row->role) {
        case arc::Role::kMemory: std::memcpy(memory_.data() + offset, data, bytes); return;
        case arc::Role::kInterruptQueue: return serve_messages();
        case arc::Role::kResetUnit:
            reset_unit(offset) = read_as<u32>(data);
            if (offset != kControl || !flag(reset_unit(kControl), kInterruptBit)) return;
            serve_messages();
            reset_unit(kControl) &= ~(1U << kInterruptBit);
            return;
        default:
            fail_at(FaultKind::kUnimplemented, address, "tt-cpu does not implement writes to {}.", place.row->name);
    }
}

void Arc::transfer(Archive& archive) {
    if (archive.restores()) memory_.clear();
    archive.sparse(memory_.data(), memory_.size());
    archive.plain(reset_unit_);
}

}  // namespace ttcpu
