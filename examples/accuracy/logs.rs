//! Which loops reach an interval of 1 and which accesses burst, by the logs of both vendors' OpenCL compilers.
//! The folder has `device/NAME.cl`, `reportIntel/NAME/` and `reportXilinx/logs/NAME/`.

use hlsport::Flags;
use hlsport::analyze::{Analysis, Workload, analyze};
use hlsport::dialect::{Dialect, Input};
use hlsport::estimate::{Form, HlsConfig, Settings};
use serde_json::Value;

use crate::{Arguments, between, files, share, text};

/// What is compared, with whether the two agree.
type Answers = Vec<(String, bool)>;

/// A node of one of Intel's reports, and all below it.
fn nodes(root: &Value) -> Vec<&Value> {
    let children = ["nodes", "children"].into_iter().filter_map(|name| root[name].as_array()).flatten();
    std::iter::once(root).chain(children.flat_map(nodes)).collect()
}

fn intel(analysis: &Analysis, folder: &std::path::Path) -> [Answers; 2] {
    let report = |name| {
        serde_json::from_str::<Value>(&text(&folder.join(name)).replace(['\n', '\t'], " "))
            .unwrap_or_default()
    };
    let (loops, units) = (report("loops.json"), report("mav.json"));
    let line = |node: &Value| node["debug"][0][0]["line"].as_u64().unwrap_or(0) as u32;
    // An outer loop's interval is given as ">=1", which tells nothing.
    let intervals =
        nodes(&loops).into_iter().filter(|node| node["data"][0] == "Yes" && node["data"][1] != ">=1");
    let intervals = intervals.map(|node| {
        let own = analysis.loops.iter().find(|it| it.place.line == line(node)).and_then(|it| it.estimated_ii);
        let is_one = ["1", "~1"].iter().any(|&it| node["data"][1] == it);
        (format!("loop in line {}: {own:?} for {}", line(node), node["data"][1]), (own == Some(1)) == is_one)
    });
    let is_global =
        |node: &&Value| node["details"][0]["Type"].as_str().is_some_and(|it| !it.contains("ipelined"));
    let accesses = nodes(&units)
        .into_iter()
        .filter(|it| it["name"] == "Load" || it["name"] == "Store")
        .filter(is_global);
    let accesses = accesses.map(|node| {
        let width = node["details"][0]["Width"].as_str().unwrap_or_default();
        let mut own = analysis
            .accesses
            .iter()
            .filter(|it| it.place.line == line(node) && it.is_store == (node["name"] == "Store"));
        (format!("{} in line {}, {width}", node["name"], line(node)), own.any(|it| it.bursts))
    });
    [intervals.collect(), accesses.collect()]
}

fn xilinx(analysis: &Analysis, folder: &std::path::Path) -> [Answers; 2] {
    let (mut intervals, mut accesses) = (Answers::new(), Answers::new());
    for path in files(folder) {
        let Some(kernel) = path.file_name().and_then(|it| it.to_str()?.strip_suffix("_vivado_hls.log"))
        else {
            continue;
        };
        let log = text(&path);
        let real: Vec<_> = log.lines().filter_map(|line| between(line, "Final II = ", ",")).collect();
        let own: Vec<_> =
            analysis.loops.iter().filter(|it| it.kernel == kernel && it.form == Form::Pipelined).collect();
        // The log does not place its loops, so they are matched in order. Those over work-items are not listed here.
        let slow_items = analysis.costs.iter().any(|it| it.kernel == kernel && it.limited_by.is_some());
        for (at, &real) in real.iter().enumerate() {
            let is_one = own.get(at).map_or(!slow_items, |it| it.estimated_ii == Some(1));
            intervals.push((format!("pipeline {at} of {kernel}: {real}"), is_one == (real == "1")));
        }
        for access in analysis.accesses.iter().filter(|it| it.kernel == kernel) {
            let wanted = if access.is_store { "Burst write" } else { "Burst read" };
            let around = analysis
                .loops
                .iter()
                .rfind(|it| it.place.line <= access.place.line)
                .map_or(0, |it| it.place.line);
            let real =
                log.lines().any(|line| line.contains(wanted) && line.contains(&format!(".cl:{around}:")));
            accesses.push((
                format!("{} in line {}: {real}", access.text, access.place.line),
                real == access.bursts,
            ));
        }
    }
    [intervals, accesses]
}

pub fn measure(arguments: &Arguments) {
    let config = HlsConfig::read(&arguments.folder.join("hls.cfg")).map(|config| config.settings);
    for settings in [Settings::new(Dialect::Intel), config.unwrap_or(Settings::new(Dialect::Xilinx))] {
        let mut all = [Vec::new(), Vec::new()];
        for path in files(&arguments.folder.join("device")) {
            let name = path.file_name().and_then(|it| it.to_str()?.strip_suffix(".cl"));
            let Some(name) = name.filter(|name| arguments.takes(name)) else { continue };
            let design =
                Input::open(&path, Flags::default()).and_then(|input| input.read(settings.vendor)).unwrap();
            let analysis = analyze(&design, &settings, &Workload::default(), None).unwrap();
            let answers = match settings.vendor {
                Dialect::Intel => {
                    intel(&analysis, &arguments.folder.join(format!("reportIntel/{name}/reports/lib/json")))
                }
                _ => xilinx(&analysis, &arguments.folder.join("reportXilinx/logs").join(name)),
            };
            for (all, answers) in all.iter_mut().zip(answers) {
                answers
                    .iter()
                    .filter(|(_, agrees)| !agrees)
                    .for_each(|(what, _)| println!("  {name}: wrong for {what}"));
                all.extend(answers.into_iter().map(|(_, agrees)| agrees));
            }
        }
        let [intervals, bursts] = all.map(share);
        println!(
            "{}: whether a loop reaches II 1: {intervals}; whether an access bursts: {bursts}",
            settings.vendor
        );
    }
}
