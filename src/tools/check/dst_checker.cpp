#include "tools/check/dst_checker.h"

#include "tensix/units.h"

namespace ttcpu::check {
namespace {

using tensix::DstRows, tensix::is, tensix::SemGet, tensix::SemInit, tensix::SemPost, tensix::SemWait;

constexpr u32 kMathThread = 1, kPackThread = 2, kTileRows = 64, kHalfRows = tensix::Dst::kRows / 2;

bool is_wide(tensix::Coprocessor& tensix, const tensix::Thread& thread) {
    const tensix::AluConfig alu{tensix.config_of(thread)};
    return alu.fp32_dst() || alu.integer_math();
}

/// The same for all the rows of a tile, in either view.
u32 tile_of(DstRows rows) { return rows.group() / (rows.wide ? 8 : 4) * (rows.wide ? 2 : 1); }

template <class Datum>
std::array<bool, 2> scan_data(const u8* data, u32 count) {
    constexpr u32 kShift = 32 - 8 * sizeof(Datum);
    bool has_nan = false, has_infinity = false;
    for (u32 n = 0; n < count; ++n) {
        const u32 magnitude = u32{read_as<Datum>(data + n * sizeof(Datum))} << kShift & ~kSignBit;
        has_nan |= magnitude > kExponentMask;
        has_infinity |= magnitude == kExponentMask;
    }
    return {has_nan, has_infinity};
}

}  // namespace

bool DstProtocol::is_math_write(u32 word) const {
    const tensix::Instruction& row = tensix_.isa.row_of(word);
    return row.may_write(tensix::kDst) && row.unit != tensix::Unit::kUnpacker;
}

bool DstProtocol::is_of_interest(u32 word) const {
    const tensix::Instruction& row = tensix_.isa.row_of(word);
    if (!row.may_read(tensix::kSemaphore) && !row.may_write(tensix::kSemaphore)) return is_math_write(word);
    return flag(tensix_.decode<tensix::SemaphoreOperands>(word).semaphore_mask, metal::kDstSemaphore);
}

void DstProtocol::complain(std::string_view rule, const PlacePtr& place, std::string_view text, const PlacePtr& write) {
    complaints_.add("dest-protocol", rule, place, [&] {
        Complaints::Words words{std::string(text),
                                "math runs between tile_regs_acquire and tile_regs_commit, and packing between "
                                "tile_regs_wait and tile_regs_release."};
        if (write) words.other_sites.push_back({"Math last wrote Dst here:", *write});
        return words;
    });
}

void DstProtocol::on_instruction(const PlacePtr& place, u32 thread, u32 word) {
    // The packer may begin its first wait before math has set the semaphore up.
    const bool was_awaited = state_.is_awaited;
    if (is<SemInit>(word)) state_ = {.is_set_up = true, .is_awaited = was_awaited};
    if (thread == kPackThread && is<SemWait>(word)) state_.is_awaited = true;
    if (thread == kPackThread && is<SemGet>(word)) state_.is_awaited = false;
    if (!state_.is_set_up) return;
    if (thread == kMathThread && is_math_write(word)) on_math_write(place);
    if (thread == kMathThread && is<SemWait>(word)) on_acquire(place);
    if (thread == kMathThread && is<SemPost>(word)) {
        if (!state_.is_acquired) complain("commit-unacquired", place, "Dst is committed, but was not acquired.");
        state_.is_acquired = false;
        state_.last_write = nullptr;
        state_.last_commit = place;
        ++state_.commits;
    }
    if (thread == kPackThread && is<SemGet>(word) && !was_awaited)
        complain("release-unawaited", place, "Dst is released, but the packer has not waited for it.");
}

void DstProtocol::on_acquire(const PlacePtr& place) {
    if (state_.is_acquired && state_.last_write)
        complain("acquire-uncommitted", place, "Dst is acquired again, but what math wrote was not committed.",
                 state_.last_write);
    state_.is_acquired = true;
    state_.acquire = place;
}

void DstProtocol::on_math_write(const PlacePtr& place) {
    if (!state_.is_acquired)
        return complain("write-unacquired", place,
                        "Math writes Dst without having acquired it, so the packer may still read it.");
    if (state_.last_write != place) state_.last_write = place;
    const tensix::Thread& thread = tensix_.threads[kMathThread];
    const bool has_halves = tensix_.semaphores[metal::kDstSemaphore].most == 2;
    const u32 row = thread.settings.dst_offset - (has_halves ? state_.commits % 2 * kHalfRows : 0);
    const u32 rows = (has_halves ? kHalfRows : 2 * kHalfRows) / (is_wide(tensix_, thread) ? 2 : 1);
    if (row < rows || i32(row) < 0) return;
    complaints_.add("dest-protocol", "tile-out-of-range", place, [&] {
        return Complaints::Words{
            formatted("Math writes tile {} of Dst, but one acquire gives only {}.", row / kTileRows, rows / kTileRows),
            "work on fewer tiles at once. 32-bit Dst halves their number, and dst_full_sync_en doubles it."};
    });
}

void DstProtocol::on_pack(const PlacePtr& place, DstRows rows) {
    if (!state_.is_set_up) return;
    if (!state_.is_awaited)
        return complain("pack-unawaited", place, "The packer reads Dst without having waited for math to commit it.");
    const u32 step = rows.wide ? 8 : 16, first = rows.first / kTileRows * kTileRows;
    for (u32 row = first; row < first + kTileRows; row += step)
        if (!tensix_.dst.is_cleared({row, step, rows.wide})) return;
    complain("pack-unwritten", place,
             "The packer reads a tile of Dst that math has not written since it was acquired.");
}

void DstProtocol::end_launch() {
    if (state_.is_acquired && state_.last_write)
        complain("never-committed", state_.acquire, "The kernel ends without committing what math wrote after this.",
                 state_.last_write);
    if (state_.last_commit && tensix_.semaphores[metal::kDstSemaphore].value != 0)
        complain("never-released", state_.last_commit,
                 "The kernel ends without releasing what this committed, so the next one to use Dst hangs.");
}

std::array<bool, 2> NonFiniteOrigins::scan(DstRows rows) {
    std::array<bool, 2> found{};
    const u32 step = rows.wide ? 8 : 16, first = rows.first / kTileRows * kTileRows;
    for (u32 row = first; row < first + kTileRows; row += step) {
        tensix::Dst::Group scratch;
        const u8* const data = tensix_.dst.for_reading({row, step, rows.wide}, scratch);
        const auto here = rows.wide ? scan_data<u32>(data, step * kRowDatums) : scan_data<u16>(data, step * kRowDatums);
        found = {found[0] || here[0], found[1] || here[1]};
    }
    return found;
}

void NonFiniteOrigins::on_write(const PlacePtr& place, u32 thread) {
    const tensix::Thread& writer = tensix_.threads[thread];
    const DstRows rows{writer.settings.dst_offset % tensix::Dst::kRows, 1, is_wide(tensix_, writer)};
    const std::array<bool, 2> found = scan(rows);
    for (u32 sort = 0; sort < 2; ++sort) {
        PlacePtr& maker = makers_[tile_of(rows)][sort];
        if (found[sort] != (maker != nullptr)) maker = found[sort] ? place : nullptr;
    }
}

std::array<PlacePtr, 2> NonFiniteOrigins::on_pack(DstRows rows) { return std::exchange(makers_[tile_of(rows)], {}); }

}  // namespace ttcpu::check
