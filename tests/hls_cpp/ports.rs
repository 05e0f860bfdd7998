//! hlsport's own C++ ports, with their header built in and with it read as ordinary C++.

use hlsport::sema::Type;
use hlsport::{Flags, Input, Target};

use super::output;

const KERNEL: &str = "
    #pragma OPENCL EXTENSION cl_khr_fp16 : enable
    typedef int __attribute__((__ap_int(5))) tiny;
    enum side { left, right };
    kernel void k(global int *out) {
        int4 v = (int4)(1, 2, (int2)(3, 4));
        v.zx = v.xy * 10;
        v += v > 5;
        vstore4(v << 33, 0, out);
        out[4] = convert_uchar_sat(300) + abs(-3) + clamp(v.w, 5, 9);
        out[5] = as_int(dot((float2)(1, 2), (float2)(0.5f)) + sqrt(2.0f));
        half h = 2049;
        h += 1;
        out[6] = h + (half)3;
        tiny t = 15;
        t += 3;
        out[7] = t * t;
        enum side s = left;
        out[8] = s - 1 > 0;
        out[9] = (v < 5 ? v : -v).s2;
    }";

fn port() -> String {
    let options = hlsport::port::Options { check: None, ..hlsport::port::Options::new(Target::VitisCpp) };
    let port = hlsport::port(&Input::from_text("k.cl", KERNEL, Flags::default()), &options).unwrap();
    String::from_utf8(port.single_text().unwrap()).unwrap()
}

fn cpp(text: &str) -> Input {
    Input::from_text("k.cpp", text, Flags::default())
}

fn has_vectors(input: &Input) -> bool {
    let design = input.read_detecting().unwrap();
    design.exprs.values().any(|expr| matches!(design.types[expr.ty], Type::Vector(..)))
}

#[test]
fn a_port_gives_the_same_results_whether_its_header_is_built_in_or_not() {
    let (expected, port) = (output(&Input::from_text("k.cl", KERNEL, Flags::default()), ""), port());
    let (built_in, edited) =
        (cpp(&port), cpp(&port.replacen("namespace ocl {", "namespace ocl { // Edited.", 1)));
    assert!(has_vectors(&built_in) && !has_vectors(&edited));
    assert_eq!(output(&built_in, ""), expected);
    assert_eq!(output(&edited, ""), expected);
}

#[test]
fn an_edit_of_the_header_takes_effect() {
    let port = port();
    let changed = port.replacen("min(max(x, low), high)", "high", 1);
    assert_eq!(output(&cpp(&changed), "")[4], output(&cpp(&port), "")[4] + 4);
}

#[test]
fn a_macro_that_changes_the_header_is_an_edit() {
    let flags = Flags { defines: vec!["low=lowest".into()], ..Flags::default() };
    assert!(!has_vectors(&Input::from_text("k.cpp", port(), flags)));
}
