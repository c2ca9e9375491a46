// The dispatcher as a kernel. It ends with each launch, and the next finds its books as it left them.
#include "api/dataflow/dataflow_api.h"
#include "resident/dispatcher.h"

static rt_word rt_ticks() { return *reinterpret_cast<volatile rt_word*>(RISCV_DEBUG_REG_WALL_CLOCK_L); }
static void rt_fence() { asm volatile("fence" ::: "memory"); }

static void rt_send(const rt_command* command, rt_word top_left, rt_word bottom_right) {
    const volatile rt_grid& grid = desk->grid;
    const uint32_t width = grid.width, left = top_left % width, top = top_left / width;
    const uint32_t right = bottom_right % width, bottom = bottom_right / width;
    const uint32_t cores = (right - left + 1) * (bottom - top + 1);
    const auto write = [&](const void* from, uint32_t offset, uint32_t bytes) {
        const uint32_t source = reinterpret_cast<uintptr_t>(from), to = grid.core_address + offset;
        if (cores == 1) return noc_async_write(source, get_noc_addr(grid.x[left], grid.y[top], to), bytes);
        noc_async_write_multicast(
            source, get_noc_multicast_addr(grid.x[left], grid.y[top], grid.x[right], grid.y[bottom], to), bytes, cores);
    };
    rt_fence();
    write(command, offsetof(rt_core, command), sizeof *command);  // one route, so in this order
    write(&books->go, offsetof(rt_core, go), sizeof(rt_word));
    noc_async_writes_flushed();
}

void kernel_main() {
    desk = reinterpret_cast<volatile rt_desk*>(get_common_arg_val<uint32_t>(0));
    books = reinterpret_cast<rt_books*>(get_common_arg_val<uint32_t>(1));
    books->go.value = RT_GO;
    while (desk->wanted.value == 0) rt_fence();
    rt_serve();
    noc_async_write_barrier();
}
