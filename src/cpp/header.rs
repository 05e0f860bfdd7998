//! The header that gives a port OpenCL's types and built-in functions, and only those that it uses.
//!
//! The files in `runtime/` are cut into pieces by lines of the form `//@ NAME...`, which list what the
//! next piece defines. A piece is written if the port, or another piece that is written, mentions one
//! of its names. Families such as `convert_T_sat` are too large to list, and are made from the name.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{LazyLock, OnceLock};

use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};

use super::names::decimal_float;
use crate::dialect::Dialect;
use crate::dialect::graph::MOST_COPIES;
use crate::sema::{Atomic, Builtin, Rounding, Scalar, Type};
use crate::source::text::words;

const RUNTIME: [&str; 9] = [
    include_str!("runtime/types.h"),
    include_str!("runtime/integer.h"),
    include_str!("runtime/math.h"),
    include_str!("runtime/memory.h"),
    include_str!("runtime/streams.h"),
    include_str!("runtime/bursts.h"),
    include_str!("runtime/reads.h"),
    include_str!("runtime/window.h"),
    include_str!("runtime/writes.h"),
];

struct Library {
    pieces: Vec<&'static str>,
    /// The names that each piece needs, once a port has asked for it.
    needs: Vec<OnceLock<BTreeSet<&'static str>>>,
    by_name: FxHashMap<&'static str, usize>,
}

static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
    let mut library = Library { pieces: Vec::new(), needs: Vec::new(), by_name: FxHashMap::default() };
    for piece in RUNTIME.iter().flat_map(|file| file.split("//@ ").skip(1)) {
        let (names, text) = piece.split_once('\n').expect("a piece follows its names");
        library.by_name.extend(names.split_whitespace().map(|name| (name, library.pieces.len())));
        library.pieces.push(text);
        library.needs.push(OnceLock::new());
    }
    library
});

/// The names that some code of ours needs. The C library's `std::floor` is not our `floor`.
fn mentions(code: &str) -> impl Iterator<Item = &str> {
    let lines = code.lines().filter(|line| !line.starts_with("#include"));
    lines.map(|line| line.split("//").next().unwrap_or(line)).flat_map(|line| {
        let is_ours = move |word: &&str| {
            let before = &line[..word.as_ptr() as usize - line.as_ptr() as usize];
            !(before.ends_with(['.', '"']) || before.ends_with("std::") && Builtin::named(word).is_some())
        };
        words(line.as_bytes()).filter(is_ours)
    })
}

/// The header for a port that was written in `dialect` and mentions these names.
/// It comes without its frame.
pub(super) fn render(used: &BTreeSet<String>, dialect: Dialect) -> String {
    let has_vectors = used.iter().any(|name| matches!(Type::built_in(name), Some(Type::Vector(..))));
    let (mut chosen, mut families) = (BTreeSet::new(), BTreeMap::new());
    let mut seen = FxHashSet::default();
    let mut pending: Vec<String> = used.iter().cloned().collect();
    while let Some(name) = pending.pop() {
        if !seen.insert(name.clone()) {
            continue;
        }
        if let Some(&piece) = LIBRARY.by_name.get(name.as_str()) {
            chosen.insert(piece);
            // A piece's own variables may be called `all` or `step`.
            let text = LIBRARY.pieces[piece];
            let is_needed =
                |word: &&str| Builtin::named(word).is_none() || text.contains(&format!("{word}("));
            let needs = LIBRARY.needs[piece].get_or_init(|| mentions(text).filter(is_needed).collect());
            pending.extend(needs.iter().map(|&it| it.to_owned()));
        } else if let Some((kind, text)) = generated(&name, dialect, used.contains(&name), has_vectors) {
            pending.extend(mentions(&text).map(String::from));
            families.insert((kind, name), text);
        }
    }
    let pieces = chosen.into_iter().map(|piece| LIBRARY.pieces[piece]);
    let (mut includes, mut code) = (BTreeSet::new(), String::new());
    for piece in pieces.chain(families.values().map(String::as_str)) {
        let (own, lines): (Vec<_>, Vec<_>) = piece.lines().partition(|line| line.starts_with("#include"));
        includes.extend(own.into_iter().map(|line| match line.strip_suffix(" // synthesis only") {
            // Later versions of Vitis keep this header in a folder.
            Some(include) => {
                let moved = include.replace("#include <", "<etc/");
                format!("#ifdef __SYNTHESIS__\n#if __has_include({moved})\n#include {moved}\n#else\n{include}\n#endif\n#endif\n")
            }
            None => format!("{line}\n"),
        }));
        let gap = if lines.len() > 2 { "\n" } else { "" };
        code.extend(
            [gap.into()].into_iter().chain(lines.iter().map(|line| format!("{line}\n"))).chain([gap.into()]),
        );
    }
    let (includes, code) = (String::from_iter(includes), code.replace("\n\n\n", "\n\n"));
    format!("{includes}\nnamespace ocl {{\n\n{}\n\n}} // namespace ocl\n", code.trim())
}

/// Renames the function of the header that has the name of a kernel, since Vitis finds a kernel by its bare name.
pub(super) fn yield_name(kernel: &str, header: &mut String, port: &mut Vec<u8>) {
    // A function that is no member starts its line, or a macro that does defines it.
    let (call, by_macro) = (format!(" {kernel}("), format!("({kernel},"));
    let defines = |line: &str| {
        !line.starts_with([' ', '/', '#']) && line.contains(&call)
            || line.starts_with("OCL_") && line.contains(&by_macro)
    };
    if header.lines().any(defines) {
        let starts = mentions(header)
            .filter(|&it| it == kernel)
            .map(|it| it.as_ptr() as usize - header.as_ptr() as usize);
        let is_function = |&at: &usize| {
            let line = header[..at].rsplit('\n').next().unwrap_or_default();
            header[at + kernel.len()..].starts_with(['(', '<'])
                || line.starts_with("OCL_") && line.find('(') == Some(line.len() - 1)
        };
        for at in Vec::from_iter(starts.filter(is_function)).into_iter().rev() {
            header.insert_str(at, "ocl_");
        }
        *port = port.replace(format!("ocl::{kernel}("), format!("ocl::ocl_{kernel}("));
    }
}

/// In the order in which they are written.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Macro,
    Type,
    Function,
}

/// `is_users` tells a name in the port from one in the header, where `NAN` is the C library's.
fn generated(name: &str, dialect: Dialect, is_users: bool, has_vectors: bool) -> Option<(Kind, String)> {
    let constant = || is_users.then(|| predefined_macro(name, dialect))?;
    (type_definition(name).map(|text| (Kind::Type, text)))
        .or_else(|| {
            function(name, has_vectors).or_else(|| stream_choice(name)).map(|text| (Kind::Function, text))
        })
        .or_else(|| constant().map(|text| (Kind::Macro, text)))
}

fn predefined_macro(name: &str, dialect: Dialect) -> Option<String> {
    // Vitis defines `__SYNTHESIS__` only part of the time, so the port knows it by another name.
    let original = name.strip_prefix("OPENCL").filter(|rest| rest.starts_with("__")).unwrap_or(name);
    let rest = dialect.predefinition(original)?;
    let value = match (original, decimal_float(rest.trim())) {
        ("NAN", _) => " __builtin_nanf(\"\")".into(),
        ("INFINITY" | "HUGE_VALF", _) => " __builtin_inff()".into(),
        ("HUGE_VAL", _) => " __builtin_inf()".into(),
        (_, Some(number)) => format!(" {number}"),
        _ => rest.to_owned(),
    };
    Some(format!("#ifndef {name}\n#define {name}{value}\n#endif"))
}

fn type_definition(name: &str) -> Option<String> {
    let exact = || {
        let bits: u16 = name.trim_start_matches('u').strip_prefix("int")?.strip_suffix("_t")?.parse().ok()?;
        let template = if bits > 64 { "wide_int" } else { "exact_int" };
        Some(format!("{template}<{bits}, {}>", !name.starts_with('u')))
    };
    let meaning = match Type::built_in(name) {
        Some(Type::Vector(scalar, lanes)) => format!("vec<{scalar}, {lanes}>"),
        Some(Type::Scalar(scalar)) if Scalar::named(name).is_none() => scalar.to_string(),
        _ => exact()?,
    };
    Some(format!("typedef {meaning} {name};"))
}

/// `read_one_of_4` and its kin, which use the stream that stands for element `at` of an array of channels.
fn stream_choice(name: &str) -> Option<String> {
    let (method, count) = name.split_once("_one_of_")?;
    let (returns, operand, call) = match method {
        "read" => ("Token", "", "@.read()"),
        "read_nb" => ("Token", "Operand succeeded, ", "read_nb(@, succeeded)"),
        "write" => ("void", "Operand token, ", "@.write(token)"),
        "write_nb" => ("bool", "Operand token, ", "@.write_nb(token)"),
        _ => return None,
    };
    let last = count.parse::<usize>().ok().filter(|&count| count <= MOST_COPIES)?.checked_sub(1)?;
    let ports = Vec::from_iter((0..=last).map(|it| format!("int place_{it}, hls::stream<Token> &port_{it}")));
    let arm = |it| {
        let test = if it < last {
            format!("if (at == place_{it}) ")
        } else {
            format!("assert(at == place_{it});\n    ")
        };
        format!("    {test}return {};\n", call.replace('@', &format!("port_{it}")))
    };
    Some(format!(
        "template <class Token{}>\n{returns} {name}(int at, {operand}{}) {{\n#pragma HLS inline\n{}}}",
        if operand.is_empty() { "" } else { ", class Operand" },
        ports.join(",\n        "),
        (0..=last).map(arm).collect::<String>()
    ))
}

fn function(name: &str, has_vectors: bool) -> Option<String> {
    let (builtin, named) = Builtin::named(name)?;
    let (ty, lanes) = match named {
        Some(Type::Vector(scalar, lanes)) => (format!("{scalar}{lanes}"), lanes),
        Some(Type::Scalar(scalar)) => (scalar.to_string(), 1),
        _ => (String::new(), 1),
    };
    let converted = |to: &str, saturate: bool, rounding, value: &str| {
        let mode = match rounding {
            None => "usual",
            Some(Rounding::NearestEven) => "nearest",
            Some(Rounding::Zero) => "zero",
            Some(Rounding::Up) => "up",
            Some(Rounding::Down) => "down",
        };
        format!("convert<{to}, {saturate}, rounding::{mode}>({value})")
    };
    let address = |aligned| format!("p + offset * {}", if aligned && lanes == 3 { 4 } else { lanes });
    Some(match builtin {
        Builtin::Math(math) => {
            format!(
                "template <class... Args> auto {name}(Args... args) {{ return {}(args...); }}",
                math.name()
            )
        }
        Builtin::Convert { saturate, rounding } => {
            let value = converted(&ty, saturate, rounding, "x");
            format!("template <class From> {ty} {name}(From x) {{ return {value}; }}")
        }
        Builtin::Reinterpret => {
            let how = if has_vectors || lanes > 1 { "reinterpret_lanes" } else { "reinterpret" };
            format!("template <class From> {ty} {name}(From x) {{ return {how}<{ty}>(x); }}")
        }
        Builtin::VectorLoad { half, aligned } => {
            let loaded = match lanes {
                1 => "p[offset]".into(),
                _ => format!("load_lanes<{lanes}>({})", address(aligned)),
            };
            let value = if half { converted(&ty, false, None, &loaded) } else { loaded };
            format!("template <class Lane> auto {name}(size_t offset, Lane *p) {{ return {value}; }}")
        }
        Builtin::VectorStore { half, aligned, rounding } => {
            let stored = format!("with_lanes<std::remove_cv_t<Lane>, {lanes}>");
            let value = if half { converted(&stored, false, rounding, "x") } else { format!("{stored}(x)") };
            format!(
                "template <class Value, class Lane> void {name}(Value x, size_t offset, Lane *p) {{ \
                 store_lanes<{lanes}>({value}, {}); }}",
                address(aligned)
            )
        }
        Builtin::Atomic(op) => atomic(name, op),
        _ => return None,
    })
}

fn atomic(name: &str, op: Atomic) -> String {
    let special = |returns: &str, parameters: &str, body: &str| {
        let head = "template <class Cell, class... Order>";
        format!("{head} {returns} {name}(Cell *cell, {parameters}Order...) {{ {body} }}")
    };
    let value = "std::remove_cv_t<Cell>";
    let formula = match op {
        Atomic::Add | Atomic::Increment => "ulong(old) + value",
        Atomic::Subtract | Atomic::Decrement => "ulong(old) - value",
        Atomic::Exchange | Atomic::Store => "value",
        Atomic::Min => "value < old ? value : old",
        Atomic::Max => "value > old ? value : old",
        Atomic::And => "old & value",
        Atomic::Or => "old | value",
        Atomic::Xor => "old ^ value",
        Atomic::Load => return special(value, "", "return *cell;"),
        Atomic::Clear => return special("void", "", "*cell = 0;"),
        Atomic::TestAndSet => return special("bool", "", "const bool old = *cell; *cell = 1; return old;"),
        Atomic::CompareExchange => {
            let body = "const auto old = *cell; if (old == expected) *cell = value; return old;";
            return special(value, &format!("{value} expected, {value} value, "), body);
        }
        Atomic::CompareExchangeC11 => {
            let body = "const bool same = *cell == *expected; if (same) *cell = value; else *expected = *cell; return same;";
            return special("bool", &format!("{value} *expected, {value} value, "), body);
        }
    };
    format!("OCL_ATOMIC({name}, {formula})")
}
