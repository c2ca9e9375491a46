#include "tools/gdb/target.h"

#include "l2cpu/tile_group.h"

namespace ttcpu::debug {
namespace {

using riscv::Flow;
using riscv::kLocalBase;

constexpr u64 kMostHistoryBytes = u64{1} << 30;
constexpr u32 kComparedAtOnce = 512, kMostFlights = 4096;

/// Notes where `now` differs from `before`, and makes them equal.
template <class Part>
void note_differences(History& history, Part& now, Part& before) {
    auto *const place = reinterpret_cast<u8*>(&now), *const old = reinterpret_cast<u8*>(&before);
    for (u32 at = 0; at < sizeof(Part); at += kComparedAtOnce) {
        const u32 bytes = std::min<u32>(kComparedAtOnce, sizeof(Part) - at);
        if (std::memcmp(place + at, old + at, bytes) == 0) continue;
        history.note_change(place + at, old + at, bytes);
        std::memcpy(old + at, place + at, bytes);
    }
}

std::optional<Touch> touch_by(const riscv::Core& core, const riscv::Instruction& instruction) {
    const u32 bytes = riscv::access_bytes(instruction.op);
    if (bytes == 0) return std::nullopt;
    const bool is_load = riscv::is_load(instruction.op);
    const u32 address = riscv::access_address(instruction, core.hart->x[instruction.rs1]) & ~(bytes - 1);
    return Touch{core.origin(), address, bytes, core.tile, Agent::kProcessor, is_load ? Access::kLoad : Access::kStore};
}

bool is_local(const riscv::Core& core, u32 address) { return address - kLocalBase < core.local_bytes; }

bool may_stall(const riscv::Core& core, const riscv::Instruction& instruction) {
    const auto touch = touch_by(core, instruction);
    return instruction.op == riscv::Op::kTensix ||
           (touch && touch->address >= core.l1_bytes && !is_local(core, touch->address));
}

}  // namespace

Target::Target(const Scene& of_scene, Images& images, Controller& controller)
    : scene(of_scene),
      history(kMostHistoryBytes),
      images_(images),
      controller_(controller),
      tiles_(scene.machine.topology().tile_ids()) {
    scene.machine.attach(*this);
}

Target::~Target() { release(); }

void Target::release() {
    if (std::exchange(is_released_, true)) return;
    while (!history.is_present()) history.go_forward();
    history.clear();
    scene.machine.detach(*this);
    for (const auto& one : tiles_) {
        if (!one) continue;
        one->worker = nullptr;
        for (u32 n = 0; n < one->hardware->harts().size(); ++n)
            one->hardware->harts().core(n).listeners.remove(one->followers[n]);
        if (one->needs_waking) one->hardware->harts().wake(low_mask(Harts::kMost));
    }
}

Target::Tile& Target::tile(TileId id) {
    if (!tiles_[id]) [[unlikely]] {
        tiles_[id] = std::make_unique<Tile>(Tile{.hardware = &scene.machine.tile(id)});
        for (u32 n = 0; n < Harts::kMost; ++n) {
            Follower& follower = tiles_[id]->followers[n];
            follower.target = this;
            follower.tile = tiles_[id].get();
            follower.processor = {id, n};
        }
    }
    return *tiles_[id];
}

bool Target::has(Processor processor) const {
    return processor.tile < tiles_.size() && tiles_[processor.tile] &&
           processor.hart < tiles_[processor.tile]->hardware->harts().size();
}

bool Target::is_firmware(u32 pc) const { return pc >= scene.map.firmware_start && pc < scene.map.firmware_end; }

bool Target::is_running(Processor processor) const {
    const Placement& place = placement(processor);
    Worker* const worker = tiles_[processor.tile]->worker;
    if (place.image == nullptr || worker == nullptr) return false;
    return place.holds(hart(processor).pc) ||
           (history.is_present() && scene.runs_program(*worker) && is_unfinished(scene, *worker, processor.hart));
}

std::vector<Processor> Target::running() const {
    std::vector<Processor> processors;
    for (const auto& one : tiles_)
        if (one && one->worker != nullptr)
            for (const Follower& follower : one->followers)
                if (is_running(follower.processor)) processors.push_back(follower.processor);
    return processors;
}

const Placement& Target::placement(Processor processor) const {
    return tiles_[processor.tile]->followers[processor.hart].placement;
}

riscv::Hart& Target::hart(Processor processor) const {
    return tiles_[processor.tile]->hardware->harts().hart(processor.hart);
}

std::optional<u32> Target::read_word(Processor processor, u32 address) const {
    riscv::Core& core = tiles_[processor.tile]->hardware->harts().core(processor.hart);
    if (!is_local(core, address) &&
        (map::kPcBuffers.has(address) || core.bus->polling(address) != riscv::Polling::kHarmless))
        return std::nullopt;
    try {
        const u32 word = riscv::load(core, address, 4).value;
        const bool is_on_stack = is_local(core, address) && address >= core.hart->x[2];
        return is_on_stack ? placement(processor).shown_if_return_address(word) : word;
    } catch (const Fault&) {
        return std::nullopt;
    }
}

bool Target::write(Processor processor, u32 address, std::span<const u8> bytes) {
    Harts& harts = tiles_[processor.tile]->hardware->harts();
    const u64 end = u64{address} + bytes.size();
    if (end <= harts.l1().size()) {
        std::ranges::copy(bytes, harts.l1().for_writing(address, u32(bytes.size())));
    } else if (address >= kLocalBase && end <= kLocalBase + harts.local_bytes(processor.hart)) {
        std::ranges::copy(bytes, hart(processor).local.begin() + (address - kLocalBase));
    } else {
        return false;
    }
    wake(processor.tile);
    return true;
}

// Its harts are woken only when their turns are over, as one may be just about to fall asleep.
void Target::wake(TileId id) {
    const u8 nothing = 0;
    tile(id).needs_waking = true;
    scene.machine.poke(scene.machine.topology().core(id), 0, &nothing, 0, chip_of(id));
}

bool Target::is_service(HartTile& worker) const {
    for (u32 n = 0; n < metal::kProcessors && scene.mailboxes(worker).is_go(); ++n)
        if (const auto kernel = scene.kernel(worker, n)) return kernel->is_service();
    return false;
}

void Target::before_harts(TileId id) {
    Tile& state = tile(id);
    if (state.hardware->node().kind != NodeKind::kWorker) return;
    state.worker = is_service(*state.hardware) ? nullptr : static_cast<Worker*>(state.hardware);
    for (Follower& follower : state.followers) {
        Listeners& listeners = state.hardware->harts().core(follower.processor.hart).listeners;
        state.worker != nullptr ? listeners.add_first(follower) : listeners.remove(follower);
    }
    controller_.between_turns();
}

void Target::after_harts(TileId id) {
    Tile& state = tile(id);
    note_queues(state);
    controller_.between_turns();
    if (std::exchange(state.needs_waking, false)) state.hardware->harts().wake(low_mask(Harts::kMost));
}

void Target::after_round(std::span<const TileId> /*tiles*/) { controller_.between_turns(); }

void Target::begin_launch() {
    history.clear();
    for (const auto& one : tiles_)
        if (one) {
            one->flights.clear();
            one->queues = {};
        }
    ++launch_;
}

const Image* Target::image_of(Worker& worker, u32 hart) {
    const Place place = scene.place(worker, hart, 0);
    if (!place.kernel) return nullptr;
    const std::string elf = place.kernel->elf(hart);
    if (const Image* const image = images_.find(elf)) return image;
    const WatchedMemory& l1 = worker.harts().l1();
    const std::span<const u32> ram = worker.harts().code().instruction_ram();
    const auto text = place.text_start < l1.size()
                          ? std::span<const u8>(l1.data(), l1.size()).subspan(place.text_start)
                          : std::span(reinterpret_cast<const u8*>(ram.data()), ram.size_bytes());
    return images_.add(elf, place.kernel->source, text.first(std::min<size_t>(place.text_bytes, text.size())));
}

void Target::enter_kernel(Follower& follower) {
    Worker& worker = *follower.tile->worker;
    const u32 index = follower.processor.hart;
    const Place place = scene.place(worker, index, 0);
    if (!place.kernel || hart(follower.processor).pc != place.text_start) return;  // it is back from a call

    const auto is_own = [&](Processor other) { return other == follower.processor; };
    if (launch_ == 0 || (follower.launch == launch_ && std::ranges::all_of(running(), is_own))) begin_launch();
    follower.launch = launch_;

    // GDB moves a breakpoint to the next line if no image has code for it, so a compute kernel's three come together.
    const size_t known = images_.by_window().size();
    for (u32 other = metal::kUnpacker; other <= metal::kPacker && metal::is_compute(index); ++other)
        image_of(worker, other);
    const Image* const image = image_of(worker, index);
    if (!history.is_at_start()) history.note_change(&follower.placement, &follower.placement, sizeof(Placement));
    const Coordinate logical = scene.mailboxes(worker).logical();
    follower.placement = {image, place.text_start, logical.x, logical.y};
    if (images_.by_window().size() != known) controller_.on_new_image(follower.processor);
}

void Target::Follower::before_instruction(riscv::Core& core, const riscv::Instruction& instruction) {
    const u32 pc = core.hart->pc;
    target->note_queues(*tile);
    if (const bool is_in_firmware = target->is_firmware(pc);
        std::exchange(was_in_firmware, is_in_firmware) && !is_in_firmware)
        target->enter_kernel(*this);
    target->controller_.before_instruction(processor, may_stall(core, instruction), repeats_poll);
    if (core.hart->pc != pc || target->is_released_) return;  // the debugger has moved it, or gone

    target->history.begin_instruction(core.origin(), core.hart->pc, core.hart->x[instruction.rd], repeats_poll);
    target->is_in_instruction_ = true;
    if (const auto touch = touch_by(core, instruction)) target->note_access(core, *touch);
}

void Target::Follower::after_instruction(riscv::Core& /*core*/, const riscv::Instruction& instruction, Flow flow) {
    const bool has_retired = flow == Flow::kNext || flow == Flow::kJumped;
    target->end_instruction(*tile, has_retired);
    if (flow != Flow::kStalled) repeats_poll = flow == Flow::kJumped && instruction.closes_poll;
    target->controller_.after_instruction(processor, has_retired);
}

void Target::Follower::on_instruction_fault(riscv::Core& /*core*/) {
    if (target->is_in_instruction_) target->end_instruction(*tile, false);
}

void Target::end_instruction(Tile& state, bool has_retired) {
    is_in_instruction_ = false;
    note_queues(state);
    has_retired ? history.retire_instruction() : history.cancel_instruction();
}

void Target::note_access(riscv::Core& core, const Touch& touch) {
    if (touch.address < core.l1_bytes) return note_in_l1(touch);
    const bool matters = controller_.on_touch(touch), is_load = touch.access == Access::kLoad;
    if (!is_load && is_local(core, touch.address))
        return history.note_write(touch, &core.hart->local[touch.address - kLocalBase]);
    if (matters) history.note_touch(touch);
    if (const auto counter = is_load ? noc::Niu::counter_at(touch.address) : std::nullopt)
        note_barrier(touch.origin, *counter);
}

void Target::note_barrier(Origin origin, noc::Niu::CounterPlace counter) {
    const auto shows_done = [&](const noc::Packet& header) {
        if (header.origin.hart != origin.hart || header.noc != counter.noc ||
            counter.transaction().value_or(header.transaction) != header.transaction)
            return false;
        if (header.kind == noc::PacketKind::kRead) return counter.shows_reads_landed();
        if (header.kind == noc::PacketKind::kAtomic)
            return counter.counts_responses() && !counter.shows_writes_landed();
        return header.wants_response ? counter.shows_writes_landed() : counter.shows_writes_sent();
    };
    for (Flight& flight : tile(origin.tile).flights)
        if (!flight.end && shows_done(flight.request.header)) flight.end = history.position();
}

std::vector<noc::Request> Target::in_flight(TileId tile) const {
    std::vector<noc::Request> requests;
    for (const Flight& flight : tiles_[tile]->flights)
        if (flight.start <= history.position() && (!flight.end || *flight.end > history.position()))
            requests.push_back(flight.request);
    return requests;
}

void Target::note_in_l1(const Touch& touch) {
    Worker* const worker = tile(touch.tile).worker;
    if (worker == nullptr || u64{touch.address} + touch.bytes > worker->harts().l1().size()) return;
    if (!controller_.on_touch(touch) && touch.access == Access::kLoad) return;
    if (!is_in_instruction_) history.begin_other_moment();
    touch.access == Access::kLoad ? history.note_touch(touch)
                                  : history.note_write(touch, worker->harts().l1().data() + touch.address);
}

void Target::note_queues(Tile& state) const {
    for (u32 thread = 0; thread < tensix::kThreads && state.worker != nullptr; ++thread)
        state.queues[thread].update(state.worker->tensix(), thread, history.position());
}

std::optional<History::Position> Target::settled(Processor processor, History::Position position) const {
    if (!metal::is_compute(processor.hart)) return position;
    return tiles_[processor.tile]->queues[processor.hart - metal::kUnpacker].settled(position);
}

void Target::on_tensix_instruction(Origin origin, u32 thread, u32 word) {
    Tile& state = tile(origin.tile);
    if (state.worker == nullptr) return;
    tensix::Coprocessor& now = state.worker->tensix();
    if (!state.tensix_before) state.tensix_before = std::make_unique<tensix::State>(now);
    tensix::State& before = *state.tensix_before;
    state.queues[thread].on_executed(now.threads[thread].frontend, history.position());
    if (!is_in_instruction_) history.begin_other_moment();

    const tensix::Instruction& row = now.isa.row_of(word);
    const bool runs_macros = now.macros.active || before.macros.active;
    before.macros.active = now.macros.active;
    note_differences(history, now.semaphores, before.semaphores);
    if (runs_macros || row.unit == tensix::Unit::kVector) note_differences(history, now.vector, before.vector);
    if (row.may_write(tensix::kSrcA | tensix::kSrcB | tensix::kSrcBanks))
        note_differences(history, now.src, before.src);
    // Reading Dst can change the view in which it is kept.
    if (runs_macros || row.may_read(tensix::kDst) || row.may_write(tensix::kDst | tensix::kDstValid))
        note_differences(history, now.dst, before.dst);
}

void Target::on_tensix_access(Origin origin, Access access, u32 address, u32 bytes) {
    note_in_l1({origin, address, bytes, origin.tile, Agent::kCoprocessor, access});
}

void Target::on_counter_write(Origin origin, u32 address, u32 /*value*/) {
    Worker* const worker = tile(origin.tile).worker;
    if (worker == nullptr) return;
    for (u32* const word : worker->streams().words_at(worker->noc_spec(), address))
        history.note_change(word, word, sizeof *word);
}

void Target::on_noc_request(const noc::Request& request) {
    const noc::Packet& header = request.header;
    if (Tile& state = tile(header.origin.tile); state.worker != nullptr) {
        if (state.flights.size() == kMostFlights) state.flights.pop_front();
        if (!is_firmware(header.origin.pc)) state.flights.push_back({request, history.position()});
        history.note_request(header.origin,
                             header.kind == noc::PacketKind::kRead ? header.reply_address : header.span().first);
        if (header.payload_bytes() != 0 && !request.is_inline)
            note_in_l1({header.origin, request.local_address, header.bytes, header.origin.tile, Agent::kNocWrite,
                        Access::kLoad});
    }
}

void Target::on_noc_arrival(TileId id, const noc::Packet& packet) {
    const bool is_request_to_read = packet.kind == noc::PacketKind::kRead;
    const auto [address, bytes] = packet.span();
    note_in_l1(
        {packet.origin, address, bytes, id,
         is_request_to_read || packet.kind == noc::PacketKind::kReadResponse ? Agent::kNocRead : Agent::kNocWrite,
         is_request_to_read ? Access::kLoad : Access::kStore});
}

void Target::on_noc_fill(TileId id, const noc::Packet& request) {
    note_in_l1({request.origin, request.reply_address, request.bytes, id, Agent::kNocRead, Access::kStore});
}

void Target::before_x280_write(l2cpu::Tile& cluster, l2cpu::Spot spot, u32 bytes, bool /*is_for_cache*/) {
    if (spot.node.kind != NodeKind::kWorker || cluster.actor() == nullptr || spot.address > UINT32_MAX) return;
    const TileId id = cluster.group().floorplan.id(spot.node);
    const Origin origin{0, cluster.id(), u16(cluster.actor()->id)};
    if (tiles_[id]) note_in_l1({origin, u32(spot.address), bytes, id, Agent::kX280, Access::kStore});
}

}  // namespace ttcpu::debug
