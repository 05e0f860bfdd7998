//! Line buffers of random lengths, strides, directions and taps give what the shift registers give.

use hlsport::random::Random;
use hlsport::rules::ShiftStyle;

use super::*;

/// A kernel with a shift register of `N` elements and a stride of `S`, and the values of those two.
fn generate(random: &mut Random) -> (String, i64, i64) {
    let (length, stride, rows) = (random.between(90, 170), random.between(1, 5), random.between(1, 3));
    let is_transposed = random.one_in(2);
    let at = |row: &str, index: &str| match (rows, is_transposed) {
        (1, _) => format!("a[{index}]"),
        (_, false) => format!("a[{row}][{index}]"),
        (_, true) => format!("a[{index}][{row}]"),
    };
    let over_rows = |body: String| match rows {
        1 => body,
        _ => format!("#pragma unroll\nfor (int r = 0; r < {rows}; r++) {{\n{body}\n}}"),
    };
    let each = |header: &str, body: String| format!("#pragma unroll\nfor ({header}) {{\n{body}\n}}");
    let descends = random.one_in(2);
    let (header, to, from) = match (descends, random.below(4)) {
        (true, 0) => ("int i = 0; i < N - S; i++", "i", "i + S"),
        (true, 1) => ("uint i = S; i <= N - 1; i += 1", "i - S", "i"),
        (true, 2) => ("int i = N - 1; i >= S; i--", "N - 1 - i", "N - 1 - i + S"),
        (true, _) => ("int i = 2; i != N - S - 3; ++i", "i", "S + i"),
        (false, 0) => ("int i = N - 1; i >= S; i--", "i", "i - S"),
        (false, 1) => ("int i = N - S; 0 < i; i = i - 1", "i + S - 1", "i - 1"),
        (false, 2) => ("int i = 0; i < N - S; i++", "N - 1 - i", "N - 1 - i - S"),
        (false, _) => ("short i = N - 3; i > S; --i", "i", "i - S"),
    };
    let moved = each(header, format!("{} = {};", at("r", to), at("r", from)));
    let shift = match random.below(4) {
        0 => format!("if (in[t] % 4) {{\n{}\n}}", over_rows(moved)),
        1 => over_rows(format!("if ((in[t] + {}) % 4) {{\n{moved}\n}}", if rows > 1 { "r" } else { "1" })),
        _ => over_rows(moved),
    };
    let fill = |value: &str| over_rows(each("int i = 0; i < N; i++", format!("{} = {value};", at("r", "i"))));
    let (initialiser, start) = match random.below(5) {
        0 => (" = {0}", String::new()),
        1 => (" = {4, 5, 6}", String::new()),
        2 => ("", fill("in[i] + i")),
        _ => ("", fill("n")),
    };
    let lanes = |body: String| over_rows(each("int l = 0; l < S; l++", body));
    let feed = at("r", if descends { "N - S - 3 + l" } else { "1 + l" });
    let mut steps = vec![shift, lanes(format!("if (in[t + l] % 3) {feed} = in[t + l];"))];
    let ends = ["l", "N - S + l", "2 + l", "N - S - 2 + l"];
    steps.extend(ends.map(|end| lanes(format!("sum = sum * 3 + {};", at("r", end)))));
    for _ in 0..random.below(4) {
        let distance = random.between(0, 80);
        let place = match random.below(4) {
            0 => format!("{distance} + l"),
            1 => format!("l + MIDDLE - {}", distance / 4),
            2 => format!("N - {distance} - 1 - l"),
            _ => format!("2 * l + (N >> 2) + {}", distance / 2),
        };
        steps.push(lanes(match random.below(3) {
            0 => format!("if (t % 5 == l) {} += t;", at("r", &place)),
            _ => format!("sum = sum * 3 + {};", at("r", &place)),
        }));
    }
    if random.one_in(8) {
        steps.push(format!("sum += {};", at("0", "in[t] % N")));
    } else if random.one_in(4) && !start.contains("in[i]") {
        steps.push(format!("if (t == 300) {{\n{}\n}}", fill("in[7]")));
    }
    random.shuffle(&mut steps);
    let (ty, declarator) = (random.pick(&["int", "short", "ulong"]), at(&rows.to_string(), "N"));
    let source = format!(
        "#ifndef N\n#define N {length}\n#endif\n#ifndef S\n#define S {stride}\n#endif\n#define MIDDLE N / 2 + 1
kernel void k(global const int *in, global int *out, int n) {{
{ty} {declarator}{initialiser};\n{start}
for (int t = 0; t < n - 8; t++) {{\nuint sum = 1;\n{}\nout[t] = sum;\n}}\n}}\n",
        steps.join("\n")
    );
    (source, length, stride)
}

/// More rounds are `HLSPORT_ROUNDS=5000 cargo test --test shift generated`.
#[test]
fn line_buffers_agree_with_their_shift_registers() {
    const LENGTH: u64 = 500;
    let rounds = std::env::var("HLSPORT_ROUNDS").map_or(60, |rounds| rounds.parse().unwrap());
    let options = Options { shift_register: ShiftStyle::LineBuffer, ..Options::new(Target::Vitis) };
    let (mut converted, mut rebuilt) = (0, 0);
    for seed in 0..rounds {
        let mut random = Random::new(seed);
        let (source, length, stride) = generate(&mut random);
        let ported = port_with(&source, &options).text;
        assert!(agrees_or_refuses(&source, &ported, &[], LENGTH), "{ported}");
        if ported.contains("a_line_1") {
            converted += 1;
            restored(&source, &ported, LENGTH);
            let others =
                [format!("N={}", length + random.between(0, 30)), format!("S={}", random.between(1, stride))];
            rebuilt += u64::from(agrees_or_refuses(&source, &ported, &others, LENGTH));
        }
    }
    println!("{converted} of {rounds} became line buffers, and {rebuilt} of those took other macros");
    assert!(converted > rounds * 8 / 10 && rebuilt > converted / 4);
}
