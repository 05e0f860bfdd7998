//! Programs that grow in one way each. Every one has a kernel `k` that the same launch file runs.

pub const LAUNCH: &str = "buffers.out = { type = 'int', len = 20000 }
buffers.in = { type = 'int', len = 20000, random = [0, 9] }
[[launch]]
kernel = 'k'
args = ['out', 'in', 4]
";

/// What every program starts with, so that a sweep has something to vary.
pub const HEAD: &str = "#ifndef SIZE\n#define SIZE 1\n#endif\nconstant int size = SIZE;\n";

const PARAMETERS: &str = "global int *restrict out, global const int *restrict in, int n";
const CHANNELS: &str = "#pragma OPENCL EXTENSION cl_intel_channels : enable\n";
const AUTORUN: &str = "__attribute__((max_global_work_dim(0))) __attribute__((autorun))";

pub struct Shape {
    pub name: &'static str,
    /// The count of the large program.
    pub count: usize,
    pub text: fn(usize) -> String,
}

fn each(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|number| line(number) + "\n").collect()
}

fn kernel(body: &str) -> String {
    format!("kernel void k({PARAMETERS}) {{\n{body}}}\n")
}

fn in_a_loop(body: &str) -> String {
    kernel(&format!(
        "#pragma ivdep array(in)\nfor (int i = 0; i < n; i++) {{\nint sum = in[i];\n{body}out[i] = sum;\n}}\n"
    ))
}

/// `k` sends into the first of `links`, and reads from the last.
fn round_trip(links: [&str; 2]) -> String {
    let [first, last] = links;
    kernel(&format!(
        "for (int i = 0; i < n; i++) {{\nwrite_channel_intel({first}, in[i]);\nmem_fence(CLK_CHANNEL_MEM_FENCE);\n\
         out[i] = read_channel_intel({last});\n}}\n"
    ))
}

pub const SHAPES: &[Shape] = &[
    Shape {
        name: "kernels",
        count: 1_000,
        text: |count| {
            let body = |k| format!("#pragma unroll 2\nfor (int i = 0; i < n; i++) out[i] = in[i] + {k};\n");
            each(count, |k| format!("kernel void k{k}({PARAMETERS}) {{\n{}}}", body(k))) + &kernel(&body(0))
        },
    },
    Shape {
        name: "loops",
        count: 1_000,
        text: |count| {
            kernel(&each(count, |k| {
                format!("#pragma unroll 2\nfor (int i = 0; i < n; i++) out[i] += in[i] ^ {k};")
            }))
        },
    },
    Shape {
        name: "statements",
        count: 3_000,
        text: |count| in_a_loop(&each(count, |k| format!("sum = sum * 3 + (i ^ {k});"))),
    },
    Shape {
        name: "accesses",
        count: 1_000,
        text: |count| in_a_loop(&each(count, |k| format!("sum += in[i + {k}] * 3; out[i + {k}] = sum;"))),
    },
    Shape {
        name: "variables",
        count: 2_000,
        text: |count| {
            let declarations = each(count, |k| format!("int v{k};"));
            in_a_loop(
                &(declarations
                    + &each(count, |k| format!("v{k} = sum + {k}; if (v{k} & 4) sum ^= v{};", k / 2))),
            )
        },
    },
    Shape {
        name: "arrays",
        count: 500,
        text: |count| {
            let shift = |k| {
                format!(
                    "#pragma unroll\nfor (int j = 0; j < 3; j++) a{k}[j] = a{k}[j + 1];\na{k}[3] = sum; sum += a{k}[0];"
                )
            };
            let body = each(count, shift);
            kernel(&format!(
                "{}for (int i = 0; i < n; i++) {{\nint sum = in[i];\n{body}out[i] = sum;\n}}\n",
                each(count, |k| format!("int a{k}[4] = {{ 0 }};"))
            ))
        },
    },
    Shape {
        name: "branches",
        count: 1_000,
        text: |count| {
            in_a_loop(&(each(count, |k| format!("if (sum == {k}) sum += n * {k}; else")) + "sum = 7;\n"))
        },
    },
    Shape {
        name: "arms",
        count: 1_000,
        text: |count| {
            in_a_loop(
                &(each(count, |k| format!("if (i == {k}) out[n + {k}] = in[{k}]; else")) + "sum = 7;\n"),
            )
        },
    },
    Shape {
        name: "cases",
        count: 2_000,
        text: |count| {
            in_a_loop(&format!(
                "switch (sum) {{\n{}}}\n",
                each(count, |k| format!("case {k}: sum += n * {k}; break;"))
            ))
        },
    },
    Shape {
        name: "members",
        count: 2_000,
        text: |count| {
            let record = format!("typedef struct {{\n{}}} Wide;\n", each(count, |k| format!("int m{k};")));
            let uses = each(count, |k| format!("wide.m{k} = sum; sum += wide.m{};", k / 2));
            record + &in_a_loop(&format!("Wide wide;\n{uses}"))
        },
    },
    Shape {
        name: "types",
        count: 2_000,
        text: |count| {
            each(count, |k| {
                format!(
                    "typedef struct {{ int value; }} T{k};\nenum {{ E{k} = {k} }};\nconstant int c{k} = {k};"
                )
            }) + &in_a_loop(&each(count, |k| {
                format!("T{k} t{k} = {{ sum + E{k} }}; sum ^= t{k}.value * c{k};")
            }))
        },
    },
    Shape {
        name: "calls",
        count: 1_000,
        text: |count| {
            let chain = each(count, |k| format!("int f{}(int x) {{ return f{k}(x) ^ {k}; }}", k + 1));
            format!("int f0(int x) {{ return x; }}\n{chain}{}", in_a_loop(&format!("sum = f{count}(sum);\n")))
        },
    },
    Shape {
        name: "ranges",
        count: 300,
        text: |count| {
            let body = |k| format!("int id = get_global_id(0);\nif (id < n) out[id] = in[id] + {k};\n");
            each(count, |k| format!("kernel void k{k}({PARAMETERS}) {{\n{}}}", body(k))) + &kernel(&body(0))
        },
    },
    Shape {
        name: "terms",
        count: 10_000,
        text: |count| in_a_loop(&format!("sum = {} 1;\n", each(count, |_| "(n ^ i) +".into()))),
    },
    Shape {
        name: "table",
        count: 50_000,
        text: |count| {
            let table = format!("constant int table[] = {{\n{}}};\n", each(count, |k| format!("{k},")));
            table + &in_a_loop("sum = table[sum & 63];\n")
        },
    },
    Shape {
        name: "functions",
        count: 2_000,
        text: |count| {
            each(count, |k| format!("int f{k}(int x) {{ return x * 3 + {k}; }}"))
                + &in_a_loop(&each(count, |k| format!("sum = f{k}(sum);")))
        },
    },
    Shape {
        name: "macros",
        count: 2_000,
        text: |count| {
            let defined = each(count, |k| format!("#ifndef M{k}\n#define M{k}(x) ((x) ^ {k})\n#endif"));
            defined + &in_a_loop(&each(count, |k| format!("#if {k} % 2\nsum += M{k}(i);\n#endif")))
        },
    },
    Shape {
        name: "barriers",
        count: 300,
        text: |count| {
            let round = |k| {
                format!(
                    "tile[id] = sum + {k}; barrier(CLK_LOCAL_MEM_FENCE);\nsum ^= tile[0]; barrier(CLK_LOCAL_MEM_FENCE);"
                )
            };
            let start = "local int tile[256];\nint id = get_local_id(0), sum = in[id];\n";
            kernel(&format!("{start}{}out[get_global_id(0)] = sum;\n", each(count, round)))
        },
    },
    Shape {
        name: "autoruns",
        count: 1_000,
        text: |count| {
            let stage = |k| {
                format!(
                    "{AUTORUN}\nkernel void stage{k}() {{ while (1) write_channel_intel(c{}, read_channel_intel(c{k}) + 1); }}",
                    k + 1
                )
            };
            let channels = each(count + 1, |k| format!("channel int c{k};"));
            format!("{CHANNELS}{channels}{}{}", each(count, stage), round_trip(["c0", &format!("c{count}")]))
        },
    },
    Shape {
        name: "channels",
        count: 20_000,
        text: |count| {
            let relay =
                "kernel void relay() { while (1) write_channel_intel(c[1], read_channel_intel(c[0]) + 1); }";
            format!("{CHANNELS}channel int c[{count}];\n{AUTORUN}\n{relay}\n{}", round_trip(["c[0]", "c[1]"]))
        },
    },
    Shape {
        name: "links",
        count: 1_000,
        text: |count| {
            let channels = each(count, |k| format!("channel int c{k};"));
            let sum = each(count, |k| format!("sum += read_channel_intel(c{k});"));
            let feed = each(count, |k| format!("write_channel_intel(c{k}, {k});"));
            format!("{CHANNELS}{channels}{AUTORUN}\nkernel void feed() {{\n{feed}}}\n{}", in_a_loop(&sum))
        },
    },
    Shape {
        name: "lanes",
        count: 1_000,
        text: |count| {
            let lanes = format!("#pragma unroll\nfor (int j = 0; j < {count}; j++)");
            let relay = format!(
                "kernel void relay() {{\nint sum = 0;\n{lanes} sum += read_channel_intel(c[j]);\nwrite_channel_intel(back, sum);\n}}"
            );
            let body = format!(
                "for (int i = 0; i < n; i++) {{\n{lanes} write_channel_intel(c[j], in[i] + j);\nmem_fence(CLK_CHANNEL_MEM_FENCE);\nout[i] = read_channel_intel(back);\n}}\n"
            );
            format!(
                "{CHANNELS}channel int c[{count}];\nchannel int back;\n{AUTORUN}\n{relay}\n{}",
                kernel(&body)
            )
        },
    },
];
