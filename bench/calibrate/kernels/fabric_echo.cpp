// One chip sends a packet, and marks its wait for the answer. The other marks the time that it takes to send it back.
void kernel_main() {
    constexpr uint32_t kSamples = get_compile_time_arg_val(1);
    constexpr bool kAsks = get_compile_time_arg_val(2);
    Neighbour neighbour;
    neighbour.router.open();
    auto* header = neighbour.write_header(false);
    const uint32_t last_word = neighbour.bytes - sizeof(uint32_t);
    auto* arrived = word_at(kWritesIncrement ? neighbour.semaphores : neighbour.inbox + last_word);

    for (uint32_t sample = 1; sample <= kSamples; ++sample) {
        if constexpr (kAsks) {
            *word_at(neighbour.outbox + last_word) = sample;
            neighbour.send(header, neighbour.outbox, neighbour.bytes);
            const Zone zone;
            noc_async_writes_flushed();
            noc_semaphore_wait(arrived, sample);
        } else {
            noc_semaphore_wait(arrived, sample);
            const Zone zone;
            neighbour.send(header, neighbour.inbox, neighbour.bytes);
        }
    }
    neighbour.router.close();
    noc_async_full_barrier();
}
