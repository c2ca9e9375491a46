#include "tools/check/checker.h"

#include "tools/check/host_reads.h"
#include "tools/check/l2cpu_checker.h"

namespace ttcpu::check {
namespace {

constexpr size_t kMostNonFinite = 4096;  // while nobody asks

}  // namespace

Checker::Checker(const Scene& scene, Findings& findings, Options options)
    : scene_(scene),
      findings_(findings),
      options_(options),
      tiles_(scene.machine.topology().tile_ids()),
      messages_(scene.machine.topology()) {
    for (u32 chip = 0; chip < scene.machine.topology().chips(); ++chip) {
        contents_.emplace_back(scene.machine.spec());
        dram_.emplace_back(&overlaps_.emplace_back(scene, chip));
    }
    scene.machine.attach(*this);
    if (!options.checks_mistakes) return;
    l2cpus_ = std::make_unique<L2cpuChecker>(
        scene, findings, [this](TileId id) { return worker(id); },
        [this](u32 chip, l2cpu::Spot spot, u32 bytes) { on_direct_write(chip, spot, bytes); });
    scene.machine.attach(*l2cpus_);
}

Checker::~Checker() {
    scene_.machine.detach(*this);
    if (l2cpus_) scene_.machine.detach(*l2cpus_);
}

Checker::Tile& Checker::tile(TileId id) {
    if (!tiles_[id]) [[unlikely]] {
        tiles_[id] = std::make_unique<Tile>();
        if (HartTile& hardware = scene_.machine.tile(id); hardware.node().kind == NodeKind::kWorker)
            tiles_[id]->worker =
                std::make_unique<TileChecker>(scene_, findings_, options_, static_cast<Worker&>(hardware), trails_,
                                              contents_[chip_of(id)], overlaps_[chip_of(id)]);
    }
    return *tiles_[id];
}

Checker::Router* Checker::router(TileId id) {
    Tile& state = tile(id);
    if (state.worker && !state.worker->is_router()) return nullptr;
    if (!state.router) state.router = {Clock(id), 0, std::make_shared<Place>(Place{.tile = id, .pcs = {0}})};
    return &*state.router;
}

void Checker::add_calls(Place& place, std::optional<u32> context) {
    const TileChecker* const checker = worker(place.tile);
    if (checker == nullptr || !checker->tracer(place.hart).is_kernel_code(place.pcs[0])) return;
    const u32 own_context = scene_.machine.tile(place.tile).harts().core(place.hart).context;
    const std::vector<u32> calls = checker->tracer(place.hart).calls(context.value_or(own_context));
    place.pcs.insert(place.pcs.end(), calls.begin(), calls.end());
    place.registers.clear();
}

void Checker::abandon(TileId tile) {
    worker(tile)->abandon();
    overlaps_[chip_of(tile)].end_all();
}

void Checker::before_harts(TileId tile) {
    if (TileChecker* const checker = worker(tile)) checker->before_harts();
}

void Checker::after_harts(TileId tile) {
    if (TileChecker* const checker = worker(tile)) checker->after_harts();
}

void Checker::pass_on_requests(TileId id) {
    for (const auto& [header, clock] : tile(id).requests)
        l2cpus_->on_request(header, clock ? &*clock : nullptr, [&, origin = header.origin]() -> std::optional<Place> {
            Place place = scene_.place(scene_.machine.tile(id), origin.hart, origin.pc);
            if (place.kernel && place.kernel->is_dispatch()) return std::nullopt;  // it reads for the host
            add_calls(place, u32{origin.context});
            return place;
        });
    tile(id).requests.clear();
}

void Checker::pass_on_go_signals(TileId id) {
    for (const noc::Packet& header : tile(id).go_signals) {
        const Floorplan& floorplan = scene_.machine.topology().floorplan(header.chip);
        overlaps_[header.chip].on_go(header);
        const auto tell = [&](Node node) { worker(floorplan.id(node))->on_go_sent(header); };
        if (header.is_broadcast) {
            floorplan.for_each_worker(header.noc, header.rectangle >> 12, header.rectangle, tell);
        } else if (header.to.kind == NodeKind::kWorker) {
            tell(header.to);
        }
    }
    tile(id).go_signals.clear();
}

void Checker::end_round_of(TileId id, TileChecker& checker) {
    Round& round = checker.round;
    for (const auto& [reader, piece] : round.answers) worker(reader)->unset_l1().unset(piece);
    round.answers.clear();
    if (const auto ending = std::exchange(round.ending, {}))
        overlaps_[chip_of(id)].on_kernels_end(ending->first, ending->second);
    if (const auto stream = std::exchange(tile(id).done, {})) overlaps_[chip_of(id)].on_done(checker.worker(), *stream);
    if (round.dram.empty()) return;
    auto piece = round.dram_pieces.begin();
    for (const DramAccess& access : round.dram) {
        if (!access.is_astray)
            if (const auto conflict = dram_[chip_of(id)].record({*access.site, access.time, access.clock},
                                                                access.channel, access.address, access.bytes))
                complain_of(checker.complaints(), *conflict, *access.site, "DRAM");
        if (access.fills) checker.fill_from_dram(access, *access.fills);
        if (!writes(access.site->act)) continue;
        UnsetBytes& unset = contents_[chip_of(id)].dram(access.channel).unset;
        unset.set(access.address, access.bytes);
        for (const auto end = piece + access.pieces; piece != end; ++piece)
            unset.unset({access.address + piece->address, piece->mask, piece->cause});
    }
    round.dram.clear();
    round.dram_pieces.clear();
    round.dram_written = {};
}

void Checker::after_round(std::span<const TileId> tiles) {
    for (const TileId id : tiles) {
        messages_.distribute(id);
        pass_on_requests(id);
        pass_on_go_signals(id);
        for (const noc::Packet& write : tile(id).unchecked_dram_writes)
            on_direct_write(write.chip, {write.to, write.address}, write.bytes);
        tile(id).unchecked_dram_writes.clear();
        TileChecker* const checker = worker(id);
        if (checker == nullptr) continue;
        end_round_of(id, *checker);
        for (Finding& finding : checker->non_finite)
            if (non_finite_.size() < kMostNonFinite) non_finite_.push_back(std::move(finding));
        checker->non_finite.clear();
    }
}

void Checker::on_noc_request(const noc::Request& request) {
    const noc::Packet& header = request.header;
    const TileId id = header.origin.tile;
    const bool is_read = header.kind == noc::PacketKind::kRead;
    const Clock* clock = nullptr;
    Router* const relay = router(id);
    if (relay == nullptr) {
        clock = worker(id)->on_request(request, messages_);
    } else if (!is_read) {
        relay->clock.advance(0, ++relay->now);
        clock = &relay->clock;
        messages_.add(request, {{relay->place, Act::kDeliver}, relay->now, relay->clock});
    }
    if (!is_read && (relay != nullptr || clock == nullptr)) on_unchecked_request(header);
    if (l2cpus_ && scene_.machine.l2cpus(header.chip) != nullptr && !header.is_broadcast)
        tile(id).requests.emplace_back(header, clock != nullptr ? std::optional(*clock) : std::nullopt);
}

void Checker::on_unchecked_request(const noc::Packet& header) {
    Tile& sender = tile(header.origin.tile);
    if (header.to.kind == NodeKind::kDram) return sender.unchecked_dram_writes.push_back(header);
    if (!header.is_signal()) return;
    if (header.address - scene_.map.go_messages < metal::kGoMessagesBytes) sender.go_signals.push_back(header);
    if (map::kStreams.has(header.address) && sender.worker && !sender.worker->is_service() &&
        overlaps_[header.chip].is_watching())
        sender.done = u32(header.address - map::kStreams.start) / map::kStreamStride;
}

void Checker::on_noc_arrival(TileId tile, const noc::Packet& packet) {
    const auto message = messages_.take(tile, packet);
    TileChecker* const checker = worker(tile);
    if (packet.address == scene_.map.go_index) overlaps_[packet.chip].on_assignment();
    if (!message) {
        if (checker != nullptr && packet.kind <= noc::PacketKind::kMaskedWrite && !noc::is_for_register(packet))
            checker->on_outside_write(packet.span().first, packet.span().second);
        return;
    }
    if (Router* const relay = router(tile)) return relay->clock.join(message->clock);
    checker->on_arrival(packet, message);
}

// No clock crosses to another rank. So whatever comes from there is taken to follow all that could have gone there:
// a race may be missed, but none is made up.
void Checker::hear_from_afar(TileId id) {
    const Topology& topology = scene_.machine.topology();
    const u64 round = scene_.machine.rounds() + 1;
    if (std::exchange(router(id)->heard_afar, round) == round || !topology.rank_beyond(id)) return;
    for (const Link& link : topology.card().links) {
        const bool is_one_far = topology.card().is_far(link.one.chip);
        if (!is_one_far && !topology.card().is_far(link.other.chip)) continue;
        const TileId near = topology.tile_at(is_one_far ? link.other : link.one);
        if (near != id) router(id)->clock.join(router(near)->clock);
    }
}

void Checker::on_direct_write(u32 chip, l2cpu::Spot spot, u32 bytes) {
    if (spot.node.kind == NodeKind::kEthernet) hear_from_afar(tile_id(chip, spot.node.index));
    if (spot.node.kind == NodeKind::kDram)
        contents_[chip].dram(spot.node.index).write_from_outside(spot.address, bytes, scene_.host.now());
    if (spot.node.kind == NodeKind::kWorker && spot.address < map::kFirstMmio)
        worker(tile_id(chip, spot.node.index))->on_outside_write(u32(spot.address), bytes);
}

// Which chips hold a tensor is not known, so among several those count on which a kernel has written to it.
std::vector<HostRead> Checker::reads_of(bool is_in_dram, u64 address) {
    const auto l1 = [this](TileId id) { return tiles_[id] ? &tiles_[id]->worker->contents() : nullptr; };
    std::vector<HostRead> reads;
    const auto tensor = scene_.host.live_at(is_in_dram, address);
    for (u32 chip = 0; chip < contents_.size() && tensor; ++chip)
        if (contents_.size() == 1 || contents_[chip].writer_of(*tensor))
            if (HostRead read(scene_, *tensor, chip, contents_[chip], l1); read.may_be_unset()) reads.push_back(read);
    return reads;
}

bool Checker::may_be_unset(bool is_in_dram, u64 address) { return !reads_of(is_in_dram, address).empty(); }

void Checker::judge_read(const metal::TensorPages& pages, const std::string& reader) {
    for (const HostRead& read : reads_of(pages.layout().is_in_dram, pages.layout().address))
        if (auto finding = read.judge(pages, trails_, reader)) findings_.add(std::move(*finding));
}

void Checker::on_counter_write(Origin origin, u32 address, u32 value) {
    if (TileChecker* const checker = worker(origin.tile)) checker->on_counter_write(origin, address, value);
}

}  // namespace ttcpu::check
