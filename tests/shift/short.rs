//! Which arrays are shift registers, and which of those become registers.

use hlsport::rules::ShiftStyle;

use super::*;

const PARTITION: &str = "__attribute__((xcl_array_partition(complete, 0)))";

fn kernel(before: &str, declaration: &str, shift: &str) -> String {
    format!(
        "{before}\nkernel void k(global const int *in, global int *out, int n) {{
            {declaration};
            for (int t = 0; t < n; t++) {{\n{shift}\n}}
        }}\n"
    )
}

fn unrolled(header: &str, body: &str) -> String {
    format!("#pragma unroll\nfor ({header}) {body}")
}

/// The name, dimension and stride of each shift register.
fn found(source: &str) -> Vec<(String, usize, i64)> {
    let design = read(source, Dialect::Intel, &[]);
    let registers = design.facts().shift_registers().iter();
    registers.map(|it| (design[it.array].name.clone(), it.shifts[0].dimension, it.shifts[0].stride)).collect()
}

#[test]
fn every_shape_is_recognised() {
    let up_to = |body| unrolled("int i = 0; i < 6; i++", body);
    let helper = format!("void move(int *p) {{\n{}\n}}", up_to("p[i] = p[i + 1];"));
    let cases = [
        ("", "int a[8]", up_to("a[i] = a[i + 2];"), 0, 2),
        ("", "int a[8]", unrolled("int i = 7; i > 0; i--", "a[i] = a[i - 1];"), 0, -1),
        ("", "int a[2][8]", up_to("{ a[0][i] = a[0][i + 1]; a[1][i] = a[1][i + 1]; }"), 1, 1),
        ("typedef struct { int x; } s;", "s a[8]", up_to("a[i].x = a[i + 1].x;"), 0, 1),
        ("", "int a[7]", up_to("a[i] = i == 5 ? t : __fpga_reg(a[1 + i]);"), 0, 1),
        ("", "int a[3]", "a[2] = a[1]; a[1] = a[0];".into(), 0, -1),
        ("", "local int a[8]", up_to("*(a + i) = *(a + (i + 1));"), 0, 1),
        (&helper, "int a[8]", "move(a);".into(), 0, 1),
    ];
    for (before, declaration, shift, dimension, stride) in cases {
        let source = kernel(before, declaration, &shift);
        assert_eq!(found(&source), [("a".into(), dimension, stride)], "{source}");
        assert!(
            port(&source, Target::Vitis).text.contains(&format!("{declaration} {PARTITION};")),
            "{source}"
        );
    }
}

#[test]
fn other_copies_are_no_shifts() {
    let cases = [
        "for (int i = t; i > 0; i--) a[0][i] = a[0][i - 1];",
        "for (int i = 0; i < 8; i++) a[1][i] = a[0][i];",
        "a[0][t] = a[0][t + 1];",
        "a[0][5] = a[0][2];",
        "#pragma unroll\nfor (int i = 0; i < 4; i++) a[0][i] = a[0][2 * i];",
        "#pragma unroll\nfor (int i = 0; i < 4; i++) out[i] = out[i + 1];",
    ];
    for copy in cases {
        assert_eq!(found(&kernel("", "int a[2][8]", copy)), [], "{copy}");
    }
}

fn delay(declaration: &str, length: u64) -> String {
    let shift = unrolled(&format!("int i = 0; i < {length} - 1; i++"), "a[i] = a[i + 1];");
    kernel("", declaration, &format!("{shift}\na[{length} - 1] = in[t]; out[t] = a[0] + 1;"))
}

#[test]
fn the_partition_binds_to_its_declarator_and_comes_back_as_register() {
    let ported = port(&delay("int x, a[8] = {0}, b[8]", 8), Target::Vitis);
    assert!(ported.text.contains(&format!("int x, a[8] {PARTITION} = {{0}}, b[8];")), "{}", ported.text);
    assert_eq!(ported.findings.iter().filter(|finding| finding.place.line == 3).count(), 1);
    assert!(port(&ported.text, Target::Intel).text.contains("a[8] __attribute__((register)) = {0}, b[8];"));
}

#[test]
fn options_and_sizes_decide_between_registers_and_a_line_buffer() {
    let cases = [
        ("char", 1024, ShiftStyle::Auto, 1024, false),
        ("char", 1025, ShiftStyle::Auto, 1024, true),
        ("int", 513, ShiftStyle::Auto, 1024, false),
        ("int", 514, ShiftStyle::Auto, 1024, true),
        ("char", 100, ShiftStyle::Auto, 99, true),
        ("char", 2000, ShiftStyle::Auto, 2000, false),
        ("int", 5000, ShiftStyle::Partition, 1024, false),
        ("char", 6, ShiftStyle::LineBuffer, 1024, true),
        ("char", 5, ShiftStyle::LineBuffer, 1024, false),
    ];
    for (ty, length, shift_register, partition_limit, is_line_buffer) in cases {
        let options = Options { shift_register, partition_limit, ..Options::new(Target::Vitis) };
        let ported = port_with(&delay(&format!("{ty} a[{length}]"), length), &options);
        assert_eq!(ported.text.contains("a_line_1"), is_line_buffer, "{}", ported.text);
        assert_eq!(
            ported.text.contains(&format!("a[{length}] {PARTITION}")),
            !is_line_buffer,
            "{}",
            ported.text
        );
        let warns =
            ported.of_rule("shift-register").iter().any(|it| it.level == hlsport::source::Level::Warning);
        assert_eq!(warns, shift_register == ShiftStyle::Partition);
    }
}

#[test]
fn an_unknown_length_is_not_partitioned() {
    let ported = port(&delay("int a[N]", 8), Target::Vitis);
    assert!(!ported.text.contains(PARTITION), "{}", ported.text);
    assert!(ported.of_rule("shift-register")[0].message.contains("its length is not known"));
}
