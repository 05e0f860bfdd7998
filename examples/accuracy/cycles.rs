//! The error in cycles, and the order of designs.

use std::collections::BTreeMap;
use std::time::Instant;

use hlsport::analyze::Workload;
use hlsport::check;
use hlsport::dialect::{Dialect, Input};
use hlsport::estimate::{Estimate, HlsConfig, Settings};
use hlsport::{Diagnostic, Flags};

use crate::{Arguments, Row, share};

struct Outcome {
    real: f64,
    /// None if the design cannot be read. That counts as an error of 100%, and as the wrong order.
    estimated: Option<f64>,
    milliseconds: f64,
}

/// A row with no `config` is an Intel design, with `defines` and a `launch` file.
fn estimate(arguments: &Arguments, row: &Row) -> Result<u64, Diagnostic> {
    let path = |column: &str| row.get(column).map(|name| arguments.folder.join(name));
    let HlsConfig { settings, flags } = match path("config") {
        Some(config) => HlsConfig::read(&config)?,
        None => {
            let defines = row["defines"].split_whitespace().map(String::from).collect();
            HlsConfig {
                settings: Settings::new(Dialect::Intel),
                flags: Flags { defines, ..Flags::default() },
            }
        }
    };
    let design = Input::open(&arguments.folder.join(&row["source"]), flags)?.read(settings.vendor)?;
    if arguments.each {
        design.errors.iter().take(1).for_each(|error| println!("  {}: {}", row["source"], error.message));
    }
    let workload = Workload::of(&check::Options { launch: path("launch"), ..Default::default() })?;
    Ok(Estimate::of(&design, &settings, &workload.sizes(&design)?).cycles)
}

fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut all = Vec::from_iter(values);
    all.sort_by(f64::total_cmp);
    (all[(all.len() - 1) / 2] + all[all.len() / 2]) / 2.0
}

/// For each pair of designs that differ by more than a tenth, whether the estimates differ in the same way.
fn orders(designs: &[Outcome]) -> Vec<bool> {
    let pairs = designs.iter().flat_map(|faster| designs.iter().map(move |slower| (faster, slower)));
    let distinct = pairs.filter(|(faster, slower)| slower.real > 1.1 * faster.real);
    distinct
        .map(|(faster, slower)| faster.estimated.zip(slower.estimated).is_some_and(|(a, b)| a < b))
        .collect()
}

pub fn measure(arguments: &Arguments) {
    let mut programs = BTreeMap::<String, Vec<Outcome>>::new();
    for row in arguments.table("cycles.tsv").iter().filter(|row| arguments.takes(&row["program"])) {
        let (start, real) = (Instant::now(), row["cycles"].parse().expect("`cycles` is a number"));
        let estimated =
            estimate(arguments, row).inspect_err(|fault| println!("  {}: {}", row["source"], fault.message));
        let (estimated, milliseconds) =
            (estimated.ok().map(|it| it as f64), start.elapsed().as_secs_f64() * 1e3);
        if let Some(estimated) = estimated.filter(|_| arguments.each) {
            println!("  {}\t{real}\t{estimated}\t{:.2}", row["source"], estimated / real);
        }
        programs.entry(row["program"].clone()).or_default().push(Outcome { real, estimated, milliseconds });
    }
    assert!(!programs.is_empty(), "no design was chosen");
    let error = |designs: &Vec<Outcome>| {
        100.0 * median(designs.iter().map(|it| (it.estimated.unwrap_or(0.0) / it.real - 1.0).abs()))
    };
    for (name, designs) in &programs {
        println!("{name:40} median error {:6.1}%, pairs in order {}", error(designs), share(orders(designs)));
    }
    println!("the median program's median error: {:.1}%", median(programs.values().map(error)));
    println!("pairs in order: {}", share(programs.values().flat_map(|designs| orders(designs))));
    let times = programs.values().flatten().map(|it| it.milliseconds);
    println!("median time to read and estimate a design: {:.1} ms", median(times));
}
