// What UMD and TT-Metal must be told in a rank, and what is heard there of the host's own use of MPI.
#pragma once

#include <string_view>

#include "base/types.h"

namespace ttcpu {

/// Call it as UMD starts the card. `before_mpi` is then called ahead of each of TT-Metal's blocking calls of MPI.
void stand_in_for_host(u32 rank, void (*before_mpi)());

/// For a tool that waits for this rank's card alone: while it is on, this thread's barriers return at once.
void skip_barriers(bool on);

/// While one lasts, the host waits for other ranks.
class HostInMpi {
public:
    explicit HostInMpi(const char* function);
    ~HostInMpi();
    HostInMpi(const HostInMpi&) = delete;
    HostInMpi& operator=(const HostInMpi&) = delete;

    /// Empty if it is in none.
    static std::string_view function();

    /// Rises as each starts and ends.
    static u64 changes();
};

}  // namespace ttcpu
