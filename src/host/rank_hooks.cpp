#include "host/rank_hooks.h"

#include <array>
#include <atomic>
#include <cstdio>
#include <map>
#include <unordered_map>

#include "base/fault.h"
#include "tools/metal/hook.h"

namespace ttcpu {
namespace {

constexpr std::array kBlockingCalls{"MPI_Barrier",   "MPI_Send",   "MPI_Ssend",   "MPI_Recv",    "MPI_Probe",
                                    "MPI_Wait",      "MPI_Bcast",  "MPI_Gather",  "MPI_Scatter", "MPI_Allgather",
                                    "MPI_Allreduce", "MPI_Reduce", "MPI_Alltoall"};

/// None of those takes more arguments, and each is an integer or a pointer. Those that one lacks are passed on unused.
using BlockingCall = int(u64, u64, u64, u64, u64, u64, u64, u64);

/// As UMD's: for each chip and channel, the far chip's id and its channel.
using RemoteLinks = std::unordered_map<int, std::unordered_map<int, std::tuple<u64, int>>>;

struct RankHooks {
    u32 rank = 0;
    void (*before_mpi)() = nullptr;
    int (*host_name)(char*, size_t) = nullptr;
    const RemoteLinks& (*remote_links)(const void*) = nullptr;
    std::array<BlockingCall*, kBlockingCalls.size()> blocking{};
    std::atomic<const char*> function = "";
    std::atomic<u64> changes = 0;
} rank_hooks;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables): a hook has no other way to its state

thread_local bool skips_barriers = false;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

/// TT-Metal tells hosts apart by their names.
int host_name_of_rank(char* name, size_t bytes) {
    std::array<char, 256> real{};
    if (const int error = rank_hooks.host_name(real.data(), real.size() - 1); error != 0) return error;
    return std::snprintf(name, bytes, "%.48s-rank%u", real.data(), rank_hooks.rank) < 0 ? -1 : 0;
}

/// On a simulator, UMD's Cluster asks for these only to give each a FIFO in a shared folder, through another ABI. It
/// has found them as on silicon, and TT-Metal still gets them all.
const RemoteLinks& no_links_to_wire(const void* /*descriptor*/) {
    static const RemoteLinks none;
    return none;
}

template <size_t kCall>
int blocking_call(u64 a, u64 b, u64 c, u64 d, u64 e, u64 f, u64 g, u64 h) {
    if (skips_barriers && std::string_view(kBlockingCalls[kCall]) == "MPI_Barrier") return 0;
    rank_hooks.before_mpi();
    const HostInMpi waiting(kBlockingCalls[kCall]);
    return rank_hooks.blocking[kCall](a, b, c, d, e, f, g, h);
}

template <size_t... kCalls>
std::vector<metal::Hook> blocking_hooks(std::index_sequence<kCalls...> /*calls*/) {
    return {metal::hook(kBlockingCalls[kCalls], rank_hooks.blocking[kCalls], blocking_call<kCalls>)...};
}

}  // namespace

void stand_in_for_host(u32 rank, void (*before_mpi)()) {
    constexpr const char *kUmd = "libtt-umd.so.0", *kMetal = "libtt_metal.so";
    rank_hooks.rank = rank;
    rank_hooks.before_mpi = before_mpi;
    const metal::Hook name = metal::hook("gethostname", rank_hooks.host_name, host_name_of_rank);
    const metal::Hook links =
        metal::hook("_ZNK2tt3umd17ClusterDescriptor42get_ethernet_connections_to_remote_devicesEv",
                    rank_hooks.remote_links, no_links_to_wire);
    if (!metal::install_within(kUmd, {name, links}) || !metal::install_within(kMetal, {name}) ||
        !metal::install_within(kMetal, blocking_hooks(std::make_index_sequence<kBlockingCalls.size()>{})))
        fail(FaultKind::kBadSetting, "Several ranks need the TT-Metal of ttnn's wheel, with its UMD and Open MPI.");
}

void skip_barriers(bool on) { skips_barriers = on; }

HostInMpi::HostInMpi(const char* function) {
    ++rank_hooks.changes;
    rank_hooks.function = function;
}

HostInMpi::~HostInMpi() {
    rank_hooks.function = "";
    ++rank_hooks.changes;
}

std::string_view HostInMpi::function() { return rank_hooks.function.load(); }
u64 HostInMpi::changes() { return rank_hooks.changes; }

}  // namespace ttcpu
