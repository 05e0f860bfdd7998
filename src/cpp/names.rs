//! What differs between OpenCL C and C++ word by word, and so can be ported in every branch and macro.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use rustc_hash::FxHashSet;

use crate::dialect::graph::{Instance, unit_kernel_name};
use crate::dialect::link::{LONGEST_NAME, Port};
use crate::dialect::{Design, Input};
use crate::edit::{Text, unused_name};
use crate::finding::Fidelity;
use crate::preprocess::literal::Number;
use crate::preprocess::{Flags, Symbols, Token, TokenKind, lex_file};
use crate::rules::engine::{Report, Rewriter};
use crate::sema::{Builtin, Type, TypeId};
use crate::source::text::words;
use crate::source::{Diagnostic, Edit, Edits, Span};
use crate::syntax::Keyword;

type Words = LazyLock<FxHashSet<&'static str>>;

/// C++'s keywords that C leaves free, and the two namespaces that a port names.
static RESERVED: Words = LazyLock::new(|| {
    "alignas alignof and and_eq asm bitand bitor catch char8_t char16_t char32_t class \
    compl concept const_cast consteval constexpr constinit decltype delete dynamic_cast explicit export \
    friend hls main mutable namespace new noexcept not not_eq nullptr ocl operator or or_eq protected public \
    reinterpret_cast requires static_assert static_cast template this thread_local throw try typeid typename \
    using virtual wchar_t xor xor_eq"
        .split_whitespace()
        .collect()
});

/// Macros that a C++ compiler defines and an OpenCL compiler does not. Shared headers test them.
static HOST_MACROS: Words = LazyLock::new(|| {
    "__cplusplus __GNUC__ __GNUG__ __clang__ __linux__ __linux __unix__ __unix __APPLE__ \
    __x86_64__ __aarch64__ __SYNTHESIS__ __VITIS_HLS__ __STDC_VERSION__"
        .split_whitespace()
        .collect()
});

/// Macros of the C library that a kernel may use as names of its own.
static LIBRARY_MACROS: Words = LazyLock::new(|| {
    "BIG_ENDIAN BUFSIZ BYTE_ORDER CLOCKS_PER_SEC EDOM EOF ERANGE EXIT_FAILURE \
    EXIT_SUCCESS FILENAME_MAX FP_INFINITE FP_NAN FP_NORMAL FP_ZERO F_OK HUGE INT8_MAX INT8_MIN INT16_MAX INT16_MIN \
    INT32_MAX INT32_MIN INT64_MAX INT64_MIN LITTLE_ENDIAN RAND_MAX R_OK SEEK_CUR SEEK_END SEEK_SET SIZE_MAX SNAN \
    UINT8_MAX UINT16_MAX UINT32_MAX UINT64_MAX WEOF W_OK X_OK alloca errno linux offsetof stderr stdin stdout unix".split_whitespace().collect()
});

/// Whether a function with C linkage cannot have this name.
fn is_in_c_library(name: &str) -> bool {
    let listed = crate::sema::is_c_library_name;
    let is_maths = |name: &str| matches!(Builtin::named(name), Some((Builtin::Math(_), _))) && listed(name);
    listed(name) || name.strip_suffix(['f', 'l']).is_some_and(is_maths)
}

/// The name of the C++ kernel that stands for one copy of a kernel.
pub(super) fn instance_name(design: &Design, instance: Instance) -> String {
    let is_autorun = design.kernel_shape(instance.kernel).is_autorun;
    let name =
        if is_autorun { unit_kernel_name(design, instance) } else { design[instance.kernel].name.clone() };
    let is_taken = RESERVED.contains(&name[..]) || is_in_c_library(&name);
    if is_taken { unused_name(&design.unit, &format!("{name}_kernel")) } else { name }
}

/// A name for the compute unit of a kernel, if the linker's own would be too long.
pub(super) fn short_unit_name(design: &Design, instance: Instance) -> Option<String> {
    let is_too_long = 2 * instance_name(design, instance).len() + ":_1".len() > LONGEST_NAME;
    let all = || design.kernels().flat_map(|(kernel, _)| Instance::all_of(design, kernel));
    is_too_long.then(|| format!("k{}", 1 + all().take_while(|&other| other != instance).count()))
}

/// An argument of a kernel, as the link settings name it.
pub(super) fn link_port(design: &Design, instance: Instance, argument: &str) -> Port {
    let usual = Port::of(&instance_name(design, instance), 1, argument);
    Port { unit: short_unit_name(design, instance).unwrap_or(usual.unit), ..usual }
}

/// `new` and `class` are names in C. They are renamed in every branch and macro.
pub(super) fn rename_reserved_words(rw: &mut Rewriter) {
    let (design, unit) = (rw.design, &rw.design.unit);
    let is_in_the_way =
        |word: &str| RESERVED.contains(word) && design.kernels().all(|(_, kernel)| kernel.name != word);
    if unit.code().any(|token| is_in_the_way(unit.text(token))) {
        let text = Text::of_files(&unit.sources, unit.sources.iter().map(|(file, _)| file));
        let is_code =
            |&at: &usize| text.directive_around(at).is_none_or(|line| text.word(line.start + 1) != "include");
        let rename = |at: usize| {
            Edit::replace(text.tokens[at].span, unused_name(unit, &format!("{}_", text.word(at))))
        };
        rw.make(text.positions(is_in_the_way).filter(is_code).map(rename).collect());
    }
}

/// Vitis refuses an argument that has the name of its kernel. Hosts set arguments by position, so none notices.
pub(super) fn rename_namesakes(rw: &mut Rewriter) {
    let (design, mut editor) = (rw.design, rw.editor());
    for (_, kernel) in design.kernels() {
        for &var in kernel.parameters.iter().filter(|&&var| design[var].name == kernel.name) {
            let name = unused_name(&design.unit, &format!("{}_", kernel.name));
            let uses = design.facts().uses(var).iter().map(|&used| design[used].tokens.first);
            uses.chain([design[var].name_token]).for_each(|token| editor.replace(token, &name));
            let message =
                format!("the argument `{}` is now `{name}`, since its kernel has that name", kernel.name);
            let report = Report::new(rw.locate(design[var].name_token), Fidelity::Exact, message);
            rw.commit(report, std::mem::replace(&mut editor, rw.editor()));
        }
    }
}

/// The C++ spelling of a literal that C++14 does not have: a hexadecimal one, or a `half`.
pub(super) fn decimal_float(literal: &str) -> Option<String> {
    let is_hexadecimal = literal.starts_with("0x") || literal.starts_with("0X");
    match Number::parse(literal)? {
        Number::Half(value) => Some(format!("half({value:?})")),
        Number::Float(value) if is_hexadecimal => Some(format!("{value:?}f")),
        Number::Double(value) if is_hexadecimal => Some(format!("{value:?}")),
        _ => None,
    }
}

/// A type as a cast names it.
pub(super) fn type_name(design: &Design, ty: TypeId) -> String {
    let (mut ty, mut declarator) = (ty, String::new());
    loop {
        (ty, declarator) = match design.types[ty] {
            Type::Pointer { to, .. } => (to, format!("*{declarator}")),
            Type::Array { element, length } => {
                let inner = if declarator.starts_with('*') { format!("({declarator})") } else { declarator };
                (element, format!("{inner}[{}]", length.unwrap_or(0)))
            }
            _ => return format!("{} {declarator}", design.types.name(ty)).trim_end().into(),
        }
    }
}

/// The text of a port, and what it needs before it.
pub(super) struct Respelled {
    pub text: Vec<u8>,
    /// The words that the header may have to define.
    pub used: BTreeSet<String>,
    /// The macros of the C library that are in the way.
    pub undefine: BTreeSet<String>,
}

/// Respells the qualifiers and literals in the whole text of a port.
pub(super) fn respell(text: Vec<u8>) -> Result<Respelled, Diagnostic> {
    let Input { sources, main, .. } = Input::from_text("port.cpp", text, Flags::default());
    let mut symbols = Symbols::default();
    let tokens = lex_file(&sources, main, &mut symbols)?;
    let word = |at: usize| tokens.get(at).map_or("", |token: &Token| &symbols[token.symbol]);
    let (mut edits, mut used, mut undefine) = (Edits::default(), BTreeSet::new(), BTreeSet::new());
    let mut directive = "";
    for (at, token) in tokens.iter().enumerate() {
        let (name, previous) = (word(at), at.checked_sub(1).map_or("", word));
        if token.starts_line {
            directive = if name == "#" { word(at + 1) } else { "" };
        }
        let is_defined_here = directive == "define" && previous == "define";
        let is_qualifier = |at: &usize| Keyword::of(word(*at)) == Some(Keyword::Qualifier);
        let is_const_anyway = || {
            let (before, after) =
                ((0..at).rev().take_while(is_qualifier), (at + 1..).take_while(is_qualifier));
            before.chain(after).any(|other| word(other) == "const")
        };
        let new = match (token.kind, name.strip_prefix("__").unwrap_or(name)) {
            _ if matches!(directive, "include" | "error" | "warning") => continue,
            (TokenKind::Number, _) => decimal_float(name),
            (TokenKind::Identifier, _) if HOST_MACROS.contains(name) => Some(format!("OPENCL{name}")),
            // A shared header may define the qualifiers away for the host.
            (TokenKind::Identifier, _) if !matches!(directive, "" | "define") || is_defined_here => None,
            (_, "global" | "local" | "private" | "register" | "read_only" | "write_only") => {
                Some(String::new())
            }
            (_, "constant") => Some(if is_const_anyway() { "" } else { "const" }.into()),
            (_, "kernel") => Some("extern \"C\"".into()),
            (_, "restrict") => Some("__restrict".into()),
            (_, "_Bool") => Some("bool".into()),
            (_, "_Alignof") => Some("__alignof__".into()),
            _ => None,
        };
        if token.kind == TokenKind::Identifier
            && previous != "."
            && !used.contains(name)
            && (word(at + 1) == "(" || directive == "define" || Builtin::named(name).is_none())
        {
            used.insert(name.to_owned());
        }
        if token.kind == TokenKind::Identifier
            && (LIBRARY_MACROS.contains(name) || (is_defined_here && name == "assert"))
        {
            undefine.insert(name.to_owned());
        }
        if let Some(new) = new {
            used.extend(words(new.as_bytes()).map(String::from));
            let blanks = sources[main].bytes[token.span.end as usize..]
                .iter()
                .take_while(|byte| matches!(byte, b' ' | b'\t'));
            let end = token.span.end + if new.is_empty() { blanks.count() as u32 } else { 0 };
            edits.add(vec![Edit::replace(Span { end, ..token.span }, new)]).expect("tokens do not overlap");
        }
    }
    Ok(Respelled { text: edits.apply(&sources)[main].bytes.clone(), used, undefine })
}
