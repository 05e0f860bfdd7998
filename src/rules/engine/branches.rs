//! Reaches the code in inactive `#if` branches, by reading the program again with them switched on.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Rewritten, vendor_branches};
use crate::dialect::{Design, Target, vocabulary};
use crate::edit::guard::conditionals_in_head;
use crate::preprocess::{Branch, Token};
use crate::source::text::words;
use crate::source::{Diagnostic, Span};

/// Readings tried for one program. What lies beyond them is reported by the `leftover` rule.
const MOST_READINGS: usize = 200;
/// Inactive branches within one another that are read. A deeper ladder only repeats a macro for each size.
const MOST_NESTING: usize = 12;
const READINGS_AT_ONCE: usize = 8;

pub(super) struct Reading {
    pub design: Design,
    /// The text that no earlier reading compiled, in order.
    pub region: Vec<Span>,
    pub forced: Vec<Branch>,
    /// Whether text was added after the program's end, to use the macro that is the region.
    pub is_made_up: bool,
}

/// Which inactive branches to read. The default is all that may need porting.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Wanted {
    /// Only those that hold one of these words, or a macro that does.
    pub words: Option<&'static [&'static str]>,
    /// Only those whose directives stood here in the original.
    pub branches: Option<FxHashSet<Span>>,
}

impl Wanted {
    pub fn covers(&self, other: &Wanted) -> bool {
        self == other || *self == Wanted::default()
    }
}

/// Branches that one flag switches on, since they stand under the same conditions.
type Family = Vec<Branch>;

/// Branches that are yet to be switched on.
struct Pending {
    /// Those that are forced already, and how deep the others lie.
    outer: Vec<Branch>,
    families: Vec<Family>,
    depth: usize,
    /// With the number of files that were known to it.
    reading: Option<(usize, Result<Design, Diagnostic>)>,
}

impl Pending {
    fn all(
        batches: impl IntoIterator<Item = (Vec<Branch>, Vec<Family>)>,
        depth: usize,
    ) -> impl Iterator<Item = Self> {
        batches.into_iter().map(move |(outer, families)| Self { outer, families, depth, reading: None })
    }
}

/// Reads the last of `pending` unless that is done, and a few others beside it. A reading is of no use once more
/// files are known, since it may have given their handles to others.
fn read_ahead(pending: &mut [Pending], active: &Design, state: &Rewritten) {
    let (input, files) = (&state.input, state.input.sources.iter().count());
    let is_read = |it: &Pending| it.reading.as_ref().is_some_and(|(known, _)| *known == files);
    if pending.last().is_some_and(|it| !is_read(it)) {
        let unread = pending.iter_mut().rev().filter(|it| !is_read(it)).take(READINGS_AT_ONCE);
        crate::threads::map(unread, active.is_large(), |it| {
            let forced = [it.outer.clone(), it.families.concat()].concat();
            it.reading = Some((files, input.read_with_branches(active.dialect, &forced)));
        });
    }
}

pub(super) fn explore(
    active: &Design,
    target: Target,
    wanted: &Wanted,
    state: &mut Rewritten,
) -> Vec<Reading> {
    let mut seen = FxHashSet::default();
    let mut readings = Vec::new();
    let mut pending = Vec::from_iter(Pending::all(batches(active, target, wanted, state, &[], &mut seen), 1));
    for _ in 0..MOST_READINGS {
        read_ahead(&mut pending, active, state);
        let Some(Pending { outer, families, depth, reading: Some((_, reading)) }) = pending.pop() else {
            break;
        };
        let fresh = families.concat();
        let forced = [&outer[..], &fresh].concat();
        // Branches may not fit together, as when one opens a brace that another opens too.
        let fits = |design: &Design| {
            let taken: FxHashSet<_> =
                design.unit.branches.iter().filter(|it| it.taken).map(|it| it.directive).collect();
            design.errors.len() <= active.errors.len()
                && fresh.iter().all(|branch| taken.contains(&branch.directive))
        };
        if families.len() > 1 && !reading.as_ref().is_ok_and(fits) {
            let (first, second) = families.split_at(families.len() / 2);
            pending.extend(Pending::all([second, first].map(|half| (outer.clone(), half.to_vec())), depth));
        } else if fresh.len() > 1 && reading.is_err() {
            let (first, second) = fresh.split_at(fresh.len() / 2);
            pending.extend(Pending::all(
                [second, first].map(|half| (outer.clone(), vec![half.to_vec()])),
                depth,
            ));
        } else if let Ok(design) = reading {
            state.learn_files(&design);
            let mut region: Vec<_> = fresh.iter().map(|branch| branch.body).collect();
            let included = design.unit.files.iter().filter(|file| !active.unit.files.contains(file));
            region.extend(included.map(|&file| Span { file, start: 0, end: u32::MAX }));
            region.sort();
            if depth < MOST_NESTING {
                pending.extend(Pending::all(
                    batches(&design, target, wanted, state, &forced, &mut seen),
                    depth + 1,
                ));
            }
            readings.push(Reading { design, region, forced, is_made_up: false });
        }
    }
    readings
}

/// The branches that `design` newly skips, grouped so that no group has two arms of one conditional.
fn batches(
    design: &Design,
    target: Target,
    wanted: &Wanted,
    state: &Rewritten,
    forced: &[Branch],
    seen: &mut FxHashSet<Span>,
) -> Vec<(Vec<Branch>, Vec<Family>)> {
    let (branches, only) = (&design.unit.branches, wanted.words);
    seen.extend(branches.iter().filter(|branch| branch.taken).map(|branch| branch.directive));
    seen.extend(vendor_branches::foreign(design).map(|branch| branch.directive));
    let functions = design.functions.values().filter(|_| target == Target::VitisCpp);
    let heads = FxHashSet::from_iter(functions.flat_map(|function| conditionals_in_head(design, function)));
    seen.extend(branches.iter().filter(|it| heads.contains(&it.conditional)).map(|branch| branch.directive));
    let is_wanted = |word: &str| only.map_or_else(|| is_about_channels(word), |words| words.contains(&word));
    let unit = &design.unit;
    let has_wanted = |body: &[Token]| body.iter().any(|token| is_wanted(&unit.symbols[token.symbol]));
    let macros = unit.macros.values().filter(|definition| has_wanted(&definition.body));
    let channels = design.channels().filter(|_| only.is_none()).map(|(_, var)| &var.name[..]);
    let names: FxHashSet<_> =
        macros.map(|definition| &unit.symbols[definition.name]).chain(channels).collect();
    let matters =
        |word: &str| is_wanted(word) || names.contains(word) || only.is_none() && may_need_porting(word);
    let has_work = |branch: &Branch| {
        let text = unit.sources.text(branch.body);
        // Any statement may mean something else in C++.
        let is_cpp_code = target == Target::VitisCpp && text.iter().any(|byte| b";(".contains(byte));
        let is_chosen = |chosen: &FxHashSet<_>| chosen.contains(&state.original_span(branch.directive));
        wanted.branches.as_ref().is_none_or(is_chosen) && (is_cpp_code || words(text).any(matters))
    };
    let (mut groups, mut next_group) = (Vec::<Vec<Family>>::new(), FxHashMap::default());
    for family in families(design, seen).into_iter().filter(|family| family.iter().any(has_work)) {
        let group =
            family.iter().filter_map(|arm| next_group.get(&arm.conditional)).copied().max().unwrap_or(0);
        next_group.extend(family.iter().map(|arm| (arm.conditional, group + 1)));
        groups.resize_with(groups.len().max(group + 1), Vec::new);
        groups[group].push(family);
    }
    groups.into_iter().rev().map(|group| (forced.to_vec(), group)).collect()
}

/// The branches not yet `seen`. One that declares a variable needs reading with those that use it.
fn families(design: &Design, seen: &mut FxHashSet<Span>) -> Vec<Family> {
    let mut families = Vec::<Family>::new();
    let (mut conditions, mut positions) = (FxHashMap::<Span, Vec<u8>>::default(), FxHashMap::default());
    for branch in &design.unit.branches {
        // An arm's condition includes those of the arms before it.
        let condition = conditions.entry(branch.conditional).or_default();
        condition.extend(
            design.unit.sources.text(branch.directive).iter().filter(|byte| !byte.is_ascii_whitespace()),
        );
        if seen.insert(branch.directive) {
            let position = *positions.entry(condition.clone()).or_insert(families.len());
            families.resize_with(families.len().max(position + 1), Vec::new);
            families[position].push(*branch);
        }
    }
    families
}

/// Spares a reading for branches that only choose constants.
fn may_need_porting(word: &str) -> bool {
    let is_structural = matches!(
        word.trim_matches('_'),
        "attribute" | "hlsport" | "pragma" | "Pragma" | "include" | "kernel" | "for" | "while"
    );
    is_structural || vocabulary::identifier(word).is_some()
}

/// A macro with such a word is ported with the help of each of its uses.
fn is_about_channels(word: &str) -> bool {
    matches!(word, "channel" | "pipe" | "read_pipe" | "write_pipe")
        || word.contains("_pipe_")
        || word.contains("_channel_") && vocabulary::identifier(word).is_some()
}
