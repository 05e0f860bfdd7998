// CFD: one explicit step of the three-dimensional Euler equations on an unstructured mesh.
//
// A cell has four faces, each with a normal as long as the face is large and a neighbour, a wall or
// the far field behind it. Arrays hold one component after another.
//
// The flux kernel takes BLOCK cells at a time. It fetches their faces in bursts, and then handles
// one cell in each cycle, with all four faces side by side. It finds the step factors on the way.

#ifndef BLOCK
#define BLOCK 32
#endif
#ifndef SIMD
#define SIMD 4
#endif

#define GAMMA     1.4f
#define SMOOTHING 0.2f
#define FACES     4
#define WALL      (-1)
#define FAR_FIELD (-2)

typedef struct {
  float3 momentum;
  float density;
  float energy;
} state_t;

float inner(float3 a, float3 b) {
  return a.x * b.x + a.y * b.y + a.z * b.z;
}

float pressure_of(state_t s) {
  return (GAMMA - 1.0f) * (s.energy - 0.5f * inner(s.momentum, s.momentum) / s.density);
}

// The speed of the flow plus that of sound.
float wave_speed(state_t s) {
  return sqrt(inner(s.momentum, s.momentum)) / s.density + sqrt(GAMMA * pressure_of(s) / s.density);
}

state_t load_state(__global const float* restrict density, __global const float* restrict momentum,
                   __global const float* restrict energy, int cell, int cells) {
  state_t s;
  s.density = density[cell];
  s.momentum = (float3)(momentum[cell], momentum[cell + cells], momentum[cell + 2 * cells]);
  s.energy = energy[cell];
  return s;
}

// Adds half of what one side carries across a face.
void add_transport(state_t* flux, state_t side, float3 normal) {
  float pressure = pressure_of(side);
  float across = inner(side.momentum, normal) / side.density;
  flux->density += 0.5f * side.density * across;
  flux->momentum += 0.5f * (side.momentum * across + normal * pressure);
  flux->energy += 0.5f * (side.energy + pressure) * across;
}

// Artificial viscosity damps the jump between two cells.
void add_viscosity(state_t* flux, state_t own, state_t other, float3 normal) {
  float damping = -0.5f * SMOOTHING * sqrt(inner(normal, normal)) * (wave_speed(own) + wave_speed(other));
  flux->density += damping * (own.density - other.density);
  flux->momentum += damping * (own.momentum - other.momentum);
  flux->energy += damping * (own.energy - other.energy);
}

__kernel __attribute__((max_global_work_dim(0)))
void cfd_flux(__global const float* restrict density,
              __global const float* restrict momentum,
              __global const float* restrict energy,
              __global const int* restrict neighbours,
              __global const float* restrict normals,
              __global const float* restrict areas,
              __constant float* restrict far_field,
              __global float* restrict factors,
              __global float* restrict fluxes, int cells) {
  const state_t far = {(float3)(far_field[1], far_field[2], far_field[3]), far_field[0], far_field[4]};

  for (int first = 0; first < cells; first += BLOCK) {
    int __attribute__((numbanks(FACES), bankwidth(4))) behind[BLOCK][FACES];
    float __attribute__((numbanks(FACES), bankwidth(4))) normal_of[3][BLOCK][FACES];
    const int count = min(BLOCK, cells - first);

    #pragma loop_coalesce
    for (int face = 0; face < FACES; face++) {
      for (int i = 0; i < count; i++) {
        behind[i][face] = neighbours[face * cells + first + i];
        #pragma unroll
        for (int axis = 0; axis < 3; axis++) {
          normal_of[axis][i][face] = normals[(axis * FACES + face) * cells + first + i];
        }
      }
    }

    #pragma ivdep
    for (int i = 0; i < count; i++) {
      const int cell = first + i;
      const state_t own = load_state(density, momentum, energy, cell, cells);
      state_t flux = {(float3)(0.0f), 0.0f, 0.0f};

      #pragma unroll
      for (int face = 0; face < FACES; face++) {
        const int other = behind[i][face];
        const float3 normal = (float3)(normal_of[0][i][face], normal_of[1][i][face], normal_of[2][i][face]);

        if (other == WALL) {
          flux.momentum += normal * pressure_of(own);
        } else {
          state_t beyond = far;
          if (other != FAR_FIELD) {
            beyond = load_state(density, momentum, energy, other, cells);
            add_viscosity(&flux, own, beyond, normal);
          }
          add_transport(&flux, own, normal);
          add_transport(&flux, beyond, normal);
        }
      }

      factors[cell] = 0.5f / (sqrt(areas[cell]) * wave_speed(own));
      fluxes[cell] = flux.density;
      fluxes[cell + cells] = flux.momentum.x;
      fluxes[cell + 2 * cells] = flux.momentum.y;
      fluxes[cell + 3 * cells] = flux.momentum.z;
      fluxes[cell + 4 * cells] = flux.energy;
    }
  }
}

__kernel __attribute__((reqd_work_group_size(BLOCK, 1, 1))) __attribute__((num_simd_work_items(SIMD)))
void cfd_advance(__global float* restrict density,
                 __global float* restrict momentum,
                 __global float* restrict energy,
                 __global const float* restrict factors,
                 __global const float* restrict fluxes, int cells, float share) {
  int i = get_global_id(0);

  if (i < cells) {
    float factor = share * factors[i];
    density[i] += factor * fluxes[i];
    #pragma unroll
    for (int axis = 0; axis < 3; axis++) {
      momentum[i + axis * cells] += factor * fluxes[i + (axis + 1) * cells];
    }
    energy[i] += factor * fluxes[i + 4 * cells];
  }
}
