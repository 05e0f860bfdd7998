// Breadth-first search: each node's distance from `source`, or -1 where there is no path.
//
// The whole search is one launch. Each round expands the frontier, and then gathers the next one.

#ifndef GATHER_UNROLL
#define GATHER_UNROLL 8
#endif

__kernel void bfs(__global const int *restrict first_edge,
                  __global const uchar *restrict edge_count,
                  __global const int *restrict targets,
                  __global char *restrict frontier,
                  __global char *restrict reached,
                  __global int *restrict distance,
                  const int nodes,
                  const int source)
{
  #pragma unroll GATHER_UNROLL
  for (int node = 0; node < nodes; ++node) {
    frontier[node] = node == source;
    reached[node] = 0;
    distance[node] = node == source ? 0 : -1;
  }

  int level = 0;
  bool grew;

  #pragma disable_loop_pipelining
  do {
    ++level;

    for (int node = 0; node < nodes; ++node) {
      if (!frontier[node]) continue;

      const int end = first_edge[node] + edge_count[node];
      for (int edge = first_edge[node]; edge < end; ++edge)
        reached[targets[edge]] = 1;
    }

    grew = false;

    #pragma ivdep
    #pragma unroll GATHER_UNROLL
    for (int node = 0; node < nodes; ++node) {
      const bool is_new = reached[node] && distance[node] < 0;
      if (is_new) distance[node] = level;
      frontier[node] = is_new;
      grew |= is_new;
    }
  } while (grew);
}
