//! Native code and the interpreter give the same outcome, down to the steps and the probes.

use std::path::Path;

use hlsport::dialect::{Design, Input};
use hlsport::interp::{self, Argument, Buffer, Job, Launch, Observer, Outcome, Races, Settings};
use hlsport::ir::{self, Module, Op, Probes};
use hlsport::launch::LaunchFile;
use hlsport::preprocess::Flags;
use hlsport::random::Random;
use proptest::prelude::*;

const HAS_NATIVE_CODE: bool = cfg!(any(target_arch = "x86_64", target_arch = "aarch64"));

/// Words at the edges of the integer and floating-point types.
fn edges() -> Vec<u64> {
    let integers =
        [0, 1, 2, 7, 31, 32, 63, 64, 65, 127, 255, 0x8000, (1 << 31) - 1, 1 << 31, (1 << 32) - 1, i64::MAX];
    let reals = [-0.0, 0.5, 1.5, -2.5, 300.7, 1e-40, 3e9, -1e19, f64::INFINITY, f64::NEG_INFINITY];
    let nans = [0x7FC0_0000, 0xFFC0_0123, 0x7F80_0001, 0x7FF8 << 48, 0xFFF0 << 48 | 5];
    let integers = integers.into_iter().flat_map(|word: i64| [word as u64, !word as u64]);
    let reals = reals.into_iter().flat_map(|real| [real.to_bits(), (real as f32).to_bits().into()]);
    integers.chain(reals).chain(nans).collect()
}

fn read(name: &str, source: &str) -> Design {
    Input::from_text(name, source, Flags::default()).read_detecting().unwrap()
}

fn lower(design: &Design, probes: Probes) -> Module {
    ir::lower(design.runnable().unwrap(), probes).unwrap_or_else(|error| panic!("{error}"))
}

/// Runs a job in both ways, and gives the outcome of the one that compiles.
fn run_both(module: &Module, job: &Job, warm_up: u64, watches: bool, label: &str) -> Outcome {
    let [(interpreted, its_races), (native, races)] = [None, Some(warm_up)].map(|warm_up| {
        let mut races = Races::new(&job.launches);
        let observer: &mut dyn Observer = if watches { &mut races } else { &mut () };
        let job = Job { settings: Settings { warm_up, ..job.settings }, ..job.clone() };
        (interp::run(module, job, observer), races.found)
    });
    assert_eq!(interpreted.native_steps, 0);
    for (ours, its) in native.buffers.iter().zip(&interpreted.buffers) {
        let word = ours.bytes.chunks(8).zip(its.bytes.chunks(8)).enumerate().find(|(_, (a, b))| a != b);
        assert_eq!((word, ours.bytes.len()), (None, its.bytes.len()), "`{}` in {label}", ours.name);
    }
    let rest = |it: &Outcome| {
        let Outcome { steps, fault, warnings, counts, comparisons, channels, held, printed, .. } = it;
        format!("{steps} {fault:?} {warnings:?} {counts:?} {comparisons:?} {channels:?} {held:?} {printed:?}")
    };
    assert_eq!(rest(&native), rest(&interpreted), "{label}");
    assert!(native.written == interpreted.written, "{label}");
    assert_eq!(format!("{races:?}"), format!("{its_races:?}"), "{label}");
    native
}

fn assert_mostly_native(outcome: &Outcome, label: &str) {
    assert!(!HAS_NATIVE_CODE || outcome.native_steps > outcome.steps / 2, "{label}");
}

/// Runs `body` for all pairs of edges `x` and `y` and a changing `z`, in words that it takes as `ty`.
fn on_edges(ty: &str, body: &str, probes: Probes, change: impl Fn(&mut Module)) {
    let edges = edges();
    let count = edges.len();
    let source = format!(
        "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        #define AT(buffer, i) (*(global {ty} *)(buffer + (i)))
        kernel void k(global const ulong *in, global ulong *out) {{
            for (uint i = 0; i < {count} * {count}; i++) {{
                {ty} x = AT(in, i / {count}), y = AT(in, i % {count}), z = AT(in, i * 7 / 5 % {count});
                global ulong *o = out + i * 32;
                {body}
            }}
        }}"
    );
    let mut module = lower(&read("k.cl", &source), probes);
    change(&mut module);
    let input = edges.into_iter().flat_map(u64::to_le_bytes).collect();
    let buffers = [input, vec![0; count * count * 256]].map(|bytes| Buffer { bytes, ..Buffer::default() });
    let launch =
        Launch::task(module.kernel_named("k").unwrap(), [0, 1].map(Argument::Buffer).into(), Some(0));
    let job = Job { buffers: buffers.into(), launches: vec![launch], ..Job::default() };
    let label = format!(
        "{ty}: {body}: {:?}",
        module.kernels.values().next().unwrap().code.iter().map(|it| it.op).collect::<Vec<_>>()
    );
    let outcome = run_both(&module, &job, 0, false, &label);
    assert_eq!(outcome.fault.as_ref().map(|fault| &fault.kind), None, "{label}");
    assert_mostly_native(&outcome, &label);
}

#[test]
fn each_operation_agrees() {
    // Operands that were loaded as 32 bits, or are constants, take shorter forms.
    let body = "o[0] = x ? y : z; o[1] = x ? 7 : z; o[2] = x ? -1 : y; o[3] = y ? 0 : x;";
    for &op in Op::COMPUTING {
        for ty in ["ulong", "int", "uint"] {
            on_edges(ty, body, Probes::default(), |module| {
                let kernel = module.kernel_named("k").unwrap();
                let selects = module.kernels[kernel].code.iter_mut().filter(|it| it.op == Op::Select);
                assert_eq!(selects.map(|select| select.op = op).count(), 4);
            });
        }
    }
}

/// Stores each expression in a word of its own, as the type that goes with it.
fn stores<'a>(values: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let store = |(index, (ty, value))| format!("*(global {ty} *)(o + {index}) = {value};\n");
    values.into_iter().enumerate().map(store).collect()
}

const INTEGERS: [&str; 8] = ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong"];

#[test]
fn built_in_functions_agree() {
    let calls = |ty, list: &str| stores(list.split("; ").map(|call| (ty, call.into())));
    let of_integers = "abs(x); abs_diff(x, y); add_sat(x, y); sub_sat(x, y); hadd(x, y); rhadd(x, y); clz(x); \
        ctz(x); popcount(x); rotate(x, y); mul_hi(x, y); mad_hi(x, y, z); mad_sat(x, y, z); clamp(x, y, z)";
    let of_floats = "floor(x); ceil(x); trunc(x); rint(x); round(x); fma(x, y, z); fmin(x, y); fmax(x, y); \
        rsqrt(x); sqrt(x); copysign(x, y); exp(x); pow(x, y); sin(x); log(x); atan2(x, y); \
        step(x, y); smoothstep(x, y, z); isnan(x); isinf(x); isfinite(x); tanh(x); powr(x, y); \
        cos(x); tan(x); -x * y; fabs(x) + y; -(x * y); fabs(x + y); mad(x, y, z); x < y ? x - z : y";
    INTEGERS.iter().for_each(|ty| on_edges(ty, &calls("ulong", of_integers), Probes::default(), |_| {}));
    ["half", "float", "double"]
        .iter()
        .for_each(|ty| on_edges(ty, &calls(ty, of_floats), Probes::default(), |_| {}));
    on_edges("float", &calls("float", "native_recip(x)"), Probes::default(), |_| {});
    let parts = "sign(x); signbit(x); fdim(x, y); degrees(x); radians(x); fmod(x, y); hypot(x, y); ilogb(x); \
        ldexp(x, (int)(y * 3)); fract(x, &z); (fract(x, &z), z); modf(x, &z); (modf(x, &z), z); frexp(x, &n); \
        (frexp(x, &n), n); atan(x); asin(x); acos(x); cbrt(x); erf(x); sinh(x); cosh(x); expm1(x); pown(x, 3)";
    for ty in ["float", "double"] {
        on_edges(ty, &format!("int n; {}", calls(ty, parts)), Probes::default(), |_| {});
    }
    for ty in ["char", "ushort", "int", "uint"] {
        let low = ty.trim_start_matches('u');
        on_edges(ty, &calls("ulong", &format!("upsample(x, (u{low})y)")), Probes::default(), |_| {});
    }
}

#[test]
fn divisions_by_constants_agree() {
    let divisors = [2, 3, 7, 10, 64, 641, 10_007, (1 << 31) - 1, 1 << 32, (1 << 62) + 1, i64::MAX, -2, -7];
    for ty in ["int", "uint", "long", "ulong"] {
        let both = |divisor| ["/", "%"].map(|op| ("long", format!("({ty})(x * y + z) {op} {divisor}")));
        on_edges(ty, &stores(divisors.into_iter().flat_map(both)), Probes::default(), |_| {});
    }
}

#[test]
fn estimated_functions_of_floats_agree() {
    let mut random = Random::new(1);
    let mut pairs = Vec::new();
    for _ in 0..20_000 {
        let mut spread = |most: f64| (most * (2.0 * random.fraction() - 1.0)) as f32;
        let near_a_zero = spread(6e4).round() * std::f32::consts::FRAC_PI_2;
        pairs.extend([[spread(110.0), spread(20.0)], [1.0 + spread(0.02), spread(9e3)], [spread(0.1), 2.0]]);
        pairs.extend([[near_a_zero, 0.5], [f32::from_bits(random.bits() as u32), 0.7]]);
    }
    let source = "kernel void k(global const float2 *in, global float16 *out) {
        size_t i = get_global_id(0);
        float x = in[i].x, y = in[i].y, cosine, sine = sincos(x, &cosine), whole;
        int exponent;
        out[3 * i] = (float16)(exp(x), exp2(x), exp10(x), log(x), log2(x), log10(x), pow(x, y), powr(x, y),
            sin(x), cos(y), tan(x), tanh(x), sine, cosine, pow(x, 2.0f), exp(-fabs(x)));
        out[3 * i + 1] = (float16)(atan(x), atan2(x, y), atan2(y, x), asin(x), asin(x / 110), acos(x), acos(x / 110),
            cbrt(x), erf(x), erf(x / 20), sinh(x), cosh(x), expm1(x), hypot(x, y), pown(x, 5), pow(x, 16.0f));
        out[3 * i + 2].s01234567 = (float8)(fmod(x, y), fmod(y, x), fract(x, &whole), modf(x, &whole),
            frexp(x, &exponent), ldexp(x, (int)y), (float)as_half((ushort)i), as_ushort((half)x));
        out[3 * i + 2].s8 = as_ushort((half)as_float((uint)i << 12 | 0x30000000));
    }";
    let module = lower(&read("k.cl", source), Probes::default());
    let input = pairs.as_flattened().iter().flat_map(|number| number.to_le_bytes()).collect();
    let buffers = [input, vec![0; pairs.len() * 3 * size_of::<[f32; 16]>()]]
        .map(|bytes| Buffer { bytes, ..Buffer::default() });
    let task = Launch::task(module.kernel_named("k").unwrap(), [0, 1].map(Argument::Buffer).into(), Some(0));
    let launches = vec![Launch { global: [pairs.len() as u64, 1, 1], ..task }];
    let job = Job { buffers: buffers.into(), launches, ..Job::default() };
    assert_mostly_native(&run_both(&module, &job, 0, false, source), source);
}

#[test]
fn conversions_agree() {
    let wild = Probes { wild_conversions: true, ..Probes::default() };
    for from in INTEGERS.into_iter().chain(["float", "double"]) {
        for modes in [["", "_sat", "_rte", "_sat_rtp"], ["_rtn", "_sat_rte", "_rtp", "_sat_rtn"]] {
            let calls =
                INTEGERS.iter().flat_map(|to| modes.map(|mode| ("ulong", format!("convert_{to}{mode}(x)"))));
            on_edges(from, &stores(calls), wild, |_| {});
        }
        let calls = ["float", "double", "half"]
            .into_iter()
            .flat_map(|to| ["", "_rte", "_rtz"].map(|mode| (to, format!("convert_{to}{mode}(x)"))));
        on_edges(from, &stores(calls), wild, |_| {});
    }
}

#[test]
fn comparisons_are_probed_alike() {
    let body = "o[0] = x < y; o[1] = x == z; if (x > y) o[2] = x >= y; if (x != y) o[3] = y != x;
        switch ((int)x) { case 1: o[4] = 1; break; case 300: o[4] = 2; }";
    for ty in ["uchar", "int", "long", "ulong", "half", "float", "double"] {
        on_edges(ty, body, Probes { comparisons: true, coverage: true, ..Probes::default() }, |_| {});
    }
}

/// Holds the two forms together on a launch file: as `run` runs it, as a check does, and while watched.
/// Gives the first outcome.
fn agree_on(design: &Design, launch: &LaunchFile, steps: u64, label: &str) -> Outcome {
    let checking = Probes { coverage: true, comparisons: true, wild_conversions: true, ..Probes::default() };
    let watching = Probes { loops: true, subscripts: true, ..Probes::default() };
    let plain = Settings { steps, ..Settings::default() };
    let ways = [
        (Probes::default(), Settings { warns_of_uninitialised: true, ..plain }, 0),
        (Probes::default(), plain, 3),
        (checking, Settings { schedule: 5, undefined: 0xA5, ..plain }, 0),
        (watching, Settings { steps: steps / 20, ..plain }, 0),
    ];
    let outcomes = ways.map(|(probes, settings, warm_up)| {
        let module = lower(design, probes);
        let (job, _) = launch.job(design.runnable().unwrap(), &module, 1, settings).unwrap();
        run_both(
            &module,
            &Job { tracks_writes: probes == checking, ..job },
            warm_up,
            probes == watching,
            label,
        )
    });
    outcomes.into_iter().next().unwrap()
}

#[test]
fn the_corpus_agrees() {
    let files = ignore::Walk::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus"))
        .map(|entry| entry.unwrap().into_path());
    let (mut steps, mut native_steps) = (0, 0);
    for path in files.filter(|path| path.extension().is_some_and(|extension| extension == "cl")) {
        let launch = LaunchFile::find(None, &path).unwrap().unwrap();
        let design = Input::open(&path, launch.flags(&Flags::default())).unwrap().read_detecting().unwrap();
        let outcome = agree_on(&design, &launch, 300_000, &path.display().to_string());
        (steps, native_steps) = (steps + outcome.steps, native_steps + outcome.native_steps);
    }
    assert!(!HAS_NATIVE_CODE || native_steps > steps / 2);
}

fn launch_of(sizes: &str) -> LaunchFile {
    let text = format!(
        "buffers.out = {{ type = 'int', len = 400 }}
         buffers.in = {{ type = 'int', len = 400, random = [1, 99] }}
         [[launch]]\nkernel = 'k'\nargs = ['out', 'in']\n{sizes}"
    );
    LaunchFile::parse(Path::new("k.launch.toml"), text).unwrap()
}

fn agree_on_body(body: &str, sizes: &str) -> Outcome {
    let source = format!(
        "typedef struct {{ float3 at; int weight[5]; char tag[3]; }} Body;
        int weigh(Body body, int *extra) {{ body.tag[1] += *extra; return body.weight[body.tag[1] & 3] + body.at.y; }}
        kernel void k(global int *out, global const int *in) {{
            int id = get_global_id(0), own = get_local_id(0);
            {body}
        }}"
    );
    agree_on(&read("k.cl", &source), &launch_of(sizes), 400_000, body)
}

const RANGE: &str = "global = [400]\nlocal = [100]";

#[test]
fn control_flow_and_memory_agree() {
    let long_loop = format!(
        "for (int i = 0; i < 2; i++) {{ {} }} out[id] = own;",
        "own = own * 3 + in[(own ^ i) & 255];".repeat(300)
    );
    let long_sum = format!("out[id] = {} 1;", "in[id] * (own + in[own]) ^ ".repeat(400));
    for body in [
        "int n = in[id], steps = 0; while (n != 1) { n = n % 2 ? 3 * n + 1 : n / 2; steps++; } out[id] = steps;",
        "if (in[id] < 30) return; switch (in[id] % 4) { case 0: out[id] = 1; case 1: out[id] += 2; break; default: out[id] = 7; }",
        "int i = in[id]; if (i & 1) goto inside; while (i % 5) { i += 2; inside: i += id % 4 + 1; if (i > 200) break; } out[id] = i;",
        "float sum = as_float(0xFFC00123); for (int i = 0; i < own % 9; i++) if (in[i] > 50) sum += in[i]; out[id] = as_int(sum);",
        "float sum = as_float(0xFFC00123), last = 0; double wide = id;
         for (int i = 0; i < in[id] * 3; i++) { last = exp(-last); sum = own ? in[i] : sum; wide = wide * 0.5 - last; }
         for (int i = 0; i < in[own] * 3; i++) { out[id] ^= as_int(last); last = last * 0.5f + sum; wide += last; }
         out[id] ^= as_int(sum) + as_int(last) + as_long(wide);",
        "int seen[8]; for (int i = 0; i < 8; i++) seen[i] = id + i; seen[in[id] % 8] = 0; out[id] = seen[3] + seen[in[id] % 5];",
        "Body a = { (float3)(in[id]), { 1, 2, id }, \"ab\" }, all[3] = { a }; all[id % 3] = a; out[id] = weigh(all[own % 2], &own);",
        "Body a = { (float3)(in[id]), { 1, 2, id }, \"ab\" }, b; b = a;
         for (int i = 0; i < own % 5; i++) {
             if (in[i] & 1) a.at = a.at * b.at.zxy - 0.5f; else b = ((global const Body *)in)[i];
             a.weight[1] -= b.tag[1]; b.weight[i] += a.weight[2]; if (a.weight[1] < -90) b = a;
         }
         if (id < 9) ((global Body *)out)[id] = b; else out[id] = as_int(a.at.x) + a.weight[1] / 2L + b.weight[3];",
        "union { float f[2]; int i[2]; long l; uchar c[8]; } u = { { as_float(0xFFC00123), own } }, v = u;
         for (int i = 0; i < own % 4; i++) { u.f[i & 1] *= 2; v.f[1] = u.f[0] - u.f[1]; v.c[1] += i; u.l += v.i[0]; }
         barrier(CLK_GLOBAL_MEM_FENCE); out[id] = u.i[0] ^ u.i[1] ^ v.l >> 9;",
        "((global Body *)out)[id % 7] = ((global const Body *)in)[own % 9];",
        "int row[6] = { id }; for (int i = 0; i < 20; i++) { for (int j = 0; j < 5; j++) row[j] = row[j + 1] ; row[5] = row[0] + i; } out[id] = row[2];",
        "global int *p = out + id; for (global const int *q = in; q < in + own % 20; q++) *p += *q;",
        "atomic_add(&out[in[id] % 7], own); atomic_min(&out[8], -own); atomic_max((global uint *)&out[9], -own);
         out[10 + own] = atomic_cmpxchg(&out[200 + own], in[id] % 2, id) + atomic_xchg(&out[7], id) + atomic_xor(&out[6], id);",
        "local int tile[100]; int sum = 0;
         for (int round = 0; round < 3; round++) {
             tile[own] = in[id] + sum; barrier(CLK_LOCAL_MEM_FENCE);
             if (own % 3) sum += tile[(own + round + 1) % 100];
             barrier(CLK_LOCAL_MEM_FENCE);
         }
         out[id] = sum;",
        &long_loop,
        &long_sum,
    ] {
        assert_mostly_native(&agree_on_body(body, RANGE), body);
    }
    // A long shift leaves native code, and moves the array in a frame of its own.
    let body = "int row[300] = { id };
        for (int i = 0; i < 400; i++) { for (int j = 299; j > 0; j--) row[j] = row[j - 1]; row[0] = in[i]; out[i] = row[i % 300]; }";
    assert!(agree_on_body(body, "").fault.is_none());
}

#[test]
fn work_items_take_the_same_turns() {
    let ids = "int ids = 0; for (int axis = 0; axis < 3; axis++)
        ids = ids * 31 + get_global_id(axis) * 7 + get_local_id(axis) * 3 + get_group_id(axis);";
    let ranges = [
        "[400]",
        "[20, 10, 2]\nlocal = [2, 5, 1]",
        "[100, 4]\nlocal = [1, 2]",
        "[6, 8, 8]\nlocal = [3, 4, 2]",
    ];
    for rest in [
        "out[atomic_inc(out) % 399 + 1] = ids;",
        "if (ids % 3) return; out[0] = out[0] * 3 + ids; out[1] += in[ids % 390 + 11];",
        "local int last[2]; if (own) last[0] = ids; out[0] = out[0] * 3 + last[0];",
        "for (int i = 0; i < in[0]; i++) { out[0] = out[0] * 3 + ids; barrier(CLK_GLOBAL_MEM_FENCE); }",
        "for (int i = 0; i < in[0]; i++) { out[i] += ids; barrier(i == 1 && ids % 5 == 0 ? 1 : 2); } out[1]++;",
        "if (ids % 41) barrier(CLK_LOCAL_MEM_FENCE); else barrier(CLK_LOCAL_MEM_FENCE); out[0] += ids;",
    ] {
        for range in ranges {
            let outcome = agree_on_body(&format!("{ids} {rest}"), &format!("global = {range}"));
            assert_mostly_native(&outcome, rest);
        }
    }
}

#[test]
fn faults_and_warnings_agree() {
    for body in [
        "out[id == 217 ? 400 : id] = 1;",
        "out[id] = in[id - (id == 9) * 10];",
        "out[id] = *(global int *)(id == 300 ? 0x7777000000000000 : (ulong)in);",
        "out[id] = 10 / (id - 333);",
        "vstore4((int4)(id, 1, 2, 3), 0, out + id);",
        "float4 lanes = as_float4(vload4(0, in + id)); out[id] = as_int(lanes.x * lanes.w) ^ as_int(lanes.y);",
        "int few[4] = { 0 }; few[id / 80] = 1; out[id] = few[own % 4];",
        "int few[4] = { 1, 2, 3, id }; out[id] = few[id / 80] + own;",
        "int unset[2]; unset[0] = 1; out[id] = unset[id == 250];",
        "((global Body *)out)[id / 10] = (Body){ 0 };",
        "if (id != 277) barrier(CLK_LOCAL_MEM_FENCE);",
        "while (in[id]) out[own]++;",
    ] {
        let outcome = agree_on_body(body, RANGE);
        assert_eq!(outcome.fault.iter().chain(&outcome.warnings).count(), 1, "{body}");
    }
}

#[test]
fn streams_of_wide_words_agree() {
    let source = r#"
        #include <ap_int.h>
        #include <hls_stream.h>
        typedef ap_uint<512> Word;
        void load(const Word *in, hls::stream<Word> &words) { for (int i = 0; i < 500; i++) words.write(in[i % 25]); }
        void mix(hls::stream<Word> &words, hls::stream<int> &sums) {
            for (int i = 0; i < 500;) {
                Word word;
                if (!words.read_nb(word)) continue;
                word = (word << (i % 90)) + (word >> 3) * 5 / (i + 1);
                sums.write(word.range(32 * (i % 16) + 31, 32 * (i % 16)));
                i++;
            }
        }
        void store(hls::stream<int> &sums, int *out) { for (int i = 0; i < COUNT; i++) out[i % 400] += sums.read(); }
        extern "C" void k(int *out, const Word *in) {
            #pragma HLS dataflow
            hls::stream<Word> words;
            hls::stream<int> sums;
            load(in, words);
            mix(words, sums);
            store(sums, out);
        }"#;
    for (count, ends) in [("500", true), ("501", false)] {
        let outcome =
            agree_on(&read("k.cpp", &source.replace("COUNT", count)), &launch_of(""), 4_000_000, count);
        assert_eq!(outcome.fault.is_none(), ends);
        assert_mostly_native(&outcome, count);
    }
}

#[test]
fn a_short_run_compiles_nothing_and_later_runs_share_what_a_long_one_has() {
    let source = "kernel void k(global int *out, global const int *in) { for (int i = 0; i < 400; i++) out[i] += in[i]; }";
    let design = read("k.cl", source);
    let module = lower(&design, Probes::default());
    let (job, _) = launch_of("").job(&design, &module, 0, Settings::default()).unwrap();
    let mut outcomes = (0..100_000).map(|_| interp::run(&module, job.clone(), &mut ()));
    assert_eq!(outcomes.next().unwrap().native_steps, 0);
    // Another thread compiles, and the runs go on meanwhile.
    outcomes.find(|it| it.native_steps > 0).unwrap();
    assert_mostly_native(&outcomes.next().unwrap(), source);
}

/// Statements on variables of several types, with branches and loops in any nesting.
fn statements() -> impl Strategy<Value = String> {
    let variable = || {
        prop::sample::select(vec![
            "c",
            "i",
            "u",
            "w",
            "f",
            "d",
            "few[u % 4]",
            "few[1]",
            "p.f",
            "p.i",
            "q.i",
            "q.c",
            "out[u % 400]",
        ])
    };
    let leaf = prop_oneof![
        variable().prop_map(String::from),
        (-3..70).prop_map(|number: i32| format!("({number})"))
    ];
    let forms = vec![
        "A + B",
        "A - B",
        "A * B",
        "A < B",
        "A == B",
        "A > 3 ? A : B",
        "A && B",
        "(int)A ^ (int)B",
        "(uint)A >> (int)B",
        "(ulong)A | (uint)B",
        "(int)A / ((int)B | 1)",
        "(float)A / B",
        "as_int((float)A) + B",
        "min((int)A, (int)B)",
    ];
    let expression = leaf.prop_recursive(3, 8, 2, move |inner| {
        (prop::sample::select(forms.clone()), inner.clone(), inner)
            .prop_map(|(form, a, b)| format!("({})", form.replace('A', &a).replace('B', &b)))
    });
    let assignment =
        (variable(), expression.clone()).prop_map(|(target, value)| format!("{target} = {value};"));
    assignment.prop_recursive(4, 24, 4, move |inner| {
        let forms = vec![
            "BODY BODY",
            "p = q; BODY",
            "BODY if (TEST) q = p;",
            "if (TEST) { BODY }",
            "if (TEST) { BODY } else i++;",
            "for (int n = own % 5; n > 0; n--) { BODY }",
            "for (int n = 0; n < own % 7; n++) { if (TEST) continue; BODY if (u % 5 == 0) break; }",
        ];
        (prop::sample::select(forms), expression.clone(), prop::collection::vec(inner, 1..4))
            .prop_map(|(form, test, body)| form.replace("TEST", &test).replace("BODY", &body.concat()))
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn generated_programs_agree(body in statements()) {
        let body = format!(
            "char c = in[id]; int i = -in[own]; uint u = id * 2654435761u; ulong w = (ulong)u << 29;
            float f = as_float(u); double d = i / 7.0; int few[4] = {{ 1, id }};
            struct {{ float f; int i; char c; }} p = {{ f, i }}, q = {{ 2, own, c }};
            {body}
            out[id] ^= c + i + u + w + (w >> 32) + as_int(f) + as_long(d) + (as_long(d) >> 32) + few[own % 4];
            out[id + 40] = as_int(p.f) + p.i + q.i + q.c;"
        );
        agree_on_body(&body, "global = [40]\nlocal = [20]");
    }
}
