//! Kernels with random loops, lanes, conditions and types give the same bytes through burst ports.

use std::path::Path;

use hlsport::launch::LaunchFile;
use hlsport::random::Random;

use super::*;

pub fn pick<'a>(random: &mut Random, choices: &[&'a str]) -> &'a str {
    choices[random.below(choices.len() as u64) as usize]
}

/// The statements for one value of `i`, which is below `n`.
fn body(random: &mut Random) -> String {
    let mut lines = vec![String::from("T sum = i;")];
    for _ in 0..random.between(1, 3) {
        let index = pick(
            random,
            &[
                "s + i",
                "s + i + 1",
                "s + i + 5",
                "s + n - 1 - i",
                "2 * i + s",
                "s + i + n",
                "s",
                "s + i / 3",
                "7 * i % 50",
            ],
        );
        let place = if random.one_in(4) { format!("*(a + {index})") } else { format!("a[{index}]") };
        lines.push(match random.below(15) {
            0 => format!("if (i % 5 != 2) sum += {place};"),
            1 => format!("sum ^= i > 2 && i < n - 2 ? {place} : 1;"),
            2 => format!("if ({place} & 1) sum -= {place};"),
            3 => format!("if (i == 4) continue;\nsum += {place};"),
            4 => format!(
                "switch (i & 3) {{ case 0: sum += {place}; break; case 1: sum++; default: sum ^= 9; }}"
            ),
            5 => format!(
                "\n#pragma unroll\nfor (int k = 0; k < 3; k++) sum += a[{index} + k * {}];",
                pick(random, &["1", "n"])
            ),
            6 => format!("if (b[i] & 1) sum += {place};"),
            7 => format!("sum += a[b[{index}] & 63];"),
            8 => "if (i & 1) sum += a[taken++];".into(),
            9 => "sum += vload2(i, a + s).y;".into(),
            10 => format!("if (a[s + i] & 1) sum += {place};"),
            11 => format!("if (b[i] & 1 && a[i] & 2) sum += a[b[{index}] & 31];"),
            12 => format!("sum += ((global const uchar *)a)[{index}];"),
            13 => format!("sum += (i & 4 ? a : b)[{index}];"),
            _ => format!("sum += {place};"),
        });
    }
    lines.push(
        pick(
            random,
            &[
                "out[s + i] = sum;",
                "if (i & 2) out[s + i] = sum; else out[s + i] = 1;",
                "out[s + n - i] = sum;",
                "if (sum & 1) out[kept++] = sum;",
                "out[s + 2 * i] = sum; if (i > 1) out[s + 2 * i + 1] = i;",
                "out[sum & 63] = i;",
                "out[i] = sum; out[s + i] = ~sum;",
                "out[i] = sum; out[n + i] = ~sum;",
                "out[s + i] += sum;",
                "out[i] = out[i + 3] + sum;",
                "out[i + 1] = out[i] + sum;",
                "out[s + i] = sum; if (i == 30) return;",
            ],
        )
        .into(),
    );
    lines.join("\n")
}

fn generate(random: &mut Random) -> (String, &'static str) {
    let (ty, lanes, body) = (
        pick(random, &["uchar", "ushort", "uint", "uint", "ulong"]),
        pick(random, &["2", "3", "8", "16", "20"]),
        body(random),
    );
    let over_lanes = format!(
        "#pragma unroll\nfor (int l = 0; l < W; l++) {{\nint i = x + l;\nif (i < n) {{\n{body}\n}}\n}}"
    );
    let nest = match random.below(5) {
        0 => format!("for (int i = 0; i < n; i++) {{\n{body}\n}}"),
        1 => format!("#pragma unroll W\nfor (int i = 0; i < n; i++) {{\n{body}\n}}"),
        2 => format!("#pragma unroll W\nfor (int i = n - 1; i >= 0; i--) {{\n{body}\n}}"),
        3 => format!("for (int x = 0; x < n; x += W) {{\n{over_lanes}\n}}"),
        _ => format!(
            "int x = 0, pass = 0;\nwhile (pass != 2) {{\n{over_lanes}\nx += W;\nif (x >= n) x = 0, pass++;\n}}"
        ),
    };
    let head = "kernel void k(global const T *restrict a, global T *restrict out, global T *restrict b, int n, int s)";
    (format!("#define W {lanes}\ntypedef {ty} T;\n{head} {{\nint kept = 0, taken = 0;\n{nest}\n}}\n"), ty)
}

/// What `out` holds after a launch. The buffers end in the middle of a word.
fn result(program: &Input, ty: &str, [n, start]: [i64; 2], added: &str) -> Result<Vec<f64>, String> {
    let length = 4 * n + start + 67;
    let launch = format!(
        "buffers.a = {{ type = \"{ty}\", len = {length}, random = [0, 200] }}\n\
         buffers.b = {{ type = \"{ty}\", len = {length}, random = [1, 200] }}\n\
         buffers.out = {{ type = \"{ty}\", len = {length}, random = [0, 200] }}\n\
         launch = [{{ kernel = \"k\", args = [\"a\", \"out\", \"b\", {n}, {start}{added}] }}]"
    );
    let launch = LaunchFile::parse(Path::new("k.launch.toml"), launch).unwrap();
    let arrays = hlsport::run(program, &launch, &Default::default()).map_err(|fault| fault.message)?.arrays;
    let (_, out) = arrays.into_iter().find(|(name, _)| name == "out").unwrap();
    Ok(out.numbers().map(|number| number.as_f64()).collect())
}

#[test]
fn results_stay_the_same_at_empty_odd_and_unaligned_sizes() {
    const KERNELS: u64 = 60;
    let mut streamed = 0;
    for seed in 0..KERNELS {
        let (text, ty) = generate(&mut Random::new(seed));
        let (original, package) =
            (Input::from_text("k.cl", &text[..], Flags::default()), restructured(&text[..]));
        let call = &super::calls(&text, &package)[0];
        let (port, added) = (
            package.input(Path::new("")),
            String::from_iter(
                call.arguments[call.original_arguments..]
                    .iter()
                    .map(|(name, _)| format!(", \"{}\"", name.split('_').next().unwrap())),
            ),
        );
        streamed += u64::from(source(&package).contains("read_bursts("));
        // The last is longer than a burst, and than the time for which one stays open.
        for size in [[0, 0], [1, 15], [37, 3], [64, 0], [if seed % 4 == 0 { 1100 } else { 131 }, 61]] {
            let expected = result(&original, ty, size, "").unwrap();
            let found = result(&port, ty, size, &added);
            assert!(
                found.as_ref() == Ok(&expected),
                "seed {seed}, {size:?}: {:?}\n{text}\n{}",
                found.err(),
                source(&package)
            );
        }
    }
    assert!(streamed > KERNELS * 3 / 4, "{streamed}");
}
