//! Which language a file is in, and what that language's compiler brings along.

use super::{Dialect, Input};
use crate::preprocess::{Symbols, lex_file};
use crate::sema::Language;

/// The macros and namespaces that Vitis's compiler has before it reads a file.
macro_rules! predefined_for_hls {
    ($($own:literal),*) => {
        concat!(include_str!("predefined_hls.h"), $($own),*)
    };
}

pub(crate) fn language_by_name(path: &std::path::Path) -> Option<Language> {
    match path.extension()?.to_str()? {
        "cl" => Some(Language::OpenCl),
        "c" => Some(Language::C),
        "cpp" | "cc" | "cxx" | "c++" | "C" | "CPP" | "hpp" | "hh" | "hxx" => Some(Language::Cpp),
        _ => None,
    }
}

#[doc(hidden)]
impl Input {
    /// Its name decides, unless the text is plainly in another language or the name says nothing.
    pub fn language(&self) -> Language {
        let by_name = match language_by_name(self.path()) {
            Some(Language::OpenCl) => return Language::OpenCl,
            other => other.unwrap_or(Language::OpenCl),
        };
        let mut symbols = Symbols::default();
        let tokens = lex_file(&self.sources, self.main, &mut symbols).unwrap_or_default();
        let (mut has_kernel, mut has_hls, mut has_cpp) = (false, false, false);
        for pair in tokens.windows(2) {
            match (&symbols[pair[0].symbol], &symbols[pair[1].symbol]) {
                ("__kernel", _) | ("kernel", "void" | "__attribute__") => has_kernel = true,
                ("extern", "\"C\"")
                | ("template" | "ap_int" | "ap_uint" | "ap_fixed", "<")
                | ("hls", ":") => has_cpp = true,
                ("pragma", word) => has_hls |= word.eq_ignore_ascii_case("HLS"),
                _ => {}
            }
        }
        match by_name {
            _ if has_kernel && !has_cpp => Language::OpenCl,
            Language::OpenCl if !has_kernel && (has_cpp || has_hls) => Language::Cpp,
            _ => by_name,
        }
    }
}

impl Language {
    pub(super) fn predefined(self, dialect: Dialect) -> &'static str {
        match self {
            Language::OpenCl => dialect.predefined(),
            Language::C => predefined_for_hls!("#define __STDC_VERSION__ 201112L\n"),
            Language::Cpp => predefined_for_hls!(
                "#define __cplusplus 201402L\nnamespace std {}\nnamespace hls {}\n",
                "#define and &&\n#define or ||\n#define not !\n#define not_eq !=\n#define xor ^\n",
                "#define bitand &\n#define bitor |\n#define compl ~\n",
                "#define and_eq &=\n#define or_eq |=\n#define xor_eq ^=\n"
            ),
        }
    }

    /// Finds the headers that ship with the compiler.
    pub(super) fn header(self, dialect: Dialect) -> fn(&str) -> Option<String> {
        if self == Language::OpenCl { dialect.header() } else { crate::sema::library_header }
    }
}
