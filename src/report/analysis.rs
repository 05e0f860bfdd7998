//! An analysis as the tables and fields of a report.

use super::{Bar, Details, Table};
use crate::analyze::Analysis;
use crate::analyze::dataflow::{Basis, Channel, Firing};
use crate::estimate::Basis as TripBasis;
use crate::source::Place;

/// The places that the first table lists.
const MOST_COSTS: usize = 5;

/// The name under which a value appears in JSON.
fn word(value: impl serde::Serialize) -> String {
    serde_json::json!(value).as_str().unwrap_or_default().into()
}

fn number(value: Option<u64>) -> String {
    value.map_or("-".into(), |value| value.to_string())
}

impl Analysis {
    /// Lines of files other than `main` are shown with their file's name.
    pub fn details(&self, main: &std::path::Path) -> Details {
        let line = |place: &Place| match place.path.file_name().filter(|_| place.path != main) {
            Some(name) => format!("{}:{}", name.to_string_lossy(), place.line),
            None => place.line.to_string(),
        };
        let loops = self.loops.iter().map(|it| {
            let carried: Vec<_> = it.dependences.iter().map(|it| &it.text[..]).collect();
            [
                it.kernel.clone(),
                line(&it.place),
                format!("{}{}", "· ".repeat(it.depth.min(8)), word(it.form)),
                number(it.trips),
                word(it.trips_basis),
                number(it.estimated_ii),
                number(it.estimated_depth),
                number(Some(it.estimated_cycles).filter(|&cycles| cycles > 0)),
                carried.join(", "),
                it.limited_by.clone().unwrap_or_default(),
            ]
        });
        let costs = self
            .costs
            .iter()
            .take(MOST_COSTS)
            .filter(|it| it.estimated_cycles >= self.estimated_cycles / 100);
        let costs = costs.map(|it| {
            let [cause, advice] =
                [it.limited_by.as_deref(), it.advice].map(|text| text.unwrap_or_default().into());
            let place = format!(
                "{} {}",
                if it.is_loop { "loop in line" } else { "outside loops, line" },
                line(&it.place)
            );
            [it.kernel.clone(), place, it.estimated_cycles.to_string(), cause, advice]
        });
        let arrays = self.arrays.iter().map(|it| {
            let (ty, banks) =
                (format!("{} {}", it.space, it.ty), number(Some(it.banks).filter(|&banks| banks > 0)));
            [
                it.name.clone(),
                line(&it.place),
                ty,
                it.bytes.to_string(),
                it.hints.join("; "),
                word(it.estimated_storage),
                banks,
            ]
        });
        let accesses = self.accesses.iter().map(|it| {
            let text: String = it
                .text
                .chars()
                .enumerate()
                .take(49)
                .map(|(at, it)| if at == 48 { '…' } else { it })
                .collect();
            let kind = if it.is_store { "store" } else { "load" };
            [
                it.kernel.clone(),
                line(&it.place),
                kind.into(),
                text,
                it.copies.to_string(),
                it.bytes.to_string(),
                word(it.pattern),
                it.estimated_unit.into(),
                it.width_bits.to_string(),
                it.obstacle.map(|obstacle| obstacle.to_string()).unwrap_or_default(),
            ]
        });
        let patterns = ["atomic", "multi_pass", "kernel_to_kernel"].into_iter().flat_map(|pattern| {
            let name = || pattern.replace('_', "-");
            let lines = self.pattern_lines.iter().filter(|it| it.pattern == pattern);
            let mut rows: Vec<_> =
                lines.map(|it| [name(), "yes".into(), line(&it.place), it.message.clone()]).collect();
            rows.extend(rows.is_empty().then(|| [name(), "no".into(), String::new(), String::new()]));
            rows
        });
        let is_constant =
            self.loops.iter().all(|it| it.trips.is_none() || it.trips_basis == TripBasis::Constant);
        let sizes = if is_constant { String::new() } else { format!(", for {}", self.estimated_on) };
        let mut tables = vec![
            Table::of(
                format!(
                    "An estimated {} cycles on {}{sizes}. Most go here",
                    self.estimated_cycles, self.estimated_for
                ),
                ["kernel", "place", "cycles", "limited by", "what to do"],
                costs,
            ),
            Table::of(
                "Loops (II, depth and cycles are estimates)",
                ["kernel", "line", "form", "trips", "from", "II", "depth", "cycles", "carries", "limited by"],
                loops,
            ),
            Table::of(
                "Arrays (the storage is an estimate)",
                ["array", "line", "type", "bytes", "hints", "storage", "banks"],
                arrays,
            ),
            Table::of(
                format!(
                    "Global memory after unrolling: {} load(s), {} store(s) (the unit is an estimate)",
                    self.global_loads, self.global_stores
                ),
                [
                    "kernel",
                    "line",
                    "kind",
                    "access",
                    "copies",
                    "bytes",
                    "pattern",
                    "unit",
                    "bits",
                    "no burst, since",
                ],
                accesses,
            ),
            Table::of(
                "Patterns",
                ["pattern", "found", "line", "where"],
                patterns.filter(|_| self.model.is_some()),
            ),
            Table::of(
                "Predicted execution model",
                ["model", "why"],
                self.model.map(|model| [word(model), self.model_reason.clone()]).into_iter(),
            ),
            channel_table(&self.channels),
            self.period_table(),
        ];
        tables.retain(|table| !table.rows.is_empty());
        let fields = serde_json::json!(self).as_object().cloned().unwrap_or_default();
        Details { fields, tables, bars: self.bars(line) }
    }

    fn bars(&self, line: impl Fn(&Place) -> String) -> Vec<Bar> {
        let rest = self.costs.iter().filter(|it| !it.is_loop).map(|it| Bar {
            label: format!("{}, outside loops", it.kernel),
            depth: 0,
            cycles: it.estimated_cycles,
            own_cycles: it.estimated_cycles,
            remark: it.limited_by.clone().unwrap_or_default(),
        });
        let loops = self.loops.iter().filter(|it| it.estimated_cycles > 0).map(|it| {
            let interval = it.estimated_ii.map(|interval| format!("II {interval}"));
            let remarks: Vec<_> =
                [Some(word(it.form)), interval, it.limited_by.clone()].into_iter().flatten().collect();
            Bar {
                label: format!("{}, line {}", it.kernel, line(&it.place)),
                depth: it.depth,
                cycles: it.estimated_cycles,
                own_cycles: it.own_cycles,
                remark: remarks.join(", "),
            }
        });
        loops.chain(rest).collect()
    }

    fn period_table(&self) -> Table {
        let list = |firings: &[Firing]| {
            let each = firings.iter().map(|Firing { kernel, times }| format!("{kernel} x{times}"));
            each.collect::<Vec<_>>().join(", ")
        };
        let rows = [("repetition vector", &self.dataflow.repetitions), ("schedule", &self.dataflow.schedule)];
        let rows = rows
            .into_iter()
            .filter(|(_, firings)| !firings.is_empty())
            .map(|(name, firings)| [name.into(), list(firings)]);
        Table::of("Synchronous dataflow", ["one period", "firings"], rows)
    }
}

fn channel_table(channels: &[Channel]) -> Table {
    let rows = channels.iter().map(|it| {
        let basis = match it.basis {
            Basis::Fixed => "fixed rates, per firing",
            Basis::Measured => "measured by running",
            Basis::Open => "an end is outside",
            Basis::Unknown => "no depth is known",
        };
        let least = number(Some(it.min_depth).filter(|_| it.basis != Basis::Unknown));
        let [written, read, declared] = [it.produced, it.consumed, it.declared_depth].map(number);
        [
            it.name.clone(),
            it.writers.join(", "),
            it.readers.join(", "),
            written,
            read,
            it.initial_tokens.to_string(),
            declared,
            least,
            basis.into(),
        ]
    });
    Table::of(
        "Channels",
        ["channel", "from", "to", "written", "read", "initial", "depth", "least depth", "basis"],
        rows,
    )
}
