#include "tiles/worker.h"

#include <bit>
#include <utility>

#include "jit/bus_calls.h"
#include "tensix/dst_window.h"
#include "tensix/vector.h"

namespace ttcpu {
namespace {

using riscv::Loaded;

constexpr u32 kMopConfig = 0xFFB8'0000, kDstWindow = 0xFFBD'8000, kGprs = 0xFFE0'0000, kInstructions = 0xFFE4'0000;
constexpr u32 kPcBuffers = 0xFFE8'0000, kMailboxes = 0xFFEC'0000, kConfig = 0xFFEF'0000;
constexpr u32 kCoprocessorDone = kPcBuffers + 4, kMopDone = kPcBuffers + 8, kSemaphores = kPcBuffers + 0x20;
constexpr u32 kAperture = 0x1'0000, kTracksConfig = 0b0011, kTracksGprs = 0b0100;

constexpr bool is_semaphore(u32 address) { return address - kSemaphores < 4 * tensix::kSemaphores; }
constexpr bool is_mailbox(u32 address) { return address - kMailboxes < Mailboxes::kUsers * 0x1000; }
constexpr bool is_trisc(u32 hart) { return hart - 1 < tensix::kThreads; }

std::array<riscv::CoreOptions, Harts::kMost> hart_options(const ChipSpec& spec, TileId tile) {
    const riscv::CoreOptions mover{spec.mover_local_bytes, spec.rounds_addresses, tile};
    const riscv::CoreOptions compute{spec.compute_local_bytes, spec.rounds_addresses, tile};
    return {mover, compute, compute, compute, mover};
}

}  // namespace

Worker::Worker(const ChipCommons& commons, Node node, const Kernels& kernels)
    : HartTile(commons, node, commons.floorplan.spec().worker_l1_bytes,
               hart_options(commons.floorplan.spec(), commons.floorplan.id(node))),
      instruction_ram_(spec().ncrisc_instruction_ram ? kInstructionRamWords : 0),
      tensix_(spec().tensix, kernels, harts_.l1(), *this, id()) {
    harts_.code().add_instruction_ram(kInstructionRamBase, instruction_ram_);
}

jit::Shortcuts Worker::shortcuts(const TensixSpec& spec, const Kernels& kernels) {
    const auto find = [&](u32 word) -> std::optional<jit::Shortcut> {
        const auto plain = tensix::plain_vector_call(spec, kernels, word);
        if (!plain) return std::nullopt;
        return jit::Shortcut{std::bit_cast<void (*)(void*, u64)>(plain->kernel), std::bit_cast<u64>(plain->op)};
    };
    return {find, jit::CallsTo<Worker>::kAll};
}

[[gnu::noinline]] bool Worker::push(riscv::Core& core, u32 thread, u32 word) {
    const bool done =
        tensix_.push(thread, {word, core.hart->pc, core.context, u8(core.hart->index), core.hart->index == kBrisc});
    core.shortcut_context = tensix_.is_unhindered(thread) && is_trisc(core.hart->index) ? &tensix_.vector : nullptr;
    core.shortcut_count = &tensix_.threads[thread].executed;
    return done;
}

/// For a TRISC whose thread is unhindered, as it mostly stays.
inline bool Worker::push_freely(riscv::Core& core, u32 index, u32 word) {
    tensix::Thread& thread = tensix_.threads[index];
    const tensix::Instruction& row = tensix_.isa.row_of(word);
    if (row.is_expanded || !row.execute(tensix_, thread, word)) return push(core, index, word);
    ++thread.executed;
    if (tensix_.may_resume) tensix_.resume();
    if (thread.wait.blocked_units != 0 || tensix_.macros.active) core.shortcut_context = nullptr;
    return true;
}

bool Worker::push_instruction(riscv::Core& core, u32 word) {
    const u32 hart = core.hart->index;
    if (core.shortcut_context != nullptr) return push_freely(core, hart - kFirstTrisc, word);
    if (hart == kNcrisc) return HartTile::push_instruction(core, word);
    return push(core, hart == kBrisc ? 0 : hart - kFirstTrisc, word);
}

Loaded Worker::load(riscv::Core& core, u32 address, u32 bytes) {
    if (const auto value = bytes == 4 ? read_noc_register(address) : std::nullopt) return {*value};
    const u32 hart = core.hart->index;
    if (address < kMopConfig || hart == kNcrisc) return HartTile::load(core, address, bytes);
    if (is_semaphore(address) && is_trisc(hart) && bytes == 4)
        return {tensix_.semaphores[(address - kSemaphores) / 4].value};
    return load_any_size(hart, address, bytes);
}

[[gnu::noinline]] Loaded Worker::load_any_size(u32 hart, u32 address, u32 bytes) {
    if (address - kDstWindow < tensix::kDstWindowBytes && is_trisc(hart) && spec().tensix.second_generation)
        return {load_from_dst(tensix_, hart - kFirstTrisc, address - kDstWindow, bytes)};
    Loaded loaded = load_coprocessor(hart, address & ~3U);
    if (bytes != 4) loaded.value = field(loaded.value, 8 * (address % 4), 8 * bytes);
    return loaded;
}

bool Worker::store(riscv::Core& core, u32 address, u32 bytes, u32 value) {
    if (u32* const part = bytes == 4 ? request_field(address) : nullptr) {
        *part = value;
        return true;
    }
    const u32 hart = core.hart->index;
    if (address < kMopConfig || hart == kNcrisc) return HartTile::store(core, address, bytes, value);
    if (address == kInstructions && bytes == 4) return push_instruction(core, value);
    return store_any_size(core, address, bytes, value);
}

[[gnu::noinline]] bool Worker::store_any_size(riscv::Core& core, u32 address, u32 bytes, u32 value) {
    const u32 hart = core.hart->index;
    if (address - kDstWindow < tensix::kDstWindowBytes && is_trisc(hart) && spec().tensix.second_generation) {
        store_to_dst(tensix_, hart - kFirstTrisc, address - kDstWindow, bytes, value);
        return true;
    }
    if (bytes != 4)
        fail_at(FaultKind::kUndefinedBehaviour, address, "The coprocessor's registers take only whole words.");
    return store_coprocessor(core, address, value);
}

/// Blackhole can be told to hold a hart's access back until its thread has caught up. Manual: AutoTTSync.md.
bool Worker::must_sync(u32 hart, u32 tracked) const {
    const ThreadConfigLayout& layout = tensix_.spec.thread_config;
    if (!is_trisc(hart) || !flag(tensix_.backlog, hart - kFirstTrisc) || layout.auto_sync >= layout.words) return false;
    return (tensix_.threads[hart - kFirstTrisc].config[layout.auto_sync] & tracked) != 0;
}

u32& Worker::gpr(u32 hart, u32 address) {
    const u32 index = (address - kGprs) / 4, thread = is_trisc(hart) ? hart - kFirstTrisc : index / 64;
    if (index >= (is_trisc(hart) ? 64 : 64 * tensix::kThreads)) fail_unmapped(address);
    return tensix_.threads[thread].gprs[index % 64];
}

// Two banks, then on Blackhole a view that writes both, then each thread's registers.
u32 Worker::read_config(u32 address) {
    const u32 words = tensix_.spec.config.words, shared = (tensix_.spec.second_generation ? 3 : 2) * words;
    const u32 index = (address - kConfig) / 4, thread_words = tensix_.spec.thread_config.words;
    if (index < shared) return tensix_.config[index / words % 2][index % words];
    if (index - shared >= tensix::kThreads * thread_words) fail_unmapped(address);
    return tensix_.threads[(index - shared) / thread_words].config[(index - shared) % thread_words];
}

void Worker::write_config(u32 address, u32 value) {
    const u32 words = tensix_.spec.config.words, index = (address - kConfig) / 4;
    if (index < words) return tensix_.write_config(0, index, value);
    if (index >= (tensix_.spec.second_generation ? 3 : 2) * words) fail_unmapped(address);
    tensix_.write_config(1, index % words, value);
    if (index >= 2 * words) tensix_.write_config(0, index % words, value);
}

Loaded Worker::took(std::optional<u32> word) {
    if (!word) return riscv::kLoadStalls;
    return {*word, gave(true)};
}

bool Worker::gave(bool done) {
    if (done) harts_.wake(harts_.stalled() | std::exchange(state_.watch_coprocessor, 0));
    return done;
}

Loaded Worker::load_sync(u32 hart, u32 address) {
    Mailboxes& boxes = state_.mailboxes;
    if (hart == kBrisc) {
        const u32 thread = (address - kPcBuffers) / kAperture;
        return {0, boxes.pc_buffers[thread].size == 0 && boxes.awaits_pc_buffer[thread] && tensix_.is_idle(thread)};
    }
    const u32 thread = hart - kFirstTrisc;
    if (address == kMopDone) return {0, !tensix_.is_expanding_mop(thread)};
    if (address == kCoprocessorDone) {
        finish_macros(tensix_, thread);
        return {0, tensix_.is_idle(thread)};
    }
    if (address != kPcBuffers) fail_unmapped(address);
    const auto word = boxes.pc_buffers[thread].pop();
    if (std::exchange(boxes.awaits_pc_buffer[thread], !word) != !word) gave(true);
    return took(word);
}

Loaded Worker::load_mailbox(u32 hart, u32 address) {
    auto& queue = state_.mailboxes.from_to[(address - kMailboxes) / 0x1000][hart];
    return flag(address, 2) ? Loaded{u32(queue.size != 0)} : took(queue.pop());
}

/// On a card the receiver acts on a message within a few cycles, so the sender gives up the rest of its turn.
bool Worker::store_mailbox(u32 hart, u32 address, u32 value) {
    Mailboxes& boxes = state_.mailboxes;
    if (std::exchange(boxes.has_sent[hart], false)) return true;
    boxes.has_sent[hart] = gave(boxes.send(hart, (address - kMailboxes) / 0x1000, value));
    if (boxes.has_sent[hart]) harts_.put_off();
    return false;
}

void Worker::on_reset(u32 hart) {
    if (hart < Mailboxes::kUsers) state_.mailboxes.reset_sender(hart);
}

Loaded Worker::load_coprocessor(u32 hart, u32 address) {
    if (is_semaphore(address) && is_trisc(hart)) return {tensix_.semaphores[(address - kSemaphores) / 4].value};
    if (address - kPcBuffers < tensix::kThreads * kAperture) return load_sync(hart, address);
    if (is_mailbox(address)) return load_mailbox(hart, address);
    if (address - kConfig < kAperture) return {read_config(address), !must_sync(hart, kTracksConfig)};
    return {gpr(hart, address), !must_sync(hart, kTracksGprs)};
}

[[gnu::always_inline]] inline bool Worker::store_coprocessor(riscv::Core& core, u32 address, u32 value) {
    const u32 hart = core.hart->index, thread = hart - kFirstTrisc;
    if (const u32 aperture = (address - kInstructions) / kAperture; aperture < (hart == kBrisc ? tensix::kThreads : 1))
        return push(core, hart == kBrisc ? aperture : thread, value);
    if (address - kConfig < kAperture) {
        if (must_sync(hart, kTracksConfig)) return false;
        write_config(address, value);
    } else if (is_semaphore(address) && is_trisc(hart)) {
        if (tensix_.is_idle(thread)) finish_macros(tensix_, thread);
        tensix_.change_semaphores(1U << (address - kSemaphores) / 4, flag(value, 0) ? -1 : 1);
        if (tensix_.may_resume) tensix_.resume();
        core.shortcut_context = nullptr;  // another thread may have started a macro
    } else if (const u32 buffer = (address - kPcBuffers) / kAperture; buffer < tensix::kThreads) {
        return hart != kBrisc || gave(state_.mailboxes.pc_buffers[buffer].push(value));
    } else if (is_mailbox(address)) {
        return store_mailbox(hart, address, value);
    } else if (is_trisc(hart) && (address - kMopConfig) / 4 < tensix::Frontend{}.mop_config.size()) {
        if (tensix_.is_expanding_mop(thread)) return false;
        tensix_.threads[thread].frontend.mop_config[(address - kMopConfig) / 4] = value;
    } else {
        if (must_sync(hart, kTracksGprs)) return false;
        gpr(hart, address) = value;
    }
    return true;
}

u32 Worker::read_status(riscv::Core& core, u32 csr) {
    const u32 hart = core.hart->index;
    u32 all = 0;
    for (u32 thread = 0; thread < tensix::kThreads; ++thread) all |= tensix_.queue_status(thread);
    const u32 own = is_trisc(hart) ? tensix_.queue_status(hart - kFirstTrisc) : all;
    if (flag(csr, 0)) return own | all << 11;
    const bool any_lane = std::ranges::any_of(tensix_.vector.enabled, [](u32 lane) { return lane != 0; });
    return own | all << 13 | (any_lane ? 1U << 11 | 1U << 24 : 0);
}

riscv::Polling Worker::polling(u32 address) const {
    const bool pops = (is_mailbox(address) && !flag(address, 2)) || address == kPcBuffers;
    return pops ? riscv::Polling::kHasEffect : HartTile::polling(address);
}

void Worker::on_parked(u32 hart, std::span<const u32> watched) {
    for (const u32 address : watched)
        if ((address >= kMopConfig && !is_semaphore(address)) || shared_local_ram(address) != nullptr)
            state_.watch_coprocessor |= 1U << hart;
}

void Worker::after_turn() {
    if (tensix_.polls_memory) tensix_.resume();
    if (state_.watch_coprocessor != 0) harts_.wake(std::exchange(state_.watch_coprocessor, 0));
    const u32 changes = std::exchange(tensix_.changes, 0);
    if (const u32 progressed = changes >> tensix::Coprocessor::kProgressShift; progressed != 0 && harts_.stalled() != 0)
        harts_.wake(harts_.stalled() & (progressed << kFirstTrisc | 1U << kBrisc));
    for (u32 left = changes & low_mask(tensix::kSemaphores); left != 0; left &= left - 1)
        harts_.wake_readers(kSemaphores + 4 * u32(std::countr_zero(left)), 4);
}

void Worker::after_delivery() {
    if (tensix_.polls_memory) after_turn();
}

void Worker::before_sleep() {
    if (tensix_.backlog == 0) return;
    tensix_.resume_alone();
    after_turn();
}

void Worker::on_probes_changed() {
    tensix_.listeners = probes().is_heard(Probe::kTensix) ? &probes()[Probe::kTensix] : nullptr;
}

void Worker::transfer(Archive& archive) {
    HartTile::transfer(archive);
    archive.plain(state_);
    for (u32& word : instruction_ram_) archive.plain(word);
    tensix_.transfer(archive);
}

}  // namespace ttcpu
