//! Ports every kernel in some folders, writes nothing, and prints verdicts, coverage, estimates and times.
//!
//! ```text
//! cargo run --release --example survey -- corpus
//! ```

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use clap::Parser;
use hlsport::dialect::Target;
use hlsport::migrate::{self, Job};
use hlsport::port::Estimates;
use hlsport::report::{Details, Report, Table, terminal};
use hlsport::source::Diagnostic;
use hlsport::{check, port};

const KEPT_SPEED: f64 = 1.25;

#[derive(Parser)]
struct Arguments {
    /// Kernel files, and folders of them. Their flags come from hlsport.toml and from launch files.
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// intel, vitis, sdaccel or vitis-cpp
    #[arg(long, default_value = "vitis", value_parser = target)]
    target: Target,
    /// Take flags from this file, for a tree that has none
    #[arg(long)]
    config: Option<PathBuf>,
    #[arg(long)]
    no_check: bool,
}

fn target(name: &str) -> Result<Target, &'static str> {
    Target::XILINX
        .into_iter()
        .chain([Target::Intel])
        .find(|target| target.name() == name)
        .ok_or("no such target")
}

fn milliseconds(time: Duration) -> String {
    format!("{:.1}", time.as_secs_f64() * 1000.0)
}

/// The port's cycles over the original's, with a question mark if the two may not be for the same work.
fn ratio(estimates: &Estimates) -> String {
    format!("{:.2}x{}", estimates.ratio(), if estimates.doubts.is_empty() { "" } else { "?" })
}

/// A program without an estimate counts as too slow.
fn share_that_keeps_speed(report: &Report) -> String {
    let estimates = report.files.iter().filter_map(|entry| entry.estimate.as_ref());
    let fast = estimates.filter(|it| it.ratio() <= KEPT_SPEED).count();
    format!("{fast} of {} within {KEPT_SPEED} times the original's cycles", report.files.len())
}

fn main() -> Result<(), Diagnostic> {
    let Arguments { paths, target, config, no_check } = Arguments::parse();
    let job = Job { paths, config, check: (!no_check).then(check::Options::default), ..Job::default() };
    let times = Mutex::new(BTreeMap::new());
    let started = Instant::now();
    let migration = migrate::run(&job, &|task| {
        let started = Instant::now();
        let ported = task.port(&port::Options::new(target).rules);
        *times.lock().unwrap().entry(task.input.path().to_owned()).or_default() += started.elapsed();
        Ok((ported?, Details::default()))
    })?;
    let (elapsed, times, report) = (started.elapsed(), times.into_inner().unwrap(), migration.report);

    let literal = port::RuleOptions { literal: true, ..port::RuleOptions::new(target) };
    let literal = (target == Target::VitisCpp)
        .then(|| {
            migrate::run(&Job { check: None, ..job }, &|task| Ok((task.port(&literal)?, Details::default())))
        })
        .transpose()?
        .map(|migration| migration.report);

    let mut table = Table::new(
        "Programs",
        &["ms", "status", "verdict", "executed", "coverage", "cycles", "literal", "file", "most go to"],
    );
    let mut sorted: Vec<Duration> = Vec::new();
    let mut executed = 0;
    for (at, entry) in report.files.iter().enumerate() {
        let time = times.get(&entry.path).copied().unwrap_or_default();
        let has_run = entry.verdict.as_ref().is_some_and(|verdict| verdict.executed);
        sorted.push(time);
        executed += usize::from(has_run);
        table.rows.push(vec![
            milliseconds(time),
            entry.status.name().into(),
            entry.verdict_name().into(),
            if has_run { "yes" } else { "no" }.into(),
            entry.coverage_text(),
            entry.estimate.as_ref().map_or("-".into(), ratio),
            literal.as_ref().and_then(|it| it.files.get(at)?.estimate.as_ref()).map_or("-".into(), ratio),
            entry.path.display().to_string(),
            entry.estimate.as_ref().map(|it| it.bottleneck.clone()).unwrap_or_default(),
        ]);
    }
    sorted.sort();
    let at = |percent: usize| {
        milliseconds(sorted.get(sorted.len().saturating_sub(1) * percent / 100).copied().unwrap_or_default())
    };
    anstream::print!("{}{}", terminal::table(&table), terminal::overview(&report, false, None));
    anstream::println!("  executed  {executed} of {}", report.files.len());
    anstream::println!(" estimated  {}", share_that_keeps_speed(&report));
    if let Some(literal) = &literal {
        anstream::println!("   literal  {}", share_that_keeps_speed(literal));
    }
    anstream::println!("   each ms  median {}, 90th percentile {}, longest {}", at(50), at(90), at(100));
    anstream::println!("    all ms  {} on {} threads", milliseconds(elapsed), rayon::current_num_threads());
    Ok(())
}
