// STAGES time steps of heat diffusion along a rod in one pass over memory. Each stage is a copy of one
// autorun kernel and works on a float4 at a time. Beyond its ends the rod is at 0.

#pragma OPENCL EXTENSION cl_intel_channels : enable

#ifndef STAGES
#define STAGES 3
#endif

channel float4 heat[STAGES + 1] __attribute__((depth(6)));
channel uint lengths[STAGES];

__attribute__((max_global_work_dim(0)))
__kernel void load(__global const float *restrict rod, const uint vectors)
{
	write_channel_intel(lengths[0], vectors);
	mem_fence(CLK_CHANNEL_MEM_FENCE);

	for (uint i = 0; i < vectors; i++)
		write_channel_intel(heat[0], vload4(i, rod));
}

__attribute__((max_global_work_dim(0), autorun, num_compute_units(STAGES)))
__kernel void stage()
{
	const uint vectors = read_channel_intel(lengths[get_compute_id(0)]);
	if (get_compute_id(0) + 1 < STAGES)
		write_channel_intel(lengths[get_compute_id(0) + 1], vectors);

	float4 window[3] = {(float4)(0.0f), (float4)(0.0f), (float4)(0.0f)};

	// A vector leaves one cycle after it came, when its right neighbour is known.
	for (uint i = 0; i <= vectors; i++)
	{
		#pragma unroll
		for (int j = 0; j < 2; j++)
			window[j] = window[j + 1];
		window[2] = i < vectors ? read_channel_intel(heat[get_compute_id(0)]) : (float4)(0.0f);

		const float4 left = (float4)(window[0].w, window[1].xyz);
		const float4 right = (float4)(window[1].yzw, window[2].x);
		if (i > 0)
			write_channel_intel(heat[get_compute_id(0) + 1], 0.5f * window[1] + 0.25f * (left + right));
	}
}

__attribute__((max_global_work_dim(0)))
__kernel void store(__global float *restrict rod, const uint vectors)
{
	for (uint i = 0; i < vectors; i++)
		vstore4(read_channel_intel(heat[STAGES]), i, rod);
}
