//! The sizes and alignments of types. Each expected pair is what clang gives for `-target spir64`.

use super::*;

#[test]
fn structs_and_enums_lay_out_as_in_clang() {
    let prelude = "#define A(n) __attribute__((aligned(n)))\n#define PACKED __attribute__((packed))\n\
        #define PAIR typedef struct { char a; int b; } T;\ntypedef int loose A(1); typedef int strict A(16);";
    for (definition, expected) in [
        ("typedef struct { char a; loose b; } T;", "5 1"),
        ("typedef struct { char a; strict b; } T;", "32 16"),
        ("typedef struct { char a; strict *b; } T;", "16 8"),
        ("typedef struct PACKED { char a; strict b; } T;", "5 1"),
        ("typedef struct PACKED { char a; int b A(2); } T;", "6 2"),
        ("typedef struct { char a; int b; } __attribute__((aligned)) T;", "16 16"),
        ("typedef struct { char a; } A(4) A(32) T;", "32 32"),
        ("typedef struct { int a; } A(2) T;", "4 4"),
        ("typedef struct { char a; } T A(8);", "1 8"),
        ("typedef PACKED struct { char a; int b; } T;", "8 4"),
        ("typedef enum PACKED { big = 300 } T;", "2 2"),
        ("typedef enum { negative = -1 } PACKED T;", "1 1"),
        ("enum PACKED tag { only }; typedef struct { enum tag a, b; } T;", "2 1"),
        ("typedef enum { huge = 0x100000000 } T;", "8 8"),
        ("struct PACKED tag; typedef struct tag { char a; int b; } T;", "5 1"),
        ("typedef struct A(32) tag T; struct tag { char a; };", "32 32"),
        ("typedef struct tag PACKED T; struct tag { char a; int b; };", "8 4"),
        ("#pragma options align=packed\nPAIR", "5 1"),
        ("#pragma align=packed\n#pragma options align=natural\nPAIR", "8 4"),
        ("#pragma pack(2)\n#pragma align=packed\n#pragma align=reset\nPAIR", "6 2"),
        ("#pragma pack(2)\n#pragma options align=reset\nPAIR", "8 4"),
        ("#pragma pack(2)\ntypedef struct { char a; int b A(8); } T;", "6 2"),
        ("#pragma pack(2)\ntypedef struct A(8) { char a; int b; } T;", "8 8"),
        ("#pragma pack(1)\n#pragma pack()\nPAIR", "8 4"),
        ("#pragma pack(1)\n#pragma pack(0)\nPAIR", "8 4"),
        ("#pragma pack(2)\n#pragma pack(3)\nPAIR", "6 2"),
        ("#pragma pack(2)\n#pragma pack(push)\n#pragma pack(1)\n#pragma pack(pop)\nPAIR", "6 2"),
        ("#pragma pack(push, outer, 1)\n#pragma pack(push, 2)\n#pragma pack(pop, outer)\nPAIR", "8 4"),
        ("#pragma pack(push, 1)\n#pragma pack(pop, 2)\nPAIR", "6 2"),
        ("#define BYTES 1\n_Pragma(\"pack(push, BYTES)\") PAIR", "5 1"),
        ("typedef struct { char a;\n#pragma pack(1)\nint b; } T;", "8 4"),
    ] {
        let source = format!(
            "{prelude}\n{definition}\nkernel void k() {{ printf(\"%d %d\", (int)sizeof(T), (int)__alignof__(T)); }}"
        );
        assert_eq!(output(&source, ONE_TASK), expected, "{definition}");
    }
}

#[test]
fn an_access_is_volatile_wherever_the_qualifier_stands() {
    let prelude = "typedef volatile int flag; typedef struct { flag ready; int data[2]; volatile global int *far; } Box;
        typedef struct { Box box; int plain; } Crate;";
    for (expression, expected) in [
        ("crates->box.ready", true),
        ("crates[1].box", true),
        ("crates->plain", false),
        ("crates->box.data[1]", false),
        ("crates->box.far", false),
        ("crates->box.far[2]", true),
        ("&crates->box.ready", false),
        ("*&crates->box.ready", true),
        ("*(volatile global int *)plain", true),
        ("((global flag *)plain)[1]", true),
        ("*(global int *)flags", false),
        ("flags + 1", false),
        ("(flags + 1)[1]", true),
        ("vload2(0, flags)", true),
        ("(*plain ? flags : flags + 1)[0]", true),
        ("*plain", false),
        ("moving", true),
        ("pairs->y", true),
    ] {
        let source = format!(
            "{prelude} kernel void k(global Crate *crates, global int *plain, global flag *flags,
                global int *volatile moving, volatile global int2 *pairs) {{ {expression}; }}"
        );
        let design = Input::from_text("k.cl", source, Flags::default()).read_detecting().unwrap();
        assert!(design.errors.is_empty(), "{expression}");
        let root = design.exprs.ids().last().unwrap();
        assert_eq!(design.has_volatile_access(root), expected, "{expression}");
    }
}
