//! Writes a random kernel and a port of it. The port says most things in another way, and may get one wrong.

use hlsport::random::Random;

/// The original's text and the port's.
pub type Texts = [String; 2];

/// Each row has the original's form, forms that mean the same, a `|`, and mistakes.
type Forms = &'static [&'static [&'static str]];

const INTEGERS: Forms = &[
    &["($a + $b)", "($b + $a)", "($a - ~$b - 1)", "|", "($a - $b)", "($a | $b)", "($a + $b + 1)"],
    &["($a - $b)", "(-$b + $a)", "|", "($b - $a)", "($a ^ $b)"],
    &["($a * $b)", "($b * $a)", "|", "((short)$a * $b)", "($a * $a)"],
    &["($a * 4)", "($a << 2)", "($a * 3 + $a)", "|", "($a << 4)", "($a * 4 & 0x7fffffff)"],
    &["($a / 4)", "|", "($a >> 2)", "((uint)$a / 4)"],
    &["((uint)$a / 8)", "((uint)$a >> 3)", "|", "((int)$a >> 3)", "((uint)$a / 7)"],
    &["($a % 8)", "($a - $a / 8 * 8)", "|", "($a & 7)"],
    &["($a / ($b | 1))", "($a / (1 | $b))", "|", "($a / $b)", "($a % ($b | 1))"],
    &["($a % $b)", "|", "($a % ($b | 1))", "((uint)$a % $b)"],
    &["($a & $b)", "(~(~$a | ~$b))", "($b & $a)", "|", "($a && $b)"],
    &["($a ^ $b)", "(($a | $b) & ~($a & $b))", "|", "($a | $b)"],
    &["($a >> ($b & 31))", "|", "((uint)$a >> ($b & 31))", "($a >> ($b & 15))"],
    &["($a << ($b & 7))", "($a * (1 << ($b & 7)))", "|", "($a << ($b & 3))"],
    &["(int)(uchar)$a", "(int)($a & 255)", "|", "(int)(char)$a", "(int)($a & 511)"],
    &["(int)(short)$a", "((int)$a << 16 >> 16)", "|", "(int)(ushort)$a", "(int)$a"],
    &["(int)((long)$a * $b >> 20)", "(int)((long)$b * $a >> 20)", "|", "(int)($a * $b >> 20)"],
    &["(int)(((ulong)$a + (uint)$b) / 3)", "|", "(int)(((long)$a + (uint)$b) / 3)"],
    &[
        "min((int)$a, (int)$b)",
        "((int)$a < (int)$b ? (int)$a : (int)$b)",
        "|",
        "(int)min((uint)$a, (uint)$b)",
    ],
    &["(int)abs((int)$a)", "((int)$a < 0 ? -(int)$a : (int)$a)", "|", "((int)$a & 0x7fffffff)"],
    &["hadd((int)$a, (int)$b)", "(int)(((long)(int)$a + (int)$b) >> 1)", "|", "(((int)$a + (int)$b) >> 1)"],
    &["(int)convert_char_sat((int)$a)", "clamp((int)$a, -128, 127)", "|", "clamp((int)$a, -127, 127)"],
    &["($c ? $a : $b)", "(!$c ? $b : $a)", "|", "($c ? $b : $a)", "($c ? $a : $a)"],
    &["twist($a, $b)", "((int)$a * 3 ^ (int)$b)", "|", "twist($b, $a)"],
    &["(int)$c", "($c ? 1 : 0)", "|", "(-(int)$c)"],
    &["(int)clamp($f, -9.0f, 9.0f)", "|", "(int)floor(clamp($f, -9.0f, 9.0f))"],
    &[
        "in[$a & 15]",
        "*(in + ($a & 15))",
        "in[(uint)$a % 16]",
        "|",
        "in[$a & 7]",
        "in[$a % 16]",
        "in[$a & 31]",
    ],
    &["out[$a & 15]", "|", "in[$a & 15]", "out[~$a & 15]"],
    &["t[$a & 3]", "t[(uint)$a % 4]", "|", "t[$a & 1]", "t[$a & 7]", "t[0]"],
    &["(int)((uchar *)t)[$a & 15]", "|", "(int)((char *)t)[$a & 15]", "(t[($a & 15) >> 2] & 255)"],
    &["(int)big[$a & 31]", "|", "(int)big[$a & 15]", "(int)(ushort)big[$a & 31]"],
    &["table[$a & 3]", "|", "table[$a & 2]"],
];

const CONDITIONS: Forms = &[
    &["($a < $b)", "($b > $a)", "!($a >= $b)", "|", "($a <= $b)", "($a - $b < 0)", "((uint)$a < (uint)$b)"],
    &["($a > 7)", "($a >= 8)", "|", "($a >= 7)", "($a + 1 > 8)", "($a * 2 > 14)"],
    &["($a == $b)", "!($a ^ $b)", "($a - $b == 0)", "|", "($a != $b)", "((short)$a == (short)$b)"],
    &["($a != 0)", "!!$a", "|", "($a > 0)", "($a * 2 != 0)"],
    &["((int)$a >= 0 && (int)$a < 9)", "((uint)$a < 9)", "|", "((int)$a < 9)"],
    &["($c && $d)", "!(!$c || !$d)", "|", "($c || $d)", "($c & $d)", "($d && $c)"],
    &["($c || $d)", "($c ? 1 : $d)", "|", "($c != $d)", "$c"],
    &["($f < $g)", "($g > $f)", "|", "!($f >= $g)", "($f <= $g)", "($f - $g < 0)"],
];

const FLOATS: Forms = &[
    &["($f + $g)", "($g + $f)", "|", "($f + $g + 0.0f)", "($f - $g)"],
    &["($f * $g)", "($g * $f)", "|", "($f * $f)"],
    &["($f + $g + z)", "(z + ($g + $f))", "|", "($f + ($g + z))"],
    &["($f / 4.0f)", "($f * 0.25f)", "|", "($f * 4.0f)"],
    &["($f / 3.0f)", "|", "($f * (1.0f / 3.0f))"],
    &["($f + $f)", "($f * 2.0f)", "|", "$f"],
    &["(-$f)", "|", "(0.0f - $f)"],
    &["fmax($f, $g)", "|", "($f > $g ? $f : $g)"],
    &["(float)$a", "|", "(float)(uint)$a", "(float)(short)$a"],
    &["($c ? $f : $g)", "(!$c ? $g : $f)", "|", "($c ? $g : $f)"],
];

const ASSIGNMENTS: Forms = &[
    &["$v = $a;", "{ long own = $a; $v = own; }", "|", "$v += $a;", ";"],
    &["$v += $a;", "$v = $a + $v;", "|", "$v -= $a;"],
    &["z = $f;", "|", ";"],
    &["t[$a & 3] = $b;", "*(t + ($a & 3)) = $b;", "|", "t[$a & 1] = $b;", "t[$a & 7] = $b;"],
    &["t[1] = $a;", "|", "t[2] = $a;", "((short *)t)[2] = $a;"],
    &["((uchar *)t)[$a & 15] = $b;", "|", "((uchar *)t)[$a & 12] = $b;"],
    &["big[$a & 31] = $b;", "|", "big[$a & 30] = $b;", "big[$a & 31] = (char)$b;"],
    &["out[$a & 15] = $b;", "{ int at = $a & 15; out[at] = $b; }", "|", "out[$a & 7] = $b;", ";"],
    &["out[3] = x; y = in[$a & 15];", "|", "y = in[$a & 15]; out[3] = x;"],
    &["if ($c) out[2] = $a;", "|", "out[2] = $c ? $a : 0;"],
    &["if ($c) $v = $a;", "$v = $c ? $a : $v;", "|", "$v = $a;"],
    &["{ int u; if ($c) u = $a; if ($c) x = u; }", "|", "{ int u; if ($d) u = $a; if ($c) x = u; }"],
    &["p = $c ? out : out + 4;", "p = out + ($c ? 0 : 4);", "|", "p = out;"],
    &["p[1] += $a;", "|", "out[1] += $a;"],
    &[
        "for (int k = 0; k < 3; k++) t[k] = t[k + 1];",
        "t[0] = t[1]; t[1] = t[2]; t[2] = t[3];",
        "|",
        "t[2] = t[3]; t[1] = t[2]; t[0] = t[1];",
    ],
    &[
        "{ int2 w = (int2)($a, y); w = w.yx; x = w.x; y = w.y; }",
        "{ int w = $a; x = y; y = w; }",
        "|",
        "y = $a; x = y;",
    ],
];

const TRANSFERS: Forms = &[
    &["$v = read_channel_intel(from);", "{ int got = read_channel_intel(from); $v = got; }", "|", "$v = 0;"],
    &["write_channel_intel(to[0], $a);", "|", "write_channel_intel(to[1], $a);", ";"],
    &[
        "write_channel_intel(to[x & 1], y);",
        "if (x & 1) write_channel_intel(to[1], y); else write_channel_intel(to[0], y);",
        "|",
        "if (x & 1) write_channel_intel(to[0], y); else write_channel_intel(to[1], y);",
        "if (x & 1) write_channel_intel(to[1], y);",
    ],
    &[
        "{ bool ok; int got = read_channel_nb_intel(from, &ok); if (ok) x = got; }",
        "|",
        "{ bool ok; x = read_channel_nb_intel(from, &ok); }",
    ],
];

const COMPOUNDS: Forms = &[
    &[
        "if ($c) { $s } else { $r }",
        "if (!$c) { $r } else { $s }",
        "|",
        "if ($c) { $s } $r",
        "if ($c) { $r } else { $s }",
    ],
    &["if ($c) { $s }", "if (!$c) ; else { $s }", "|", "if ($d) { $s }", "$s"],
    &["$s $r", "|", "$r $s"],
    &["if ($c) return; $s", "|", "$s"],
    &[
        "switch ($a & 3) { case 0: $s case 2: $r break; }",
        "|",
        "switch ($a & 3) { case 0: $s break; case 2: $r }",
    ],
    &[
        "for (int i = 0; i < n; i++) { x ^= i; $s }",
        "for (int j = 0; n > j; j = j + 1) { x ^= j; $s }",
        "{ int i = 0; while (i < n) { x ^= i; $s i++; } }",
        "|",
        "for (int i = 0; i <= n; i++) { x ^= i; $s }",
        "for (int i = 1; i < n; i++) { x ^= i; $s }",
        "{ int i = 0; do { x ^= i; $s i++; } while (i < n); }",
        "for (int i = 0; i < n && i < 3; i++) { x ^= i; $s }",
    ],
    &[
        "for (int i = 0; i < n; i++) { y += i * 5; $s }",
        "for (int i = 0, k = 0; i < n; i++, k += 5) { y += k; $s }",
        "|",
        "for (int i = 0, k = 0; i < n; i++, k += 4) { y += k; $s }",
        "for (int i = 0, k = 0; i < n; i++) { k += 5; y += k; $s }",
    ],
    &[
        "for (int i = 0; i < n; i++) { x += in[i]; $s }",
        "{ global int *q = in; for (int i = 0; i < n; i++) { x += *q++; $s } }",
        "|",
        "{ global int *q = in; for (int i = 0; i < n; i++) { x += *++q; $s } }",
        "{ int first = in[0]; for (int i = 0; i < n; i++) { x += first; $s } }",
    ],
    &[
        "for (int i = 0; i < n; i++) { y = y * 3 + in[i]; }",
        "for (long h = 0; h < n; h += 2) for (int j = 0; j < 2; j++) if (h + j < n) { y = y * 3 + in[h + j]; }",
        "|",
        "for (long h = 0; h < n; h += 2) for (int j = 0; j < 2; j++) if (h < n) { y = y * 3 + in[h + j]; }",
        "for (long h = 0; h + 1 < n; h += 2) for (int j = 0; j < 2; j++) { y = y * 3 + in[h + j]; }",
        "for (long h = 0; h < n; h += 4) for (int j = 0; j < 3; j++) if (h + j < n) { y = y * 3 + in[h + j]; }",
    ],
    &[
        "for (int i = 0; i < 3; i++) { $s if ($c) break; $r }",
        "for (int i = 0; i != 3; i++) { $s if ($c) break; $r }",
        "|",
        "for (int i = 0; i < 3; i++) { $s if ($c) continue; $r }",
        "for (int i = 0; i < 2; i++) { $s if ($c) break; $r }",
    ],
    &[
        "for (uchar i = 250; i != 2; i++) { y += i > 9; $s }",
        "|",
        "for (uchar i = 250; i != 2; i++) { y++; $s }",
    ],
    &[
        "for (int i = n; i > 0; i -= 2) { y += i >> 1; $s }",
        "for (int i = n; i >= 1; i -= 2) { y += i / 2; $s }",
        "|",
        "for (int i = n; i >= 0; i -= 2) { y += i >> 1; $s }",
    ],
];

/// What a work-item does between two barriers. `$l` is its local ID, and `@x` its own variable.
const PHASES: Forms = &[
    &["tile[$l] = @x;", "|", "tile[$l] = @x + 1;", "tile[3 - $l] = @x;"],
    &["tile[$l] += in[$g];", "tile[$l] = in[$g] + tile[$l];", "|", "tile[$l] += in[$l];"],
    &["@x += tile[($l + 1) & 3];", "|", "@x += tile[$l];"],
    &["if ($l < n) @x ^= tile[n & 3];", "|", "if ($l <= n) @x ^= tile[n & 3];"],
    &[
        "for (int k = 0; k < $l; k++) @x = @x * 3 + tile[k];",
        "|",
        "for (int k = 0; k < $l; k++) @x = @x * 3 + tile[0];",
    ],
    &["out[$g] += @x;", "|", "out[$l] += @x;"],
];

/// `port` with one of these edits in one of the wanted lines, if it then still compiles.
pub fn with_mistake(
    random: &mut Random,
    port: String,
    edits: &[(&str, &str)],
    is_wanted: fn(&str) -> bool,
) -> String {
    let lines: Vec<_> = port.lines().collect();
    let wanted = (0..lines.len()).filter(|&at| is_wanted(lines[at]));
    let all: Vec<_> = wanted
        .flat_map(|at| edits.iter().map(move |edit| (at, edit)))
        .filter(|(at, edit)| lines[*at].contains(edit.0))
        .collect();
    let mistaken = |_| {
        let (at, (old, new)) = all[random.below(all.len() as u64) as usize];
        let text = [&lines[..at], &[&lines[at].replacen(old, new, 1)], &lines[at + 1..]].concat().join("\n");
        super::input("port", &text).read_detecting().ok()?.errors.is_empty().then_some(text)
    };
    (0..all.len()).find_map(mistaken).unwrap_or(port)
}

pub struct Writer {
    random: Random,
    /// The choices that are left before the mistake, if there is to be one.
    until_mistake: Option<u64>,
    has_channels: bool,
}

impl Writer {
    pub fn new(seed: u64) -> Self {
        let mut random = Random::new(seed);
        let until_mistake = (seed % 2 == 1).then(|| random.below(8));
        Self { has_channels: random.below(4) == 0, random, until_mistake }
    }

    fn pick<T: Copy>(&mut self, all: &[T]) -> T {
        all[self.random.below(all.len() as u64) as usize]
    }

    fn is_mistake_due(&mut self) -> bool {
        let is_due = self.until_mistake == Some(0);
        self.until_mistake = self.until_mistake.and_then(|left| left.checked_sub(1));
        is_due
    }

    fn forms(&mut self, forms: Forms) -> Texts {
        let row = self.pick(forms);
        let (right, wrong) = row.split_at(row.iter().position(|&form| form == "|").unwrap());
        let choices = if self.is_mistake_due() { &wrong[1..] } else { right };
        [row[0].into(), self.pick(choices).into()]
    }

    fn write(&mut self, forms: Forms, depth: u32) -> Texts {
        let mut texts = self.forms(forms);
        let mut fillings = Vec::new();
        for hole in ["$a", "$b", "$c", "$d", "$f", "$g", "$v", "$s", "$r"] {
            if texts.iter().any(|text| text.contains(hole)) {
                fillings.push((hole, self.part(hole, depth)));
            }
        }
        for (hole, parts) in fillings {
            texts = [0, 1].map(|side| texts[side].replace(hole, &parts[side]));
        }
        texts
    }

    fn part(&mut self, hole: &str, depth: u32) -> Texts {
        let is_leaf = depth == 0 || self.random.below(2) == 0;
        let leaves: &[&str] = match hole {
            "$s" | "$r" => return self.statement(depth.saturating_sub(1)),
            "$c" | "$d" if depth > 0 => return self.write(CONDITIONS, depth - 1),
            "$a" | "$b" if !is_leaf => return self.write(INTEGERS, depth - 1),
            "$f" | "$g" if !is_leaf => return self.write(FLOATS, depth - 1),
            "$c" | "$d" => &["(x < y)", "(n > 2)", "(bool)(m & 1)"],
            "$f" | "$g" => &["z", "real", "1.5f", "as_float(in[5])"],
            "$v" => &["x", "y", "small", "wide"],
            _ => &["x", "y", "m", "n", "small", "wide", "3", "(-1)", "255u", "in[1]", "t[2]"],
        };
        [self.pick(leaves); 2].map(String::from)
    }

    fn statement(&mut self, depth: u32) -> Texts {
        match self.random.below(4) {
            0 | 1 if depth > 0 => self.write(COMPOUNDS, depth),
            2 if self.has_channels => self.write(TRANSFERS, 1),
            _ => self.write(ASSIGNMENTS, 2),
        }
    }

    /// Two single work-items.
    pub fn tasks(&mut self) -> Texts {
        let statements: Vec<_> = (0..=self.random.below(3)).map(|_| self.statement(2)).collect();
        let channels = if self.has_channels { "channel int from, to[2];\n" } else { "" };
        [0, 1].map(|side| {
            let body = statements.iter().map(|it| &it[side][..]).collect::<Vec<_>>().join("\n");
            format!(
                "#pragma OPENCL EXTENSION cl_intel_channels : enable\n{channels}constant int table[4] = {{7, -2, 9, 300}};
int twist(int a, int b) {{ return a * 3 ^ b; }}
kernel void k(global int *in, global int *out, int n, int m, float real) {{
int x = m, y = in[0], t[4] = {{1, m, 3, 4}}; short big[32] = {{5}}; uchar small = m; uint wide = 9;
float z = real; global int *p = out;\n{body}
out[16] = x; out[17] = y; out[18] = small; out[19] = wide; out[20] = as_int(z); out[21] = t[m & 3] + big[m & 31];\n}}\n"
            )
        })
    }

    /// An NDRange kernel with barriers, and a task in C++ that loops over its work-items.
    pub fn range(&mut self) -> Texts {
        let mut phases = vec![["@x = in[$g]; tile[$l] = $g + m;"; 2].map(String::from)];
        for _ in 0..=self.random.below(3) {
            phases.push(self.forms(PHASES));
        }
        let (repeats, mut texts) = (self.random.below(3), [String::new(), String::new()]);
        let mut head = "for (ulong local_id_0 = 0; local_id_0 < 4; local_id_0++)";
        for (number, [own, its]) in phases.iter().enumerate() {
            if number == 1 {
                let opening = ["{", "for (int r = 0; r < n; r++) {", "if (n > 2) {"][repeats as usize];
                texts.iter_mut().for_each(|text| *text += opening);
            }
            texts[0] += &format!("{own} barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);\n");
            match self.is_mistake_due().then(|| self.random.below(4)) {
                Some(0) if number > 1 => {
                    texts[1] = format!("{} {its} }}\n", texts[1].strip_suffix("}\n").unwrap())
                }
                Some(1) => texts[1] += &format!("{} {{ {its} }}\n", head.replace("< 4", "< 3")),
                Some(2) => texts[1] += &format!("{head} {{ {} }}\n", its.replace("@x", "x[0]")),
                Some(_) => texts[1] += &format!("{head} {{ {its} if (local_id_0 == n) break; }}\n"),
                None => texts[1] += &format!("{head} {{ {its} }}\n"),
            }
            head = self.pick(&[head, "for (ulong local_id_0 = 0; local_id_0 < 4; local_id_0 += 1)"]);
        }
        let [own, its] = texts;
        [
            format!(
                "__attribute__((reqd_work_group_size(4, 1, 1), uses_global_work_offset(0)))
kernel void k(global int *restrict in, global int *restrict out, int n, int m, float real) {{
local int tile[4]; int x;\n{own}}}\nout[$g] ^= @x;\n}}\n"
            )
            .replace("$l", "(int)get_local_id(0)")
            .replace("$g", "(int)get_global_id(0)")
            .replace("@x", "x"),
            format!(
                "typedef unsigned long ulong;
extern \"C\" void k(int *in, int *out, int n, int m, float real, unsigned global_size_0) {{
for (ulong group_id_0 = 0; group_id_0 < global_size_0 / 4; group_id_0++) {{
int tile[4]; int x[4];\n{its}}}\n{head} {{ out[$g] ^= @x; }}\n}}\n}}\n"
            )
            .replace("$l", "(int)local_id_0")
            .replace("$g", "(int)(group_id_0 * 4 + local_id_0)")
            .replace("@x", "x[local_id_0]"),
        ]
    }
}
