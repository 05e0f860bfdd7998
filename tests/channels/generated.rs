//! The laws, over seeded chains of kernels that mix the ways to declare, read and write a channel.

use proptest::prelude::*;

use crate::choices::{Choices, programs, seeded};
use crate::laws;

const ITEMS: usize = 4;

/// A type, how to make an item from the `int` at `@`, and how to get an `int` from the item at `@`.
const TYPES: &[(&str, &str, &str)] = &[
    ("int", "@", "@"),
    ("unsigned char", "@", "@"),
    ("float", "@", "(int)@"),
    ("bool", "(@ & 2)", "(@ + 5)"),
    ("int4", "@", "@.z"),
    ("box", "boxed(@)", "@.content"),
];

struct Link {
    name: String,
    ty: &'static (&'static str, &'static str, &'static str),
    /// The subscripts of the one element that is used.
    index: &'static str,
}

impl Link {
    fn new(random: &mut Choices, number: usize, declarations: &mut String) -> Self {
        let name = format!("{}{number}", random.pick(&["link", "Link_", "_TO__"]));
        let (extents, index) = *random.pick(&[
            ("", ""),
            ("", ""),
            ("[2]", "[1]"),
            ("[TWO]", "[TWO - 1]"),
            ("[TWO][3]", "[1][TWO]"),
        ]);
        let depth = random.pick(&["", "0", "5", "64", "TWO", "TWO * 50"]);
        let depth =
            if depth.is_empty() { String::new() } else { format!(" __attribute__((depth({depth})))") };
        let ty = random.pick(TYPES);
        *declarations += &format!("channel {} {name}{extents}{depth};\n", ty.0);
        Link { name, ty, index }
    }

    /// Statements that leave the next item in the `int` called `v`.
    fn read(&self, random: &mut Choices) -> String {
        let (channel, (ty, _, unpack)) = (format!("{}{}", self.name, self.index), self.ty);
        let (read, unpacked) = (format!("read_channel_intel({channel})"), unpack.replace('@', "got"));
        match random.below(7) {
            0 => format!("{ty} got = {read}; v = {unpacked};"),
            1 => format!("{ty} got; got = {read}; v = {unpacked};"),
            2 => format!("const {ty} got = {read}; v = {unpacked};"),
            3 => format!("v = v < 0 ? {0} : {0} + 1;", unpack.replace('@', &read)),
            4 => format!("v = {};", unpack.replace('@', &format!("TAKE({channel})"))),
            5 => format!(
                "{ty} got; bool ok; do got = read_channel_nb_intel({channel}, &ok); while (!ok); v = {unpacked};"
            ),
            _ => format!("if (v < 0 && {0}) v = 0; v = {0};", unpack.replace('@', &read)),
        }
    }

    fn write(&self, random: &mut Choices) -> String {
        let (channel, (ty, pack, _)) = (format!("{}{}", self.name, self.index), self.ty);
        let item = pack.replace('@', "v");
        match random.below(5) {
            0 => format!("{ty} item = {item}; write_channel_intel({channel}, item);"),
            1 => format!("write_channel_altera({channel}, {item}); mem_fence(CLK_CHANNEL_MEM_FENCE);"),
            2 => format!("GIVE({channel}, {item});"),
            3 => format!("while (!write_channel_nb_intel({channel}, {item})) {{}}"),
            _ => format!("write_channel_intel({channel}, {});", pack.replace('@', "(v + 3)")),
        }
    }
}

fn design(mut random: Choices) -> String {
    let mut text = "#pragma OPENCL EXTENSION cl_intel_channels : enable\n#define TWO 2\n\
        #define TAKE(c) read_channel_intel(c)\n#define GIVE(c, x) write_channel_intel(c, x)\n\
        typedef struct { char tag; int content; } box;\nbox boxed(int v) { box b = {1, v}; return b; }\n"
        .to_owned();
    let links: Vec<_> =
        (0..2 + random.below(3) as usize).map(|number| Link::new(&mut random, number, &mut text)).collect();
    let each = format!("for (int n = 0; n < {ITEMS}; n++)");
    let first = links[0].write(&mut random);
    text += &format!(
        "kernel void source(global int *in) {{\n    {each} {{\n        int v = in[n];\n        {first}\n    }}\n}}\n"
    );
    for (number, pair) in links.windows(2).enumerate() {
        let read = pair[0].read(&mut random);
        let step = format!("int v = 0;\n    {read}\n    {}", pair[1].write(&mut random));
        let autorun = "__attribute__((autorun, max_global_work_dim(0)))";
        // A kernel that polls for ever would never let a run end.
        let (head, body) = match random.below(if read.contains("_nb_") { 1 } else { 5 }) {
            0 => (String::new(), format!("{each} {{\n    {step}\n    }}")),
            1 => (autorun.into(), format!("while (1) {{\n    {step}\n    }}")),
            2 => (autorun.into(), step),
            3 => (
                autorun.into(),
                format!("local int kept[2];\n    {step}\n    kept[v & 1] = v;\n    if (kept[v & 1]) return;"),
            ),
            _ => (
                format!("{autorun} __attribute__((num_compute_units(TWO - 1)))"),
                format!("if (get_compute_id(0) == 0) {{\n    {step}\n    }}"),
            ),
        };
        text += &format!("{head}\nkernel void stage{number}() {{\n    {body}\n}}\n");
    }
    let last = links[links.len() - 1].read(&mut random);
    text + &format!(
        "kernel void sink(global int *out) {{\n    {each} {{\n        int v = 0;\n        {last}\n        out[n] = v + 1;\n    }}\n}}\n"
    )
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn chains_keep_their_results_there_and_back(text in programs(design)) {
        laws::hold(&text, &[&[]]);
    }
}
