// The wheel has Open MPI's library and no header, so the little that is needed of its ABI is declared here.
#include "host/mpi.h"

#include <dlfcn.h>
#include <unistd.h>

#include <fstream>

#include "base/fault.h"

namespace ttcpu {
namespace {

// A communicator of our own would need a collective call, which TT-Metal's ranks make at no common moment. It works
// on a copy of the world's, so a tag on that itself is free. This is the highest that every MPI must allow.
constexpr int kTag = 32767;
constexpr int kAnySource = -1, kThreadMultiple = 3;

struct MpiStatus {
    int source, tag, error, is_cancelled;
    size_t bytes;
};

void* find_in_metal(const char* name) {
    static void* const metal = dlopen("libtt_metal.so", RTLD_LAZY | RTLD_NOLOAD);
    return metal != nullptr ? dlsym(metal, name) : nullptr;
}

void* mpi_symbol(const char* name) {
    void* const symbol = find_in_metal(name);
    if (symbol == nullptr)
        fail(FaultKind::kBadSetting, "Several ranks need a TT-Metal that has Open MPI, and this one lacks {}.", name);
    return symbol;
}

template <class... Arguments>
class MpiFunction {
public:
    MpiFunction(const char* name)  // NOLINT(google-explicit-constructor): for the table below
        : name_(name), function_(reinterpret_cast<int (*)(Arguments...)>(mpi_symbol(name))) {}

    void operator()(Arguments... arguments) const {
        if (const int error = function_(arguments...); error != 0)
            fail(FaultKind::kHostResource, "{} fails with MPI's error {}. Another rank may have ended.", name_, error);
    }

private:
    const char* name_;
    int (*function_)(Arguments...);
};

using DeleteAttribute = int(void* communicator, int key, void* value, void* state);

/// Handles are pointers.
struct OpenMpi {
    void* world = mpi_symbol("ompi_mpi_comm_world");
    void* self = mpi_symbol("ompi_mpi_comm_self");
    void* byte = mpi_symbol("ompi_mpi_byte");
    void* copy_nothing = mpi_symbol("OMPI_C_MPI_COMM_NULL_COPY_FN");
    MpiFunction<int*> initialized = "MPI_Initialized", finalized = "MPI_Finalized", query_thread = "MPI_Query_thread";
    MpiFunction<void*, int*> comm_rank = "MPI_Comm_rank", comm_size = "MPI_Comm_size";
    MpiFunction<void*, DeleteAttribute*, int*, void*> create_keyval = "MPI_Comm_create_keyval";
    MpiFunction<void*, int, void*> set_attr = "MPI_Comm_set_attr";
    MpiFunction<const void*, int, void*, int, int, void*, void**> issend = "MPI_Issend";
    MpiFunction<void**, int*, MpiStatus*> test = "MPI_Test";
    MpiFunction<int, int, void*, int*, MpiStatus*> iprobe = "MPI_Iprobe";
    MpiFunction<const MpiStatus*, void*, int*> get_count = "MPI_Get_count";
    MpiFunction<void*, int, void*, int, int, void*, MpiStatus*> recv = "MPI_Recv";
};

const OpenMpi& open_mpi() {
    static const OpenMpi functions;
    return functions;
}

template <class Function, class... Arguments>
int answer_of(const Function& function, Arguments... arguments) {
    int answer = 0;
    function(arguments..., &answer);
    return answer;
}

}  // namespace

std::unique_ptr<Mpi> Mpi::join(void (*before_end)()) {
    const OpenMpi& mpi = open_mpi();
    if (answer_of(mpi.initialized) == 0 || answer_of(mpi.finalized) != 0) return nullptr;
    if (answer_of(mpi.query_thread) != kThreadMultiple)
        fail(FaultKind::kBadSetting, "Several ranks need MPI_THREAD_MULTIPLE, and MPI was started without it.");

    // MPI_Finalize first deletes the attributes of MPI_COMM_SELF, while all of MPI still works.
    const auto on_delete = [](void* /*communicator*/, int /*key*/, void* function, void* /*state*/) {
        reinterpret_cast<void (*)()>(function)();
        return 0;
    };
    int key = 0;
    mpi.create_keyval(mpi.copy_nothing, on_delete, &key, nullptr);
    mpi.set_attr(mpi.self, key, reinterpret_cast<void*>(before_end));
    auto joined = std::make_unique<Mpi>();
    joined->flights_.resize(ranks());
    return joined;
}

void Mpi::unlink_lone_segment() {
    std::ifstream maps("/proc/self/maps");
    for (std::string line; std::getline(maps, line);) {
        if (line.find("/sm_segment.") == std::string::npos || find_in_metal("ompi_mpi_comm_world") == nullptr) continue;
        const bool runs = answer_of(open_mpi().initialized) != 0 && answer_of(open_mpi().finalized) == 0;
        if (runs && ranks() == 1) unlink(&line[line.find('/')]);
    }
}

u32 Mpi::rank() { return u32(answer_of(open_mpi().comm_rank, open_mpi().world)); }
u32 Mpi::ranks() { return u32(answer_of(open_mpi().comm_size, open_mpi().world)); }

// A synchronous send is complete only when the other rank has taken the message.
void Mpi::send(u32 rank, std::vector<u8> bytes) {
    const OpenMpi& mpi = open_mpi();
    forget_arrived(flights_[rank]);
    Flight& flight = flights_[rank].emplace_back(Flight{sent_++, nullptr, std::move(bytes)});
    mpi.issend(flight.bytes.data(), int(flight.bytes.size()), mpi.byte, int(rank), kTag, mpi.world, &flight.request);
}

std::optional<Mpi::Message> Mpi::receive() {
    const OpenMpi& mpi = open_mpi();
    MpiStatus status{};
    int has_come = 0;
    // A probe makes MPI's progress only after it has looked.
    for (u32 look = 0; look < 2 && has_come == 0; ++look) mpi.iprobe(kAnySource, kTag, mpi.world, &has_come, &status);
    if (has_come == 0) return std::nullopt;
    Message message{u32(status.source), std::vector<u8>(size_t(answer_of(mpi.get_count, &status, mpi.byte)))};
    mpi.recv(message.bytes.data(), int(message.bytes.size()), mpi.byte, status.source, kTag, mpi.world, &status);
    return message;
}

bool Mpi::have_arrived(u32 rank, u64 count) {
    forget_arrived(flights_[rank]);
    return flights_[rank].empty() || flights_[rank].front().number >= count;
}

void Mpi::forget_arrived(std::deque<Flight>& flights) {
    for (; !flights.empty(); flights.pop_front()) {
        MpiStatus status{};
        int is_complete = 0;
        open_mpi().test(&flights.front().request, &is_complete, &status);
        if (is_complete == 0) return;
    }
}

}  // namespace ttcpu
