// Writes to each core of a list, itself included, on virtual channel 0. All cores have the same list.
void kernel_main() {
    constexpr uint32_t kPeers = get_compile_time_arg_val(0), kTransfersEach = get_compile_time_arg_val(1);
    constexpr uint32_t kBytes = get_compile_time_arg_val(2), kSource = get_compile_time_arg_val(3), kChannel = 0;

    const Zone zone;
    for (uint32_t peer = 0; peer < kPeers; ++peer) {
        const uint32_t place = get_arg_val<uint32_t>(peer);
        const uint64_t target = get_noc_addr(place >> 16, place & 0xFFFF, kSource + kBytes);
        for (uint32_t n = 0; n < kTransfersEach; ++n) noc_async_write(kSource, target, kBytes, noc_index, kChannel);
    }
    noc_async_write_barrier();
}
