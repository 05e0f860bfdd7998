// Pendulums in `double`, with a sine in each step.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL FP_CONTRACT OFF
kernel void pendulums(global const double *angles, global int *swings, int steps) {
    double angle = angles[get_global_id(0)], speed = 0;
    int count = 0;
    for (int step = 0; step < steps; step++) {
        double before = angle;
        speed -= 0.05 * (sin(angle) + 0.01 * speed);
        angle += 0.05 * speed;
        count += before * angle < 0;
    }
    swings[get_global_id(0)] = count;
}
