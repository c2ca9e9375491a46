#include "tools/hang/rank_standstills.h"

#include <algorithm>
#include <utility>

#include "base/json.h"
#include "tools/findings/scene.h"

namespace ttcpu {
namespace {

std::string listed(const std::vector<u32>& ranks, std::string_view between) {
    std::string text;
    for (const u32 rank : ranks) text += formatted("{}rank {}", text.empty() ? "" : between, rank);
    return text;
}

}  // namespace

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RankWait, in_mpi, processors, operation, awaited, is_overdue, stretches)

std::optional<RankStandstills::Deadlock> RankStandstills::stand_still(u64 stretch, RankWait wait) {
    wait.stretches.assign(waits_.size(), 0);
    for (u32 rank = 0; rank < waits_.size(); ++rank)
        if (!waits_[rank].stretches.empty()) wait.stretches[rank] = waits_[rank].stretches[rank];
    wait.stretches[rank_] = stretch;
    has_news_ |= wait != waits_[rank_];
    waits_[rank_] = std::move(wait);
    if (!is_deadlock()) return std::nullopt;

    Deadlock deadlock;
    for (const u32 rank : causes_first()) {
        deadlock.chain += "\n  " + line_of(rank);
        if (waits_[rank].processors != 0) deadlock.order.push_back(rank);
    }
    if (deadlock.order.empty()) deadlock.order.push_back(0);
    return deadlock;
}

std::optional<std::string> RankStandstills::take_news() {
    return std::exchange(has_news_, false) ? std::optional(text_of(Json(waits_[rank_]))) : std::nullopt;
}

void RankStandstills::hear(u32 rank, std::string_view news) { waits_[rank] = Json::parse(news).get<RankWait>(); }

// With no kernel that waits, a host may poll its card for any reason. Hosts in the same function are about to leave it,
// unless each is in a call of its own, such as a barrier of another communicator.
bool RankStandstills::is_deadlock() const {
    const RankWait& own = waits_[rank_];
    const auto all = [&](auto test) { return std::ranges::all_of(waits_, test); };
    if (!all([&](const RankWait& wait) { return wait.stretches == own.stretches; })) return false;
    if (!all([](const RankWait& wait) { return wait.processors == 0; })) return true;
    if (!all([](const RankWait& wait) { return !wait.in_mpi.empty(); })) return false;
    if (!all([&](const RankWait& wait) { return wait.in_mpi == own.in_mpi; })) return true;
    const bool only_waits = own.in_mpi == "MPI_Barrier" || own.in_mpi == "MPI_Recv";
    return only_waits && all([](const RankWait& wait) { return wait.is_overdue; });
}

/// By its host: those that have not come to the same call.
std::vector<u32> RankStandstills::awaited_by(u32 rank) const {
    std::vector<u32> others;
    for (u32 other = 0; other < waits_.size(); ++other)
        if (waits_[other].in_mpi != waits_[rank].in_mpi) others.push_back(other);
    return others;
}

/// A rank whose card has nothing to do has left out what the others wait for. Then come those that wait for it.
std::vector<u32> RankStandstills::causes_first() const {
    std::vector<u32> order, rest;
    for (u32 rank = 0; rank < waits_.size(); ++rank) (waits_[rank].processors == 0 ? order : rest).push_back(rank);
    while (!rest.empty()) {
        auto next = std::ranges::find_if(
            rest, [&](u32 rank) { return std::ranges::find_first_of(order, waits_[rank].awaited) != order.end(); });
        if (next == rest.end()) next = rest.begin();
        order.push_back(*next);
        rest.erase(next);
    }
    return order;
}

std::string RankStandstills::line_of(u32 rank) const {
    const RankWait& wait = waits_[rank];
    std::string card = "no kernel runs";
    if (wait.processors != 0) {
        card = counted(wait.processors, "processor") + (wait.processors == 1 ? " waits" : " wait");
        if (!wait.awaited.empty()) card += " for " + listed(wait.awaited, " or ");
        if (!wait.operation.empty()) card += " in " + wait.operation;
    }
    std::string host = wait.in_mpi == "MPI_Finalize" ? "its program has ended" : "its host waits for its card";
    if (!wait.in_mpi.empty() && wait.in_mpi != "MPI_Finalize") {
        host = "its host waits in " + wait.in_mpi;
        if (const auto others = awaited_by(rank); !others.empty())
            host += formatted(", where {} {} not", listed(others, " and "), others.size() == 1 ? "is" : "are");
    }
    return formatted("rank {}: {}, and {}.", rank, card, host);
}

}  // namespace ttcpu
