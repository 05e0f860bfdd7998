use hlsport::Design;
use hlsport::sema::VarId;

use crate::{read, var};

fn names<'a>(design: &Design, vars: impl IntoIterator<Item = &'a VarId>) -> String {
    vars.into_iter().map(|&var| design[var].name.as_str()).collect::<Vec<_>>().join(" ")
}

#[test]
fn effects_reach_through_calls_pointers_and_built_ins() {
    let design = read(
        "void copy(global int *to, global int *from) { int own[2]; own[0] = *from; vstore2((int2)own[0], 0, to); }
         kernel void k(global int *a, global int *b, global int *c, global int *unused, int n) {
             global int *either = n ? b : c;
             for (int i = 0; i < n; ) { copy(a + 1, either); n--; }
         }",
    );
    let effects = design.facts().effects(design.loops().next().unwrap().0);
    assert_eq!([&effects.reads, &effects.writes].map(|it| names(&design, it)), ["b c n i", "a n i"]);
    assert!(!effects.is_ordered());
}

#[test]
fn only_what_nothing_in_a_loop_can_change_is_invariant() {
    let is_invariant = |value: &str, body: &str| {
        let design = read(&format!(
            "typedef struct {{ volatile int flag; int size; }} Head;
             void bump(int *p) {{ ++*p; }}
             kernel void k(global int *a, global int *b, global int *restrict c, global Head *restrict head, int n) {{
                 int m = n; int wanted = {value}; while (1) {{ {body} }}
             }}"
        ));
        design
            .facts()
            .is_invariant(design[var(&design, "wanted")].init.unwrap(), design.loops().next().unwrap().0)
    };
    assert!(is_invariant("n + c[0] + head->size", "a[0] = 1; bump(&m);"));
    for (value, body) in [
        ("m", "bump(&m);"),
        ("b[0]", "a[1] = 1;"),
        ("c[0]", "c++;"),
        ("c[0]", "atomic_inc(c);"),
        ("c[0]", "barrier(CLK_GLOBAL_MEM_FENCE);"),
        ("head->flag", ""),
    ] {
        assert!(!is_invariant(value, body), "{value} in {body}");
    }
}

#[test]
fn a_bare_ivdep_covers_memories_and_no_registers() {
    let design = read(
        "kernel void k(global int *in, global int *out, int n) {
             int delay[2000], lanes[2], table[64];
             for (int t = 0; t < n; t++) {
                 #pragma unroll
                 for (int i = 1999; i > 0; i--) delay[i] = delay[i - 1];
                 delay[0] = lanes[1] = in[t];
                 table[t & 63] = delay[1999];
                 out[t] = table[n & 63];
             }
         }",
    );
    let outer = design.loops().last().unwrap().0;
    assert_eq!(names(&design, &design.facts().claimed_arrays(outer)), "out table");
}
