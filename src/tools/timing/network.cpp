#include "tools/timing/network.h"

#include <utility>

namespace ttcpu::timing {
namespace {

using Kind = Event::Kind;
using noc::PacketKind;

constexpr u32 kLinkedBit = 6, kStaticChannelBit = 7, kReservesPathBit = 8, kChannelShift = 13;  // of NOC_CTRL
constexpr u8 kBroadcastChannel = 4, kResponseChannel = 6, kPastDateline = 8;
constexpr u64 kLongestLookAhead = 16, kMostDoublings = 4;

/// Returns when the port is done.
u64 use(Traffic::Port& port, const PortCosts& costs, u64 time, u32 bytes) {
    const u64 cycles = costs.rate.cycles(bytes) + costs.per_request;
    port.bytes += bytes;
    port.busy += cycles;
    return port.free_at = std::max(port.free_at, time) + cycles;
}

}  // namespace

Network::Network(const Topology& topology, Tell tell)
    : topology_(topology),
      spec_(topology.spec()),
      costs_(spec_.costs),
      routes_(topology),
      links_(routes_.links()),
      dram_buffer_cycles_(costs_.dram.rate.cycles(costs_.dram.write_buffer_bytes)),
      tell_(std::move(tell)),
      chips_(topology.chips()),
      keeps_path_(topology.tile_ids()),
      answers_at_(topology.tile_ids()) {
    for (Fabric& fabric : chips_) {
        fabric.traffic.links.resize(links_);
        fabric.traffic.dram.resize(spec_.dram.size() * costs_.channels_per_bank);
        fabric.traffic.ethernet.resize(spec_.ethernet.size());
        fabric.dram = std::vector(fabric.traffic.dram.size(), DramChannel(costs_.dram));
        fabric.link_free_at.resize(links_);
        fabric.channels.resize(size_t{links_} * kChannels);
    }
}

void Network::restart_dram(u32 chip, u64 time) {
    for (DramChannel& channel : chips_[chip].dram) channel.restart(time);
}

u32 Network::flits_of(const Tally& tally, bool is_response) const {
    return u32((is_response ? costs_.noc.reading : costs_.noc.writing).cycles(tally.bytes)) + costs_.noc.packet_gap;
}

u32 Network::dram_channel_of(const Departure& departure) const {
    const u32 channels = costs_.channels_per_bank;
    if (channels == 1) return departure.to.index;
    return departure.to.index * channels + u32(departure.address * channels / spec_.dram_bank_bytes % channels);
}

void Network::tell(TileId tile, u64 time, Event event) {
    last_arrival_ = std::max(last_arrival_, time);
    tell_(tile, time, std::move(event));
}

void Network::send(TileId from, Departure departure) {
    if (Node& to = departure.to; to.kind == NodeKind::kL2cpu)  // it is taken to answer as its DRAM bank does
        to = {NodeKind::kDram, spec_.l2cpus[l2cpu_number(to.index)].dram_bank, to.place};
    if (spare_flights_.empty()) {
        spare_flights_.push_back(u32(flights_.size()));
        flights_.emplace_back();
    }
    const u32 id = spare_flights_.back();
    spare_flights_.pop_back();
    Flight& flight = flights_[id];
    flight.time = departure.time;
    flight.is_response = departure.tally.header().is_response();
    flight.departure = std::move(departure);
    flight.sender = from;
    flight.stage = Stage::kStarts;
    events_.add(flight.time, id);
}

void Network::finish(u32 id) {
    flights_[id].departure.parcel.reset();
    spare_flights_.push_back(id);
}

void Network::run_until(u64 horizon) {
    while (events_.next_time() < horizon) {
        const u32 id = events_.take();
        const Flight& flight = flights_[id];
        switch (flight.stage) {
            case Stage::kStarts: start(id); break;
            case Stage::kAtMemory: read_memory(id); break;
            case Stage::kReturns: set_out(id, flight.departure.to.place, place_of(flight.sender)); break;
            default: travel(id);
        }
    }
}

void Network::start(u32 id) {
    Flight& flight = flights_[id];
    const Departure& departure = flight.departure;
    if (departure.crosses_link || departure.is_broadcast) {
        departure.crosses_link ? cross_cable(flight) : broadcast(flight);
        return finish(id);
    }
    if (departure.tally.kind == PacketKind::kRead) return request_read(id);
    set_out(id, place_of(flight.sender), departure.to.place);
}

void Network::cross_cable(Flight& flight) {
    const noc::Packet& packet = flight.departure.parcel[0];
    const u32 chip = chip_of(flight.sender), link = index_of(flight.sender) - topology_.floorplan(chip).workers();
    const u64 sent = use(chips_[chip].traffic.ethernet[link], costs_.ethernet, flight.time, packet.bytes);
    const bool is_far = topology_.card().is_far(packet.chip);  // then the sender's clock times all of the way
    tell(is_far ? flight.sender : tile_id(packet.chip, packet.to.index), sent + costs_.ethernet.latency,
         {.kind = is_far ? Kind::kReachesOtherRank : Kind::kArrives, .parcel = std::move(flight.departure.parcel)});
}

/// A request is a single flit, which slips between those of other packets.
void Network::request_read(u32 id) {
    Flight& flight = flights_[id];
    Departure& departure = flight.departure;
    flight.time += costs_.noc.request_latency +
                   costs_.noc.hop * routes_.hops(departure.tally.noc, place_of(flight.sender), departure.to.place);
    if (departure.to.has_harts()) {
        u64& answers_at = answers_at_[tile_id(chip_of(flight.sender), departure.to.index)][departure.tally.noc];
        flight.time = std::max(flight.time, answers_at);
        answers_at = flight.time + costs_.noc.read_interval;
    }
    if (departure.parcel) {
        tell(tile_id(chip_of(flight.sender), departure.to.index), flight.time,
             {.kind = Kind::kArrives, .parcel = std::move(departure.parcel)});
        return finish(id);
    }
    flight.is_response = true;
    flight.stage = departure.to.has_harts() ? Stage::kReturns : Stage::kAtMemory;
    events_.add(flight.time, id);
}

/// The answer sets out so that its tail leaves as the last byte is read.
void Network::read_memory(u32 id) {
    Flight& flight = flights_[id];
    const Tally& tally = flight.departure.tally;
    Fabric& fabric = chips_[chip_of(flight.sender)];
    u64 first = flight.time, last = 0, latency = costs_.pcie.latency;
    if (flight.departure.to.kind == NodeKind::kDram) {
        const u32 n = dram_channel_of(flight.departure);
        const DramChannel::Burst burst = fabric.dram[n].read(flight.time, flight.departure.address, tally.bytes);
        fabric.traffic.dram[n] = {fabric.traffic.dram[n].bytes + tally.bytes, fabric.dram[n].busy()};
        first = burst.first;
        last = burst.last;
        latency = costs_.dram.read_latency;
    } else {
        last = use(fabric.traffic.pcie, costs_.pcie, flight.time, tally.bytes);
    }
    flight.time = std::max(first, last - std::min<u64>(last, flits_of(tally, true))) + latency;
    flight.stage = Stage::kReturns;
    events_.add(flight.time, id);
}

/// Returns when the last byte has been written.
u64 Network::write_memory(const Flight& flight) {
    const Departure& departure = flight.departure;
    const u32 bytes = departure.tally.bytes;
    Fabric& fabric = chips_[chip_of(flight.sender)];
    if (departure.to.kind != NodeKind::kDram)
        return last_write_to_host_ = use(fabric.traffic.pcie, costs_.pcie, flight.time, bytes);
    const u32 n = dram_channel_of(departure);
    const u64 written = fabric.dram[n].write(flight.time, departure.address, bytes);
    fabric.traffic.dram[n] = {fabric.traffic.dram[n].bytes + bytes, fabric.dram[n].busy()};
    return written;
}

/// Each router on the way says that it is ready. While another broadcast holds one, the sender waits ever longer and
/// tries again. Returns when the data can leave.
u64 Network::reserve_path(const Flight& flight, const Routes::Tree& tree, u64 time, u64 taken_until) {
    const u32 control = flight.departure.control;
    const bool was_kept =
        std::exchange(keeps_path_[flight.sender][flight.departure.tally.noc], flag(control, kLinkedBit));
    if (was_kept || !flag(control, kReservesPathBit)) return std::max(time, taken_until);
    const u64 round_trip = u64{2} * costs_.noc.hop * tree.farthest;
    for (u64 failures = 0; time < taken_until; ++failures)
        time += round_trip + (u64{costs_.noc.first_backoff} << std::min(failures, kMostDoublings));
    return time + round_trip;
}

/// It shares the links of its tree with other packets, on channels that only broadcasts take.
void Network::broadcast(Flight& flight) {
    const Departure& departure = flight.departure;
    const Tally& tally = departure.tally;
    Fabric& fabric = chips_[chip_of(flight.sender)];
    const Routes::Tree& tree = routes_.tree_of(flight.sender, tally.noc, departure.rectangle);
    const u32 flits = flits_of(tally, false), own_link = tree.links[0];
    Channel* const channels =
        &fabric.channels[size_t{links_} * (kBroadcastChannel + field(departure.control, kChannelShift, 1))];

    u64 taken_until = 0;
    for (const u32 link : tree.links) taken_until = std::max(taken_until, channels[link].free_at);
    u64 sent = reserve_path(flight, tree, std::max(flight.time, fabric.link_free_at[own_link]), taken_until) + flits;
    for (const u32 link : tree.links) {
        u64& free_at = fabric.link_free_at[link];
        sent = std::max(sent, free_at = std::max(free_at, flight.time) + flits);
        fabric.traffic.links[link] += flits;
    }
    fabric.link_free_at[own_link] = sent;
    for (const u32 link : tree.links) channels[link].free_at = sent;

    const u64 landed = sent + costs_.noc.request_latency, hop = costs_.noc.hop;
    if (departure.parcel)
        for (const auto [tile, hops] : tree.receivers)
            tell(tile, landed + hop * hops, {.kind = Kind::kArrives, .parcel = departure.parcel});
    if (tally.kind != PacketKind::kAtomic) tell(flight.sender, sent, {Kind::kLeft, tally});
    if (tally.responses != 0)
        tell(flight.sender, landed + costs_.noc.response_latency + hop * tree.longest_round_trip,
             {Kind::kCompleted, tally});
}

void Network::set_out(u32 id, Coordinate from, Coordinate to) {
    Flight& flight = flights_[id];
    const u32 noc = flight.departure.tally.noc, control = flight.departure.control;
    const u8 asked = flag(control, kStaticChannelBit) ? u8(field(control, kChannelShift, 3)) : u8{};
    const u8 channel = flight.is_response ? kResponseChannel : asked;
    const u32 before_seam = channel * links_, past_seam = (channel + kPastDateline) * links_;
    Flight::Step* step = flight.path.data();
    const auto add = [&](u32 link, bool has_wrapped) {
        step->link = link;
        step++->channel = (has_wrapped ? past_seam : before_seam) + link;
    };
    add(routes_.link_at(noc, from, kIntoNoc), false);
    routes_.for_each_hop(noc, from, to, add);
    add(routes_.link_at(noc, to, kOutOfNoc), false);
    flight.length = u8(step - flight.path.data());
    flight.reached = flight.released = 0;
    flight.flits = flits_of(flight.departure.tally, flight.is_response);
    flight.span = u8(std::min((flight.flits - 1) / costs_.noc.buffer_flits + 1, kLongestPath));
    flight.stage = Stage::kTravels;
    travel(id);
}

void Network::travel(u32 id) {
    Flight& flight = flights_[id];
    Fabric& fabric = chips_[chip_of(flight.sender)];
    const u32 flits = flight.flits, length = flight.length;
    const bool slips_between = flits <= 2 * costs_.noc.packet_gap, is_response = flight.is_response;
    const u64 latest = flight.time + kLongestLookAhead;
    bool was_handed = std::exchange(flight.stage, Stage::kTravels) == Stage::kWasHandedChannel;
    u32 reached = flight.reached;
    u64 time = flight.time;
    for (; reached < length && time <= latest; ++reached, was_handed = false) {
        Flight::Step& step = flight.path[reached];
        Channel* channel = &fabric.channels[step.channel];
        if (!was_handed) {
            if (channel->is_held()) {
                if (!is_response || channel[links_].is_held()) break;
                channel += links_;  // responses may take either of two
                step.channel += links_;
            }
            channel->first_waiting = kNone;
        }
        u64& link_free_at = fabric.link_free_at[step.link];
        time = std::max({time, channel->free_at, slips_between ? 0 : link_free_at});
        link_free_at = std::max(link_free_at, time) + flits;
        fabric.traffic.links[step.link] += flits;
        step.entered = time;
    }
    flight.reached = u8(reached);
    flight.time = time;
    release_passed(fabric, flight);
    if (reached == length) {
        arrive(flight);
        return finish(id);
    }
    if (time > latest) return events_.add(time, id);
    Channel& held = fabric.channels[flight.path[reached].channel];
    flight.next_waiting = kNone;
    (held.first_waiting == kNone ? held.first_waiting : flights_[held.last_waiting].next_waiting) = id;
    held.last_waiting = id;
}

[[gnu::always_inline]] inline void Network::release(Fabric& fabric, const Flight::Step& step, u64 time) {
    Channel& channel = fabric.channels[step.channel];
    channel.free_at = time;
    if (channel.first_waiting == kNone) {
        channel.first_waiting = kFree;
        return;
    }
    Flight& next = flights_[channel.first_waiting];
    next.stage = Stage::kWasHandedChannel;
    next.time = std::max(next.time, time);
    events_.add(next.time, std::exchange(channel.first_waiting, next.next_waiting));
}

/// A packet whose head is held up goes on into the buffers behind it, and frees the links before those.
[[gnu::always_inline]] inline void Network::release_passed(Fabric& fabric, Flight& flight) {
    const u32 span = flight.span, reached = flight.reached;
    const u64 flits = flight.flits, unbuffered = flits - u64{costs_.noc.spare_flits} * (span - 1);
    u32 n = flight.released;
    for (; n + span < reached; ++n) {
        const Flight::Step* const steps = &flight.path[n];
        const u64 left =
            std::max({steps[0].entered + flits, steps[span - 1].entered + unbuffered, steps[span].entered});
        if (n == 0) flight.left = left;
        release(fabric, steps[0], left);
    }
    flight.released = u8(n);
}

void Network::arrive(Flight& flight) {
    Departure& departure = flight.departure;
    const Tally& tally = departure.tally;
    const u32 chip = chip_of(flight.sender), distance = flight.length - 2U;
    u64 tail = flight.time + flight.flits, stored = 0;
    if (!flight.is_response && !departure.to.has_harts()) {
        const u64 written = std::max(tail, write_memory(flight));
        const bool is_dram = departure.to.kind == NodeKind::kDram;
        tail = std::max(tail, written - std::min(written, is_dram ? dram_buffer_cycles_ : 0));
        stored = written - tail + (is_dram ? costs_.dram.write_latency : 0);
    }
    Fabric& fabric = chips_[chip];
    const u64 spare_flits = costs_.noc.spare_flits, flits = flight.flits;
    for (u32 n = flight.length, behind = 0; n-- > flight.released; ++behind) {
        const u64 left = std::max(flight.path[n].entered + flits, tail - std::min(tail, spare_flits * behind));
        if (n == 0) flight.left = left;
        release(fabric, flight.path[n], left);
    }

    const u64 landed = tail + u64{costs_.noc.hop} * distance +
                       (flight.is_response ? costs_.noc.response_latency : costs_.noc.request_latency);
    if (departure.parcel)
        tell(tile_id(chip, departure.to.index), landed,
             {.kind = Kind::kArrives, .parcel = std::move(departure.parcel)});
    if (tally.kind == PacketKind::kRead) tell(flight.sender, landed, {Kind::kCompleted, tally});
    if (flight.is_response || tally.kind == PacketKind::kAtomic) return;
    tell(flight.sender, flight.left, {Kind::kLeft, tally});
    if (tally.responses == 0) return;
    const u64 back = u64{costs_.noc.hop} * routes_.hops(tally.noc, departure.to.place, place_of(flight.sender));
    tell(flight.sender, landed + stored + back + costs_.noc.response_latency, {Kind::kCompleted, tally});
}

}  // namespace ttcpu::timing
