//! Random nests over matrices give the same bytes after the rewrites for global memory, whatever their sizes.

use std::collections::BTreeMap;
use std::path::Path;

use hlsport::launch::LaunchFile;
use hlsport::random::Random;

use super::generated_bursts::pick;
use super::*;

/// Statements for the row `r` and the column `c`. `a` starts two rows and two columns before the matrix.
const BODIES: [&str; 27] = [
    "out[r * p + c + 1] += out[r * p + c];",
    "T old = c & 1 ? out[r * w + c] : 0; out[r * w + c + 3] = old - out[r * w + c + 2] + A(r, c);",
    "for (int i = b[c] & 3; i < (b[c + 1] & 7); i++) out[r * w + c] += A(r, i);",
    "out[r * p + c] *= 3;",
    "out[r * p + c] += out[r * p + c + 1];",
    "out[(r + 1) * p + c] += out[r * p + c];",
    "out[(r + 1) * w + c] = out[r * w + c] + A(r, c);",
    "out[c * h + r] = A(r, c);",
    "out[c * p + r] += A(r, c);",
    "out[c * h + r] += out[c * h + r + 1];",
    "out[r] += A(r, c);",
    "out[c] += A(r, c);",
    "if (A(r, c) > out[r]) out[r] = A(r, c);",
    "out[r * w + c] = A(r, c); if (c & 1) out[r * w + c] ^= out[r * w + c] >> 1;",
    "out[r * w + c] = A(r - 1, c) + A(r, c - 1) + A(r, c + 1) + 2 * A(r + 1, c);",
    "out[r * w + c] = (r ? A(r - 1, c) : 1) + A(r, c) - (r < h - 1 && c % 7 ? A(r + 1, c + 1) : 0);",
    "out[r * w + c] = A(r, max(c - 1, 0)) - A(r, min(c + 1, w - 1));",
    "out[r * w + c] = A(r, c > 0 ? c - 1 : c) - A(min(r + 1, h - 1), c == w - 1 ? c : c + 1);",
    "T sum = 0;\n#pragma unroll\nfor (int y = -1; y < 2; y++)\n#pragma unroll\nfor (int x = -1; x < 2; x++)\n\
     sum = 3 * sum + A(clamp(r + y, 0, h - 1), clamp(c + x, 0, w - 1));\nout[r * w + c] = sum;",
    "out[r * w + c] = A(r, c / 2) + A(r, c >> 2);",
    "out[r * w + c] = b[(uchar)A(r, c)];",
    "out[r * w + c] = b[A(r, c) * 37 % 2500];",
    "out[r * p + w - c] = A(r, c);",
    "out[c % 40 * p + r + c / 40] = A(r, c);",
    "out[c] = A(r, c); out[p + c + r] = r;",
    "if (A(r, c) & 1) out[kept++] = c;",
    "if (c % 3) { out[kept] = b[kept]; kept++; }",
];

/// Only a nest that `is_varied` may be triangular, or have a single lane.
fn generate(random: &mut Random, body: &str, is_varied: bool) -> (String, &'static str) {
    let (ty, lanes) = (
        pick(random, &["uchar", "uint", "uint", "ulong"]),
        pick(random, &["4", "7", "16", "1"][..3 + usize::from(is_varied)]),
    );
    let columns = format!("int c = {}; c < w; c++", if random.one_in(2) && is_varied { "r" } else { "0" });
    let mut nest =
        format!("for (int r = 0; r < h; r++) {{\n#pragma unroll W\nfor ({columns}) {{\n{body}\n}}\n}}");
    match random.below(6) {
        0 => nest = format!("for (int pass = 0; pass < 2; pass++) {{\n{nest}\n}}"),
        1 => nest += "\nfor (int i = 0; i < w; i++) out[i + 1] += 5;",
        _ => {}
    }
    let head = "kernel void k(global const T *restrict a, global T *restrict out, global const T *restrict b, int h, int w, int p)";
    let macros = format!("#define W {lanes}\n#define A(r, c) a[((r) + 2) * p + (c) + 2]\ntypedef {ty} T;");
    (format!("{macros}\n{head} {{\nint kept = 0;\n{nest}\n}}\n"), ty)
}

/// What `out` holds after a launch with these arguments after the buffers.
fn result(program: &Input, ty: &str, rest: &str, schedule: u64) -> Result<Vec<f64>, String> {
    let buffer = |name| format!("buffers.{name} = {{ type = \"{ty}\", len = 12401, random = [0, 200] }}\n");
    let launch = ["a", "out", "b"].map(buffer).concat()
        + &format!("launch = [{{ kernel = \"k\", args = [\"a\", \"out\", \"b\", {rest}] }}]");
    let launch = LaunchFile::parse(Path::new("k.launch.toml"), launch).unwrap();
    let mut options = hlsport::run::Options::default();
    options.settings.schedule = schedule;
    let arrays = hlsport::run(program, &launch, &options).map_err(|fault| fault.message)?.arrays;
    let (_, out) = arrays.into_iter().find(|(name, _)| name == "out").unwrap();
    Ok(out.numbers().map(|number| number.as_f64()).collect())
}

#[test]
fn results_stay_the_same_whatever_the_pitch_and_the_schedule() {
    const UPSTREAM_FIRST: u64 = 1 << 32;
    let mut used = BTreeMap::<_, u32>::new();
    let marks = [
        "read_window(",
        "read_table(",
        "write_combined(",
        "write_falling(",
        "want_next(",
        "at_next(",
        "_batch",
        "phase",
        "out_value",
        "out_back_1",
        "out_back_3",
        "were swapped",
    ];
    for (seed, body) in (0..).zip([BODIES, BODIES].concat()) {
        let (text, ty) = generate(&mut Random::new(seed), body, seed >= BODIES.len() as u64);
        let (original, package) =
            (Input::from_text("k.cl", &text[..], Flags::default()), restructured(&text[..]));
        let (port, told) =
            (package.input(Path::new("")), format!("{}{:?}", source(&package), package.findings));
        let added = ", \"out\"".repeat(usize::from(source(&package).contains("out_written")));
        marks.iter().for_each(|mark| *used.entry(mark).or_default() += u32::from(told.contains(mark)));
        // Empty, with rows that overlap or coincide, and with rows of several words that start anywhere.
        for (sizes, schedule) in [
            ("3, 0, 5", 0),
            ("5, 9, 4", UPSTREAM_FIRST),
            ("3, 2, 0", UPSTREAM_FIRST),
            ("4, 75, 77", seed),
            ("3, 33, 33", UPSTREAM_FIRST),
        ] {
            let expected = result(&original, ty, sizes, 0).unwrap();
            let found = result(&port, ty, &format!("{sizes}{added}"), schedule);
            assert!(
                found.as_ref() == Ok(&expected),
                "seed {seed}, {sizes}: {:?}\n{text}\n{}",
                found.err(),
                source(&package)
            );
        }
    }
    assert!(used.values().all(|&count| count > 0), "{used:?}");
}

#[test]
fn rows_that_outgrow_a_line_buffer_or_a_burst_give_the_same_results() {
    for (body, mark, sizes) in [
        (
            "out[r * w + c] = a[r * p + c] + a[(r + 1) * p + c];",
            "read_window(",
            ["2, 4090, 4090", "2, 4105, 4105"],
        ),
        ("out[r * p + w - c] = a[c];", "write_falling(", ["2, 1100, 1103", "1, 513, 0"]),
    ] {
        let head = "kernel void k(global const ulong *restrict a, global ulong *restrict out, global const ulong *b, int h, int w, int p)";
        let text = format!(
            "{head} {{ for (int r = 0; r < h; r++) {{\n#pragma unroll 8\nfor (int c = 0; c < w; c++) {body}\n}} }}"
        );
        let (original, package) =
            (Input::from_text("k.cl", &text[..], Flags::default()), restructured(&text[..]));
        assert!(source(&package).contains(mark), "{}", source(&package));
        for sizes in sizes {
            let found = result(&package.input(Path::new("")), "ulong", sizes, 0).unwrap();
            assert!(found == result(&original, "ulong", sizes, 0).unwrap(), "{body}: {sizes}");
        }
    }
}
