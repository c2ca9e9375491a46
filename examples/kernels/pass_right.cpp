// Writes a block of L1 to the same core of the next chip, and waits for the previous chip's.
#include "api/dataflow/dataflow_api.h"
#include "tt_metal/fabric/hw/inc/linear/api.h"

using namespace tt::tt_fabric;

void kernel_main() {
    size_t argument = 0;
    const auto next = [&] { return get_arg_val<uint32_t>(argument++); };
    const bool sends = next(), receives = next();
    const uint32_t source = next(), target = next(), semaphore = next(), bytes = next(), x = next(), y = next();

    if (sends) {
        constexpr uint8_t kHops = 1;
        auto router = WorkerToFabricEdmSender::build_from_args<ProgrammableCoreType::TENSIX>(argument);
        router.open();
        // Packets on one route arrive in order, so the semaphore rises after the data is there.
        const NocUnicastCommandHeader write{safe_get_noc_addr(x, y, target, 0)};
        const NocUnicastAtomicIncCommandHeader signal{safe_get_noc_addr(x, y, semaphore, 0), 1};
        linear::experimental::fabric_unicast_noc_unicast_write(&router, PacketHeaderPool::allocate_header(), source,
                                                               bytes, write, kHops);
        linear::experimental::fabric_unicast_noc_unicast_atomic_inc(&router, PacketHeaderPool::allocate_header(),
                                                                    signal, kHops);
        noc_async_write_barrier();
        router.close();
    }
    if (receives) noc_semaphore_wait(reinterpret_cast<volatile tt_l1_ptr uint32_t*>(semaphore), 1);
}
