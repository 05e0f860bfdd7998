//! Reading and writing `#pragma HLS`.

use hlsport::dialect::Dialect;

use super::*;

fn respelled(pragma: &str) -> Option<String> {
    let source =
        format!("#define N 4\nextern \"C\" void k(int *a) {{ int t[8];\n#pragma HLS {pragma}\n t[0] = 0; }}");
    let design = Input::from_text("k.cpp", source, Flags::default()).read(Dialect::Xilinx).unwrap();
    design.annotations.ids().find_map(|id| design.hls_pragma(id)).map(|pragma| pragma.to_string())
}

#[test]
fn old_and_new_spellings_mean_the_same() {
    for (written, expected) in [
        ("PIPELINE ii = N + 1 rewind enable_flush", "pipeline II=N + 1 style=flp rewind"),
        ("pipeline off=true", "pipeline off"),
        ("Unroll skip_exit_check factor=N", "unroll factor=N skip_exit_check"),
        ("unroll off=true", "unroll factor=1"),
        (
            "ARRAY_PARTITION dim=2 type=Cyclic factor=N variable=t",
            "array_partition variable=t cyclic factor=N dim=2",
        ),
        ("array_reshape variable=t", "array_reshape variable=t complete dim=1"),
        (
            "dependence variable=t type=intra direction=raw dependent=false",
            "dependence variable=t intra RAW false",
        ),
        ("DEPENDENCE variable=t distance=2", "dependence variable=t inter distance=2 true"),
        ("RESOURCE variable=t core=RAM_S2P_LUTRAM", "bind_storage variable=t type=ram_s2p impl=lutram"),
        ("INTERFACE depth=N*2 port=a mode=m_axi bundle=Hbm", "interface m_axi port=a bundle=Hbm depth=N*2"),
        ("interface ap_ctrl_none port = return", "interface ap_ctrl_none port=return"),
        ("alias ports=a, b distance=8", "alias ports=a,b distance=8"),
        ("if (N > 2) inline off", "inline off"),
        ("BIND_OP variable=t op=mul latency=N", "bind_op variable=t op=mul latency=N"),
    ] {
        assert_eq!(respelled(written).as_deref(), Some(expected));
        assert_eq!(respelled(expected).as_deref(), Some(expected));
    }
    assert_eq!(respelled("if (N < 2) inline off"), None);
}
