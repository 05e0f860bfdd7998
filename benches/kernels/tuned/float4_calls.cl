// Gravity between all pairs of bodies: float4 arithmetic through helper functions.
static float squared_length(float4 v)
{
    return v.x * v.x + v.y * v.y + v.z * v.z;
}

static float4 pull(float4 on, float4 by)
{
    float4 offset = by - on;
    float inverse = 1.0f / sqrt(squared_length(offset) + 0.01f);
    return offset * (by.w * inverse * inverse * inverse);
}

kernel void accelerate(global const float4 *restrict bodies, global float4 *restrict result, int n)
{
    float4 own = bodies[get_global_id(0)], total = 0.0f;
    for (int i = 0; i < n; i++)
        total += pull(own, bodies[i]);
    result[get_global_id(0)] = total;
}
