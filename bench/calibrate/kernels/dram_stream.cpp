// Reads one DRAM bank in blocks, and asks for the next block before it waits for the last.
void kernel_main() {
    constexpr uint32_t kPacketBytes = get_compile_time_arg_val(0), kPackets = get_compile_time_arg_val(1);
    constexpr uint32_t kBlocks = get_compile_time_arg_val(2), kBlockBytes = kPackets * kPacketBytes;
    const uint32_t bank = get_arg_val<uint32_t>(0), channel = get_arg_val<uint32_t>(1);
    const uint64_t source = get_noc_addr_from_bank_id<true>(bank, get_arg_val<uint32_t>(2));
    const uint32_t target = get_arg_val<uint32_t>(3);
    const auto tag_of = [](uint32_t block) { return 1 + block % 2; };

    noc_async_read_one_packet_set_state<true>(source, kPacketBytes, channel);
    {
        const Zone zone;
        for (uint32_t block = 0; block < kBlocks; ++block) {
            noc_async_read_set_trid(tag_of(block));
            for (uint32_t offset = 0; offset < kBlockBytes; offset += kPacketBytes) {
                noc_async_read_one_packet_with_state_with_trid(uint32_t(source), block * kBlockBytes + offset,
                                                               target + block % 2 * kBlockBytes + offset,
                                                               tag_of(block));
            }
            if (block != 0) noc_async_read_barrier_with_trid(tag_of(block - 1));
        }
        noc_async_read_barrier();
    }
    noc_async_read_set_trid(0);
}
