//! Decides which rewrites for speed a port to C++ keeps: those that the cost model says pay.
//!
//! The program is ported with all of them, and then without each rule that acted. Kernels are weighed one by
//! one, so the number of ports grows with the rules and not with the kernels. Nothing here runs a check.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::cpp::{self, Package};
use crate::dialect::{Design, Dialect};
use crate::estimate::{Estimate, Settings, Sizes};
use crate::finding::Finding;
use crate::rules::Options;
use crate::rules::engine::{RESTRUCTURE, Rewrites};
use crate::sema::{FunctionId, StmtKind, VarId};
use crate::source::{Diagnostic, Level, Place};

/// A rewrite costs its reader some effort, so it must save one cycle in this many.
const LEAST_GAIN: u64 = 50;

/// The two forms of one port.
pub(super) struct Forms {
    pub literal: Package,
    /// None if no rewrite applies or pays.
    pub restructured: Option<Package>,
    /// The rewrites that it was made without.
    pub declined: Rewrites,
}

/// What one kernel of the original takes in a port.
#[derive(Clone, Copy, Default)]
struct Demand {
    cycles: u64,
    on_chip_bytes: u64,
}

/// By the names of the original's kernels.
type Demands<'a> = BTreeMap<&'a str, Demand>;

struct Trial<'a> {
    package: Package,
    /// None if the port does not compile, or leaves something for a person.
    demands: Option<Demands<'a>>,
}

struct Weighing<'a> {
    original: &'a Design,
    options: &'a Options,
    sizes: Sizes,
}

pub(super) fn forms(original: &Design, options: &Options) -> Result<Forms, Diagnostic> {
    let mut declined = Rewrites::new();
    let with_all = match cpp::port(original, options) {
        Ok(literal) if literal.rewrites.is_empty() => {
            return Ok(Forms { literal, restructured: None, declined });
        }
        Err(fault) if options.literal => return Err(fault),
        other => other.ok(),
    };
    let sizes = Sizes { ignores_hints: true, ..Sizes::nominal(original.runnable()?) };
    let weighing = Weighing { original, options, sizes };
    let literal = weighing.trial(cpp::port(original, &Options { literal: true, ..options.clone() })?);
    let Trial { package: mut literal, demands: Some(baseline) } = literal else {
        return Ok(Forms { literal: literal.package, restructured: None, declined });
    };
    let (mut restructured, notes) =
        weighing.choose(with_all.map(|it| weighing.trial(it)), &baseline, &mut declined);
    restructured.iter_mut().chain([&mut literal]).for_each(|it| it.findings.extend(notes.iter().cloned()));
    Ok(Forms { literal, restructured, declined })
}

impl<'a> Weighing<'a> {
    /// Gives the port with the rewrites that pay, if any does, and a finding for each that was left out.
    fn choose(
        &self,
        with_all: Option<Trial<'a>>,
        literal: &Demands,
        declined: &mut Rewrites,
    ) -> (Option<Package>, Vec<Finding>) {
        let Some(mut best) = with_all else { return (None, vec![self.fault("cannot be read")]) };
        let mut notes = Vec::from_iter(best.demands.is_none().then(|| self.fault("does not compile")));
        let mut weighed = BTreeSet::new();
        // Leaving one rule out may let another act.
        while let Some(rule) = best.package.rewrites.iter().map(|it| it.1).find(|&it| weighed.insert(it)) {
            let own = Rewrites::from_iter(best.package.rewrites.iter().filter(|it| it.1 == rule).cloned());
            let Some(without) = self.port_without(&(&*declined | &own)) else { continue };
            let mut idle = Rewrites::new();
            for rewrite in &own {
                let kernel = self.owner(&rewrite.0);
                let [with, without] = [&best, &without].map(|it| it.demands.as_ref()?.get(kernel).copied());
                if let Some(why) = self.objection(with, without, literal.get(kernel)) {
                    notes.push(self.note(kernel, format!("`{rule}` was not applied to `{kernel}`: {why}")));
                    idle.insert(rewrite.clone());
                }
            }
            declined.extend(idle.iter().cloned());
            match idle.len() {
                0 => {}
                all if all == own.len() => best = without,
                _ => best = self.port_without(declined).unwrap_or(best),
            }
        }
        // Rewrites that each pay beside the others may still lose together.
        let loses = |(name, _): &&(String, _)| {
            let kernel = self.owner(name);
            let with = best.demands.as_ref().and_then(|all| all.get(kernel).copied());
            let why = self.objection(with, literal.get(kernel).copied(), literal.get(kernel));
            notes.extend(why.iter().map(|why| self.note(kernel, format!("`{kernel}` stays literal: {why}"))));
            why.is_some()
        };
        let losers = Vec::from_iter(best.package.rewrites.iter().filter(loses).map(|it| it.0.clone()));
        let rules = super::all_rules();
        declined.extend(losers.iter().flat_map(|name| rules.iter().map(|rule| (name.clone(), rule.name))));
        let best = if losers.is_empty() { Some(best) } else { self.port_without(declined) };
        notes.dedup();
        let best = best.filter(|it| it.demands.is_some() && !it.package.rewrites.is_empty());
        (best.map(|it| it.package), notes)
    }

    /// Why a kernel is better off `without` some rewrites than `with` them.
    fn objection(
        &self,
        with: Option<Demand>,
        without: Option<Demand>,
        literal: Option<&Demand>,
    ) -> Option<String> {
        let Some(with) = with else { return Some("the port would not compile".into()) };
        let (without, budget) = (without?, self.options.on_chip_budget);
        let added = with.on_chip_bytes.saturating_sub(literal?.on_chip_bytes);
        if added > budget && without.on_chip_bytes < with.on_chip_bytes {
            return Some(format!("it would add {added} bytes on chip, and `--on-chip-budget` is {budget}"));
        }
        (with.cycles >= without.cycles - without.cycles / LEAST_GAIN)
            .then(|| "by the estimate, it would be no faster".into())
    }

    fn port_without(&self, declined: &Rewrites) -> Option<Trial<'a>> {
        let mut options = self.options.clone();
        options.tuning.declined.extend(declined.iter().cloned());
        Some(self.trial(cpp::port(self.original, &options).ok()?))
    }

    fn trial(&self, package: Package) -> Trial<'a> {
        let is_whole = !package.findings.iter().any(Finding::is_manual);
        let port = is_whole.then(|| package.input(Path::new("")).read(Dialect::Xilinx).ok()).flatten();
        let demands = port.filter(|port| port.errors.is_empty()).map(|port| {
            let settings = Settings::new(port.dialect).linked(&port, &package.link);
            let mut demands = Demands::new();
            let sizes = self.sizes.for_port(self.original, &port);
            for it in Estimate::of(&port, &settings, &sizes).kernels {
                let own = demands.entry(self.owner(&port[it.kernel].name)).or_default();
                own.cycles = own.cycles.max(it.cycles);
                own.on_chip_bytes = own.on_chip_bytes.max(on_chip_bytes(&port, it.kernel));
            }
            demands
        });
        Trial { package, demands }
    }

    /// The original's name for a kernel. A port only adds to the end of a name.
    fn owner(&self, name: &str) -> &'a str {
        let names = self.original.kernels().map(|(_, kernel)| &kernel.name[..]);
        names.filter(|own| name.starts_with(own)).max_by_key(|own| own.len()).unwrap_or_default()
    }

    fn note(&self, kernel: &str, message: String) -> Finding {
        let (original, mut kernels) = (self.original, self.original.kernels());
        let place =
            kernels.find(|(_, it)| it.name == kernel).map(|(_, it)| original.unit.place(it.name_token));
        Finding::new(RESTRUCTURE.name, Level::Note, place.unwrap_or_else(|| top_of(original)), message)
    }

    fn fault(&self, what: &str) -> Finding {
        own_fault(top_of(self.original), format!("a rewrite for speed was left out, since its result {what}"))
    }
}

pub(super) fn top_of(original: &Design) -> Place {
    Place::top_of(&original.unit.sources[original.unit.main].path)
}

pub(super) fn own_fault(place: Place, message: String) -> Finding {
    Finding::new(RESTRUCTURE.name, Level::Warning, place, message)
        .help("the fault is hlsport's own: please report it with this kernel")
}

/// The bytes of the arrays and FIFOs in a kernel, with those of a helper once for each call.
fn on_chip_bytes(port: &Design, kernel: FunctionId) -> u64 {
    let bodies = port.facts().trace(kernel).frames.values().filter_map(|frame| port[frame.function].body);
    let declared = bodies.flat_map(|body| port.stmts_in(body)).flat_map(|stmt| match port[stmt].kind {
        StmtKind::Declaration(id) => &port[id].vars[..],
        _ => &[],
    });
    let bytes = |&var: &VarId| {
        let (element, extents) = port.types.dimensions(port[var].ty);
        let depth = || port.declared_depth(var).and_then(|it| u64::try_from(it.value?).ok()).unwrap_or(0);
        let each = match port.types.channel_element(element) {
            Some(token) => port.types.size(token).saturating_mul(depth()),
            None if extents.is_empty() => 0,
            None => port.types.size(element),
        };
        extents.into_iter().fold(each, u64::saturating_mul)
    };
    declared.map(bytes).fold(0, u64::saturating_add)
}
