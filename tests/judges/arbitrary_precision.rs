//! Random expressions over `ap_int` and `ap_fixed`, against AMD's simulation headers under g++.
//!
//! `HLSPORT_AMD_HEADERS` names the folder that holds `ap_int.h`. g++ spends its time on instantiating
//! templates, so each batch is one program with a few types of its own, and each statement runs on many operands.

use std::path::Path;
use std::process::Command;

use hlsport::launch::LaunchFile;
use hlsport::random::Random;
use hlsport::sema::{Overflow, Quantization};
use hlsport::{Flags, Input};

const EXPRESSIONS: u64 = 100_000;
/// The statements of a batch, and the sets of operands for each.
const STATEMENTS: usize = 250;
const OPERAND_SETS: usize = 16;
/// Of each kind, in one batch.
const TYPES: usize = 3;

/// Each expression prints one line: the widths of its type and its bits.
const PRELUDE: &str = r#"#define AP_INT_MAX_W 4096
#include <ap_fixed.h>
#include <stdio.h>
template <class T> T made(ulong a, ulong b) {
    T x = 0;
    for (int i = 0; i < T::width; i += 64) x.range(i + 63 < T::width ? i + 63 : T::width - 1, i) = i ? b * (i / 64 | 1) : a;
    return x;
}
template <class T> void integer(T x) {
    printf("%d %d", T::width, (int)x.sign());
    for (int i = 0; i < T::width; i += 64) printf(" %lx", (ulong)x.range(i + 63 < T::width ? i + 63 : T::width - 1, i).to_uint64());
    printf("\n");
}
template <class T> void fixed(T x) {
    printf("%d %d ", T::iwidth, (int)x.is_neg());
    integer(ap_uint<T::width>(x.range()));
}
void plain(long x) { printf("%ld\n", x); }
void real(double x) { printf("%.17g\n", x); }
"#;

struct Generator {
    random: Random,
    /// For each operand of the statement at hand, its value in each set.
    operands: Vec<[u64; OPERAND_SETS]>,
    /// The widths of the types `I0`... and `F0`...
    integers: Vec<u64>,
    fixed: Vec<u64>,
}

impl Generator {
    fn width(&mut self, most: u64) -> u64 {
        match self.random.below(8) {
            0 => *self.random.pick(&[1, 8, 31, 32, 33, 63, 64, 65, 128]),
            1 => 1 + self.random.below(most),
            2 => 1 + self.random.below(130),
            _ => 2 + self.random.below(40),
        }
    }

    fn typedefs(&mut self) -> String {
        let mut text = String::new();
        for number in 0..TYPES {
            let (bits, sign) = (self.width(1024), *self.random.pick(&["", "u"]));
            text += &format!("typedef ap_{sign}int<{bits}> I{number};\n");
            self.integers.push(bits);
            let (bits, sign) = (self.width(100), *self.random.pick(&["", "", "u"]));
            let integer_bits = self.random.between(-3, bits as i64 + 3);
            let quantization = self.random.pick(&Quantization::NAMED).1;
            // The last mode is only for signed types.
            let overflow = self.random.pick(&Overflow::NAMED[..5 - sign.len()]).1;
            let saturating = self.random.below(bits.min(4));
            text += &format!(
                "typedef ap_{sign}fixed<{bits}, {integer_bits}, {quantization}, {overflow}, {saturating}> F{number};\n"
            );
            self.fixed.push(bits);
        }
        text
    }

    fn word(&mut self) -> u64 {
        let bits = self.random.bits();
        let word = match self.random.below(6) {
            0 => 0,
            1 => 1 << (bits % 64),
            2 => bits >> self.random.below(64),
            _ => bits,
        };
        if self.random.one_in(3) { !word } else { word }
    }

    /// An operand that is drawn anew for each set.
    fn drawn(&mut self, mut draw: impl FnMut(&mut Self) -> u64) -> String {
        let values = std::array::from_fn(|_| draw(self));
        self.operands.push(values);
        format!("v[{}]", self.operands.len() - 1)
    }

    fn between(&mut self, least: i64, most: i64) -> String {
        format!("(int){}", self.drawn(|this| this.random.between(least, most) as u64))
    }

    /// A value of one of the batch's types, with the type's name and width. It is odd if `is_divisor`.
    fn leaf(&mut self, is_fixed: bool, is_divisor: bool) -> (String, String, u64) {
        let number = self.random.below(TYPES as u64) as usize;
        let (name, bits) = if is_fixed {
            (format!("F{number}"), self.fixed[number])
        } else {
            (format!("I{number}"), self.integers[number])
        };
        let [low, rest] =
            [is_divisor, false].map(|is_odd| self.drawn(|this| this.word() | u64::from(is_odd)));
        // AMD's long division now and then miscounts a digit where the divisor has more than 64 bits.
        let rest = if is_divisor { "0".into() } else { rest };
        (format!("made<{name}>({low}, {rest})"), name, bits)
    }

    /// A leaf, a built-in integer, or the result of an operator converted to one of the batch's types.
    fn operand(&mut self, is_fixed: bool, is_divisor: bool) -> String {
        match self.random.below(8) {
            0 => {
                let ty = *self.random.pick(&["int", "unsigned", "long", "short"]);
                format!("({ty}){}", self.drawn(|this| this.word() | 1))
            }
            1 | 2 if !is_divisor => {
                format!("{}({})", self.leaf(is_fixed, false).1, self.arithmetic(is_fixed))
            }
            3 => self.leaf(false, is_divisor).0,
            _ => self.leaf(is_fixed, is_divisor).0,
        }
    }

    fn operator(&mut self, is_fixed: bool) -> &'static str {
        ["+", "-", "*", "/", "&", "|", "^", "%"][self.random.below(8 - u64::from(is_fixed)) as usize]
    }

    fn arithmetic(&mut self, is_fixed: bool) -> String {
        let op = self.operator(is_fixed);
        let divides = matches!(op, "/" | "%");
        match self.random.one_in(3) {
            true => format!("({} {op} {})", self.operand(is_fixed, false), self.leaf(is_fixed, divides).0),
            false => format!("({} {op} {})", self.leaf(is_fixed, false).0, self.operand(is_fixed, divides)),
        }
    }

    fn statement(&mut self) -> String {
        let is_fixed = self.random.one_in(2);
        let (show, (value, name, bits)) =
            (if is_fixed { "fixed" } else { "integer" }, self.leaf(is_fixed, false));
        let [high, low] = [(); 2].map(|()| self.random.below(bits));
        let action = match self.random.below(14) {
            0..=2 => return format!("{show}({});", self.arithmetic(is_fixed)),
            3 => {
                let mut operands = ["x".into(), self.operand(is_fixed, false)];
                self.random.shuffle(&mut operands);
                format!(
                    "plain({})",
                    operands.join(*self.random.pick(&[" < ", " <= ", " > ", " >= ", " == ", " != "]))
                )
            }
            4 => format!("{show}({}x)", self.random.pick(&["-", "~"])),
            5 => format!(
                "{show}(x {} {})",
                *self.random.pick(&["<<", ">>"]),
                self.between(-(bits as i64), bits as i64 + 2)
            ),
            6 => {
                let op = self.operator(is_fixed);
                format!("x {op}= {}; {show}(x)", self.operand(is_fixed, matches!(op, "/" | "%")))
            }
            7 | 8 => {
                let source = is_fixed || self.random.one_in(2);
                format!("{show}({name}({}))", self.arithmetic(source))
            }
            9 => {
                let scale = 2f64.powi(self.random.between(-30, 10) as i32);
                let (number, suffix) = (self.between(-(1 << 13), 1 << 13), *self.random.pick(&["", "f"]));
                format!("{show}({name}({number} * {scale:e}{suffix}))")
            }
            10 if is_fixed => (*self.random.pick(&[
                "real(x.to_double())",
                "real(x.to_float())",
                "plain(x.to_int64())",
                "plain(x.to_int())",
            ]))
            .into(),
            // The model's `xor_reduce` of a whole negative number counts the copies of its sign too.
            10 => format!(
                "plain(x.{}())",
                self.random.pick(&[
                    "and_reduce",
                    "or_reduce",
                    "range().xor_reduce",
                    "countLeadingZeros",
                    "to_int",
                    "to_uint64"
                ])
            ),
            11 => format!("integer(ap_uint<{bits}>(x.range({}, {low})))", self.between(0, bits as i64 - 1)),
            12 => format!(
                "x.range({high}, {}) = {}; x[{}] = {}; {show}(x)",
                self.between(0, bits as i64 - 1),
                self.leaf(is_fixed && high % 2 == 0, false).0,
                self.random.below(bits),
                self.random.below(2)
            ),
            _ => {
                let (other, other_name, other_bits) = self.leaf(false, false);
                format!(
                    "{other_name} y = {other}; integer(ap_uint<{}>((y, x.range({}, {}))))",
                    bits + other_bits,
                    high.max(low),
                    high.min(low)
                )
            }
        };
        format!("{{ {name} x = {value}; {action}; }}")
    }
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect("a number"))
}

fn simulated(source: &str, headers: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let (path, program) = (folder.path().join("k.cpp"), folder.path().join("k"));
    std::fs::write(&path, format!("{source}int main() {{ k(); }}\n")).unwrap();
    let mut compiler = Command::new("g++");
    compiler
        .args(["-std=c++14", "-O0", "-w", "-DHLS_NO_XIL_FPO_LIB", "-I", headers, "-o"])
        .args([&program, &path]);
    assert!(compiler.status().unwrap().success());
    String::from_utf8(Command::new(program).output().unwrap().stdout).unwrap()
}

fn interpreted(source: &str) -> String {
    let launch =
        LaunchFile::parse(Path::new("k.launch.toml"), "[[launch]]\nkernel = 'k'\nargs = []").unwrap();
    let run =
        hlsport::run(&Input::from_text("k.cpp", source, Flags::default()), &launch, &Default::default());
    let run = run.unwrap_or_else(|error| panic!("{error}"));
    assert!(run.problems.is_empty(), "{}", run.problems[0]);
    String::from_utf8(run.printed).unwrap()
}

#[test]
#[ignore = "it needs AMD's simulation headers"]
fn expressions_agree_with_amds_headers() {
    let headers = std::env::var("HLSPORT_AMD_HEADERS").expect("HLSPORT_AMD_HEADERS names their folder");
    let (count, batch) = (setting("HLSPORT_EXPRESSIONS", EXPRESSIONS), STATEMENTS * OPERAND_SETS);
    let mut wrong = 0;
    for seed in (setting("HLSPORT_FIRST_BATCH", 0)..).take(count.div_ceil(batch as u64) as usize) {
        let (operands, integers, fixed) = Default::default();
        let mut generator = Generator { random: Random::new(seed), operands, integers, fixed };
        let typedefs = generator.typedefs();
        let (mut source, mut calls, mut cases) = (format!("{PRELUDE}{typedefs}"), String::new(), Vec::new());
        for number in 0..STATEMENTS {
            let (statement, operands) = (generator.statement(), std::mem::take(&mut generator.operands));
            let set =
                |set: usize| Vec::from_iter(operands.iter().map(|all| format!("{}UL", all[set]))).join(", ");
            let sets: Vec<_> = (0..OPERAND_SETS).map(set).collect();
            source += &format!(
                "static const ulong sets{number}[][{}] = {{{}}};\nstatic void run{number}(const ulong *v) {{ {statement} }}\n",
                operands.len(),
                sets.join(", ")
            );
            calls += &format!("for (int i = 0; i < {OPERAND_SETS}; i++) run{number}(sets{number}[i]);\n");
            cases.extend(sets.iter().map(|set| format!("{statement} for v = {{{set}}}")));
        }
        source += &format!("extern \"C\" void k() {{\n{calls}}}\n");
        let (ours, theirs) = (interpreted(&source), simulated(&source, &headers));
        assert_eq!([ours.lines().count(), theirs.lines().count()], [batch; 2], "batch {seed}");
        let lines = cases.iter().zip(ours.lines().zip(theirs.lines()));
        let differing: Vec<_> = lines.filter(|(_, (ours, theirs))| ours != theirs).collect();
        println!("batch {seed}: {} of {batch} differ", differing.len());
        for (case, (ours, theirs)) in differing.iter().take(20) {
            println!("{typedefs}{case}\n  hlsport: {ours}\n  AMD:     {theirs}");
        }
        wrong += differing.len();
    }
    assert_eq!(wrong, 0, "of {count} expressions");
}

#[test]
#[ignore = "it needs AMD's simulation headers"]
fn the_exact_functions_agree_with_amds_headers() {
    let headers = std::env::var("HLSPORT_AMD_HEADERS").expect("HLSPORT_AMD_HEADERS names their folder");
    let integers = ["int<9>", "int<32>", "uint<8>", "uint<12>", "uint<32>"].map(|it| ("integer", it));
    let fixed = [
        "fixed<8, 1>",
        "fixed<9, 2>",
        "fixed<12, 7>",
        "fixed<16, 16>",
        "fixed<40, 20>",
        "ufixed<10, 1>",
        "ufixed<24, 8>",
    ];
    let mut calls = String::new();
    for (show, ty) in integers.into_iter().chain(fixed.map(|it| ("fixed", it))) {
        let unary =
            ["abs", "fabs", "floor", "ceil", "trunc", "round"].map(|it| format!("{show}(hls::{it}(x));"));
        calls += &format!(
            "for (ulong i = 0; i < 4096; i++) {{ typedef ap_{ty} T;
                ulong bits = T::width <= 12 ? i : i < 64 ? 1ul << i : i * 0x9E3779B97F4A7C15ul >> i % 61;
                T x = made<T>(bits, 0), y = made<T>(bits * 77 + 5, 0);
                {} {show}(hls::fmax(x, y)); {show}(hls::fmin(x, y)); if (x >= 0 || T::width > 9) {show}(hls::sqrt(x)); }}\n",
            unary.concat()
        );
    }
    let source = format!("{PRELUDE}#include <hls_math.h>\nextern \"C\" void k() {{\n{calls}}}\n");
    let (ours, theirs) = (interpreted(&source), simulated(&source, &headers));
    assert_eq!(ours.lines().count(), theirs.lines().count());
    let differing = ours.lines().zip(theirs.lines()).enumerate().filter(|(_, (ours, theirs))| ours != theirs);
    assert_eq!(Vec::from_iter(differing.take(20)), []);
}
