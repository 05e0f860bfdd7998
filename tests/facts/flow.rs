use hlsport::facts::{AccessId, LoopId, Poly};

use crate::{read, trace};

/// Whether the one read in `body` is proved never to get what its one write has stored.
fn reads_ahead(parameters: &str, body: &str) -> bool {
    let design = read(&format!("kernel void k(global int *a, {parameters}) {{ {body} }}"));
    trace(&design).may_follow(&design, [AccessId(1), AccessId(0)], 0, &[]).is_none()
}

#[test]
fn a_large_unsigned_distance_may_lead_backwards() {
    let body = "for (uint at = 9; at < end; at++) a[at] = a[at + skip] * 3;";
    assert!(reads_ahead("ushort skip, uint end", body));
    assert!(!reads_ahead("uint skip, uint end", body));
    assert!(reads_ahead("uint skip, uint end", &format!("if (skip < 1000u) {{ {body} }}")));
    assert!(!reads_ahead("ulong wide, uint end", &format!("int skip = wide; {body}")));
    assert!(!reads_ahead("uint end", "for (uint at = 9; at < end; at++) a[at] = a[0xfffffffeu + at];"));
    assert!(reads_ahead("uint end", "for (uint at = 0; at < end; at++) a[at] = a[at + end];"));
}

#[test]
fn a_bit_field_may_be_negative() {
    let with = |skip| format!("int skip = {skip}; for (int at = 9; at < end; at++) a[at] = a[at + skip];");
    assert!(reads_ahead("int bits, int end", &with("((bits & 0xfff) << 4) >> 4")));
    assert!(!reads_ahead("int bits, int end", &with("((bits & 0xfffffff) << 4) >> 4")));
    assert!(!reads_ahead("int bits, int end", &with("((bits & 0xfffff) << 12) >> 12")));
}

#[test]
fn a_phase_falls_back_when_it_wraps() {
    let rises = |index: &str, end: &str| {
        let body = format!("for (uint at = 0; at < {end}; at++) a[{index}] = 1;");
        let design = read(&format!("kernel void k(global int *a, uint end) {{ {body} }}"));
        let (trace, most) = (trace(&design), 1 << 40);
        let access = &trace.accesses[AccessId(0)];
        trace.rises_within(&design, (&access.offset, access.region), LoopId(0), most, &Poly::clone)
    };
    assert!(rises("at * 5000u >> 20", "1000"));
    assert!(!rises("at * 5000u >> 20", "end"));
    assert!(!rises("at * 50u >> 24", "end"));
}
