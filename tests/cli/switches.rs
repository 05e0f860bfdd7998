use super::*;

/// Which of three unrolled loops are ported, with these comments before, in and after the second.
fn ported_loops([before, trailing, after]: [&str; 3]) -> [bool; 3] {
    let unrolled = |factor: u32, comment: &str| {
        format!("#pragma unroll {factor} {comment}\nfor (int i = 0; i < 24; i++) a[i]++;\n")
    };
    let (first, second, third) = (unrolled(2, ""), unrolled(3, trailing), unrolled(4, ""));
    let kernel = format!("kernel void k(global int *a) {{\n{first}{before}\n{second}{after}\n{third}}}\n");
    let port = Project::new(&[("k.cl", &kernel)]).port("k.cl").exits(0).out;
    [2, 3, 4].map(|factor| port.contains(&format!("{PORTED}({factor})")))
}

#[test]
fn comments_switch_rules_off_for_a_line_or_a_region() {
    assert_eq!(ported_loops(["", "", ""]), [true; 3]);
    assert_eq!(ported_loops(["// hlsport: skip", "", ""]), [true, false, true]);
    assert_eq!(ported_loops(["", "/* hlsport: skip unroll -- tuned by hand */", ""]), [true, false, true]);
    assert_eq!(ported_loops(["// hlsport: off", "", "// hlsport: on"]), [true, false, true]);
    assert_eq!(
        ported_loops(["// hlsport: off unroll, pipeline", "", "// hlsport: on pipeline"]),
        [true, false, false]
    );
    assert_eq!(ported_loops(["// hlsport: off pipeline", "", ""]), [true; 3]);
}

#[test]
fn what_is_switched_off_is_reported_and_so_is_a_misspelt_rule() {
    let project = Project::new(&[("k.cl", &KERNEL.replace("unroll", "unroll // hlsport: skip"))]);
    project.port("k.cl --verbose").exits(0).says("a comment switches the rule off").says("1 dropped");
    project.write("k.cl", format!("// hlsport: off unrol\n{KERNEL}"));
    project.port("k.cl").exits(0).says("there is no rule `unrol`");
}
