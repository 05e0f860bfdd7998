// SRAD: one step of speckle-reducing anisotropic diffusion, which smooths an ultrasound image but
// keeps its edges. The coefficients and the update are fused into one pass: the update runs one row
// behind the coefficients, which run one row behind the reads, and neither touches global memory.

#ifndef COLS
#define COLS 512		// the image's width
#endif
#ifndef SUM_UNROLL
#define SUM_UNROLL 4
#endif
#ifndef ADD_LATENCY
#define ADD_LATENCY 8	// cycles of a floating-point addition
#endif

// The image's variance over its squared mean. Partial sums circle through a shift register, so that
// no addition waits for the one before it.
__attribute__((max_global_work_dim(0)))
kernel void srad_speckle(global const float *restrict image, global float *restrict speckle, int pixels)
{
	float sums[ADD_LATENCY + 1], squares[ADD_LATENCY + 1];

	#pragma unroll
	for (int i = 0; i <= ADD_LATENCY; i++)
	{
		sums[i] = 0.0f;
		squares[i] = 0.0f;
	}

	for (int first = 0; first < pixels; first += SUM_UNROLL)
	{
		float sum = 0.0f, square = 0.0f;

		#pragma unroll
		for (int i = 0; i < SUM_UNROLL; i++)
		{
			float value = (first + i < pixels) ? image[first + i] : 0.0f;
			sum += value;
			square += value * value;
		}

		sums[ADD_LATENCY] = sums[0] + sum;
		squares[ADD_LATENCY] = squares[0] + square;

		#pragma unroll
		for (int i = 0; i < ADD_LATENCY; i++)
		{
			sums[i] = sums[i + 1];
			squares[i] = squares[i + 1];
		}
	}

	float total = 0.0f, total_squares = 0.0f;

	#pragma unroll
	for (int i = 0; i < ADD_LATENCY; i++)
	{
		total += sums[i];
		total_squares += squares[i];
	}

	float mean = total / pixels;
	*speckle = (total_squares / pixels - mean * mean) / (mean * mean);
}

// The differences to the north, south, west and east. There is none across the border.
static inline float4 slopes(float centre, float4 around, int row, int col, int rows)
{
	float4 d = around - centre;
	if (row == 0)        d.s0 = 0.0f;
	if (row == rows - 1) d.s1 = 0.0f;
	if (col == 0)        d.s2 = 0.0f;
	if (col == COLS - 1) d.s3 = 0.0f;
	return d;
}

// How freely a pixel diffuses: from 0 on an edge to 1 in plain speckle.
static inline float coefficient(float centre, float4 d, float q0)
{
	float gradient = (d.s0 * d.s0 + d.s1 * d.s1 + d.s2 * d.s2 + d.s3 * d.s3) / (centre * centre);
	float laplacian = (d.s0 + d.s1 + d.s2 + d.s3) / centre;
	float scale = 1.0f + 0.25f * laplacian;
	float q = (0.5f * gradient - 0.0625f * laplacian * laplacian) / (scale * scale);
	return clamp(1.0f / (1.0f + (q - q0) / (q0 * (1.0f + q0))), 0.0f, 1.0f);
}

#define AROUND(sr, at) (float4)(sr[(at) + COLS], sr[(at) - COLS], sr[(at) + 1], sr[(at) - 1])

__attribute__((max_global_work_dim(0)))
kernel void srad_diffuse(global const float *restrict image, global const float *restrict speckle,
                         global float *restrict smoothed, int rows, float lambda)
{
	const float q0 = *speckle;

	// The newest value is at index 0.
	float pixel_sr[3 * COLS + 1] = {0.0f};
	float coeff_sr[COLS + 1] = {0.0f};

	#pragma loop_coalesce 2
	for (int row = 0; row < rows + 2; row++)
	{
		for (int col = 0; col < COLS; col++)
		{
			#pragma unroll
			for (int i = 3 * COLS; i > 0; i--)
				pixel_sr[i] = pixel_sr[i - 1];
			pixel_sr[0] = (row < rows) ? image[row * COLS + col] : 0.0f;

			float c = 0.0f;
			if (row >= 1 && row <= rows)
			{
				float centre = pixel_sr[COLS];
				c = coefficient(centre, slopes(centre, AROUND(pixel_sr, COLS), row - 1, col, rows), q0);
			}

			#pragma unroll
			for (int i = COLS; i > 0; i--)
				coeff_sr[i] = coeff_sr[i - 1];
			coeff_sr[0] = c;

			if (row >= 2)
			{
				float centre = pixel_sr[2 * COLS];
				float4 d = slopes(centre, AROUND(pixel_sr, 2 * COLS), row - 2, col, rows);
				float here = coeff_sr[COLS], east = coeff_sr[COLS - 1], south = coeff_sr[0];

				float divergence = here * d.s0 + south * d.s1 + here * d.s2 + east * d.s3;
				smoothed[(row - 2) * COLS + col] = centre + 0.25f * lambda * divergence;
			}
		}
	}
}
