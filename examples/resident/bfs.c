// The harts sort a list of edges into each vertex's neighbours. Then one of them drives the search, level by level.
#include "bfs.h"

#include "resident/threads.h"

struct Arguments {
    uint32_t edges, edge_count, vertices, source, levels, clusters;
    uint32_t regions[3];  // each has the neighbours of an equal run of vertices
};

static void find_neighbours(void* given, uint32_t rank, uint32_t size) {
    const struct Arguments* const graph = given;
    const uint32_t count = graph->vertices / size, first = rank * count;
    struct Neighbours* const region = rt_region(graph->regions[rank / X280_HARTS]);
    struct Neighbours* const own = region + rank % X280_HARTS * count;
    const uint16_t(*const edges)[2] = rt_page(graph->edges, 0, graph->edge_count * sizeof *edges);
    for (uint32_t n = 0; n < graph->edge_count; ++n) {
        if (edges[n][0] - first >= count) continue;
        struct Neighbours* const list = &own[edges[n][0] - first];
        if (list->count == kMostNeighbours) rt_fail(edges[n][0]);
        list->vertices[list->count++] = edges[n][1];
    }
    x280_flush(own, count * sizeof *own);  // the Tensix cores read DRAM, not this cluster's caches
}

uint32_t thread_main(const uint32_t* arguments) {
    struct Arguments graph;
    memcpy(&graph, arguments, sizeof graph);
    rt_parallel_all(find_neighbours, &graph, sizeof graph);

    const uint32_t cores = graph.vertices / kVerticesOfCore, stride = graph.vertices / graph.clusters;
    uint32_t* const levels = rt_page(graph.levels, graph.source / kVerticesOfCore, kVerticesOfCore * sizeof *levels);
    levels[graph.source % kVerticesOfCore] = 0;
    uint32_t level = 0;
    for (uint32_t found = 1; found != 0; ++level) {
        rt_return_word(found);
        found = rt_wait(rt_submit(expand, RT_ANY_CORES, cores, graph.levels, level, stride, graph.regions[0],
                                  graph.regions[1], graph.regions[2]));
    }
    return level;
}
