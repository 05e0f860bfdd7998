//! Burst status and initiation intervals, against Vitis HLS reports.
//!
//! Revisions of one design repeat, so a loop or an access counts once for each distinct text and result.
//! An access that the model does not find counts as wrong, and so does a loop that it does not pipeline.

use std::collections::BTreeMap;
use std::path::Path;

use hlsport::analyze::{Analysis, Workload, analyze};
use hlsport::dialect::{Design, Dialect, Input};
use hlsport::estimate::{Form, HlsConfig};
use hlsport::sema::{LabelKind, StmtId};
use hlsport::{Diagnostic, Flags};

use crate::{Arguments, Row, between, files, share, text};

/// These come first, so that no file's macros reach them through a later file.
const STANDARD_HEADERS: &str =
    "#include <algorithm>\n#include <cmath>\n#include <cstring>\n#include <iostream>\n";

/// The sources of a report as one program, with the settings that the report and its log tell.
/// `OWNER.cfg` beside the tables adds those that they do not.
fn read(arguments: &Arguments, row: &Row, scratch: &Path) -> Result<(Design, Analysis), Diagnostic> {
    let folder = arguments.folder.join("reports").join(&row["id"]);
    let (report, log) = (text(&folder.join("csynth.rpt")), text(&folder.join("hls.log")));
    let top = between(&report, "Report of '", "'").unwrap_or_default();
    // The slack of a loop is the period without its uncertainty.
    let slack = report
        .lines()
        .filter(|line| line.contains(" o "))
        .find_map(|it| it.split('|').nth(3)?.trim().parse().ok());
    let mut config = format!(
        "part={}\nflow_target={}\nclock={}\n",
        row["device"],
        row["flow"],
        slack.unwrap_or(7.3) / 0.73
    );
    if let Some((_, last)) = log.rsplit_once("config_compile -pipeline_loops ") {
        config += &format!("syn.compile.pipeline_loops={}\n", last.split_whitespace().next().unwrap_or("64"));
    }
    let sources =
        files(&folder).into_iter().filter(|path| path.extension().is_some_and(|it| it == "cpp" || it == "c"));
    let sources: Vec<_> = sources.collect();
    let whole: String =
        sources.iter().filter_map(|it| Some(format!("#include {:?}\n", it.file_name()?))).collect();
    // Only the files that a report cites are kept. Without the top's, each is taken to have a kernel of its name.
    let defines = |name: &str| sources.iter().any(|it| text(it).contains(&format!(" {name}(")));
    let stems =
        sources.iter().filter_map(|it| it.file_stem()?.to_str()).filter(|it| defines(it)).map(String::from);
    let tops = if defines(top) { vec![top.into()] } else { stems.collect() };
    if !defines(top) {
        // Its interface pragmas are lost with it, so each pointer is given a port as in the IP flow.
        config += "flow_target=vitis\nsyn.interface.m_axi_latency=0\nsyn.interface.m_axi_max_widen_bitwidth=0\n\
                   syn.interface.m_axi_auto_max_ports=1\n";
    }
    let owner = row["id"].rsplit_once('-').map_or("", |(owner, _)| owner);
    std::fs::write(scratch, config + &text(&arguments.folder.join(format!("{owner}.cfg"))))
        .expect("a scratch file");
    let settings = HlsConfig::read(scratch)?.settings;
    let design = Input::from_text(
        folder.join("whole.cpp"),
        STANDARD_HEADERS.to_owned() + &whole,
        Flags { tops, ..Flags::default() },
    )
    .read(Dialect::Xilinx)?;
    let analysis = analyze(&design, &settings, &Workload::default(), None)?;
    Ok((design, analysis))
}

/// The interval of the pipelined loop that a report names, and its text. A flattened nest has the names of all its loops.
fn interval(design: &Design, analysis: &Analysis, name: &str, trips: &str) -> Option<(Option<u64>, String)> {
    let names = |stmt: StmtId| {
        let line = design.unit.place(design[stmt].tokens.first).line;
        let labels = design[stmt]
            .labels
            .iter()
            .filter_map(|it| if let LabelKind::Named(it) = &it.kind { Some(it) } else { None });
        let unnumbered = name.trim_end_matches(|it: char| it.is_ascii_digit());
        labels.into_iter().any(|label| name == label || name.ends_with(&format!("_{label}")))
            || unnumbered.ends_with(&format!("VITIS_LOOP_{line}_"))
    };
    let named = design.loops().map(|(stmt, _)| stmt).filter(|&stmt| names(stmt));
    let candidates = named.map(|stmt| {
        let place = design.unit.place(design[stmt].tokens.first);
        let own = analysis.loops.iter().find(|it| it.place == place);
        let divides = own.and_then(|it| trips.parse::<u64>().ok()?.checked_rem(it.trips?)) == Some(0);
        let interval = own.filter(|it| it.form == Form::Pipelined).and_then(|it| it.estimated_ii);
        let source = String::from_utf8_lossy(&design.unit.written_text(design[stmt].tokens))
            .split_whitespace()
            .collect();
        (divides, interval, source)
    });
    let mut candidates: Vec<(_, _, String)> = candidates.collect();
    // A label that several functions use is told apart by its trips, or else left out.
    if candidates.len() > 1 {
        candidates.retain(|(divides, ..)| *divides);
        candidates.dedup_by_key(|(_, interval, _)| *interval);
    }
    candidates.pop().filter(|_| candidates.is_empty()).map(|(_, interval, source)| (interval, source))
}

pub fn measure(arguments: &Arguments) {
    let (loops, bursts, scratch) = (
        arguments.table("loops.tsv"),
        arguments.table("bursts.tsv"),
        tempfile::NamedTempFile::new().unwrap(),
    );
    // By text and real result, with whether the model agrees.
    let (mut intervals, mut accesses) =
        (BTreeMap::<(String, u64), bool>::new(), BTreeMap::<(String, bool), bool>::new());
    let (mut are_read, mut are_placed) = (Vec::new(), Vec::new());
    for row in arguments
        .table("designs.tsv")
        .iter()
        .filter(|it| it["source_matches"] == "yes" && arguments.takes(&it["id"]))
    {
        let id = &row["id"];
        let read = read(arguments, row, scratch.path())
            .inspect_err(|fault| println!("  {id}: {}", fault.message))
            .ok();
        are_read.push(read.as_ref().is_some_and(|(design, _)| design.errors.is_empty()));
        let Some((design, analysis)) = read else { continue };
        design
            .errors
            .iter()
            .take(arguments.each.into())
            .for_each(|error| println!("  {id}: {}", error.message));
        for looped in loops.iter().filter(|it| it["id"] == *id && it["pipelined"] == "yes") {
            let found = interval(&design, &analysis, &looped["loop"], &looped["trips"])
                .zip(looped["ii"].parse().ok());
            are_placed.push(found.is_some());
            let Some(((own, source), real)) = found else { continue };
            let is_new = !intervals.contains_key(&(source.clone(), real));
            if !*intervals.entry((source, real)).or_insert(own == Some(real)) && is_new && arguments.each {
                println!("  {id} {}: II {real}, estimated {own:?}", looped["loop"]);
            }
        }
        // An access bursts if any row says so. Rows whose line does not name their variable are misplaced.
        let mut real = BTreeMap::<_, bool>::new();
        let is_placed = |it: &&Row| {
            !it["variable"].is_empty() && it["source"].contains(&format!("{}[", it["variable"]))
                || (it["source"].contains("mem") && it["source"].contains(&it["variable"]))
        };
        for it in bursts
            .iter()
            .filter(|it| {
                it["id"] == *id
                    && it["status"] != "Widen Fail"
                    && ["read", "write"].contains(&&*it["direction"])
            })
            .filter(is_placed)
        {
            *real.entry((&it["file"], &it["line"], &it["direction"], &it["source"])).or_default() |=
                it["status"] != "Fail";
        }
        for ((file, line, direction, source), real) in real {
            let mut own = analysis.accesses.iter().filter(|it| {
                it.place.path.ends_with(file)
                    && it.place.line.to_string() == *line
                    && it.is_store == (direction == "write")
            });
            let own = own.next().map(|first| first.bursts || own.any(|it| it.bursts));
            let key = (format!("{direction} {source}"), real);
            let is_new = !accesses.contains_key(&key);
            if !*accesses.entry(key).or_insert(own == Some(real)) && is_new && arguments.each {
                println!("  {id} {file}:{line} {direction}: bursts {real}, estimated {own:?}: {source}");
            }
        }
    }
    println!(
        "designs read without an error: {}; pipelined loops placed in their source: {}",
        share(are_read),
        share(are_placed)
    );
    println!("exact interval: {}", share(intervals.values().copied()));
    println!(
        "  of those above 1: {}",
        share(intervals.iter().filter(|((_, real), _)| *real > 1).map(|(_, &it)| it))
    );
    println!("  always \"II 1\" would score {}", share(intervals.keys().map(|&(_, real)| real == 1)));
    println!("burst status: {}", share(accesses.values().copied()));
    println!(
        "  of those that fail: {}",
        share(accesses.iter().filter(|((_, real), _)| !real).map(|(_, &it)| it))
    );
    println!("  always \"bursts\" would score {}", share(accesses.keys().map(|&(_, real)| real)));
}
