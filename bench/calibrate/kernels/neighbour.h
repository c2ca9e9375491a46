// Goes before each kernel that uses the fabric.
#include "tt_metal/fabric/hw/inc/linear/api.h"

using namespace tt::tt_fabric;

constexpr bool kWritesIncrement = get_compile_time_arg_val(0);

// The same core of the chip that is one hop away. Its buffers have the same addresses.
struct Neighbour {
    size_t argument = 0;
    const uint32_t outbox = next(), inbox = next(), semaphores = next(), bytes = next();
    const uint32_t x = next(), y = next(), chip = next(), mesh = next();
    WorkerToFabricEdmSender router = WorkerToFabricEdmSender::build_from_args<ProgrammableCoreType::TENSIX>(argument);

    FORCE_INLINE uint32_t next() { return get_arg_val<uint32_t>(argument++); }
    FORCE_INLINE uint64_t address(uint32_t local) const { return safe_get_noc_addr(x, y, local, 0); }

    // The kind of fabric decides the type of the header.
    void route(volatile HybridMeshPacketHeader* header) const { fabric_set_unicast_route(header, chip, mesh); }
    static void route(volatile LowLatencyPacketHeader* header) { header->to_chip_unicast(1); }

    FORCE_INLINE volatile PACKET_HEADER_TYPE* routed_header() const {
        auto* header = PacketHeaderPool::allocate_header();
        route(header);
        return header;
    }

    // With `flush`, the router finishes the write before it increments the first semaphore.
    FORCE_INLINE volatile PACKET_HEADER_TYPE* write_header(bool flush) const {
        auto* header = routed_header();
        if constexpr (kWritesIncrement) {
            header->to_noc_fused_unicast_write_atomic_inc({address(inbox), address(semaphores), 1, flush}, bytes);
        } else {
            header->to_noc_unicast_write(NocUnicastCommandHeader{address(inbox)}, bytes);
        }
        return header;
    }

    FORCE_INLINE void send(volatile PACKET_HEADER_TYPE* header, uint32_t payload, uint32_t size) {
        router.wait_for_empty_write_slot();
        if (size != 0) router.send_payload_without_header_non_blocking_from_address(payload, size);
        router.send_payload_flush_non_blocking_from_address(uint32_t(header), sizeof(PACKET_HEADER_TYPE));
    }
};

FORCE_INLINE volatile tt_l1_ptr uint32_t* word_at(uint32_t address) {
    return reinterpret_cast<volatile tt_l1_ptr uint32_t*>(address);
}
