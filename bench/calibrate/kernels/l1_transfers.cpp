// Reads or writes one block of another core's L1 again and again, on virtual channel 0.
void kernel_main() {
    constexpr bool kReads = get_compile_time_arg_val(0);
    constexpr uint32_t kTransfers = get_compile_time_arg_val(1), kBytes = get_compile_time_arg_val(2);
    constexpr uint32_t kBlock = get_compile_time_arg_val(3), kChannel = 0;
    // The published reader learns its peer at run time, and the writer when it is compiled.
    const uint32_t x = kReads ? get_arg_val<uint32_t>(0) : get_compile_time_arg_val(4);
    const uint32_t y = kReads ? get_arg_val<uint32_t>(1) : get_compile_time_arg_val(5);

    const Zone zone;
    for (uint32_t left = kTransfers; left != 0; --left) {
        if constexpr (kReads)
            noc_async_read(get_noc_addr(x, y, kBlock), kBlock, kBytes, noc_index, kChannel);
        else
            noc_async_write(kBlock, get_noc_addr(x, y, kBlock), kBytes, noc_index, kChannel);
    }
    kReads ? noc_async_read_barrier() : noc_async_write_barrier();
}
