#include "tools/metal/launch.h"

#include "chips/tile_map.h"
#include "noc/streams.h"

namespace ttcpu::metal {
namespace {

constexpr std::array<u32, kProcessors> kMessageOrder{0, 2, 3, 4, 1};  // of each hart

}  // namespace

u32 Mailboxes::go_address() const {
    return map_.go_messages + 4 * read<u32>(map_.go_index) % kGoMessagesBytes + map_.go_signal;
}

u32 Mailboxes::launch_address() const {
    return map_.launches + read<u32>(map_.launch_index) % map_.launch_count * map_.launch_bytes;
}

Launch::Processor Mailboxes::processor_in(u32 message, u32 config_base, u32 n) const {
    return {.is_enabled = flag(read<u32>(message + map_.enables), n),
            .kernel_id = read<u16>(message + map_.kernel_ids + 2 * n),
            .text_start = read<u32>(message + config_base) + read<u32>(message + map_.text_offsets + 4 * n),
            .text_bytes = read<u32>(message + map_.text_sizes + 4 * n)};
}

Launch::Processor Mailboxes::processor(u32 hart) const {
    Launch::Processor result = processor_in(launch_address(), map_.config_base, kMessageOrder[hart]);
    if (hart == kNcrisc && spec_.ncrisc_instruction_ram) result.text_start = map::kInstructionRam.start;
    return result;
}

Launch::Processor Mailboxes::ethernet_processor(u32 n) const {
    const u32 index = read<u32>(map_.ethernet_launch_index) % map_.launch_count;
    return processor_in(map_.ethernet_launches + index * map_.launch_bytes, map_.ethernet_config_base, n);
}

u32 Mailboxes::common_argument(u32 hart, u32 index) const {
    const u32 message = launch_address(), offsets = message + map_.argument_offsets + 4 * kMessageOrder[hart];
    return read<u32>(u64{read<u32>(message + map_.config_base)} + read<u16>(offsets + 2) + 4 * u64{index});
}

Launch Mailboxes::launch() const {
    const u32 message = launch_address(), base = read<u32>(message + map_.config_base);
    const u32 buffers = base + read<u16>(message + map_.buffer_offset);
    Launch launch{.operation = operation(), .semaphores = base + read<u16>(message + map_.semaphore_offset)};
    launch.semaphores_end = std::min(launch.semaphores + kMostSemaphores * kSemaphoreBytes, buffers);
    launch.first_remote_buffer = read<u8>(message + map_.first_remote_buffer);
    launch.shares_nocs = read<u8>(message + map_.noc_mode) != 0;
    for (u32 hart = 0; hart < kProcessors; ++hart) launch.processors[hart] = processor(hart);
    if (read<u32>(message + map_.enables) == 0) return launch;
    for (u32 n = 0; n < 8 * map_.buffer_mask_bytes; ++n) {
        const u32 at = buffers + 16 * n;
        if (flag(read<u8>(message + map_.buffer_mask + n / 8), n % 8))
            launch.buffers[n] = {read<u32>(at), read<u32>(at + 4), read<u32>(at + 8), read<u32>(at + 12)};
    }
    return launch;
}

bool Mailboxes::remembers(u32 operation) const {
    for (u32 n = 0; n < map_.launch_count; ++n)
        if (read<u32>(map_.launches + n * map_.launch_bytes + map_.operation) == operation) return true;
    return false;
}

u32 address_of(const MemoryMap& map, PageCounter counter) {
    return map::kStreams.start + counter.buffer * map::kStreamStride +
           4 * (counter.counts_pushes ? map.received_register : map.acked_register);
}

}  // namespace ttcpu::metal
