// LU decomposition in place, in tiles and without pivoting. L has ones on its diagonal, which are
// not stored. For each tile down the diagonal the host launches lud_diagonal, then lud_border on the
// tiles beside and below it, then lud_interior on the rest.

#ifndef TILE
#define TILE 8
#endif
#ifndef INTERIOR_SIMD
#define INTERIOR_SIMD 2
#endif
#ifndef INTERIOR_UNITS
#define INTERIOR_UNITS 2
#endif

#define AT(row, col) matrix[(row) * size + (col)]

// A heavy diagonal makes pivoting unnecessary.
__kernel void lud_regularize(__global float* restrict matrix, int size, float weight)
{
	AT(get_global_id(0), get_global_id(0)) += weight;
}

__attribute__((reqd_work_group_size(TILE,1,1)))
__kernel void lud_diagonal(__global float* restrict matrix, int size, int corner)
{
	__local float tile[TILE][TILE];
	int me = get_local_id(0);

	for (int row = 0; row < TILE; row++)
		tile[row][me] = AT(corner + row, corner + me);
	barrier(CLK_LOCAL_MEM_FENCE);

	#pragma nounroll
	for (int k = 0; k < TILE - 1; k++) {
		if (me > k) {
			tile[me][k] /= tile[k][k];
			for (int col = k + 1; col < TILE; col++)
				tile[me][col] -= tile[me][k] * tile[k][col];
		}
		barrier(CLK_LOCAL_MEM_FENCE);
	}

	for (int row = 0; row < TILE; row++)
		AT(corner + row, corner + me) = tile[row][me];
}

// Half of a work-group takes a column each of a tile of U, and half a row each of a tile of L.
__attribute__((reqd_work_group_size(2*TILE,1,1)))
__kernel void lud_border(__global float* restrict matrix, int size, int corner)
{
	__local float __attribute__((memory("MLAB"), max_replicates(2))) diagonal[TILE][TILE];
	float line[TILE];
	int me = get_local_id(0) % TILE;
	int mine = corner + (get_group_id(0) + 1) * TILE + me;
	bool upper = get_local_id(0) < TILE;

	for (int row = upper ? 0 : 1; row < TILE; row += 2)
		diagonal[row][me] = AT(corner + row, corner + me);
	barrier(CLK_LOCAL_MEM_FENCE);

	#pragma unroll
	for (int i = 0; i < TILE; i++) {
		float value = upper ? AT(corner + i, mine) : AT(mine, corner + i);

		#pragma unroll
		for (int k = 0; k < TILE; k++)
			if (k < i)
				value -= line[k] * (upper ? diagonal[i][k] : diagonal[k][i]);

		if (upper)
			AT(corner + i, mine) = line[i] = value;
		else
			AT(mine, corner + i) = line[i] = value / diagonal[i][i];
	}
}

__attribute__((reqd_work_group_size(TILE,TILE,1)))
__attribute__((num_simd_work_items(INTERIOR_SIMD)))
__attribute__((num_compute_units(INTERIOR_UNITS)))
__kernel void lud_interior(__global float* restrict matrix, int size, int corner)
{
	__local float left[TILE][TILE], top[TILE][TILE];
	int x = get_local_id(0), col = corner + TILE + get_global_id(0);
	int y = get_local_id(1), row = corner + TILE + get_global_id(1);

	left[y][x] = AT(row, corner + x);
	top[y][x] = AT(corner + y, col);
	barrier(CLK_LOCAL_MEM_FENCE);

	float product = 0.0f;
	__attribute__((opencl_unroll_hint))
	for (int k = 0; k < TILE; k++)
		product += left[y][k] * top[k][x];

	AT(row, col) -= product;
}
