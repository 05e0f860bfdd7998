//! Line buffers against the shift registers that they are made from.

use hlsport::Target;
use hlsport::random::Random;

use super::pairs::{Texts, with_mistake};
use super::{assert_proved_unless, edited, is_proved, ported};

/// Each is made in one line of a port.
const MISTAKES: [(&str, &str); 14] = [
    (" < ", " <= "),
    (" + 1", " + 2"),
    (" + 1", ""),
    (" - ", " + "),
    (": 0", ": 1"),
    ("= 0", "= 1"),
    ("_1", "_2"),
    ("_2", "_1"),
    ("++", " += 2"),
    ("[lane]", "[0]"),
    ("sr_initial :", "0 :"),
    ("    sr", "    if (t != 9) sr"),
    ("    sr", "    if (m & 1) sr"),
    ("    ", "    // "),
];

/// A kernel with a random shift register, and its port. An odd seed puts a mistake into that.
pub fn pair(seed: u64) -> Texts {
    let mut random = Random::new(seed);
    let mut pick = |all: &[&'static str]| all[random.below(all.len() as u64) as usize];
    let (ty, first) = (pick(&["int", "short", "uchar", "float"]), pick(&[" = {0}", " = {0}", ""]));
    let (condition, rows) =
        (pick(&["", "", "if (in[t & 7] & 1)"]), pick(&["", "for (int r = 0; r < n; r++)"]));
    let (word, middle, last) = (random.between(1, 2), random.between(6, 9), random.between(17, 20));
    let (length, kept) = ((last + 1) * word, last * word);
    let (shift, newest, oldest) = match random.below(2) {
        0 => (format!("for (int i = 0; i < {kept}; i++) sr[i] = sr[i + {word}];"), kept, 0),
        _ => (format!("for (int i = {length} - 1; i >= {word}; i--) sr[i] = sr[i - {word}];"), 0, kept),
    };
    let feeds: Vec<_> =
        (0..word).map(|lane| format!("sr[{}] = in[t & 15] + t + {lane};", newest + lane)).collect();
    let mut steps = [
        format!("{condition} {{\n        #pragma unroll\n        {shift}\n        }}"),
        feeds.join(" "),
        format!(
            "if (t >= m % 32) out[t & 15] ^= (int)sr[{oldest}] * 3 + (int)sr[{}];",
            middle * word + word - 1
        ),
    ];
    steps.rotate_left(random.below(3) as usize);
    let original = format!(
        "#pragma OPENCL EXTENSION cl_intel_channels : enable
kernel void k(global int *restrict in, global int *restrict out, int n, int m, float real) {{
    {ty} sr[{length}]{first};\n    {rows}\n    for (int t = 0; t < n * 9; t++) {{\n        {}\n    }}\n}}\n",
        steps.join("\n        ")
    );
    let port = ported(&original, Target::Vitis);
    let is_about_lines = |line: &str| line.to_lowercase().contains("sr");
    [original, if seed % 2 == 1 { with_mistake(&mut random, port, &MISTAKES, is_about_lines) } else { port }]
}

const STENCIL: &str = "#pragma OPENCL EXTENSION cl_intel_channels : enable
kernel void k(global const float *restrict in, global float *restrict out, int rows, int n) {
    float sr[2001] = {0};
    for (int row = 0; row < rows; row++)
        for (int t = 0; t < n; t++) {
            #pragma unroll
            for (int i = 0; i < 2000; i++) sr[i] = sr[i + 1];
            sr[2000] = in[t];
            out[t] = sr[0] + sr[800] + sr[2000];
        }
}
";

#[test]
fn a_line_buffer_is_proved_in_both_languages() {
    let mistakes = [
        ("sr_head_1 + 1 < SR_DEPTH_1", "sr_head_1 + 1 <= SR_DEPTH_1"),
        ("sr_head_1 + 1 < SR_DEPTH_1", "sr_head_1 + 2 < SR_DEPTH_1"),
        ("sr_age < SR_DEPTH_2 ?", "sr_age < SR_DEPTH_1 ?"),
        ("sr_age < SR_DEPTH_2 ?", "sr_age <= SR_DEPTH_2 ?"),
        ("sr_age = 0", "sr_age = 1"),
        ("sr_initial = 0", "sr_initial = -0.0f"),
        ("int sr_head_1 = 0", "int sr_head_1 = -1"),
        ("int sr_head_1 = 0", "uchar sr_head_1 = 0; int unused = 0"),
        // The age then wraps, and the lines seem to be empty again.
        ("if (sr_age < SR_DEPTH_1 + SR_DEPTH_2) ", ""),
        ("for (int t = 0;", "for (int t = sr_age = 0;"),
        ("for (int t = 0;", "for (int t = sr_head_2 = 0;"),
    ];
    for target in [Target::Vitis, Target::VitisCpp] {
        assert_proved_unless(STENCIL, &ported(STENCIL, target), &mistakes);
    }
}

#[test]
fn a_claim_about_a_delay_line_must_hold() {
    let port = ported(STENCIL, Target::Vitis);
    let claim = |array: &str, distance: u64| {
        format!(
            "__attribute__((xcl_dependence(variable={array}, type=\"inter\", distance={distance}, dependent=\"true\")))\n"
        )
    };
    let with = |claim: String, head: &str| edited(&port, head, &(claim + head));
    assert!(is_proved(STENCIL, &with(claim("sr_line_1", 799), "for (int t")));
    for wrong in [
        with(claim("sr_line_1", 800), "for (int t"),
        with(claim("sr_line_1", 2), "for (int row"),
        with(claim("out", 2), "for (int t"),
        edited(&port, "dependent=\"true\"", "dependent=\"false\""),
        // These read what the last iteration wrote, though nothing comes of it.
        edited(
            &port,
            "out[t] =",
            "sr_oldest = sr_line_1[0]; if (sr_oldest != sr_oldest) sr_oldest = 0; out[t] =",
        ),
        edited(&port, "out[t] =", "if (sr_line_1[sr_head_1] > 0) sr_oldest = 0; out[t] ="),
    ] {
        assert!(!is_proved(STENCIL, &wrong), "{wrong}");
    }
}

#[test]
fn most_shapes_of_line_buffer_are_proved() {
    for seed in (0..24).step_by(2) {
        let [original, port] = pair(seed);
        assert!(
            is_proved(&original, &port),
            "{:?}\n{original}\n{port}",
            super::verdict(&original, &port).parts
        );
    }
}
