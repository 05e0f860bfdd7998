//! `hlsport productivity`.

use crate::Folder;

fn designs(all: &[(&str, f64, u32, u32)]) -> String {
    let each = all.iter().map(|(name, throughput, hours, sloc)| {
        format!("[[design]]\nname = {name:?}\nthroughput = {throughput}\nhours = {hours}\nsloc = {sloc}\n")
    });
    each.collect()
}

/// The figures are those of Gondhalekar, Twomey and Feng's Tables II, IV, V and VII.
#[test]
fn the_published_table_is_reproduced() {
    let file = designs(&[
        ("Verilog", 29.03, 305, 429),
        ("OpenCL ST", 0.00048, 20, 134),
        ("OpenCL ST+LU", 5.52, 25, 137),
        ("OpenCL ST+LU+V", 24.189, 50, 170),
        ("oneAPI ST", 0.00047, 12, 87),
        ("oneAPI ST+LU", 5.45, 20, 90),
    ]);
    let report = Folder::with(&[("p.toml", &file)]).done(&["productivity", "p.toml"]).report;
    let mut worst = 0f64;
    for (from, to, published) in [
        ("Verilog", "OpenCL ST", [1.454, 1.070, 1.233]),
        ("Verilog", "OpenCL ST+LU", [1.190, 0.881, 1.013]),
        ("Verilog", "OpenCL ST+LU+V", [0.275, 0.199, 0.231]),
        ("Verilog", "oneAPI ST", [1.253, 1.041, 1.137]),
        ("Verilog", "oneAPI ST+LU", [1.028, 0.869, 0.942]),
        ("OpenCL ST", "oneAPI ST", [0.057, 0.050, 0.053]),
        ("OpenCL ST+LU", "oneAPI ST+LU", [0.035, 0.060, 0.044]),
    ] {
        for (alpha, published) in [1.0, 0.0, 0.5].into_iter().zip(published) {
            let mut pairs = report["pairs"].as_array().unwrap().iter();
            let pair = pairs.find(|it| it["from"] == from && it["to"] == to && it["alpha"] == alpha).unwrap();
            worst = worst.max((pair["pi"].as_f64().unwrap() - published).abs());
        }
    }
    println!("the largest difference is {worst:.4}");
    assert!(worst < 0.005);
}

#[test]
fn an_undefined_value_is_explained() {
    let folder =
        Folder::with(&[("p.toml", &designs(&[("a", 2.0, 10, 50), ("b", 1.0, 5, 50), ("c", 0.0, 1, 1)]))]);
    let outcome = folder.done(&["productivity", "p.toml"]);
    let pairs = &outcome.report["pairs"];
    assert!(
        pairs[0]["pi"].is_null() && pairs[0]["explanation"].as_str().unwrap().contains("effort is the same")
    );
    assert_eq!(pairs[1]["pi"], 1.0);
    assert!(
        outcome.out.contains("`c` has no throughput")
            && !outcome.out.contains("inf")
            && !outcome.out.contains("NaN")
    );
}

#[test]
fn sources_are_counted_without_comments() {
    let kernel =
        "\u{feff}// a comment\r\n\r\nint a; /* and\r\nmore */\r\nchar *s = \"/*\";\r\n/* x */ int b;";
    let file = format!(
        "{}[[design]]\nname = \"b\"\nthroughput = 1\nhours = 1\nsources = [\"k.cl\", \"rtl\"]",
        designs(&[("a", 2.0, 9, 9)])
    );
    let folder = Folder::with(&[
        ("study/p.toml", &file),
        ("study/k.cl", kernel),
        ("study/rtl/top.vhd", "-- no\nentity top is\nend;\n"),
    ]);
    assert_eq!(folder.done(&["productivity", "study/p.toml"]).report["designs"][1]["sloc"], 5);
    for (wrong, told) in [
        (file.replace("k.cl", "absent.cl"), "absent.cl"),
        (file.replace("hours = 1", "hours = -1"), "p.toml:9"),
        (file.replace("sources", "source"), "source"),
    ] {
        folder.write("study/p.toml", &wrong);
        let outcome = folder.run(&["productivity", "study/p.toml"]);
        assert!(outcome.status == 2 && outcome.err.contains(told), "{}", outcome.err);
    }
}
