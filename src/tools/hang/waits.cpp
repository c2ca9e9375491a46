#include "tools/hang/waits.h"

#include <bit>

#include "riscv/dry_run.h"
#include "riscv/execute.h"
#include "tools/hang/awaited_value.h"

namespace ttcpu {
namespace {

using Cause = Wait::Cause;

class Inquiry {
public:
    Inquiry(const Scene& scene, Worker& worker, u32 hart)
        : scene_(scene), worker_(worker), launch_(scene.mailboxes(worker).launch()), hart_(hart) {}

    Wait run() {
        Harts& harts = worker_.harts();
        if (harts.is_runnable(hart_) && worker_.backoff().level() == Backoff::Level::kPollingAfar)
            return {Cause::kMemory,
                    "reads a word of another core over the NoC again and again, and it stays the same."};
        if (harts.is_runnable(hart_) || harts.waits_for_time(hart_)) return {.text = "is running."};
        if (metal::is_compute(hart_) && !worker_.tensix().is_idle(hart_ - metal::kUnpacker)) return in_coprocessor();
        if (flag(harts.paused(), hart_)) return {Cause::kOther, "has stopped at an ebreak."};
        if (flag(harts.stalled(), hart_))
            return {Cause::kOther, "waits for a message from another processor of its core, or for room to send one."};
        std::optional<Wait> in_memory;
        for (const u32 address : harts.watched(hart_)) {
            if (const auto counter = metal::page_counter_at(scene_.map, address);
                counter && launch_.buffers[counter->buffer].bytes != 0 &&
                (harts.watched(hart_).size() == 1 || is_awaited(address)))
                return for_pages(*counter);
            if (const auto counter = noc::Niu::counter_at(address)) return for_noc(address, *counter);
            if (map::kSemaphores.has(address))
                return for_tensix_semaphore((address - map::kSemaphores.start) / 4, "to change");
            if (!in_memory || is_awaited(address)) in_memory = for_word(address);
        }
        return in_memory.value_or(Wait{Cause::kOther, "goes round a loop that nothing can end."});
    }

private:
    [[nodiscard]] u32 value_at(u32 address) const { return riscv::load(worker_.harts().core(hart_), address, 4).value; }

    [[nodiscard]] std::optional<u32> wanted_at(u32 address, Direction direction = Direction::kEither) const {
        riscv::Core& core = worker_.harts().core(hart_);
        const auto ends_wait = [&](u32 value) { return !would_wait(core, address, value, core.l1_bytes); };
        return awaited_value(value_at(address), direction, core.hart->x, ends_wait);
    }

    [[nodiscard]] bool is_awaited(u32 address) const {
        riscv::Core& core = worker_.harts().core(hart_);
        const u32 now = value_at(address);
        const bool waits_for_change =
            would_wait(core, address, now, core.l1_bytes) && !would_wait(core, address, now + 1, core.l1_bytes);
        return waits_for_change || wanted_at(address).has_value();
    }

    [[nodiscard]] std::string state_of(Processor other) const {
        HartTile& tile = scene_.machine.tile(other.tile);
        const std::string name = scene_.name(other.tile, other.hart, worker_.id());
        if (const auto rank = scene_.machine.topology().rank_beyond(other.tile))
            return formatted("{}, the router from rank {}", name, *rank);
        if (tile.node().kind != NodeKind::kWorker) return name + ", a router";
        const bool is_busy = scene_.runs_program(tile) && is_unfinished(scene_, static_cast<Worker&>(tile), other.hart);
        return name + (is_busy ? ", which has not finished" : ", which has finished");
    }

    [[nodiscard]] std::string neighbours() const {
        std::string finished;
        for (u32 hart = 0; hart < metal::kProcessors; ++hart)
            if (launch_.processors[hart].is_enabled && !is_unfinished(scene_, worker_, hart))
                finished += (finished.empty() ? "" : ", ") + scene_.name(worker_.id(), hart, worker_.id());
        return finished.empty() ? "" : formatted(" Finished on this core: {}.", finished);
    }

    [[nodiscard]] Wait for_pages(metal::PageCounter counter) const {
        const u32 address = address_of(scene_.map, counter), pages = launch_.buffers[counter.buffer].pages;
        const u32 pushed = value_at(address_of(scene_.map, {counter.buffer, true})),
                  popped = value_at(address_of(scene_.map, {counter.buffer, false}));
        const i32 held = i16(pushed - popped), has = counter.counts_pushes ? held : i32(pages) - held;
        const auto wanted = wanted_at(address, Direction::kUp);
        const auto needs = u32(wanted ? has + i32(*wanted - value_at(address)) : 0);
        const std::string_view page = counter.counts_pushes ? "page" : "free page",
                               verb = counter.counts_pushes ? "pushed" : "popped";
        Wait wait{Cause::kPages,
                  formatted("waits for {} in circular buffer {}, which holds {} of {} ({} pushed, {} popped).",
                            wanted ? counted(needs, page) : "pages", counter.buffer, held, pages, pushed, popped)};
        wait.pages = {counter, has, needs > pages};
        if (needs > pages) wait.text += " It can never have so many.";
        if (value_at(address) == 0) {
            wait.text += formatted(" No processor has {} any.{}", verb, neighbours());
            if (const auto place = scene_.use_of(worker_.id(), counter.buffer).mover_of(counter).last_wait)
                wait.giver = {worker_.id(), place->hart};
            return wait;
        }
        wait.giver = {worker_.id(), last_mover(scene_, worker_, counter)};
        wait.text += formatted(" They are {} by {}.", verb, state_of(*wait.giver));
        return wait;
    }

    [[nodiscard]] Wait for_noc(u32 address, noc::Niu::CounterPlace counter) const {
        const auto wanted = wanted_at(address);
        Wait wait{Cause::kOther, formatted("waits at a barrier of NoC {}, whose {} is {}{}.", counter.noc,
                                           scene_.machine.spec().noc.niu.name_of(address % map::kNiuStride),
                                           value_at(address), wanted ? formatted(", not {}", *wanted) : "")};
        const RecentWrites::Multicast& multicast = worker_.recent_writes().multicasts[counter.noc];
        if (!counter.counts_responses() || multicast.origin.hart != hart_ ||
            !launch_.processors[hart_].holds(multicast.origin.pc))
            return wait;
        const i32 missing = wanted ? i32(*wanted - value_at(address)) : 0;
        const std::string how_many =
            wanted ? formatted("{} {}", std::abs(missing), missing > 0 ? "fewer" : "more") : "another number of";
        wait.cause = Cause::kAcknowledgements;
        wait.multicast = multicast.origin;
        wait.text = formatted(
            "waits at a barrier of NoC {}, and has had {} acknowledgements than it counts on. Its last "
            "multicast reached {}.",
            counter.noc, how_many, counted(multicast.receivers, "core"));
        return wait;
    }

    [[nodiscard]] std::optional<u32> semaphore_at(u32 address) const {
        if (address < launch_.semaphores || address >= launch_.semaphores_end) return std::nullopt;
        return (address - launch_.semaphores) / metal::kSemaphoreBytes;
    }

    /// RecentWrites also holds signals of earlier launches, and of dispatch.
    [[nodiscard]] bool is_of_this_operation(TileId sender) const {
        HartTile& tile = scene_.machine.tile(sender);
        return tile.node().kind != NodeKind::kWorker || scene_.mailboxes(tile).remembers(launch_.operation);
    }

    [[nodiscard]] std::string word_name(u32 address) const {
        const std::string name = worker_.register_name(address);
        return name.empty() ? formatted("the word at {:#x}", address) : name;
    }

    [[nodiscard]] Wait for_word(u32 address) const {
        const auto semaphore = semaphore_at(address);
        const auto wanted = wanted_at(address);
        Wait wait{semaphore ? Cause::kSemaphore : Cause::kMemory,
                  formatted("waits for {} to {}; it is {}.",
                            semaphore ? formatted("semaphore {}", *semaphore) : word_name(address),
                            wanted ? formatted("be {}", *wanted) : "change", value_at(address))};
        std::string instead;
        for (const RecentWrites::Signal& signal : worker_.recent_writes().signals_newest_first()) {
            const Processor sender{signal.origin.tile, signal.origin.hart};
            if (signal.address == address && is_of_this_operation(sender.tile)) {
                wait.giver = sender;
                wait.text += formatted(" It was last signalled by {}.", state_of(sender));
                return wait;
            }
            if (const auto other = semaphore_at(signal.address);
                other && instead.empty() && value_at(signal.address) != 0)
                instead = formatted(" Semaphore {} was, by {}.", *other, state_of(sender));
        }
        wait.text += " It has not been signalled." + instead;
        return wait;
    }

    [[nodiscard]] Wait for_tensix_semaphore(u32 index, std::string_view what) const {
        const tensix::Semaphore semaphore = worker_.tensix().semaphores[index];
        if (index != metal::kDstSemaphore)
            return {Cause::kOther,
                    formatted("waits for Tensix semaphore {} {}; it is {}.", index, what, semaphore.value)};
        const Processor giver{worker_.id(), hart_ == metal::kMath ? metal::kPacker : metal::kMath};
        const std::string_view text = hart_ == metal::kMath ? "waits for a free part of Dst (tile_regs_acquire); {} of "
                                                              "{} are committed. tile_regs_release must come from {}."
                                                            : "waits for a committed part of Dst (tile_regs_wait); {} "
                                                              "of {} are. tile_regs_commit must come from {}.";
        const std::string who = state_of(giver);
        return {Cause::kDst, format_text(text, fmt::make_format_args(semaphore.value, semaphore.most, who)), giver};
    }

    [[nodiscard]] Wait in_coprocessor() const {
        const tensix::Coprocessor& tensix = worker_.tensix();
        const tensix::Thread& thread = tensix.threads[hart_ - metal::kUnpacker];
        const u32 semaphores = thread.wait.empty_semaphores | thread.wait.full_semaphores;
        const bool is_math = hart_ == metal::kMath;
        Wait wait;
        if (semaphores != 0) {
            wait = for_tensix_semaphore(u32(std::countr_zero(semaphores)),
                                        thread.wait.empty_semaphores != 0 ? "to rise" : "to fall");
        } else if (thread.wait.for_macros && tensix.macros.active) {
            wait = {Cause::kOther,
                    "waits for the vector unit, in which SFPLOADMACRO has left instructions whose delay counts "
                    "further vector instructions. Put enough SFPNOPs after the last SFPLOADMACRO."};
        } else if (hart_ == metal::kPacker) {
            wait = {Cause::kOther, "waits in the coprocessor."};
        } else {
            const Processor giver{worker_.id(), is_math ? metal::kUnpacker : metal::kMath};
            wait = {Cause::kOther,
                    formatted("waits for SrcA or SrcB to be {} by {}. Each unpack must match a math operation that was "
                              "initialised for it.",
                              is_math ? "filled" : "used", state_of(giver)),
                    giver};
        }
        if (flag(tensix.backlog, thread.index)) {
            wait.queued_pc = thread.frontend.current().pc;
            if (semaphores == 0)
                wait.text +=
                    formatted(" It is held at `{}`.", tensix.isa.disassemble(tensix.derived.held_word[thread.index]));
        }
        return wait;
    }

    const Scene& scene_;
    Worker& worker_;
    const metal::Launch launch_;
    u32 hart_;
};

}  // namespace

bool is_unfinished(const Scene& scene, Worker& worker, u32 hart) {
    if (!scene.mailboxes(worker).processor(hart).is_enabled) return false;
    const u32 pc = worker.harts().hart(hart).pc;
    return pc < scene.map.firmware_start || pc >= scene.map.firmware_end ||
           (metal::is_compute(hart) && !worker.tensix().is_idle(hart - metal::kUnpacker));
}

u16 count_of(const Scene& scene, HartTile& worker, metal::PageCounter counter) {
    return u16(worker.streams().read(worker.noc_spec(), address_of(scene.map, counter)));
}

u32 last_mover(const Scene& scene, HartTile& worker, metal::PageCounter counter) {
    const u32 writer = worker.recent_writes().counter_writer(address_of(scene.map, counter));
    if (writer < metal::kProcessors) return writer;
    return counter.counts_pushes ? metal::kPacker : metal::kUnpacker;  // through the coprocessor
}

Wait wait_of(const Scene& scene, Worker& worker, u32 hart) { return Inquiry(scene, worker, hart).run(); }

}  // namespace ttcpu
