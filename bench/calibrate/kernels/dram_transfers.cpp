// Reads or writes a buffer that has a page in each DRAM bank: one page again and again, or each in turn.
void kernel_main() {
    constexpr bool kReads = get_compile_time_arg_val(0), kTakesTurns = get_compile_time_arg_val(3);
    constexpr uint32_t kTransfers = get_compile_time_arg_val(1), kBytes = get_compile_time_arg_val(2);
    constexpr uint32_t kBanks = get_compile_time_arg_val(4);
    const auto buffer = TensorAccessor(TensorAccessorArgs<5>(), get_arg_val<uint32_t>(0));
    const uint32_t block = get_arg_val<uint32_t>(1), first = get_arg_val<uint32_t>(2);

    const Zone zone;
    for (uint32_t n = 0; n < kTransfers; ++n) {
        const uint64_t page = buffer.get_noc_addr(kTakesTurns ? (first + n) % kBanks : first);
        if constexpr (kReads)
            noc_async_read(page, block, kBytes);
        else
            noc_async_write(block, page, kBytes);
    }
    kReads ? noc_async_read_barrier() : noc_async_write_barrier();
}
