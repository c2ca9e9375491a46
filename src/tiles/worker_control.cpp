// A worker's control registers and its mover. Manual: TileControlDebugStatus.md, SoftReset.md, TDMA-RISC.md, Mover.md.
#include <algorithm>

#include "tensix/debug_bus.h"
#include "tiles/worker.h"

namespace ttcpu {
namespace {

constexpr u32 kMoverBase = 0xFFB1'1000, kMoverCommand = kMoverBase + 0x10, kMoverStatus = kMoverBase + 0x14;
constexpr u32 kPcSnapshots = 0xFFB1'3138, kSharedLocalRams = 0xFFB1'4000;

// Offsets of control registers.
constexpr u32 kConfigReadAddress = 0x58, kArrayCommand = 0x64, kArrayData = 0x6C, kConfigReadData = 0x78;
constexpr u32 kBusControl = 0x54, kBusData = 0x5C, kFeatureDisable = 0x68, kResetPcs = 0x228;

/// Those that only hold what is written: selectors, reset addresses, and tuning of clocks and caches.
constexpr bool only_holds(u32 offset) {
    constexpr u32 kOffsets[] = {
        kBusControl, kConfigReadAddress, 0x60, kArrayCommand, kFeatureDisable, 0x70, 0x74, 0x7C, 0x1D0, 0x1E0, 0x1E4};
    return std::ranges::count(kOffsets, offset) != 0 || (offset >= 0x220 && offset <= 0x248);
}

/// The order of the harts in the maps of their RAMs and of their pcs.
constexpr u32 kHartsByAddress[] = {0, 4, 1, 2, 3};

}  // namespace

u32 Worker::reset_bit(u32 hart) const { return hart == kNcrisc ? 18 : 11 + hart; }

std::optional<u32> Worker::reset_pc(u32 hart) const {
    constexpr u32 kDefaults[] = {0, 0x6000, 0xA000, 0xE000, 0x1'2000};
    if (hart == kBrisc) return kDefaults[hart];
    // Three addresses for the compute harts and their switches, then the same for NCRISC.
    const u32 in_config = tensix_.spec.config.reset_pcs;
    const u32* const pcs = in_config != 0 ? &tensix_.config[0][in_config] : &state_.control[kResetPcs / 4];
    if (hart != kNcrisc) return flag(pcs[3], hart - kFirstTrisc) ? pcs[hart - kFirstTrisc] : kDefaults[hart];
    if (flag(pcs[5], 0)) return pcs[4];
    // Code that resets one unit by writing the whole register releases NCRISC too, even with no program. On a card
    // it then slides through zeros, which do nothing.
    if (read_as<u32>(harts_.l1().data() + kDefaults[hart]) == 0) return std::nullopt;
    return kDefaults[hart];
}

u8* Worker::shared_local_ram(u32 address) {
    const u32 place = (address - kSharedLocalRams) / riscv::kMostLocalBytes;
    if (place >= std::size(kHartsByAddress) || !spec().riscv_extensions) return nullptr;
    const u32 hart = kHartsByAddress[place];
    return &harts_.hart(hart).local[address % harts_.local_bytes(hart)];
}

u32 Worker::read_debug_array() {
    const u32 command = state_.control[kArrayCommand / 4], row = field(command, 0, 12),
              column = 2 * field(command, 12, 4);
    refuse_if(field(command, 16, 3) != 2, Missing::kDebugSrc);
    return tensix_.dst.raw_cell(row, column) | tensix_.dst.raw_cell(row, column + 1) << 16;
}

u32 Worker::read_own(u32 address) {
    constexpr u32 kMoverIdle = 4 << 8 | 1 << 3;  // four free places in an empty queue
    const u32 offset = address - kControlBase;
    if (const u8* const word = shared_local_ram(address)) return read_as<u32>(word);
    if (only_holds(offset)) return state_.control[offset / 4];
    if (offset == kBusData) return read_debug_bus(tensix_, state_.control[kBusControl / 4]);
    if (offset == kArrayData) return read_debug_array();
    if (offset == kConfigReadData)
        return read_config(0xFFEF'0000 + 4 * field(state_.control[kConfigReadAddress / 4], 0, 11));
    if (address == kMoverStatus) return kMoverIdle;
    if ((address - kMoverBase) / 4 < state_.mover.size()) return state_.mover[(address - kMoverBase) / 4];
    if (const u32 place = (address - kPcSnapshots) / 4; place < std::size(kHartsByAddress) && spec().riscv_extensions)
        return harts_.hart(kHartsByAddress[place]).pc;
    fail_unmapped(address);
}

void Worker::write_own(u32 address, u32 value, Origin /*origin*/) {
    if (u8* const word = shared_local_ram(address)) return write_as(word, value);
    if (address == kMoverCommand) return command_mover(value);
    if (address == kControlBase + kBusData) return;  // harts store here only to order their accesses
    refuse_if(address == kControlBase + kFeatureDisable && value != 0, Missing::kFeatureDisable);
    if (only_holds(address - kControlBase)) {
        state_.control[(address - kControlBase) / 4] = value;
    } else if ((address - kMoverBase) / 4 < state_.mover.size()) {
        state_.mover[(address - kMoverBase) / 4] = value;
    } else {
        fail_unmapped(address);
    }
}

void Worker::command_mover(u32 command) {
    constexpr u32 kMove = 0x40, kWait = 0x46, kNothing = 0x89;
    const auto& mover = state_.mover;
    if (u8(command) == kWait || u8(command) == kNothing) return;
    refuse_if(u8(command) != kMove, Missing::kTdmaCommand);
    if (!flag(command, 31)) return move(mover[1] << 4, mover[0] << 4, field(mover[2], 0, 16) << 4, mover[3] & 3);
    move(field(command, 16, 8) << 4, (mover[11] + field(command, 8, 8)) << 4, field(command, 24, 6) << 4,
         flag(command, 30) ? 3 : 1);
}

void Worker::move(u32 to, u32 from, u32 bytes, u32 direction) {
    constexpr u32 kInstructionRamView = 0x4'0000;
    WatchedMemory& l1 = harts_.l1();
    const u8* const source = flag(direction, 0) ? l1.for_reading(from, bytes) : nullptr;
    const auto fill = [&](void* target) {
        source != nullptr ? std::memmove(target, source, bytes) : std::memset(target, 0, bytes);
    };
    if (direction == 0 || direction == 3) return fill(l1.for_writing(to, bytes));
    if (to <= 0xFFFF) {
        for (u32 done = 0; done < bytes; done += 4)
            write_config(0xFFEF'0000 + to + done, source != nullptr ? read_as<u32>(source + done) : 0);
        return;
    }
    const u32 offset = to - kInstructionRamView;
    require_defined(u64{offset} + bytes <= 4 * instruction_ram_.size(),
                    "The mover writes outside the instruction RAM.");
    if (bytes != 0) fill(&instruction_ram_[offset / 4]);
    harts_.code().forget(kInstructionRamBase + offset, bytes);
}

}  // namespace ttcpu
