// The nearest sphere along each ray, with vector geometry.
#pragma OPENCL FP_CONTRACT OFF
kernel void ray_spheres(global const float4 *spheres, global int *hits, int count) {
    float3 ray = (float3)(get_global_id(0) / 128.0f - 1, get_global_id(1) / 64.0f - 1, 1);
    float nearest = INFINITY, squared = ray.x * ray.x + ray.y * ray.y + 1;
    int hit = -1;
    for (int i = 0; i < count; i++) {
        float3 centre = spheres[i].xyz + (float3)(0, 0, 3), along = centre * ray, own = centre * centre;
        float middle = along.x + along.y + along.z, radius = spheres[i].w / 4;
        float gap = middle * middle - squared * (own.x + own.y + own.z - radius * radius);
        if (gap > 0 && middle - sqrt(gap) < nearest) {
            nearest = middle - sqrt(gap);
            hit = i;
        }
    }
    hits[get_global_id(1) * 256 + get_global_id(0)] = hit;
}
