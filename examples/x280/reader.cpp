// Reads the basis into circular buffer 1, and then passes on to buffer 0 what an X280 hart puts in the ring.
#include "api/dataflow/dataflow_api.h"
#include "ring.h"

void kernel_main() {
    constexpr uint32_t kPictures = 0, kBasis = 1;
    const uint32_t count = get_arg_val<uint32_t>(1);
    const auto basis = TensorAccessor(TensorAccessorArgs<0>(), get_arg_val<uint32_t>(2), get_tile_size(kBasis));
    auto* const ring = reinterpret_cast<volatile Ring*>(get_arg_val<uint32_t>(3));

    cb_reserve_back(kBasis, 1);
    noc_async_read_page(0, basis, get_write_ptr(kBasis));
    noc_async_read_barrier();
    cb_push_back(kBasis, 1);

    for (uint32_t n = 0; n < count; ++n) {
        cb_reserve_back(kPictures, 1);
        noc_semaphore_wait_min(&ring->filled, n + 1);
        const auto slot = reinterpret_cast<uint32_t>(ring->slots[n % RING_SLOTS]);
        noc_async_read(get_noc_addr(slot), get_write_ptr(kPictures), get_tile_size(kPictures));
        noc_async_read_barrier();
        ring->taken = n + 1;
        cb_push_back(kPictures, 1);
    }
}
