// The library's entry points: the libttsim ABI, which UMD loads, and a few of our own.
#include <pthread.h>
#include <unistd.h>

#include <chrono>
#include <ctime>
#include <thread>

#include "host/forks.h"
#include "host/free_clock.h"
#include "host/host_writer.h"
#include "host/memory_return.h"
#include "host/python_host.h"
#include "host/rank_hooks.h"
#include "host/requests.h"
#include "host/ring_pages.h"
#include "host/supervisor.h"
#include "tools/builds/steps.h"
#include "tools/metal/host_hooks.h"
#include "tools/metal/host_memory.h"

namespace ttcpu {
namespace {

class Callbacks final : public HostMemory {
public:
    using Read = void (*)(u64 address, void* data, u32 bytes);
    using Write = void (*)(u64 address, const void* data, u32 bytes);

    void read(u64 address, void* data, u32 bytes) override {
        bytes_moved += bytes;
        given(reader)(address, data, bytes);
        rings.after_read(metal::host_memory_at(address), bytes);
    }
    void write(u64 address, const void* data, u32 bytes) override {
        bytes_moved += bytes;
        rings.before_write(metal::host_memory_at(address), bytes);
        given(writer)(address, data, bytes);
    }

    Read reader = nullptr;
    Write writer = nullptr;
    RingPages rings;
    std::atomic<bool> is_drivers = false;  // its memory is shared, so no page of it may move
    u64 bytes_moved = 0;                   // since the channels were last given back

private:
    template <class Callback>
    static Callback given(Callback callback) {
        if (callback == nullptr)
            fail(FaultKind::kWildAddress, "The card reaches for host memory, but the host gave it none.");
        return callback;
    }
};

struct Library {
    Callbacks host;
    Machine* machine = nullptr;
    pid_t owner = 0;
    std::chrono::nanoseconds time_inside{};
    Supervisor supervisor;
    HostWriter writer;
    std::mutex mutex;
    std::atomic<u32> callers = 0, urgent_callers = 0;  // that wait for the mutex
    std::unique_ptr<FreeClock> free_clock;
    std::once_flag watches_process;
};

// Never destroyed: UMD may call in from its own destructors. The library is linked so that it is never unloaded.
Library& library = *new Library;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables): the ABI has no handle

/// The ABI cannot return a fault, so one ends the process.
template <class Action>
auto ending_on_fault(const Action& action) noexcept {
    try {
        return action();
    } catch (const Fault& fault) {
        library.supervisor.end_with(fault);
    } catch (const std::exception& error) {
        library.supervisor.end_with({FaultKind::kHostResource, error.what()});
    }
}

template <class Action>
auto reporting(const Action& action) noexcept {
    while (library.urgent_callers != 0) std::this_thread::yield();
    ++library.callers;
    const std::scoped_lock lock(library.mutex);
    --library.callers;
    return ending_on_fault(action);
}

/// For callers other than UMD, which as it waits would take the lock again before they could.
template <class Action>
auto urgently(const Action& action) noexcept {
    ++library.urgent_callers;
    const std::scoped_lock lock(library.mutex);
    --library.urgent_callers;
    return ending_on_fault(action);
}

/// The free clock gives way to every caller. A host that waits runs the card itself.
bool tick_freely() {
    if (library.callers != 0 || library.urgent_callers != 0) return false;
    const std::unique_lock lock(library.mutex, std::try_to_lock);
    return lock && ending_on_fault([] { return !library.supervisor.clock(false); });
}

/// A rank's routers forward, and its queues drain, whatever its host is doing.
bool tick_for_ranks() {
    Ranks& ranks = library.supervisor.ranks;
    if (library.callers != 0 || library.urgent_callers != 0) return false;
    std::unique_lock lock(library.mutex, std::try_to_lock);
    if (!lock) return false;
    if (library.supervisor.tools.keeps_time() && library.writer.may_write_more()) return false;
    const bool is_quiet = ending_on_fault([] { return library.supervisor.serve_ranks(); });
    const bool is_lively = ranks.is_lively();
    lock.unlock();
    if (is_quiet && is_lively) std::this_thread::sleep_for(Ranks::kShortNap);
    return !is_quiet || is_lively;
}

void stop_free_clock() {
    // It stops once this has left the scope of the mutex, which its last tick may need.
    const auto stopping = urgently([] { return std::move(library.free_clock); });
}

/// Runs the card on the host's thread until `is_done`, which is asked with the card held.
void serve_ranks_until(const std::function<bool()>& is_done) {
    while (!urgently(is_done)) {
        if (urgently([] { return library.supervisor.serve_ranks(); })) std::this_thread::sleep_for(Ranks::kNap);
    }
}

/// On a card a packet is across its link long before a word between the hosts could be.
void let_far_writes_land() {
    constexpr u32 kMostTurns = 32;  // a kernel may run on for any time
    Ranks& ranks = library.supervisor.ranks;
    const u64 sent = urgently([&] {
        for (u32 turn = 0; turn < kMostTurns && !library.supervisor.serve_ranks();) ++turn;
        return ranks.mark();
    });
    serve_ranks_until([&] { return ranks.have_arrived(sent); });
}

/// MPI is about to end, but other ranks may still need this one's routers.
void take_leave_of_ranks() {
    Ranks& ranks = library.supervisor.ranks;
    let_far_writes_land();
    const HostInMpi waiting("MPI_Finalize");
    urgently([&] { ranks.say_goodbye(); });
    serve_ranks_until([&] { return ranks.leave_if_all_are_done(); });
    stop_free_clock();
}

/// The clock outlasts each machine, as other ranks wait until their messages are taken.
void become_rank(u32 rank, u32 ranks) {
    constexpr std::chrono::milliseconds kLongestRest{4};
    if (library.supervisor.ranks.are_several()) return;
    stand_in_for_host(rank, let_far_writes_land);
    library.supervisor.ranks.start(rank, ranks, take_leave_of_ranks);
    library.supervisor.hang_watch.share_with(library.supervisor.ranks.standstills());
    library.free_clock = std::make_unique<FreeClock>(tick_for_ranks, kLongestRest);
}

void stop_clock_of_lone_card() {
    if (!library.supervisor.ranks.are_several()) stop_free_clock();
}

void watch_process(const ToolSettings& settings) {
    compiler::follow_builds(settings.compiled);
    watch_for_interruptions(settings.deadline, [](Interruption interruption) {
        // Shown without the lock, or a call that was about to return would seem stuck.
        const auto report = urgently([&] { return library.supervisor.on_interruption(interruption); });
        if (report) {
            std::thread showing([report] { report->show(); });
            interruption == Interruption::kProbe ? showing.detach() : showing.join();  // the next probe must be heard
        }
        if (interruption != Interruption::kFatalSignal) return;
        python::finish_before_signal();
        urgently([] { library.supervisor.show_last_reports(); });
    });
    const auto at_exit = [](int status, void* /*unused*/) {
        if (getpid() != library.owner) return;
        stop_clock_of_lone_card();
        urgently([&] { library.supervisor.on_exit(status); });
    };
    on_exit(at_exit, nullptr);
}

/// A child starts with a library of its own. The parent's is never destroyed, as its threads are missing.
void start_afresh() {
    if (library.machine != nullptr) forks::leave_card_to_parent();
    std::construct_at(&library);
}

[[gnu::constructor]] void watch_from_loading() {
    pthread_atfork(nullptr, nullptr, start_afresh);
    const auto at_last = [](int status, void* /*unused*/) {
        if (library.owner == 0 || library.supervisor.ranks.are_several())
            urgently([&] { library.supervisor.on_exit(status, true); });
    };
    on_exit(at_last, nullptr);
}

// It tells the closing of this card's devices from that of a mock's.
thread_local bool has_written = false;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

// Of this thread's processor time, under the timing model.
thread_local u64 nanoseconds_in_card = 0;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

u64 nanoseconds_of_thread() {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return u64(time.tv_sec) * 1'000'000'000 + u64(time.tv_nsec);
}

/// Returns whether the card is quiet.
bool clock_for_waiting_host() {
    if (!library.supervisor.tools.keeps_time()) return library.supervisor.clock(true);
    const u64 start = nanoseconds_of_thread();
    const bool is_quiet = !library.writer.may_write_more() && library.supervisor.clock(true);
    nanoseconds_in_card += nanoseconds_of_thread() - start;
    return is_quiet;
}

void return_memory() {
    if (!has_written) return;
    Mpi::unlink_lone_segment();
    urgently([] {
        if (library.machine != nullptr) return_dram(*library.machine);
        if (library.host.bytes_moved <= kMostBytesKept) return;
        library.host.bytes_moved = 0;
        library.host.rings.clear();
        return_channels();
    });
}

void follow_queues() {
    metal::listen_to_queues(
        {.on_use =
             [](std::span<u8> ring) {
                 if (!library.host.is_drivers) library.host.rings.add_ring(ring);
             },
         .before_write = [](std::span<u8> bytes) { library.host.rings.before_write(bytes.data(), bytes.size()); },
         .after_read = [](std::span<u8> bytes) { library.host.rings.after_read(bytes.data(), bytes.size()); }});
}

Machine& machine() {
    if (library.machine == nullptr && forks::has_parents_card())
        fail(FaultKind::kBadSetting, "a forked process cannot use its parent's card; start a new program instead.");
    if (library.machine == nullptr) fail(FaultKind::kBadSetting, "the card is used before libttsim_init.");
    return *library.machine;
}

template <class Write>
void writing(Write write) {
    reporting([&] {
        write();
        has_written = true;
        if (library.supervisor.tools.keeps_time()) library.writer.note_write();
        if (library.free_clock) library.free_clock->nudge();
    });
}

/// The machine measures these from the first time that they are asked for.
Projection::Totals projection() {
    return library.machine != nullptr ? library.machine->projection() : Projection::Totals{};
}

Coordinate coordinate(u32 x, u32 y) { return {u8(std::min(x, 63U)), u8(std::min(y, 63U))}; }

Coordinate parse_coordinate(std::string_view text) {
    const std::string_view x = text.substr(0, text.find(','));
    return coordinate(u32(std::stoul(std::string(x))), u32(std::stoul(std::string(text.substr(x.size() + 1)))));
}

}  // namespace
}  // namespace ttcpu

using namespace ttcpu;  // NOLINT(google-build-using-namespace)

#pragma GCC visibility push(default)
extern "C" {

void libttsim_exit() {
    stop_clock_of_lone_card();
    reporting([] {
        if (library.machine == nullptr) return;
        library.host.rings.clear();
        library.supervisor.detach();
        delete std::exchange(library.machine, nullptr);
    });
}

void libttsim_init() {
    libttsim_exit();
    library.owner = getpid();
    reporting([] {
        const auto [settings, tools, clock_is_free, ranks] = read_configuration();
        library.machine = new Machine(settings, library.host);
        library.supervisor.attach(*library.machine, tools);
        std::call_once(library.watches_process, watch_process, tools);
        metal::listen_for_closing([] { has_written = false; }, return_memory);
        if (metal::listen_for_channels()) follow_queues();
        if (ranks > 1) return become_rank(settings.card.dies[0].rank, ranks);
        if (clock_is_free) library.free_clock = std::make_unique<FreeClock>(tick_freely);
    });
    library.time_inside = {};
}

void libttsim_set_pci_dma_mem_callbacks(Callbacks::Read read, Callbacks::Write write) {
    library.host.reader = read;
    library.host.writer = write;
}

u32 libttsim_pci_config_rd32(u32 bus_device_function, u32 offset) {
    if (bus_device_function % 8 != 0) return ~0U;
    return reporting([&] { return machine().read_configuration(offset, bus_device_function / 8); });
}

void libttsim_pci_mem_rd_bytes(u64 address, void* data, u32 bytes) {
    reporting([&] { machine().read(address, data, bytes); });
}

void libttsim_pci_mem_wr_bytes(u64 address, const void* data, u32 bytes) {
    writing([&] { machine().write(address, data, bytes); });
}

void libttsim_tile_rd_bytes(u32 x, u32 y, u64 address, void* data, u32 bytes) {
    reporting([&] { machine().peek(coordinate(x, y), address, data, bytes); });
}

void libttsim_tile_wr_bytes(u32 x, u32 y, u64 address, const void* data, u32 bytes) {
    writing([&] { machine().poke(coordinate(x, y), address, data, bytes); });
}

void libttsim_clock(u32 /*cycles*/) {
    const auto start = std::chrono::steady_clock::now();
    const auto pause = reporting([] {
        const Machine& card = machine();
        const bool is_quiet = clock_for_waiting_host();
        return library.supervisor.ranks.pause_for_waiting_host(is_quiet, card.host_accesses());
    });
    std::this_thread::sleep_for(pause);
    library.time_inside += std::chrono::steady_clock::now() - start;
}

/// For the driver's stand-in, which keeps a free clock of its own.
bool ttcpu_tick() { return tick_freely(); }

/// For the stand-in too. A deadlock is looked for only while the host is known to wait.
void ttcpu_follow_host_waits() {
    library.host.is_drivers = true;
    metal::listen_for_waits([] { libttsim_clock(1); });
}

/// The path that this name, or an empty one, leads to on this processor. Null if there is none.
const char* ttcpu_simd_path(const char* name) {
    try {
        return name_of(choose_simd_path(name)).data();
    } catch (const Fault&) {
        return nullptr;
    }
}

/// For python/ttcpu alone. The answer lasts until the thread asks again.
const char* ttcpu_request(const char* text) {
    thread_local std::string answer;
    const auto holding_card = [](const std::function<void()>& action) { urgently([&] { action(); }); };
    answer = ending_on_fault([&] { return answer_request(text, library.supervisor, holding_card); });
    return answer.c_str();
}

/// For python/ttcpu too. TT-Metal's handlers would wait for the other ranks, and this one now runs before them.
void ttcpu_end_rank_if_it_fails() {
    const auto at_first = [](int status, void* /*unused*/) {
        if (status != 0) urgently([&] { library.supervisor.end_process(status); });
    };
    on_exit(at_first, nullptr);
}

/// For python/ttcpu too, which calls these two around each TT-NN operation. A request would take too long.
void ttcpu_leave_operation() { metal::memory_owners().enter(""); }
u64 ttcpu_host_nanoseconds() { return nanoseconds_of_thread() - nanoseconds_in_card; }

/// For the benchmark and the tests. "NAME X,Y" asks for one tile's count.
u64 ttcpu_counter(const char* name) {
    return urgently([query = std::string_view(name)] {
        const std::string_view which = query.substr(0, query.find(' '));
        const auto tile =
            which == query ? std::nullopt : std::optional(parse_coordinate(query.substr(which.size() + 1)));
        if (which == "serial_nanoseconds") return u64(projection().serial.count());
        if (which == "shared_nanoseconds") return u64(projection().shared.count());
        if (which == "projected_nanoseconds") return u64(projection().projected.count());
        const Counters counters = library.machine != nullptr ? library.machine->counters(tile) : Counters{};
        if (which == "kernel_runs") return counters.kernel_runs;
        if (which == "rounds") return counters.rounds;
        if (which == "riscv_instructions") return counters.riscv_instructions;
        if (which == "tensix_instructions") return counters.tensix_instructions;
        if (which == "far_link_bytes") return library.supervisor.ranks.bytes_sent();
        if (which != "card_nanoseconds") fail(FaultKind::kBadSetting, "there is no counter '{}'.", which);
        return u64(library.time_inside.count());
    });
}
}
#pragma GCC visibility pop
