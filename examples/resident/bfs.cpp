// One level of the search. Each core owns a run of vertices, and an edge is a message to the owner of its far end.
#if ON_READER
#include "bfs.h"

constexpr uint32_t kLevels = 0, kNeighbours = 1, kUnreached = ~0U;

// The arguments: the levels, with a page for each core; the level to expand; the vertices of a region; the regions.
// The result is how many vertices the next level has.
HANDLER(expand) {
    const uint32_t level = command[1], stride = command[2];
    const uint32_t page = get_write_ptr(kLevels), scratch = get_write_ptr(kNeighbours);
    auto* const levels = reinterpret_cast<volatile uint32_t*>(page);
    const auto& neighbours = *reinterpret_cast<const volatile Neighbours*>(scratch);
    fetch_pages(page, kLevels, command[0], command.rank);
    read_barrier();

    Router<uint32_t> router(command);
    for (uint32_t n = 0, vertex = command.rank * kVerticesOfCore; n < kVerticesOfCore; ++n, ++vertex) {
        if (levels[n] != level) continue;
        noc_async_read(region_address(command[3 + vertex / stride], vertex % stride * sizeof neighbours), scratch,
                       sizeof neighbours);
        read_barrier();
        for (uint32_t k = 0; k < neighbours.count; ++k) {
            const uint32_t far = neighbours.vertices[k];
            if (!router.send(far / kVerticesOfCore, far % kVerticesOfCore)) fail(vertex);
        }
    }
    while (const uint32_t count = router.take())
        for (uint32_t n = 0; n < count; ++n) {
            if (levels[router[n]] == kUnreached) {
                levels[router[n]] = level + 1;
                add_to_result(1);
            }
            router.consume();
        }
    store_pages(page, kLevels, command[0], command.rank);
    write_barrier();
}
#endif
