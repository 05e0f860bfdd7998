// One task: the shortest paths between all pairs, in place.
kernel void shortest_paths(global int *lengths, int nodes) {
    for (int via = 0; via < nodes; via++)
        for (int from = 0; from < nodes; from++)
            for (int to = 0; to < nodes; to++) {
                int detour = lengths[from * nodes + via] + lengths[via * nodes + to];
                if (detour < lengths[from * nodes + to]) lengths[from * nodes + to] = detour;
            }
}
