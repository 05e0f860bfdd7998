/* B+tree: bulk loading, point queries and range queries.
 *
 * Slot i of a node leads to the keys from keys[i] up to but not including keys[i + 1]. In a leaf it
 * holds the number of a record. The leaves come first in the array of nodes, and the root last.
 */

#ifndef ORDER
#define ORDER 8
#endif

#define NO_KEY INT_MAX

struct node {
	int keys[ORDER + 1];
	int slots[ORDER];
};

struct tree {
	int root;
	int height;	/* levels above the leaves */
};

/* The keys arrive as the gaps between them, so they are sorted. */
__attribute__((max_global_work_dim(0)))
__kernel void btree_load(__global const ushort *restrict gaps, __global struct node *restrict nodes,
			 __global struct tree *restrict tree, int records)
{
	int entries = records;	/* in the level being built */
	int below = 0;		/* the first node of the level under it */
	int next = 0;
	int height = -1;
	int key = 0;

	do {
		int first = next;

		for (int entry = 0; entry < entries; entry += ORDER) {
			struct node fresh;

#pragma unroll
			for (int i = 0; i < ORDER; i++) {
				fresh.slots[i] = below + entry + i;
				if (entry + i >= entries)
					fresh.keys[i] = NO_KEY;
				else if (height < 0)
					fresh.keys[i] = key += gaps[entry + i];
				else
					fresh.keys[i] = nodes[below + entry + i].keys[0];
			}
			fresh.keys[ORDER] = NO_KEY;
			nodes[next++] = fresh;
		}
		below = first;
		entries = next - first;
		height++;
	} while (entries > 1);

	tree->root = below;
	tree->height = height;
}

/* A work-group for each query, and a work-item for each slot. A missing key gives -1. */
__attribute__((reqd_work_group_size(ORDER, 1, 1)))
__attribute__((num_compute_units(2)))
__kernel void btree_find(__global const struct node *restrict nodes, __global const struct tree *restrict tree,
			 __global const int *restrict values, __global const int *restrict queries,
			 __global int *restrict answers)
{
	__local int chosen;
	int slot = get_local_id(0);
	int query = get_group_id(0);
	int key = queries[query];
	int at = tree->root;

	for (int level = tree->height; level > 0; level--) {
		if ((slot == 0 || nodes[at].keys[slot] <= key) && key < nodes[at].keys[slot + 1])
			chosen = nodes[at].slots[slot];
		barrier(CLK_LOCAL_MEM_FENCE);
		at = chosen;
		barrier(CLK_LOCAL_MEM_FENCE);
	}

	if (slot == 0)
		answers[query] = -1;
	barrier(CLK_GLOBAL_MEM_FENCE);
	if (nodes[at].keys[slot] == key)
		answers[query] = values[nodes[at].slots[slot]];
}

/* How many records have a key below `key`. */
int rank_of(__global const struct node *restrict nodes, struct tree tree, int key)
{
	int at = tree.root;
	int smaller = 0;

	for (int level = tree.height; level >= 0; level--) {
		smaller = 0;
#pragma unroll
		for (int i = 0; i < ORDER; i++)
			smaller += nodes[at].keys[i] < key;
		at = nodes[at].slots[max(smaller - 1, 0)];
	}
	return at + (smaller > 0);
}

/* The first record and the number of records with keys in [query, query + width). */
__attribute__((max_global_work_dim(0)))
__kernel void btree_range(__global const struct node *restrict nodes, __global const struct tree *restrict tree,
			  __global const int *restrict queries, __global int2 *restrict ranges, int count, int width)
{
#pragma max_concurrency 4
	for (int query = 0; query < count; query++) {
		int first = rank_of(nodes, *tree, queries[query]);
		int end = rank_of(nodes, *tree, queries[query] + width);

		ranges[query] = (int2)(first, end - first);
	}
}
