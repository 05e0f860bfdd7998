//! Measures how the processor time and the memory of each command grow with ten times the source.
//!
//! `cargo bench --bench scaling [-- [WORD...] [xFACTOR]]` takes the shapes and the commands that the words
//! name, or else all. `x10` makes both programs ten times as large.

#![allow(dead_code, reason = "it uses only part of the timing module")]

mod shapes;
#[path = "../timing/mod.rs"]
mod timing;

use std::path::Path;

use shapes::{HEAD, LAUNCH, SHAPES};
use timing::{Cost, LONGEST, cost, hlsport};

/// The bar for ten times the source.
const MOST_GROWTH: f64 = 12.0;

/// Each with its name. The ones that take a port come after the one that writes it.
const COMMANDS: &[(&str, &str)] = &[
    ("vitis", "intel2xilinx k.cl --no-check --force -o vitis.cl"),
    ("sdaccel", "intel2xilinx k.cl --no-check --target sdaccel"),
    ("cpp", "intel2xilinx k.cl --no-check --force --target vitis-cpp -o cpp"),
    ("back", "xilinx2intel vitis.cl --no-check"),
    ("cpp-back", "xilinx2intel cpp/k.cpp --no-check"),
    ("check", "check k.cl vitis.cl"),
    ("cpp-check", "check k.cl cpp/k.cpp"),
    ("run", "run k.cl --force --launch job.toml --out results"),
    ("analyze", "analyze k.cl"),
    ("optimize", "optimize k.cl --no-check"),
    ("portable", "portable k.cl --no-check"),
    ("sweep", "sweep k.cl --no-check --vary SIZE=1,2"),
    ("host", "host k.cl --launch job.toml --vendor xilinx"),
];

fn main() {
    let words = timing::arguments();
    let factor: f64 = words.iter().find_map(|word| word.strip_prefix('x')?.parse().ok()).unwrap_or(1.0);
    let is_named = |name: &str| words.iter().any(|word| word == name);
    let all_shapes = !SHAPES.iter().any(|shape| is_named(shape.name));
    let all_commands = !COMMANDS.iter().any(|(name, _)| is_named(name));
    println!(
        "{:<11} {:<10} {:>9} {:>6} {:>6} {:>6}  exit",
        "shape", "command", "time (s)", "times", "MB", "times"
    );
    let (mut rows, mut misses, mut worst) = (0, 0, [0.0f64; 2]);
    for shape in SHAPES.iter().filter(|shape| all_shapes || is_named(shape.name)) {
        let count = (shape.count as f64 * factor) as usize;
        let folders = [count / 10, count].map(|count| {
            let folder = tempfile::tempdir().unwrap();
            std::fs::write(folder.path().join("k.cl"), [HEAD, &(shape.text)(count)].concat()).unwrap();
            std::fs::write(folder.path().join("job.toml"), LAUNCH).unwrap();
            folder
        });
        for (name, line) in COMMANDS.iter().filter(|(name, _)| all_commands || is_named(name)) {
            let [small, large] = folders.each_ref().map(|folder| measure(folder.path(), line));
            let growth = [large.processor / small.processor, large.megabytes / small.megabytes];
            let is_miss = growth.iter().any(|&times| times > MOST_GROWTH);
            println!(
                "{:<11} {name:<10} {:>9.3} {:>6.1} {:>6.0} {:>6.1}  {}{}",
                shape.name,
                large.processor,
                growth[0],
                large.megabytes,
                growth[1],
                large.status.map_or("stopped".into(), |status| status.to_string()),
                if is_miss { "  over the bar" } else { "" },
            );
            (rows, misses) = (rows + 1, misses + usize::from(is_miss));
            worst = [0, 1].map(|index| worst[index].max(growth[index]));
        }
    }
    println!(
        "{misses} of {rows} grow more than {MOST_GROWTH} times; the most is {:.1} in time and {:.1} in memory",
        worst[0], worst[1]
    );
}

fn measure(folder: &Path, line: &str) -> Cost {
    cost(hlsport().current_dir(folder).args(line.split(' ')), LONGEST)
}
