use super::*;

fn unit(text: &str) -> Result<Unit, Diagnostic> {
    let mut sources = Sources::default();
    let main = sources.add("k.cl", text);
    sources.add("h.h", "#pragma once\nfrom_header\n");
    preprocess(
        sources,
        main,
        &Flags::default(),
        &Environment { predefined: "", header: |_| None, forced: &[], joined: &[], folds_constants: true },
    )
}

fn expand(text: &str) -> String {
    let unit = unit(text).unwrap();
    unit.code().map(|token| unit.text(token)).collect::<Vec<_>>().join(" ")
}

#[test]
fn expands_as_c_does() {
    for (source, expected) in [
        ("#define A A + B\n#define B A\nA", "A + A"),
        ("#define F(x) x * G\n#define G(x) F(x)\nF(2)(9)", "2 * 9 * G"),
        ("#define S(x) #x\n#define X(x) S(x)\n#define N 4\nS(N  \"a\") X(N)", r#""N \"a\"" "4""#),
        ("#define C(a, b, c) a ## b ## c\nC(x, , z) C(, , ) C(1, 2, 3) C(, y, )", "xz 123 y"),
        ("#define P(f, ...) p(f, ## __VA_ARGS__)\nP(a) P(a, b, c)", "p ( a ) p ( a , b , c )"),
        ("#define F() 1\nF + F\n()", "F + 1"),
        ("#define F\\\n(x) #x\nF(a+\\\nb)", "\"a+b\""),
        ("#if -1 < 0u || (0 && 1 / 0)\na\n#elif defined X || !defined(Y)\nb\n#else\nc\n#endif", "b"),
        ("#if 0\n#if it's\n#else\n#endif\n#else\nlo\\\nng // x \\\ny\n#endif\n__LINE__", "long 10"),
        ("#define M(a) [a]\nM(\n#ifdef M\n1\n#else\n2\n#endif\n)", "[ 1 ]"),
        ("#include \"h.h\"\n#define H \"h.h\"\n#include H", "from_header"),
    ] {
        assert_eq!(expand(source), expected, "{source}");
    }
}

#[test]
fn errors_name_their_line() {
    for (source, expected) in [
        ("\n#if 1\n", "k.cl:2:1: this conditional has no `#endif`"),
        ("#define F(a) a\n\nF(1, 2)", "k.cl:3:1: macro `F` takes 1 argument(s), not 2"),
        ("a /* b", "k.cl:1:3: this comment is never closed"),
        ("#include \"k.cl\"", "k.cl:1:2: includes nest deeper than the limit of 200"),
    ] {
        assert_eq!(unit(source).unwrap_err().to_string(), expected);
    }
}

#[test]
fn tokens_lead_back_to_what_was_written() {
    let unit = unit("#define N 4 + 1\n#define ID(x) x\nID(a[N] + b) * N * 2").unwrap();
    let spans = |first, last| -> Vec<_> {
        let spans = unit.spans(Tokens::new(TokenId(first), TokenId(last)));
        spans.map(|span| String::from_utf8_lossy(unit.sources.text(span))).collect()
    };
    assert_eq!(spans(2, 4), ["4 + 1", "N"]);
    assert_eq!(spans(0, 7), ["a[N] + b", "x", "ID(a[N] + b)"]);
    assert!(spans(7, 9).is_empty(), "`b * 4` is written nowhere");
    assert_eq!(spans(9, 13), ["N * 2"]);
}

#[test]
fn pragmas_keep_their_macros() {
    let unit = unit("#define N 4\n#define U _Pragma(\"unroll N\")\n#pragma unroll N\na U b").unwrap();
    assert_eq!(unit.pragmas.iter().map(|pragma| pragma.before.0).collect::<Vec<_>>(), [0, 1]);
    for pragma in &unit.pragmas {
        assert_eq!(unit.expanded_text(pragma.tokens), "unroll 4");
        assert_eq!(unit.written_text(pragma.tokens.last), b"N");
    }
}

#[test]
fn constants_that_double_in_length_are_folded() {
    let levels: String = (1..=40).map(|n| format!("#define A{n} MAX(A{} + 1, {n})\n", n - 1)).collect();
    let define = |first| format!("#define MAX(a, b) ((a) > (b) ? (a) : (b))\n#define A0 {first}\n{levels}");
    let unit = unit(&(define("5") + "A40")).unwrap();
    let tokens: Vec<_> = unit.tokens.values().copied().collect();
    assert_eq!((tokens.len() < 500, condition::int_value(&tokens, &unit.symbols)), (true, Some(45)));
    assert_eq!(unit.written_text(Tokens::new(TokenId(0), TokenId(unit.code_length - 1))), b"A40");
    // These mean something else as an `int`.
    for first in ["5u", "5.0", "2147483647"] {
        assert_eq!(expand(&(define(first) + "A8")).matches(first).count(), 256);
    }
}
