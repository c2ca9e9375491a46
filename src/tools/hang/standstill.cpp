#include "tools/hang/standstill.h"

#include <set>

#include "tools/findings/x280_places.h"

namespace ttcpu {
namespace {

using Cause = Wait::Cause;

constexpr u32 kStackPointer = 2, kLongestFrame = 1 << 20;
constexpr const char* kHelpForMemory = "if the host was yet to write that word, raise --patience or turn it off.";

std::string_view help_for(FaultKind kind) {
    switch (kind) {
        case FaultKind::kWildAddress: return "check how the pointer was made; on a card the access can stall for ever.";
        case FaultKind::kL1OutOfBounds: return "take L1 from a circular buffer or a tensor, and check the length.";
        case FaultKind::kDramOutOfBounds: return "check the tensor's address and the page's number.";
        case FaultKind::kBadNocTarget:
            return "get coordinates from worker_core_from_logical_core on the host, and use them as they are.";
        case FaultKind::kMisalignedNoc:
            return "pad rows and headers to a multiple of that many bytes, or move an aligned range and skip its "
                   "start.";
        case FaultKind::kStackOverflow:
            return "the stack shares a few KiB with the globals. Recurse less, or keep large arrays in a circular "
                   "buffer.";
        default: return "";
    }
}

}  // namespace

Standstill::Standstill(const Scene& scene, Waits polls)
    : scene_(scene), waits_(std::move(polls)), x280_waits_(x280_waits(scene.machine)) {
    scene.for_each_worker([&](Worker& worker) {
        if (!scene.runs_program(worker)) return;
        for (u32 hart = 0; hart < metal::kProcessors; ++hart)
            if (is_unfinished(scene, worker, hart))
                waits_.try_emplace({worker.id(), hart}, wait_of(scene, worker, hart));
    });
    if (!can_go_on()) blame_ = blame_for(scene, waits_);
}

bool Standstill::any(Cause cause) const {
    return std::ranges::any_of(waits_, [&](const auto& entry) { return entry.second.cause == cause; }) ||
           std::ranges::count(x280_waits_, cause, &X280Wait::cause) != 0;
}

/// Pages that nobody has touched yet are most likely to come from a kernel on the same core that is held up itself.
std::optional<Processor> Standstill::likely_giver(Processor processor) const {
    const Wait& wait = waits_.at(processor);
    if (wait.giver || !wait.pages) return wait.giver;
    const Processor compute{processor.tile, wait.pages->counter.counts_pushes ? metal::kPacker : metal::kUnpacker};
    if (!metal::is_compute(processor.hart) && waits_.contains(compute)) return compute;
    for (const u32 hart : {metal::kNcrisc, metal::kBrisc})
        if (const auto other = waits_.find({processor.tile, hart}); other != waits_.end() && !other->second.pages)
            return other->first;
    return std::nullopt;
}

/// A wait that others follow from has 0. One whose giver is not known comes after those that are sure to be causes.
u32 Standstill::distance_from_cause(Processor processor) const {
    std::set<Processor> seen;
    for (u32 distance = 0;; ++distance) {
        if (blame_ && processor == blame_->waiter) return distance;
        const u32 unblamed = blame_ ? distance + 1 : distance;
        if (waits_.at(processor).cause == Cause::kAcknowledgements) return unblamed;
        const std::optional<Processor> giver = likely_giver(processor);
        if (!giver || !seen.insert(processor).second) return unblamed + 1;
        if (!waits_.contains(*giver)) return unblamed;
        processor = *giver;
    }
}

std::vector<Processor> Standstill::causes_first() const {
    std::multimap<u32, Processor> by_distance;
    for (const auto& [processor, wait] : waits_) by_distance.emplace(distance_from_cause(processor), processor);
    std::vector<Processor> order;
    for (const auto& [distance, processor] : by_distance) order.push_back(processor);
    return order;
}

std::string Standstill::absent_chips() const {
    std::set<u32> operations, absent;
    for (const auto& [processor, wait] : waits_)
        if (wait.cause == Cause::kMemory)
            operations.insert(scene_.mailboxes(scene_.machine.tile(processor.tile)).operation());
    if (operations.empty()) return "";
    for (u32 chip = 0; chip < scene_.machine.topology().chips(); ++chip) absent.insert(chip);
    for (const auto& [processor, wait] : waits_) absent.erase(chip_of(processor.tile));
    scene_.for_each_worker([&](Worker& worker) {
        if (*operations.begin() != 0 && scene_.mailboxes(worker).remembers(*operations.begin()))
            absent.erase(chip_of(worker.id()));
    });
    std::string names;
    for (const u32 chip : absent)
        names += formatted("{}chip {}", names.empty() ? "" : ", ", scene_.machine.topology().number_of(chip));
    return names.empty() ? "" : formatted(" This operation was never launched on {}.", names);
}

Finding Standstill::as_standing(std::string_view kind, Severity severity, const std::string& text) const {
    Finding finding{.kind = kind, .severity = severity, .text = text + absent_chips()};
    std::map<std::string, size_t> alike;
    for (const Processor processor : causes_first()) {
        const Wait& wait = waits_.at(processor);
        HartTile& tile = scene_.machine.tile(processor.tile);
        Place place = wait.place ? *wait.place : scene_.standing(tile, processor.hart);
        place.queued_pc = wait.queued_pc;
        const auto [entry, is_new] = alike.try_emplace(identity_of(place), finding.sites.size());
        if (!is_new) {
            finding.sites[entry->second].cores.emplace(place.tile, place.logical);
            continue;
        }
        finding.sites.push_back({wait.text, std::move(place)});
        if (wait.multicast)
            finding.sites.push_back({"That multicast:", scene_.place(tile, processor.hart, wait.multicast->pc)});
    }
    for (const X280Wait& wait : x280_waits_) finding.sites.push_back({wait.text, wait.place});
    return finding;
}

// Which rank a word is to come from shows only if it has come from there before. Otherwise any linked one could send
// it.
RankWait Standstill::as_rank_wait() const {
    RankWait result{.processors = u32(waits_.size() + x280_waits_.size())};
    if (waits_.empty()) return result;
    const Topology& topology = scene_.machine.topology();
    result.operation = scene_.host.name_of(scene_.mailboxes(scene_.machine.tile(causes_first()[0].tile)).operation());
    std::set<u32> ranks;
    for (const auto& [processor, wait] : waits_)
        if (const auto rank = wait.giver ? topology.rank_beyond(wait.giver->tile) : std::nullopt) ranks.insert(*rank);
    if (ranks.empty())
        for (const Die& die : topology.card().far_dies) ranks.insert(die.rank);
    result.awaited.assign(ranks.begin(), ranks.end());
    return result;
}

Finding Standstill::as_deadlock() const {
    Finding finding = as_standing("deadlock", Severity::kFatal,
                                  "No processor can go on: this is a deadlock. Each wait is listed after its cause.");
    const bool is_stale = std::ranges::any_of(x280_waits_, &X280Wait::polls_stale_line);
    if (is_stale || waits_.empty()) {
        finding.help = is_stale ? "call x280_invalidate in the loop, or poll the uncached address." : kHelpForMemory;
        return finding;
    }
    if (blame_ && blame_->giver) finding.sites.insert(finding.sites.begin(), *blame_->giver);
    const Wait& cause = waits_.at(causes_first().front());
    if (cause.cause == Cause::kAcknowledgements) {
        finding.kind = "bad-multicast";
        finding.rule = "count";
        finding.help = "give the number of cores that the rectangle holds, without the sender unless it loops back.";
    } else if (cause.cause == Cause::kDst && !waits_.contains(*cause.giver)) {
        finding.kind = "dest-protocol";
        finding.rule = "unmatched";
        finding.help = "every pass needs tile_regs_acquire, _commit, _wait and _release, once each and in that order.";
    } else if (cause.cause == Cause::kPages) {
        finding.help = "a buffer's producer and consumer must push and pop the same number of pages.";
    } else if (cause.cause == Cause::kMemory) {
        finding.help = kHelpForMemory;
    } else if (cause.cause == Cause::kSemaphore) {
        finding.help = "check that some core signals this semaphore, on this core, before it waits itself.";
    }
    return finding;
}

Finding finding_of(const Fault& fault, Machine* machine, const Scene* scene) {
    Finding finding{.kind = name_of(fault.kind),
                    .severity = Severity::kFatal,
                    .text = fault.what_happened,
                    .help = std::string(help_for(fault.kind))};
    if (fault.address) finding.text += formatted(" The address is {:#x}.", *fault.address);
    if (machine == nullptr || !fault.core || !fault.hart) {
        if (fault.core) finding.text += formatted(" The core is ({},{}).", fault.core->x, fault.core->y);
        if (fault.chip) finding.text += formatted(" The chip is {}.", *fault.chip);
        return finding;
    }
    const Floorplan& floorplan = machine->topology().floorplan(fault.chip.value_or(0));
    const Node node = floorplan.find(0, packed(*fault.core));
    if (node.kind == NodeKind::kL2cpu) {
        finding.sites.push_back({"", x280_standing(l2cpu_tile(*machine, floorplan.id(node)), *fault.hart)});
        finding.help = fault.address ? "check the coordinates and the address that the window was given." : "";
        return finding;
    }
    HartTile& tile = machine->tile(floorplan.id(node));
    const riscv::Hart& hart = tile.harts().hart(*fault.hart);
    const u32 pc = fault.pc.value_or(hart.pc);
    if (scene == nullptr) {
        finding.sites.push_back({"", {.tile = tile.id(), .hart = *fault.hart, .pcs = {pc}}});
    } else {
        // A packet's or a queued instruction's fault shows after the hart has gone on.
        finding.sites.push_back(
            {"", pc == hart.pc ? scene->standing(tile, *fault.hart) : scene->place(tile, *fault.hart, pc)});
    }
    if (fault.kind == FaultKind::kWildAddress && riscv::kLocalBase - hart.x[kStackPointer] - 1 < kLongestFrame) {
        finding.kind = name_of(FaultKind::kStackOverflow);
        finding.text = "The stack has grown out of the processor's RAM. " + finding.text;
        finding.help = help_for(FaultKind::kStackOverflow);
    }
    return finding;
}

}  // namespace ttcpu
