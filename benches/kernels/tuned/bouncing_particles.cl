// Particles that fall and bounce off walls: structs of float3, passed and returned by value.
typedef struct {
    float3 position, velocity;
} Particle;

typedef struct {
    float3 normal;
    float offset;
} Wall;

static Particle fall(Particle particle, float step)
{
    particle.velocity += (float3)(0.0f, -9.8f, 0.0f) * step;
    particle.position += particle.velocity * step;
    return particle;
}

static Particle bounce(Particle particle, Wall wall)
{
    float depth = wall.offset - dot(particle.position, wall.normal);
    if (depth > 0.0f) {
        particle.position += wall.normal * depth;
        particle.velocity -= wall.normal * (1.8f * fmin(dot(particle.velocity, wall.normal), 0.0f));
    }
    return particle;
}

kernel void simulate(global float4 *restrict states, global const float4 *restrict planes, int walls, int steps)
{
    int own = 2 * get_global_id(0);
    Particle particle = { states[own].xyz, states[own + 1].xyz * 5.0f };
    for (int step = 0; step < steps; step++) {
        particle = fall(particle, 0.01f);
        for (int at = 0; at < walls; at++) {
            Wall wall = { planes[at].xyz * 0.6f, -1.0f - fabs(planes[at].w) };
            particle = bounce(particle, wall);
        }
    }
    states[own].xyz = particle.position;
    states[own + 1].xyz = particle.velocity;
}
