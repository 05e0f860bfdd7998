// CFD: one explicit step of the three-dimensional Euler equations on an unstructured mesh.
//
// One work-item for each cell. A cell has four faces, each with a normal as long as the face is large
// and a neighbour, a wall or the far field behind it. Arrays hold one component after another.

#define GAMMA     1.4f
#define SMOOTHING 0.2f
#define FACES     4
#define WALL      (-1)
#define FAR_FIELD (-2)

float3 load3(__global const float* values, int at, int stride) {
  return (float3)(values[at], values[at + stride], values[at + 2 * stride]);
}

float inner(float3 a, float3 b) {
  return a.x * b.x + a.y * b.y + a.z * b.z;
}

float pressure_of(float density, float3 momentum, float energy) {
  return (GAMMA - 1.0f) * (energy - 0.5f * inner(momentum, momentum) / density);
}

// The speed of the flow plus that of sound.
float wave_speed(float density, float3 momentum, float pressure) {
  return sqrt(inner(momentum, momentum)) / density + sqrt(GAMMA * pressure / density);
}

__kernel void cfd_step_factor(__global const float* restrict density,
                              __global const float* restrict momentum,
                              __global const float* restrict energy,
                              __global const float* restrict areas,
                              __global float* restrict factors, int cells) {
  int i = get_global_id(0);
  if (i >= cells) return;

  float3 m = load3(momentum, i, cells);
  float p = pressure_of(density[i], m, energy[i]);
  factors[i] = 0.5f / (sqrt(areas[i]) * wave_speed(density[i], m, p));
}

__kernel void cfd_flux(__global const float* restrict density,
                       __global const float* restrict momentum,
                       __global const float* restrict energy,
                       __global const int* restrict neighbours,
                       __global const float* restrict normals,
                       __constant float* restrict far_field,
                       __global float* restrict fluxes, int cells) {
  int i = get_global_id(0);
  if (i >= cells) return;

  float rho = density[i];
  float3 m = load3(momentum, i, cells);
  float e = energy[i];
  float p = pressure_of(rho, m, e);
  float speed = wave_speed(rho, m, p);

  float flux_rho = 0.0f;
  float3 flux_m = (float3)(0.0f);
  float flux_e = 0.0f;

  for (int face = 0; face < FACES; face++) {
    int other = neighbours[face * cells + i];
    float3 normal = load3(normals, face * cells + i, FACES * cells);

    if (other == WALL) {
      flux_m += normal * p;
      continue;
    }

    float other_rho, other_e;
    float3 other_m;
    if (other == FAR_FIELD) {
      other_rho = far_field[0];
      other_m = (float3)(far_field[1], far_field[2], far_field[3]);
      other_e = far_field[4];
    } else {
      other_rho = density[other];
      other_m = load3(momentum, other, cells);
      other_e = energy[other];
    }
    float other_p = pressure_of(other_rho, other_m, other_e);

    // Artificial viscosity damps the jump between two cells.
    if (other != FAR_FIELD) {
      float damping = -0.5f * SMOOTHING * sqrt(inner(normal, normal)) *
                      (speed + wave_speed(other_rho, other_m, other_p));
      flux_rho += damping * (rho - other_rho);
      flux_m += damping * (m - other_m);
      flux_e += damping * (e - other_e);
    }

    // The mean of what the two sides carry across the face.
    float across = inner(m, normal) / rho;
    float other_across = inner(other_m, normal) / other_rho;
    flux_rho += 0.5f * (rho * across + other_rho * other_across);
    flux_m += 0.5f * (m * across + other_m * other_across + normal * (p + other_p));
    flux_e += 0.5f * ((e + p) * across + (other_e + other_p) * other_across);
  }

  fluxes[i] = flux_rho;
  fluxes[i + cells] = flux_m.x;
  fluxes[i + 2 * cells] = flux_m.y;
  fluxes[i + 3 * cells] = flux_m.z;
  fluxes[i + 4 * cells] = flux_e;
}

__kernel void cfd_advance(__global float* restrict density,
                          __global float* restrict momentum,
                          __global float* restrict energy,
                          __global const float* restrict factors,
                          __global const float* restrict fluxes, int cells, float share) {
  int i = get_global_id(0);
  if (i >= cells) return;

  float factor = share * factors[i];
  density[i] += factor * fluxes[i];
  for (int axis = 0; axis < 3; axis++) {
    momentum[i + axis * cells] += factor * fluxes[i + (axis + 1) * cells];
  }
  energy[i] += factor * fluxes[i + 4 * cells];
}
