//! The preprocessor against `clang -E`.

use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use hlsport::preprocess::{Environment, Flags, preprocess};
use hlsport::random::Random;
use hlsport::source::Sources;
use rayon::prelude::*;
use regex::Regex;

use crate::support::corpus;

/// The tokens of the code. A pragma stands among them as `#` and its first word, since only its consumer
/// knows whether to expand the rest. None if the file is refused.
type Tokens = Option<Vec<String>>;

fn ours(source: &Path, flags: &Flags) -> Tokens {
    let (sources, main) = Sources::open(source).unwrap();
    let environment =
        Environment { predefined: "", header: |_| None, forced: &[], joined: &[], folds_constants: false };
    let unit = preprocess(sources, main, flags, &environment).ok().filter(|unit| unit.problems.is_empty())?;
    let mut tokens: Vec<_> = unit.code().map(|token| unit.text(token).to_owned()).collect();
    for pragma in unit.pragmas.iter().rev().filter(|pragma| unit.text(pragma.tokens.first) != "once") {
        let position = unit.code().take_while(|&token| token < pragma.before).count();
        tokens.insert(position, format!("#{}", unit.text(pragma.tokens.first)));
    }
    Some(tokens)
}

fn clangs(source: &Path, flags: &Flags) -> Tokens {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let pragma = r"(?m)^[ \t]*#pragma[ \t]+(\w+).*";
        let literal = r#""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\.?\d(?:[eEpP][-+]|[\w.])*"#;
        Regex::new(&format!(
            r"{pragma}|{literal}|[\w$]+|\.\.\.|<<=?|>>=?|->|\+\+|--|&&|\|\||##|[-+*/%&|^<>=!]=|\S"
        ))
        .unwrap()
    });
    let mut clang = Command::new("clang");
    clang.args(["-E", "-P", "-w", "-undef", "-nostdinc", "-x", "c", "-std=gnu99"]).arg(source);
    clang.args(flags.defines.iter().map(|define| format!("-D{define}")));
    clang.args(flags.include_dirs.iter().flat_map(|folder| [Path::new("-I"), folder]));
    let output = clang.output().expect("clang should be installed");
    let token =
        |found: regex::Captures| found.get(1).map_or(found[0].into(), |word| format!("#{}", word.as_str()));
    output
        .status
        .success()
        .then(|| TOKEN.captures_iter(&String::from_utf8_lossy(&output.stdout)).map(token).collect())
}

/// Whether the file was accepted, if both say the same about it.
fn compare(source: &Path, flags: &Flags) -> Result<bool, String> {
    match (ours(source, flags), clangs(source, flags)) {
        (ours, clangs) if ours == clangs => Ok(ours.is_some()),
        (Some(ours), Some(clangs)) => {
            let same = ours.iter().zip(&clangs).take_while(|(own, other)| own == other).count();
            let [ours, clangs] =
                [ours, clangs].map(|all| all[same.saturating_sub(4)..all.len().min(same + 8)].join(" "));
            Err(format!("`{ours}` here is `{clangs}` to clang"))
        }
        (ours, _) => Err(format!("only {} refuses it", if ours.is_none() { "hlsport" } else { "clang" })),
    }
}

/// Fails with every complaint, or gives the number of accepted files.
fn accepted(outcomes: Vec<Result<bool, String>>) -> usize {
    let complaints: Vec<_> = outcomes.iter().filter_map(|outcome| outcome.clone().err()).collect();
    let accepted = outcomes.iter().filter(|&outcome| *outcome == Ok(true)).count();
    println!(
        "{} of {} files agree; both accept {accepted}",
        outcomes.len() - complaints.len(),
        outcomes.len()
    );
    assert!(complaints.is_empty(), "{}", complaints.join("\n"));
    accepted
}

/// `HLSPORT_KERNELS` may name a list of more files: on each line a path and its `-D` and `-I` flags, with
/// tabs between them.
#[test]
fn real_files_give_clangs_tokens() {
    let mut lines: Vec<_> = corpus().iter().map(|source| source.display().to_string()).collect();
    if let Some(list) = std::env::var_os("HLSPORT_KERNELS") {
        lines.extend(std::fs::read_to_string(list).unwrap().lines().map(String::from));
    }
    let judge = |line: &String| {
        let given = |prefix| line.split('\t').filter_map(move |word| word.strip_prefix(prefix));
        let defines = ["__OPENCL_C_VERSION__=120"].into_iter().chain(given("-D")).map(Into::into).collect();
        let flags =
            Flags { defines, include_dirs: given("-I").map(Into::into).collect(), ..Flags::default() };
        let source = line.split('\t').next().unwrap();
        compare(Path::new(source), &flags).map_err(|why| format!("{source}: {why}"))
    };
    assert!(accepted(lines.par_iter().map(judge).collect()) >= corpus().len());
}

#[test]
fn random_macros_give_clangs_tokens() {
    let judge = |seed| {
        let text = Macros { random: Random::new(seed) }.file();
        let source = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&source, &text).unwrap();
        compare(source.path(), &Flags::default()).map_err(|why| format!("{text}{why}\n"))
    };
    assert!(accepted((0..1000).into_par_iter().map(judge).collect()) >= 500);
}

/// Writes files of macros that call, paste and quote each other and themselves, and of conditions.
struct Macros {
    random: Random,
}

impl Macros {
    /// Each macro's name and parameters.
    const HEADS: [(&str, &[&str]); 6] = [
        ("A", &[]),
        ("AB", &[]),
        ("F", &["x"]),
        ("G", &["x", "y"]),
        ("H", &["x"]),
        ("V", &["x", "__VA_ARGS__"]),
    ];

    fn file(&mut self) -> String {
        let mut text = String::new();
        for (name, parameters) in Self::HEADS {
            let list = parameters.join(", ").replace("__VA_ARGS__", "...");
            let head = if parameters.is_empty() { name.into() } else { format!("{name}({list})") };
            text += &format!("#define {head} {}\n", self.tokens(parameters, 1));
        }
        for _ in 0..3 {
            let (condition, code) = (self.condition(3), self.tokens(&[], 2));
            text += &format!("{code};\n#if {condition}\nyes\n#else\nno\n#endif\n");
        }
        text
    }

    fn tokens(&mut self, parameters: &[&str], depth: u32) -> String {
        let mut text = String::new();
        for _ in 0..self.random.below(4) {
            let word = *self.random.pick(&[&["A", "B", "F", "H", "1", "z"], parameters, parameters].concat());
            text += &match self.random.below(10) {
                0..=2 if depth > 0 => {
                    let (name, own) = *self.random.pick(&Self::HEADS[2..]);
                    let count = own.len() + if name == "V" { self.random.below(2) as usize } else { 0 };
                    let arguments: Vec<_> = (0..count).map(|_| self.tokens(parameters, depth - 1)).collect();
                    format!("{name}({})", arguments.join(","))
                }
                3 if !parameters.is_empty() => format!("#{}", self.random.pick(parameters)),
                4 if !parameters.is_empty() => {
                    format!("{word} ## {}", self.random.pick(&[&["B"], parameters].concat()))
                }
                5 => (*self.random.pick(&["+", "-", "(z)", "()", r#""a\n""#, "'\"'", "/**/", "\\\n"])).into(),
                _ => word.into(),
            };
            text += *self.random.pick(&[" ", " ", "  "]);
        }
        text.trim_end_matches(' ').into()
    }

    fn condition(&mut self, depth: u32) -> String {
        let leaves =
            ["0", "1", "7", "-3", "2u", "0x10L", "017", "'a'", "z", "defined A", "defined(z)", "~0u"];
        if depth == 0 {
            return (*self.random.pick(&leaves)).into();
        }
        let [left, right] = [(); 2].map(|()| self.condition(depth - 1));
        match self.random.below(8) {
            0 => format!("{}({left})", self.random.pick(&["!", "-", "~", "+"])),
            1 => format!("({} ? {left} : {right})", self.random.pick(&leaves)),
            2 => format!(
                "(({left}) {} {})",
                self.random.pick(&["/", "%", "<<", ">>"]),
                self.random.pick(&["1", "5", "3u"])
            ),
            _ => {
                let operators = ["+", "-", "*", "<", ">=", "==", "!=", "&", "|", "^", "&&", "||"];
                format!("{left} {} {right}", self.random.pick(&operators))
            }
        }
    }
}
