//! The rules under which the C++ target reports. One pass makes the changes of those here together.

use super::legalize::{POINTER_VIEWS, WIDE_CHANNELS};
use crate::rules::engine::Rule;

pub const RULES: [&Rule; 12] = [
    &super::translate::CACHE,
    &super::translate::COMBINING,
    &super::translate::TABLE,
    &super::translate::WINDOW,
    &super::translate::IRREGULAR,
    &KERNELS,
    &LANGUAGE,
    &PORTS,
    &POINTER_VIEWS,
    &PRAGMAS,
    &STREAMS,
    &WIDE_CHANNELS,
];

pub(super) const LANGUAGE: Rule = Rule {
    name: "cpp-language",
    explanation: "\
Rewrites what C++ lacks or reads differently, for `--target vitis-cpp`.

Vector literals, lanes, shift counts, designators and C's looser conversions are respelled so that
results stay the same. A macro is changed in its definition if all of its uses agree, and else written out.

```c
float4 v = (float4)(a, b, c, d);
out[0] = v.x + (bits << n);
```

```cpp
float4 v = float4(a, b, c, d);
out[0] = v[0] + (bits << (n & 31));
```",
    apply: super::translate,
};

pub(super) const KERNELS: Rule = Rule {
    name: "cpp-kernel",
    explanation: "\
Makes each kernel an `extern \"C\"` function with interface pragmas, for `--target vitis-cpp`.

A kernel keeps its name unless C++ or the C library has it, and its arguments keep their order.
An autorun kernel runs freely, with one kernel for each compute unit, so the host starts nothing new.

```c
__attribute__((autorun)) __kernel void relay() { ... }
```

```cpp
extern \"C\" void relay(hls::stream<int> &in, hls::stream<int> &out) {
    #pragma HLS interface ap_ctrl_none port=return
```",
    apply: |_| {},
};

pub(super) const PORTS: Rule = Rule {
    name: "cpp-memory-port",
    explanation: "\
Gives each global pointer an `m_axi` port, and says which accesses can burst, for `--target vitis-cpp`.

Pointers that one loop nest uses get bundles of their own, so that they do not wait for each other.
Vitis infers a burst only for an unconditional access whose address rises steadily in a counted loop.

```c
__kernel void copy(__global const int *from, __global int *to, int n) {
```

```cpp
extern \"C\" void copy(const int *from, int *to, int n) {
    #pragma HLS interface m_axi port=from offset=slave bundle=gmem0 max_read_burst_length=64 ...
    #pragma HLS interface m_axi port=to offset=slave bundle=gmem1 max_read_burst_length=64 ...
```",
    apply: |_| {},
};

pub(super) const PRAGMAS: Rule = Rule {
    name: "cpp-pragma",
    explanation: "\
Writes hardware hints as `#pragma HLS`, for `--target vitis-cpp`.

The pragma goes inside its loop, or after its array. What Intel does by default is spelled out too.

```c
#pragma ivdep array(cells)
for (int i = 0; i < n; i++) {
```

```cpp
for (int i = 0; i < n; i++) {
    #pragma HLS pipeline
    #pragma HLS dependence variable=cells inter false
```",
    apply: |_| {},
};

pub(super) const STREAMS: Rule = Rule {
    name: "cpp-stream",
    explanation: "\
Turns channels and pipes into `hls::stream` ports, for `--target vitis-cpp`.

Each kernel gets a trailing AXI-stream argument for each channel that it uses, which the host leaves
unset. The link configuration joins the two ends and holds the depth, rounded up to a power of two.
Each element of an array is a port of its own. A vector or a union travels as a plain word.

```c
channel int counts __attribute__((depth(8)));
__kernel void source(int n) { write_channel_intel(counts, n); }
```

```cpp
extern \"C\" void source(int n, hls::stream<int> &counts) { counts.write(n); }
// stream_connect=source_1.counts:sink_1.counts:16
```",
    apply: |_| {},
};
