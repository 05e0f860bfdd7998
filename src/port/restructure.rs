//! Decides which rewrites for speed a port to C++ keeps: those that the cost model says pay.
//!
//! The program is ported with all of them, and then drafted without each rule that acted. Kernels are weighed one
//! by one, so the number of drafts grows with the rules and not with the kernels. Nothing here runs a check.

mod widen;

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use rayon::prelude::*;
use sha2::{Digest, Sha256};

use crate::cpp::{Draft, Package, Porter};
use crate::dialect::Design;
use crate::dialect::graph::original_kernel;
use crate::estimate::{KernelEstimate, Settings, Sizes};
use crate::finding::Finding;
use crate::rules::engine::{RESTRUCTURE, Rewrites, Tuning};
use crate::rules::{Options, memory};
use crate::sema::{FunctionId, StmtKind, VarId};
use crate::source::{Diagnostic, Level, Place};

/// A rewrite costs its reader some effort, so it must save one cycle in this many.
const LEAST_GAIN: u64 = 50;
/// The rules that are weighed side by side. Once one is declined, the drafts for those after it are of no use.
/// It does not follow the number of cores, so that the port cannot.
const RULES_AT_ONCE: usize = 2;

/// The port with the rewrites that pay. It is the literal one if none does.
pub(super) struct Choice {
    pub package: Package,
    /// With the rewrites that it was made without, for which `notes` give the reasons.
    pub tuning: Tuning,
    pub notes: Vec<Finding>,
}

/// What one kernel of the original takes in a port.
#[derive(Clone, Copy, Default)]
struct Demand {
    cycles: u64,
    on_chip_bytes: u64,
    operators: u64,
}

/// One kernel of the original in some port.
#[derive(Clone)]
struct Version {
    rewrites: Rewrites,
    /// None if the port does not compile, or leaves something for a person.
    demand: Option<Demand>,
}

impl Version {
    fn made_by(&self, rule: &str) -> Rewrites {
        self.rewrites.iter().filter(|it| it.1 == rule).cloned().collect()
    }
}

/// By the names of the original's kernels.
type Versions<'a> = BTreeMap<&'a str, Version>;

pub(super) struct Weighing<'a> {
    original: &'a Design,
    options: &'a Options,
    porter: Porter<'a>,
    sizes: OnceLock<Sizes>,
    /// What has been estimated, by the kernel and its rewrites.
    demands: Mutex<BTreeMap<(&'a str, Rewrites), Demand>>,
    /// The same by a digest of the source and link settings of a port, since other options often give the same text.
    by_text: Mutex<BTreeMap<[u8; 32], BTreeMap<String, Demand>>>,
    literal: OnceLock<Versions<'a>>,
}

impl<'a> Weighing<'a> {
    pub fn new(original: &'a Design, options: &'a Options) -> Result<Self, Diagnostic> {
        let (porter, (sizes, demands, by_text, literal)) =
            (Porter::new(original, options)?, Default::default());
        Ok(Self { original, options, porter, sizes, demands, by_text, literal })
    }

    /// A port that nothing has been weighed for.
    pub fn port(&self, options: &Options, notes: &[Finding]) -> Result<Package, Diagnostic> {
        let mut package = self.porter.port(options)?;
        package.findings.extend(notes.iter().cloned());
        Ok(package)
    }

    pub fn literal_port(&self, notes: &[Finding]) -> Result<Package, Diagnostic> {
        self.port(&Options { literal: true, ..self.options.clone() }, notes)
    }

    /// Chooses among the rewrites that `options` allow, and widens the kernels that these leave slow.
    pub fn choose(&self, options: &Options) -> Result<Choice, Diagnostic> {
        let narrow = self.choose_rewrites(options)?;
        let Some(widened) = self.widened(options, &narrow) else { return Ok(narrow) };
        // What has been estimated holds for one set of widths.
        let estimated = std::mem::take(&mut *lock(&self.demands));
        let choice = self.choose_rewrites(&widened);
        *lock(&self.demands) = estimated;
        choice
    }

    fn choose_rewrites(&self, options: &Options) -> Result<Choice, Diagnostic> {
        let (mut options, mut notes) = (options.clone(), Vec::new());
        let given = options.tuning.declined.len();
        // Without inactive branches a draft costs as much as the port, which may well be the one to keep.
        let is_final = options.literal || self.original.unit.branches.iter().all(|it| it.taken);
        let first = if is_final {
            self.porter.port(&options)
        } else {
            self.porter.draft(&options).map(|it| self.porter.keep(it))
        };
        let fault = match &first {
            Ok(first) if first.rewrites.is_empty() => None,
            Ok(first) => self.weigh(first, &mut options, &mut notes),
            Err(_) => Some("cannot be read"),
        };
        let chosen = match first {
            Ok(first) if is_final && options.tuning.declined.len() == given => Ok(first),
            Ok(_) => self.porter.port(&options).and_then(|package| {
                // Only now have the inactive branches been ported.
                let is_sound = is_final || package.rewrites.is_empty() || read(&package).is_some();
                if is_sound { Ok(package) } else { self.literal_port(&[]) }
            }),
            Err(fault) => Err(fault),
        };
        let mut package = match chosen {
            Err(_) if !options.literal => self.literal_port(&[])?,
            chosen => chosen?,
        };
        notes.splice(..0, fault.map(|what| self.fault(what)));
        package.findings.extend(notes.iter().cloned());
        Ok(Choice { package, tuning: options.tuning, notes })
    }

    /// Declines in `options` the rewrites of `first` that do not pay, with a note for each. Tells what was wrong
    /// with that port, if a rewrite is to blame.
    fn weigh(
        &self,
        first: &Package,
        options: &mut Options,
        notes: &mut Vec<Finding>,
    ) -> Option<&'static str> {
        let rules = super::all_rules();
        let decline_all = |kernel: &str, rewrites: &Rewrites, options: &mut Options| {
            let names = rewrites.iter().map(|it| &it.0[..]).chain([kernel]);
            let all = names.flat_map(|name| rules.iter().map(move |rule| (name.to_owned(), rule.name)));
            options.tuning.declined.extend(all);
        };
        // Weighing a single rule shows what the literal port takes.
        let needs_literal =
            first.rewrites.iter().any(|it| Some(it.1) != first.rewrites.first().map(|it| it.1));
        let (mut kept, _) = rayon::join(
            || self.versions(first, |_, rewrites| !rewrites.is_empty()),
            || needs_literal.then(|| self.literal_versions()),
        );
        self.remember(&kept);
        let is_broken = kept.values().any(|it| it.demand.is_none());
        if is_broken && kept.keys().any(|kernel| self.literal(kernel).is_none()) {
            self.original.kernels().for_each(|(_, it)| decline_all(&it.name, &first.rewrites, options));
            return None;
        }
        let mut weighed = BTreeSet::new();
        // Leaving one rule out may let another act.
        loop {
            let mut listed = weighed.clone();
            let next =
                kept.values().flat_map(|it| &it.rewrites).map(|it| it.1).filter(|&it| listed.insert(it));
            let next = Vec::from_iter(next.take(RULES_AT_ONCE));
            if next.is_empty() {
                break;
            }
            let drafts: Vec<_> = next.par_iter().map(|rule| self.without(rule, &kept, options)).collect();
            for (rule, drafted) in next.into_iter().zip(drafts) {
                weighed.insert(rule);
                let Some((draft, mut versions)) = drafted else { continue };
                self.porter.keep(draft);
                self.remember(&versions);
                versions.retain(|&kernel, without| {
                    let why = self.objection(kernel, &[rule], kept[kernel].demand, without.demand);
                    let idle = kept[kernel].made_by(rule);
                    if let Some(why) = why.as_ref().filter(|_| !idle.is_empty()) {
                        notes.push(
                            self.note(kernel, format!("`{rule}` was not applied to `{kernel}`: {why}")),
                        );
                        options.tuning.declined.extend(idle);
                    }
                    why.is_some()
                });
                if !versions.is_empty() {
                    kept.extend(versions);
                    break;
                }
            }
        }
        // Rewrites that each pay beside the others may still lose together.
        for (kernel, version) in kept.iter().filter(|(_, it)| !it.rewrites.is_empty()) {
            let own = Vec::from_iter(version.rewrites.iter().map(|it| it.1));
            if let Some(why) = self.objection(kernel, &own, version.demand, self.literal(kernel)) {
                notes.push(self.note(kernel, format!("`{kernel}` stays literal: {why}")));
                decline_all(kernel, &version.rewrites, options);
            }
        }
        is_broken.then_some("does not compile")
    }

    /// Why a kernel is better off `without` some `rules` than `with` them.
    fn objection(
        &self,
        kernel: &'a str,
        rules: &[&str],
        with: Option<Demand>,
        without: Option<Demand>,
    ) -> Option<String> {
        let Some(with) = with else { return Some("the port would not compile".into()) };
        let (without, budget) = (without?, self.options.on_chip_budget);
        if with.on_chip_bytes > budget.max(without.on_chip_bytes) {
            let added = with.on_chip_bytes.saturating_sub(self.literal(kernel)?.on_chip_bytes);
            if added > budget {
                return Some(format!(
                    "it would add {added} bytes on chip, and `--on-chip-budget` is {budget}"
                ));
            }
        }
        // Single transfers cost a card more than the model knows, so bursts need only not lose.
        let margin = without.cycles / LEAST_GAIN;
        let has_bursts = rules.contains(&memory::RULE.name);
        (with.cycles
            >= if has_bursts { without.cycles.saturating_add(margin) } else { without.cycles - margin })
        .then(|| "by the estimate, it would be no faster".into())
    }

    /// What a kernel takes with no rewrite. Weighing its last rule may have shown that.
    fn literal(&self, kernel: &'a str) -> Option<Demand> {
        let known = lock(&self.demands).get(&(kernel, Rewrites::new())).copied();
        known.or_else(|| self.literal_versions().get(kernel)?.demand)
    }

    fn literal_versions(&self) -> &Versions<'a> {
        self.literal.get_or_init(|| {
            let draft = self.porter.draft(&Options { literal: true, ..self.options.clone() });
            draft.map(|draft| self.versions(&draft.package, |_, _| true)).unwrap_or_default()
        })
    }

    /// The draft without `rule`, and its versions of the kernels that may gain by that.
    fn without(&self, rule: &str, kept: &Versions, options: &Options) -> Option<(Draft, Versions<'a>)> {
        let mut fewer = options.clone();
        fewer.tuning.declined.extend(kept.values().flat_map(|it| it.made_by(rule)));
        let draft = self.porter.draft(&fewer).ok()?;
        let is_open = |it: &Version| it.demand.is_none() || !it.made_by(rule).is_empty();
        let versions = self.versions(&draft.package, |kernel, _| kept.get(kernel).is_some_and(is_open));
        Some((draft, versions))
    }

    fn remember(&self, versions: &Versions<'a>) {
        let estimated =
            versions.iter().filter_map(|(&kernel, it)| Some(((kernel, it.rewrites.clone()), it.demand?)));
        lock(&self.demands).extend(estimated);
    }

    /// Estimates the kernels of a port that are wanted.
    fn versions(&self, package: &Package, is_wanted: impl Fn(&str, &Rewrites) -> bool) -> Versions<'a> {
        let mut rewrites = BTreeMap::<_, Rewrites>::new();
        for rewrite in &package.rewrites {
            rewrites.entry(self.owner(&rewrite.0)).or_default().insert(rewrite.clone());
        }
        let demand_of = LazyCell::new(|| self.demands_in(package));
        let version = |kernel: &'a str| {
            let own = rewrites.get(kernel).cloned().unwrap_or_default();
            let key = Some((kernel, own)).filter(|(_, it)| is_wanted(kernel, it))?;
            let known = lock(&self.demands).get(&key).copied();
            let demand = known.or_else(|| demand_of.as_ref().map(|of| of(kernel)));
            Some((kernel, Version { rewrites: key.1, demand }))
        };
        self.original.kernels().filter_map(|(_, kernel)| version(&kernel.name)).collect()
    }

    /// Tells the most that any copy of a kernel takes in `package`. None if that cannot be read.
    fn demands_in<'p>(&'p self, package: &'p Package) -> Option<impl Fn(&str) -> Demand + use<'a, 'p>> {
        let text = Sha256::new().chain_update(&package.source).chain_update(package.link_lines().join("\n"));
        let text: [u8; 32] = text.finalize().into();
        let estimate = LazyCell::new(|| self.estimator(package));
        let is_known =
            !package.findings.iter().any(Finding::is_manual) && lock(&self.by_text).contains_key(&text);
        (is_known || estimate.is_some()).then_some(move |kernel: &str| {
            let known = lock(&self.by_text).get(&text).and_then(|all| all.get(kernel).copied());
            known.unwrap_or_else(|| {
                let demand = estimate.as_ref().expect("this text has been read before")(kernel);
                lock(&self.by_text).entry(text).or_default().insert(kernel.into(), demand);
                demand
            })
        })
    }

    fn estimator<'p>(&self, package: &'p Package) -> Option<impl Fn(&str) -> Demand + use<'a, 'p>> {
        let port = read(package)?;
        let sizes = self.sizes()?.for_port(self.original, port);
        let settings = Settings::new(port.dialect).linked(port, &package.link);
        let mut copies = BTreeMap::<&'a str, Vec<_>>::new();
        port.kernels().for_each(|(copy, it)| copies.entry(self.owner(&it.name)).or_default().push(copy));
        Some(move |kernel: &str| {
            copies.get(kernel).into_iter().flatten().fold(Demand::default(), |most, &copy| {
                let KernelEstimate { cycles, operators, .. } =
                    KernelEstimate::of(port, copy, &settings, &sizes);
                Demand {
                    cycles: most.cycles.max(cycles),
                    on_chip_bytes: most.on_chip_bytes.max(on_chip_bytes(port, copy)),
                    operators: most.operators.max(operators),
                }
            })
        })
    }

    /// Those of the original.
    fn sizes(&self) -> Option<&Sizes> {
        let runnable = self.original.runnable().ok()?;
        Some(self.sizes.get_or_init(|| Sizes { ignores_hints: true, ..Sizes::nominal(runnable) }))
    }

    /// The original's name for a kernel.
    fn owner(&self, name: &str) -> &'a str {
        original_kernel(self.original, name).map_or("", |kernel| &self.original[kernel].name)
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

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// None if the port does not compile, or leaves something for a person.
fn read(package: &Package) -> Option<&Design> {
    package.read_if_whole().filter(|port| port.errors.is_empty())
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
