#include "host/ranks.h"

#include <algorithm>
#include <thread>

namespace ttcpu {
namespace {

constexpr std::chrono::milliseconds kLivelyFor{5};
constexpr std::chrono::microseconds kQuickAnswer{300};
constexpr std::chrono::seconds kLongestTurn{60};
constexpr u64 kIdleCallsOfAWait = 64;  // UMD also runs the clock after each read, and those come in bursts

}  // namespace

void Ranks::start(u32 rank, u32 ranks, void (*before_end)()) {
    rank_ = rank;
    peers_.resize(ranks);
    before_end_ = before_end;
    standstills_ = std::make_unique<RankStandstills>(rank, ranks);
    has_joined();
}

// TT-Metal may start MPI after it has opened the card.
bool Ranks::has_joined() {
    if (!are_several() || has_left_) return false;
    if (mpi_) return true;
    mpi_ = Mpi::join(before_end_);
    if (!mpi_) return false;
    if (Mpi::rank() != rank_ || Mpi::ranks() != peers_.size())
        fail(FaultKind::kBadSetting, "This process has the chips of rank {} of {}, but to MPI it is rank {} of {}.",
             rank_, peers_.size(), Mpi::rank(), Mpi::ranks());
    tell_all(Kind::kHello);
    return true;
}

void Ranks::send(u32 rank, Kind kind, std::vector<u8> bytes) {
    bytes.push_back(u8(kind));
    mpi_->send(rank, std::move(bytes));
}

void Ranks::tell_all(Kind kind, const std::vector<u8>& bytes) {
    for (u32 rank = 0; rank < peers_.size(); ++rank)
        if (rank != rank_) send(rank, kind, bytes);
}

void Ranks::receive(Machine* machine) {
    if (!has_joined()) return;
    while (auto message = mpi_->receive()) {
        const Kind kind{message->bytes.back()};
        message->bytes.pop_back();
        switch (kind) {
            case Kind::kHello: peers_[message->rank].has_greeted = true; break;
            case Kind::kGoodbye: peers_[message->rank].is_done = true; break;
            case Kind::kShown: peers_[message->rank].has_shown = true; break;
            case Kind::kStandstill:
                standstills_->hear(message->rank, std::string(message->bytes.begin(), message->bytes.end()));
                break;
            case Kind::kWrites:
                last_received_ = Clock::now();
                if (machine != nullptr) machine->receive_far_writes(message->bytes);
        }
    }
}

void Ranks::send(Machine& machine) {
    for (auto& [rank, batch] : machine.take_far_writes()) {
        if (!has_joined()) return;
        last_sent_ = Clock::now();
        bytes_sent_ += batch.size();
        send(rank, Kind::kWrites, std::move(batch));
        mark_ = mpi_->sent();
    }
    if (has_joined()) tell_standstill();
}

void Ranks::tell_standstill() {
    if (const auto news = standstills_->take_news()) tell_all(Kind::kStandstill, {news->begin(), news->end()});
}

// The first rank to end makes mpirun end the others, which would cut their reports short.
void Ranks::take_turns(const std::vector<u32>& order, const std::function<void()>& show) {
    tell_standstill();
    for (const u32 rank : order) {
        if (rank == rank_) {
            show();
            tell_all(Kind::kShown);
            continue;
        }
        for (const auto end = Clock::now() + kLongestTurn; !peers_[rank].has_shown && Clock::now() < end;) {
            receive(nullptr);
            std::this_thread::sleep_for(kNap);
        }
        peers_[rank].has_shown = false;
    }
}

bool Ranks::have_arrived(u64 mark) {
    for (u32 rank = 0; has_joined() && rank < peers_.size(); ++rank)
        if (peers_[rank].has_greeted && !mpi_->have_arrived(rank, mark)) return false;
    return true;
}

// One way is not enough: a router greets its peer again and again, for as long as that one's rank compiles.
bool Ranks::is_lively() const { return Clock::now() - std::min(last_sent_, last_received_) < kLivelyFor; }

// It sleeps and does not yield, since on a busy machine a yield gives up whole time slices.
std::chrono::microseconds Ranks::pause_for_waiting_host(bool is_quiet, u64 host_accesses) {
    const bool is_idle = std::exchange(host_accesses_, host_accesses) == host_accesses && is_quiet;
    idle_calls_ = is_idle ? idle_calls_ + 1 : 0;
    if (!are_several() || !is_idle) return {};
    if (is_lively())
        return Clock::now() - std::max(last_sent_, last_received_) < kQuickAnswer ? std::chrono::microseconds{}
                                                                                  : kShortNap;
    return idle_calls_ > kIdleCallsOfAWait ? kNap : std::chrono::microseconds{};
}

void Ranks::say_goodbye() {
    if (has_joined()) tell_all(Kind::kGoodbye);
}

// What is still on its way stays with MPI, and so do its bytes.
bool Ranks::leave_if_all_are_done() {
    has_left_ |= std::ranges::all_of(peers_, [](const Peer& peer) { return !peer.has_greeted || peer.is_done; });
    return has_left_;
}

}  // namespace ttcpu
