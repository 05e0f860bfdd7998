//! The rules under which the way back from C++ reports. [`translate`](super::translate) applies them all at once.

use crate::rules::engine::Rule;

pub const RULES: [&Rule; 6] = [&DATAFLOW, &KERNELS, &LANGUAGE, &PRAGMAS, &STATICS, &STREAMS];

const fn rule(name: &'static str, explanation: &'static str) -> Rule {
    Rule { name, explanation, apply: |_| {} }
}

pub(super) const LANGUAGE: Rule = rule(
    "hls-language",
    "\
Rewrites what OpenCL C lacks, when `xilinx2intel` reads C or C++.

References become pointers, and methods become functions. Each instance of a template is a function of its own,
and so is each set of address spaces that a function is called with. An `ap_int` or `ap_fixed` becomes an
integer that wraps as the original does, or a struct of words if it has more than 64 bits.

```cpp
template <int N> void count(ap_uint<N> &hits) { hits++; }
```

```c
void count(uint5_t *hits) { *hits = (uchar)(((int)*hits + 1) & 0x1f); }
```",
);

pub(super) const KERNELS: Rule = rule(
    "hls-kernel",
    "\
Makes each top function of a C or C++ file a kernel for one work-item.

Its arguments keep their order, but streams leave the list, and a returned value becomes a last buffer. Pointers
are `restrict` unless an `alias` pragma names them, since Vitis takes them to be apart. A kernel with no control
interface becomes an autorun kernel.

```cpp
extern \"C\" int total(const int *values, int n) { ... }
```

```c
__attribute__((max_global_work_dim(0)))
kernel void total(global const int *restrict values, int n, global int *restrict return_value) { ... }
```",
);

pub(super) const PRAGMAS: Rule = rule(
    "hls-pragma",
    "\
Turns `#pragma HLS` into Intel's hints.

`unroll`, `pipeline off`, `dependence` between iterations and complete partitions have Intel forms. A loop inside a
pipelined one gets the `unroll` that Vitis implies. Intel pipelines loops, banks arrays and inlines functions by
itself, so those pragmas go. An interval stays only with `--require-ii`.

```cpp
for (int i = 0; i < n; i++) {
#pragma HLS unroll factor=4
```

```c
#pragma unroll 4
for (int i = 0; i < n; i++) {
```",
);

pub(super) const STREAMS: Rule = rule(
    "hls-stream",
    "\
Turns each `hls::stream` into a channel.

No function can take a channel, so each gets a copy for the streams that it is called with. Two ports that the link
settings join share a channel. Any other port becomes an I/O channel.

```cpp
hls::stream<int, 8> samples;
samples << x;
```

```c
channel int samples __attribute__((depth(8)));
write_channel_intel(samples, x);
```",
);

pub(super) const DATAFLOW: Rule = rule(
    "hls-dataflow",
    "\
Makes a kernel of each dataflow process that uses streams.

On Intel only kernels run at the same time. The last process keeps the kernel's name and all its arguments, and each
other takes those that it needs. The host starts them all, each on a queue of its own. An `hls::task` becomes an
autorun kernel. Processes that pass arrays to each other stay in one kernel, and take turns.

```cpp
void scale(int *in, int *out, int n) {
#pragma HLS dataflow
    hls::stream<int> s;
    load(in, s, n);
    store(s, out, n);
}
```

```c
kernel void scale_load(global int *restrict in, int n) { load(in, n); }
kernel void scale(global int *restrict in, global int *restrict out, int n) { store(out, n); }
```",
);

pub(super) const STATICS: Rule = rule(
    "hls-static",
    "\
Keeps the static variables of a C or C++ kernel from one launch to the next.

Intel has no variable that outlives a launch, but a channel keeps what is in it. So the kernel takes its static
variables out of channels when it starts, and puts them back when it ends. An autorun kernel holds them outside an
endless loop. One that nothing changes is `constant`.

```cpp
static int total;
total += x;
```

```c
int total = 0;
{ bool is_read; int value = read_channel_nb_intel(total_kept, &is_read); if (is_read) total = value; }
total += x;
write_channel_intel(total_kept, total);
```",
);
