// The dispatcher on an X280 hart. Everyone reaches its desk by the cached address, so the caches keep it coherent.
#include "resident/dispatcher.h"
#include "x280.h"

static rt_word rt_ticks(void) { return (rt_word)x280_time(); }
static void rt_fence(void) { x280_fence(); }

static void rt_send(const struct rt_command* command, rt_word top_left, rt_word bottom_right) {
    const volatile struct rt_grid* const grid = &desk->grid;
    const rt_word width = grid->width, left = top_left % width, top = top_left / width;
    const rt_word right = bottom_right % width, bottom = bottom_right / width;
    const rt_word cores = (right - left + 1) * (bottom - top + 1);
    const uint32_t target = cores == 1 ? x280_tile(grid->x[left], grid->y[top])
                                       : x280_rectangle(grid->x[left], grid->y[top], grid->x[right], grid->y[bottom]);
    volatile struct rt_core* const core = x280_window(0, target, grid->core_address);
    // A rectangle may span columns with no Tensix tiles, so window 0 is told how many will acknowledge.
    *(volatile uint32_t*)0x2000000C = cores == 1 ? 0 : cores << 24;
    rt_fence();
    for (size_t n = 0; n < sizeof *command / sizeof(uint64_t); ++n) {
        uint64_t part;
        memcpy(&part, (const uint64_t*)command + n, sizeof part);
        ((volatile uint64_t*)&core->command)[n] = part;
    }
    rt_fence();
    core->go.value = RT_GO;
}

long x280_main(int hart, const uint64_t* args) {
    (void)hart;
    desk = (volatile struct rt_desk*)args[0];
    books = (struct rt_books*)args[1];
    for (;;) {
        while (desk->wanted.value == 0) rt_fence();
        rt_serve();
    }
}
