// SRAD: one step of speckle-reducing anisotropic diffusion, which smooths an ultrasound image but
// keeps its edges. Three passes over global memory; a pixel on the border stands in for its missing
// neighbour.

// The image's variance over its squared mean.
__attribute__((max_global_work_dim(0)))
kernel void srad_speckle(global const float *restrict image, global float *restrict speckle, int pixels)
{
	float sum = 0.0f, squares = 0.0f;

	for (int i = 0; i < pixels; i++)
	{
		sum += image[i];
		squares += image[i] * image[i];
	}

	float mean = sum / pixels;
	*speckle = (squares / pixels - mean * mean) / (mean * mean);
}

// The differences to the north, south, west and east, and from them how freely each pixel diffuses.
__attribute__((max_global_work_dim(0)))
kernel void srad_coefficients(global const float *restrict image, global const float *restrict speckle,
                              global float4 *restrict slopes, global float *restrict coefficients,
                              int cols, int rows)
{
	const float q0 = *speckle;

	for (int row = 0; row < rows; row++)
	{
		for (int col = 0; col < cols; col++)
		{
			float centre = image[row * cols + col];
			float4 d;
			d.s0 = image[max(row - 1, 0) * cols + col] - centre;
			d.s1 = image[min(row + 1, rows - 1) * cols + col] - centre;
			d.s2 = image[row * cols + max(col - 1, 0)] - centre;
			d.s3 = image[row * cols + min(col + 1, cols - 1)] - centre;

			float gradient = (d.s0 * d.s0 + d.s1 * d.s1 + d.s2 * d.s2 + d.s3 * d.s3) / (centre * centre);
			float laplacian = (d.s0 + d.s1 + d.s2 + d.s3) / centre;
			float scale = 1.0f + 0.25f * laplacian;
			float q = (0.5f * gradient - 0.0625f * laplacian * laplacian) / (scale * scale);
			float c = 1.0f / (1.0f + (q - q0) / (q0 * (1.0f + q0)));

			slopes[row * cols + col] = d;
			coefficients[row * cols + col] = clamp(c, 0.0f, 1.0f);
		}
	}
}

__attribute__((max_global_work_dim(0)))
kernel void srad_update(global const float *restrict image, global const float4 *restrict slopes,
                        global const float *restrict coefficients, global float *restrict smoothed,
                        int cols, int rows, float lambda)
{
	for (int row = 0; row < rows; row++)
	{
		for (int col = 0; col < cols; col++)
		{
			int at = row * cols + col;
			float4 d = slopes[at];
			float here = coefficients[at];
			float south = coefficients[min(row + 1, rows - 1) * cols + col];
			float east = coefficients[row * cols + min(col + 1, cols - 1)];

			float divergence = here * d.s0 + south * d.s1 + here * d.s2 + east * d.s3;
			smoothed[at] = image[at] + 0.25f * lambda * divergence;
		}
	}
}
