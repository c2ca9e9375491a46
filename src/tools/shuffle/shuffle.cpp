#include "tools/shuffle/shuffle.h"

namespace ttcpu {
namespace {

constexpr u64 kLongestDelay = 4, kForEver = ~u64{0};  // in rounds
constexpr u32 kMostEagerness = 4, kTurnsInARound = 16, kMostWaiting = 128;

HartTile::Transmitted transmit(HartTile& tile, const noc::Request& request, const Topology& topology) {
    try {
        return tile.transmit(request);
    } catch (Fault& fault) {
        blame_sender(topology, request.header, fault);
        throw;
    }
}

}  // namespace

// Firmware may or may not have prepared the launch when the word to go arrives, as the host's timing has it. So the
// word is hidden until it has.
u64 Shuffle::start(HartTile& tile, u64 quantum) {
    Harts& harts = tile.harts();
    const metal::Mailboxes boxes = scene_.mailboxes(tile);
    const u8 go = std::exchange(*harts.l1().for_writing(boxes.go_address(), 1), 0);
    u64 retired = 0;
    while (harts.can_run() && retired < quantum) retired += harts.take_turns();
    *harts.l1().for_writing(boxes.go_address(), 1) = go;

    Launch& launch = *(tiles_[tile.id()] = std::make_unique<Launch>());
    std::seed_seq seeds{u32(seed_), u32(seed_ >> 32), u32{tile.id()}};
    launch.random.seed(seeds);
    for (u32& eagerness : launch.eagerness) eagerness = 1 + u32(launch.random() % kMostEagerness);
    return retired;
}

u64 Shuffle::run_harts(HartTile& tile, u64 quantum) {
    if (!tiles_[tile.id()] && !scene_.runs_program(tile)) return Policy::run_harts(tile, quantum);
    u64 retired = tiles_[tile.id()] ? 0 : start(tile, quantum);
    Harts& harts = tile.harts();
    Launch& launch = *tiles_[tile.id()];
    ++launch.rounds;
    for (u32 noc = 0; noc < 2; ++noc) send(tile, launch, noc, launch.rounds);
    for (u64 turns = launch.random() % (2 * kTurnsInARound); turns != 0 && harts.can_run(); --turns) {
        const u64 drawn = launch.random();
        const auto hart = u32(drawn % metal::kProcessors);
        if (harts.is_runnable(hart) && (drawn >> 8) % kMostEagerness < launch.eagerness[hart])
            retired += harts.take_short_turn(hart, 1U << (drawn >> 16) % 13);
    }
    // The next launch must find the counters settled.
    const bool is_over = !scene_.mailboxes(tile).is_go();
    for (u32 noc = 0; noc < 2 && is_over; ++noc) send(tile, launch, noc, kForEver);
    if (is_over) tiles_[tile.id()].reset();
    return retired;
}

void Shuffle::on_issue(HartTile& tile, const noc::Request& request) {
    const noc::Packet& header = request.header;
    Launch* const launch = tiles_[tile.id()].get();
    if (launch == nullptr) return Policy::on_issue(tile, request);
    if (header.origin.pc < scene_.map.firmware_end) {  // it says that the launch is done
        for (u32 noc = 0; noc < 2; ++noc) send(tile, *launch, noc, kForEver);
        return Policy::on_issue(tile, request);
    }
    Queues& queues = launch->nocs[header.noc];
    auto& queue = header.kind == noc::PacketKind::kRead ? queues.reads : queues.writes;
    if (queue.size() >= kMostWaiting) send(tile, *launch, header.noc, kForEver);
    queue.push_back({request, launch->rounds + 1 + launch->random() % kLongestDelay});
}

bool Shuffle::holds_requests(TileId tile) const {
    return tiles_[tile] && std::ranges::any_of(tiles_[tile]->nocs, [](const Queues& queues) {
               return !queues.reads.empty() || !queues.writes.empty() || !queues.travelling.empty();
           });
}

void Shuffle::send(HartTile& tile, Launch& launch, u32 noc, u64 now) const {
    Queues& queues = launch.nocs[noc];
    for (std::deque<Waiting>* const queue : {&queues.reads, &queues.writes})
        for (; !queue->empty() && queue->front().due <= now; queue->pop_front())
            leave(tile, launch, queue->front().request);
    for (; !queues.travelling.empty() && queues.travelling.front().due <= now; queues.travelling.pop_front()) {
        const Travelling& first = queues.travelling.front();
        tile.post_copy(first.parcel[0]);
        if (first.responses != 0) tile.complete(first.parcel[0], first.responses);
    }
}

void Shuffle::leave(HartTile& tile, Launch& launch, const noc::Request& request) const {
    const noc::Packet& header = request.header;
    const HartTile::Transmitted sent = transmit(tile, request, scene_.machine.topology());
    tile.leave(header);
    if (sent.packet != nullptr && header.kind != noc::PacketKind::kRead) {
        const u64 due = launch.rounds + launch.random() % kLongestDelay;
        launch.nocs[header.noc].travelling.push_back({noc::parcel_of(*sent.packet), sent.responses, due});
        return;
    }
    if (sent.packet != nullptr) tile.post(*sent.packet);
    if (sent.responses != 0) tile.complete(header, sent.responses);
}

}  // namespace ttcpu
