// What the kernels and the host agree on.
#ifndef SMOOTH_H
#define SMOOTH_H

#define BIAS 100

#endif
