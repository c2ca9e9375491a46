// Sends a stream of packets and marks its middle, when the routers' buffers are full.
void kernel_main() {
    constexpr uint32_t kTimedPackets = get_compile_time_arg_val(1), kPacketsAtEachEnd = 64;
    constexpr bool kSends = get_compile_time_arg_val(2), kReceives = get_compile_time_arg_val(3);
    Neighbour neighbour;
    neighbour.router.open();
    auto* write = neighbour.write_header(true);
    auto* signal = neighbour.routed_header();
    const uint32_t signals = neighbour.semaphores + L1_ALIGNMENT;
    signal->to_noc_unicast_atomic_inc(NocUnicastAtomicIncCommandHeader{neighbour.address(signals), 1});
    const auto send = [&](uint32_t packets) {
        for (; packets != 0; --packets) neighbour.send(write, neighbour.outbox, neighbour.bytes);
    };

    neighbour.send(signal, 0, 0);  // both start together
    noc_semaphore_wait_min(word_at(signals), 1);
    if constexpr (kSends) {
        send(kPacketsAtEachEnd);
        {
            const Zone zone;
            send(kTimedPackets);
        }
        send(kPacketsAtEachEnd);
        neighbour.send(signal, 0, 0);
    }
    if constexpr (kReceives) noc_semaphore_wait(word_at(signals), 2);
    neighbour.router.close();
    noc_async_full_barrier();
}
