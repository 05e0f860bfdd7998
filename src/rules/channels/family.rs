//! What a pipe remembers of its channel, and the pipes and accessors that came from one declaration.

use rustc_hash::FxHashMap;

use super::accessor::{Accessor, Pipes, prefix};
use super::declared;
use super::site::INTEL_OPS;
use crate::dialect::Design;
use crate::dialect::graph::{Element, PipeNames, indexed_name};
use crate::edit::{line_of, portable_text};
use crate::preprocess::Tokens;
use crate::rules::engine::marks::{Mark, Marks, comment};
use crate::sema::{FunctionId, VarId};
use crate::source::Span;

const VERB: &str = "channel";
const NO_DEPTH: &str = "no depth";

/// What a pipe's declaration cannot say, as in `/* hlsport: channel Lanes[N], of bool, depth(0) */`.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Remembered {
    pub name: Option<String>,
    /// With the brackets. Empty unless it was an array.
    pub extents: String,
    pub item: Option<String>,
    /// Set if the depth was raised: to the number that was written, or to None if there was none.
    pub depth: Option<Option<u64>>,
}

impl Remembered {
    /// None if there is nothing to say.
    pub fn comment(&self) -> Option<String> {
        let name = self.name.as_ref().map(|name| format!("{name}{}", self.extents));
        let depth = self.depth.map(|depth| depth.map_or(NO_DEPTH.into(), |depth| format!("depth({depth})")));
        let parts: Vec<_> = [name, self.item.as_ref().map(|item| format!("of {item}")), depth]
            .into_iter()
            .flatten()
            .collect();
        (!parts.is_empty()).then(|| comment(format_args!("{VERB} {}", parts.join(", "))))
    }

    pub fn is_in(mark: &Mark) -> bool {
        mark.strip(VERB).is_some()
    }

    fn parse(text: &str) -> Remembered {
        let mut remembered = Remembered::default();
        // An extent may hold commas.
        let (head, rest) = text.split_at(text.rfind(']').map_or(0, |close| close + 1));
        for part in
            std::iter::once(head).chain(rest.split(',')).map(str::trim).filter(|part| !part.is_empty())
        {
            if let Some(item) = part.strip_prefix("of ") {
                remembered.item = Some(item.into());
            } else if let Some(depth) = part.strip_prefix("depth(") {
                remembered.depth = depth.trim_end_matches(')').parse().ok().map(Some);
            } else if part == NO_DEPTH {
                remembered.depth = Some(None);
            } else {
                let (name, extents) = part.split_at(part.find('[').unwrap_or(part.len()));
                (remembered.name, remembered.extents) = (Some(name.into()), extents.into());
            }
        }
        remembered
    }

    /// The remembered about `var` and their comment. One macro may declare several, so the name must fit.
    pub fn of(design: &Design, marks: &Marks, var: VarId) -> Option<(Remembered, Span)> {
        let own = &design[var].name;
        let fits = |name: &String| {
            let rest = own
                .strip_prefix(&PipeNames::legal(name))
                .map(|rest| rest.strip_prefix("_pipe").unwrap_or(rest));
            let is_numbering = |rest: &str| {
                rest.trim_start_matches(|it: char| it.is_ascii_digit()).replace("_0", "").is_empty()
            };
            rest.is_some_and(is_numbering)
        };
        let all = marks.after(separator(design, var)).iter();
        let all = all.filter_map(|mark| Some((Remembered::parse(mark.strip(VERB)?), mark.span)));
        all.filter(|(remembered, _)| remembered.name.as_ref().is_none_or(fits))
            .max_by_key(|(remembered, _)| remembered.name.as_ref().map(String::len))
    }

    fn axes(&self) -> usize {
        let depths = self.extents.chars().scan(0, |depth, letter| {
            *depth += i32::from(letter == '[') - i32::from(letter == ']');
            Some((letter, *depth))
        });
        depths.filter(|&step| step == (']', 0)).count()
    }
}

/// The `,` or `;` after a channel's declarator, or the macro call that it comes from.
pub(super) fn separator(design: &Design, var: VarId) -> Span {
    let whole = design[design[var].declaration].tokens;
    let mut rest = design.unit.outside_brackets(Tokens::new(design[var].tokens.last.next(), whole.last));
    let found = rest.find(|&token| matches!(design.unit.text(token), "," | ";"));
    design.unit.use_site(found.unwrap_or(whole.last))
}

/// The type of a channel's or pipe's items, as text that can stand anywhere after its declaration.
pub(super) fn item_type(design: &Design, var: VarId) -> String {
    let spelled =
        design[design[var].declaration].type_tokens.map(|tokens| portable_text(&design.unit, tokens));
    let element = || design.types.channel_element(design[var].ty).unwrap_or(design[var].ty);
    spelled.filter(|text| !text.contains('{')).unwrap_or_else(|| design.types.name(element()))
}

/// A pipe that stands alone, or the pipes for one array of channels.
pub(super) struct Family {
    /// In row-major order, with their indexes. The first one's declaration was the channel's.
    pub members: Vec<(VarId, Vec<u64>)>,
    pub remembered: Remembered,
    pub mark: Option<Span>,
    pub pipes: Pipes,
    /// Only those that are still as hlsport wrote them.
    pub accessors: Vec<(FunctionId, Accessor)>,
}

impl Family {
    pub fn all(design: &Design, marks: &Marks) -> Vec<Family> {
        let mut unclaimed: FxHashMap<_, _> =
            declared(design, "pipe").map(|(id, var)| (var.name.clone(), id)).collect();
        let functions = design.functions.iter().filter(|(_, function)| function.name.contains("_pipe_"));
        let functions: std::collections::BTreeMap<_, _> =
            functions.map(|(id, it)| (&it.name[..], id)).collect();
        let mut families = Vec::new();
        for (first, var) in declared(design, "pipe") {
            if !unclaimed.contains_key(&var.name) {
                continue;
            }
            let (mut remembered, mark) =
                Remembered::of(design, marks, first).map_or_else(Default::default, |(it, at)| (it, Some(at)));
            let (stem, extents) = shape(&var.name, remembered.axes(), &unclaimed).unwrap_or_else(|| {
                (remembered.name, remembered.extents) = Default::default();
                (var.name.clone(), Vec::new())
            });
            let claim = |index: Vec<u64>| Some((unclaimed.remove(&indexed_name(&stem, &index))?, index));
            let members = Element::indexes(&extents).into_iter().filter_map(claim).collect();
            let carrier = item_type(design, first);
            let item = if remembered.item.is_some() { "bool".into() } else { carrier.clone() };
            let pipes = Pipes { stem, extents, item, carrier };
            let accessors = INTEL_OPS.into_iter().flat_map(|op| {
                let start = format!("{}{}", prefix(op), pipes.stem);
                let named = functions.range(&start[..]..).take_while(|(name, _)| name.starts_with(&start));
                named
                    .filter_map(|(_, &id)| Some((id, unchanged_accessor(design, id, &pipes)?)))
                    .collect::<Vec<_>>()
            });
            let accessors = accessors.collect();
            families.push(Family { members, remembered, mark, pipes, accessors });
        }
        families
    }

    /// The definitions and prototypes of its accessors.
    pub fn accessor_spans(&self, design: &Design) -> Vec<Span> {
        let parts = self.accessors.iter().flat_map(|&(id, _)| {
            design[id].prototypes.iter().map(|&prototype| design[prototype].tokens).chain([design[id].tokens])
        });
        parts.map(|tokens| design.unit.locate(tokens)).collect()
    }
}

/// The name and extents of the array whose first pipe is `first`, if all its pipes are there.
fn shape(first: &str, axes: usize, pipes: &FxHashMap<String, VarId>) -> Option<(String, Vec<u64>)> {
    let stem = first.strip_suffix(&"_0".repeat(axes))?;
    let has = |index: &[u64]| pipes.contains_key(&indexed_name(stem, index));
    let extent = |axis| {
        let along = |at| (0..axes).map(|other| if other == axis { at } else { 0 }).collect::<Vec<_>>();
        (0..).take_while(|&at| has(&along(at))).count() as u64
    };
    let extents: Vec<_> = (0..axes).map(extent).collect();
    Element::indexes(&extents).iter().all(|index| has(index)).then(|| (stem.into(), extents))
}

fn unchanged_accessor(design: &Design, function: FunctionId, pipes: &Pipes) -> Option<Accessor> {
    let unit = &design.unit;
    let accessor = Accessor::named(&design[function].name, pipes)?;
    let squeezed = |text: String| text.split_whitespace().collect::<String>();
    let written = line_of(unit, unit.locate(design[function].tokens));
    (squeezed(written) == squeezed(accessor.definition(unit, pipes).to_string())).then_some(accessor)
}
