//! The laws, over seeded random kernels that mix every hint with every way of writing it.

use hlsport::dialect::Dialect::{self, Intel, Xilinx};
use proptest::prelude::*;

use crate::choices::{Choices, programs, seeded};
use crate::laws;

struct Generator {
    random: Choices,
    dialect: Dialect,
    macros: String,
    names: usize,
}

impl Generator {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        self.random.pick::<&str>(choices)
    }

    /// One from each of some of the groups. Hints of one group exclude each other.
    fn some_of(&mut self, groups: &[&[&'static str]]) -> Vec<&'static str> {
        let mut chosen = Vec::new();
        for group in groups {
            if self.random.one_in(3) {
                chosen.push(self.pick(group));
            }
        }
        self.random.shuffle(&mut chosen);
        chosen
    }

    fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    /// `text` as it is, or behind a macro.
    fn perhaps_hidden(&mut self, text: String) -> String {
        if !self.random.one_in(5) {
            return text;
        }
        let name = self.name("HINT");
        self.macros += &format!("#define {name} {text}\n");
        name
    }

    fn attributes(&mut self, all: &[&str], separator: &str) -> String {
        let size = self.random.between(1, 3) as usize;
        let lists =
            all.chunks(size).map(|list| self.perhaps_hidden(format!("__attribute__(({}))", list.join(", "))));
        lists.map(|list| list + separator).collect()
    }

    fn pragma(&mut self, text: &str) -> String {
        match self.random.below(8) {
            0 => self.perhaps_hidden(format!("_Pragma(\"{text}\")")) + "\n",
            1 => format!("#pragma {text} // why\n"),
            2 => format!("#if LANES > 1\n#pragma {text}\n#endif\n"),
            _ => format!("#pragma {text}\n"),
        }
    }

    fn loop_hints(&mut self, label: &str) -> String {
        if self.dialect == Intel {
            let pragmas = self.some_of(&[
                &[
                    "unroll",
                    "unroll 1",
                    "unroll 0",
                    "nounroll",
                    "unroll(2)",
                    "unroll LANES",
                    "unroll (LANES / 2)",
                    "unroll NONE",
                ],
                &[
                    "ivdep",
                    "ivdep array(data)",
                    "ivdep safelen(LANES)",
                    "ii 2",
                    "disable_loop_pipelining",
                    "max_concurrency 2",
                ],
                &["loop_coalesce", "loop_coalesce 2", "nofusion"],
            ]);
            return pragmas.into_iter().fold(format!("{label}\n"), |all, pragma| all + &self.pragma(pragma));
        }
        let hints = self.some_of(&[
            &[
                "opencl_unroll_hint",
                "opencl_unroll_hint(1)",
                "opencl_unroll_hint(LANES - 2)",
                "opencl_unroll_hint(NONE)",
            ],
            &["xcl_pipeline_loop", "xcl_pipeline_loop(1)", "xcl_pipeline_loop(2)", "xcl_pipeline_loop(0)"],
            &["xcl_loop_tripcount(1, LANES)", "xcl_flatten_loop", "xcl_flatten_loop(1)"],
            &[
                "xcl_dependence(variable=data, type=\"inter\", dependent=\"false\")",
                "xcl_dependence(type=\"inter\", distance=4, dependent=\"true\")",
                "xcl_dependence(variable=data, type=\"intra\", direction=\"RAW\", dependent=\"false\")",
            ],
        ]);
        let separator = self.pick(&["\n", " "]);
        let hints = self.attributes(&hints, separator);
        if self.random.one_in(4) { format!("{label} {hints}") } else { format!("{hints}{label} ") }
    }

    fn array(&mut self, name: &str) -> String {
        let hints = match self.dialect {
            Intel => self.some_of(&[&[
                "register",
                "numbanks(4), bankwidth(4)",
                "bank_bits(2)",
                "bankwidth(4 * LANES), doublepump",
            ]]),
            _ => self.some_of(&[&[
                "xcl_array_partition(complete, 0)",
                "xcl_array_partition(cyclic, LANES, 1)",
                "xcl_array_partition(block, 2, 1)",
                "xcl_array_partition(cyclic, 3, 1)",
                "xcl_array_reshape(cyclic, 2, 1)",
            ]]),
        };
        let hints = self.attributes(&hints, " ");
        match self.random.below(3) {
            0 => format!("int {hints}{name}[8] = {{0}};\n"),
            1 => format!("{hints}int {name}[8] = {{0}}, {name}_twin[8];\n"),
            _ => format!("int {name}[8] {hints}= {{0}};\n"),
        }
    }

    /// Each loop runs at most 8 times, and its counter stays below 8.
    fn statement(&mut self, depth: u32, array: &str, counter: &str) -> String {
        if depth == 0 || self.random.one_in(4) {
            let forms: &[_] = if self.dialect == Intel {
                &["data[$]", "__pipelined_load(data + $)", "__fpga_reg(data[$])"]
            } else {
                &["data[$]"]
            };
            return format!("{array}[$] += {};\n", self.pick(forms)).replace('$', counter);
        }
        let (inner, bound) = (self.name("i"), self.pick(&["3", "LANES", "(n & 7)"]));
        let label = if self.random.one_in(4) { self.name("loop") + ":" } else { String::new() };
        let hints = self.loop_hints(&label);
        let body: String =
            (0..self.random.between(1, 2)).map(|_| self.statement(depth - 1, array, &inner)).collect();
        let code = match self.random.below(6) {
            0 => format!("int $ = 0;\n{hints}while ($ < {bound}) {{\n{body}$++;\n}}\n"),
            1 => format!("int $ = 0;\n{hints}do {{\n{body}}} while (++$ < {bound});\n"),
            2 => format!("if (n > 1)\n{hints}for (int $ = 0; $ < {bound}; $++) {{\n{body}}}\n"),
            _ => format!("{hints}for (int $ = 0; $ < {bound}; $++) {{\n{body}}}\n"),
        };
        let code = code.replace('$', &inner);
        match self.random.below(12) {
            0 => format!("#ifdef SPARE\n{code}#endif\n"),
            1 => format!(
                "#ifdef {}\n{code}#endif\n",
                if self.dialect == Intel { "INTELFPGA_CL" } else { "__xilinx__" }
            ),
            _ => code,
        }
    }

    fn kernel(&mut self) -> String {
        let is_range = self.random.one_in(4);
        let hints = match (self.dialect, is_range) {
            (Intel, false) => self.some_of(&[
                &["task", "max_global_work_dim(0)"],
                &["reqd_work_group_size(1, 1, 1)"],
                &["uses_global_work_offset(0)"],
            ]),
            (Intel, true) => self.some_of(&[
                &["max_work_group_size(64)", "num_simd_work_items(2)"],
                &["num_compute_units(2)"],
            ]),
            (_, false) => self.some_of(&[&[
                "reqd_work_group_size(1, 1, 1)",
                "reqd_work_group_size(1, 1, 1), xcl_dataflow",
            ]]),
            (_, true) => {
                self.some_of(&[&["xcl_max_work_group_size(64, 2)"], &["xcl_zero_global_work_offset"]])
            }
        };
        let (hints, name, array) = (self.attributes(&hints, "\n"), self.name("kernel"), self.name("sums"));
        let head =
            if self.random.one_in(3) { format!("kernel {hints}void") } else { format!("{hints}kernel void") };
        let body = self.array(&array) + &self.statement(3, &array, "0") + &self.statement(2, &array, "1");
        let place = if is_range { "get_global_id(0)" } else { "0" };
        format!(
            "{head} {name}(global int *restrict data, global int *restrict out, int n) {{\n{body}out[{place}] = {array}[0] + {array}[1] + {array}[2];\n}}\n"
        )
    }
}

fn kernels(dialect: Dialect) -> impl Strategy<Value = String> {
    programs(move |random| {
        let mut generator = Generator { random, dialect, macros: String::new(), names: 0 };
        let kernel = generator.kernel();
        format!("#define LANES 4\n#define NONE 0\n{}{kernel}", generator.macros)
    })
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn from_intel(text in kernels(Intel)) {
        laws::hold(&laws::input(text), Intel);
    }

    #[test]
    fn from_xilinx(text in kernels(Xilinx)) {
        laws::hold(&laws::input(text), Xilinx);
    }
}

proptest! {
    #![proptest_config(seeded(4))]

    #[test]
    fn the_check_finds_no_port_different(intel in kernels(Intel), xilinx in kernels(Xilinx)) {
        laws::assert_equivalent(&laws::input(intel), Intel);
        laws::assert_equivalent(&laws::input(xilinx), Xilinx);
    }
}
