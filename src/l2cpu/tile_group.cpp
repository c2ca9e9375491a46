// Manual: L2CPUTile/README.md. The PLL's registers are as tt-bh-linux's clock.py uses them.
#include "l2cpu/tile_group.h"

#include <algorithm>
#include <utility>

namespace ttcpu::l2cpu {
namespace {

constexpr u64 kPll = 0x8002'0500, kPllBytes = 28, kResetRegister = 0x8003'0014;
constexpr u32 kFirstResetBit = 4, kFastestReleaseMhz = 200;
constexpr u64 kLongestNap =
    12'000 * TileGroup::kPicosecondsPerMicrosecond;  // as a Tensix tile's, so that deadlines agree

using Picoseconds = std::chrono::duration<u64, std::pico>;
constexpr std::chrono::microseconds kShortestPace{20};  // so that a card whose harts poll the clock can fall quiet

}  // namespace

TileGroup::TileGroup(const Floorplan& plan, Noc& surroundings, const Probes& attached, std::optional<u64> seed,
                     MakeCompiler make_compiler)
    : floorplan(plan), noc(surroundings), probes(attached), make_compiler_(std::move(make_compiler)) {
    if (seed) state_.random = 2 * *seed + 1;
}

Tile& TileGroup::tile(u32 number) {
    if (!tiles_[number]) tiles_[number] = std::make_unique<Tile>(*this, number, make_compiler_());
    return *tiles_[number];
}

bool TileGroup::has_arc_register(u64 address) { return address - kPll < kPllBytes || address == kResetRegister; }

u32& TileGroup::arc_register(u64 address, u32 bytes) {
    if (address % 4 != 0 || bytes != 4)
        fail_at(FaultKind::kMisalignedAccess, address, "The ARC tile's registers take accesses of four bytes.");
    return address == kResetRegister ? state_.reset : state_.pll[(address - kPll) / 4];
}

void TileGroup::read_arc(u64 address, void* data, u32 bytes) { write_as(data, arc_register(address, bytes)); }

void TileGroup::write_arc(u64 address, const void* data, u32 bytes) {
    const u32 before = state_.reset;
    pass_time(0);
    state_.cycles_when_tuned = cycles_at(now());
    state_.tuned_at = now();
    u32& target = arc_register(address, bytes);
    target = read_as<u32>(data);
    state_.reset &= 0xFF;
    for (u32 number = 0; number < kTiles; ++number)
        if (flag(state_.reset & ~before, kFirstResetBit + number)) release(number);
}

// The erratum: harts leave reset once, and nothing but a reset of the chip puts them back.
void TileGroup::release(u32 number) {
    if (flag(state_.released, number)) {
        probes.tell(Probe::kX280Reset, &Listener::on_bad_release, tile(number), BadRelease::kSecond);
        return;
    }
    state_.released |= 1U << number;
    tile(number).leave_reset();
    if (mhz() > kFastestReleaseMhz)
        probes.tell(Probe::kX280Reset, &Listener::on_bad_release, tile(number), BadRelease::kTooFast);
}

// Each tile has a post divider of its own, but they run here on one clock, the fastest.
u32 TileGroup::mhz() const {
    constexpr u32 kReferenceMhz = 25;
    const u32 divider = std::ranges::min(read_as<std::array<u8, kTiles>>(&state_.pll[5]));
    return std::max(kReferenceMhz * (state_.pll[1] >> 16) / (divider + 1), 1U);
}

u64 TileGroup::cycles_at(u64 time) const {
    return state_.cycles_when_tuned + u64(x280::u128{time - state_.tuned_at} * mhz() / kPicosecondsPerMicrosecond);
}

bool TileGroup::any_tile(bool (Tile::*test)() const) const {
    return std::ranges::any_of(tiles_, [&](const auto& built) { return built && (*built.*test)(); });
}

bool TileGroup::wants_turn() const { return any_tile(&Tile::wants_turn); }

Turns TileGroup::take_turns() {
    Turns turns;
    for_each_tile([&](Tile& one) { turns.add(one.take_turns(std::nullopt)); });
    if (turns.busy_until != 0) {
        state_.turns_start = read_clock(turns.busy_until);
        state_.nap = kFirstNap;
        if (paced_.any()) idle_since_ = Clock::now();
    }
    return turns;
}

void TileGroup::follow_card(u64 picoseconds) {
    if (paced_.none()) {
        if (picoseconds != 0) pass_time(picoseconds);
    } else if (const Clock::time_point real = Clock::now(); real - idle_since_ >= kShortestPace) {
        const Picoseconds passed = real - std::exchange(idle_since_, real);
        // A hart that works has only been held up by the host, and must not find that its time-outs have passed.
        if (!any_tile(&Tile::has_work)) pass_time(passed.count());
    }
}

void TileGroup::pace(u32 number, bool is_paced) {
    paced_.set(number, is_paced);
    idle_since_ = Clock::now();
}

u64 TileGroup::shorten(u64 budget) {
    if (paced_.any()) budget = std::min(budget, short_budget_);
    short_budget_ = 2 * budget;
    return budget;
}

std::optional<double> TileGroup::idle_seconds() const {
    if (wants_turn() || any_tile(&Tile::polls_clock)) return 0;  // such a loop does not tell its deadline
    const auto ticks = longest_nap();
    if (!ticks) return std::nullopt;
    using Seconds = std::chrono::duration<double>;
    const Seconds nap = double(*ticks) * Picoseconds(kPicosecondsPerTick);
    return std::max(Seconds(nap - (Clock::now() - idle_since_)).count(), 0.0);
}

Turns TileGroup::take_timed_turns(u64 passed, u64 ahead) {
    paced_.reset();  // the model keeps the time
    state_.turns_start += passed;
    Turns turns;
    for_each_tile([&](Tile& one) { turns.add(one.take_turns(state_.turns_start + ahead)); });
    state_.last_work = std::max(state_.last_work, turns.busy_until);
    if (turns.busy_until != 0) state_.nap = kFirstNap;
    return turns;
}

// A loop that reads the clock does not tell its deadline, so it is woken at steps that grow with its wait.
std::optional<u64> TileGroup::leeway() const {
    constexpr u64 kWaitPerStep = 16;
    if (state_.last_work > state_.turns_start) return 0;
    const auto ticks = longest_nap();
    if (!ticks) return std::nullopt;
    const u64 waited = (state_.turns_start - state_.last_work) / kPicosecondsPerTick;
    return std::min(1 + waited / kWaitPerStep, *ticks) * kPicosecondsPerTick;
}

std::optional<u64> TileGroup::longest_nap() const {
    std::optional<u64> ticks;
    for_each_tile([&](const Tile& one) {
        for (u32 hart = 0; hart < kHarts; ++hart)
            if (const auto own = one.longest_nap(hart)) ticks = std::min(*own, ticks.value_or(*own));
    });
    return ticks;
}

bool TileGroup::skip_time(bool past_horizon) {
    const auto ticks = longest_nap();
    if (paced_.any() || !ticks || (state_.nap == kLongestNap && !past_horizon)) return false;
    pass_time(std::min(state_.nap / kPicosecondsPerTick, *ticks) * kPicosecondsPerTick);
    state_.nap = std::min(2 * state_.nap, kLongestNap);
    return true;
}

u32 TileGroup::shuffled(u32 most) {
    if (state_.random == 0) return most;
    state_.random *= 0xD134'2543'DE82'EF95;
    return 1 + u32(state_.random >> 32) % most;
}

bool TileGroup::peek(Spot spot, void* data, u32 bytes) const {
    const ChipSpec& spec = floorplan.spec();
    const u64 size = spot.node.kind == NodeKind::kDram     ? spec.dram_bank_bytes
                     : spot.node.kind == NodeKind::kWorker ? spec.worker_l1_bytes
                                                           : 0;
    if (spot.address >= size || bytes > size - spot.address) return false;
    noc.read(0, spot.node, spot.address, data, bytes);
    return true;
}

void TileGroup::touch(Node node) {
    if (touched.empty() || touched.back() != floorplan.id(node)) touched.push_back(floorplan.id(node));
}

void TileGroup::transfer(Archive& archive) {
    archive.plain(state_);
    for (u32 number = 0; number < kTiles; ++number) {
        bool is_built = tiles_[number] != nullptr;
        archive.plain(is_built);
        is_built ? tile(number).transfer(archive) : tiles_[number].reset();
    }
}

}  // namespace ttcpu::l2cpu
