// A forest of decision trees, whose nodes are structs.
typedef struct {
    uchar feature, threshold;
} Node;

kernel void tree_votes(global const Node *nodes, global const uchar *samples, global int *votes, int trees) {
    global const uchar *sample = samples + 16 * get_global_id(0);
    int sum = 0;
    for (int tree = 0; tree < trees; tree++) {
        int at = 1;
        while (at < 256) {
            Node node = nodes[tree * 256 + at];
            at = 2 * at + (sample[node.feature % 16] > node.threshold);
        }
        sum += popcount(at);
    }
    votes[get_global_id(0)] = sum;
}
