// Chip 0 sends a tile over the fabric, and chip 1 copies what has arrived.
#include "api/dataflow/dataflow_api.h"
#include "tt_metal/fabric/hw/inc/linear/api.h"

using namespace tt::tt_fabric;
using Word = volatile uint32_t*;

void kernel_main() {
    constexpr uint32_t kBytes = 2048, kHops = 1;
    size_t argument = 0;
    const auto next = [&] { return get_arg_val<uint32_t>(argument++); };
    const bool sends = next(), waits_first = next();
    const uint32_t tile = next(), inbox = next(), semaphore = next(), x = next(), y = next();
    if (sends) {
        auto router = WorkerToFabricEdmSender::build_from_args<ProgrammableCoreType::TENSIX>(argument);
        router.open();
        const NocUnicastCommandHeader write{safe_get_noc_addr(x, y, inbox, 0)};
        const NocUnicastAtomicIncCommandHeader signal{safe_get_noc_addr(x, y, semaphore, 0), 1};
        linear::experimental::fabric_unicast_noc_unicast_write(&router, PacketHeaderPool::allocate_header(), tile,
                                                               kBytes, write, kHops);
        linear::experimental::fabric_unicast_noc_unicast_atomic_inc(&router, PacketHeaderPool::allocate_header(),
                                                                    signal, kHops);
        noc_async_write_barrier();
        router.close();
        return;
    }
    if (waits_first) noc_semaphore_wait(reinterpret_cast<Word>(semaphore), 1);
    for (uint32_t w = 0; w < kBytes / 4; ++w) reinterpret_cast<Word>(tile)[w] = reinterpret_cast<Word>(inbox)[w];
    noc_semaphore_wait(reinterpret_cast<Word>(semaphore), 1);
}
