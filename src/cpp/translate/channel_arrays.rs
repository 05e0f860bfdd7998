//! Arrays of channels. Vitis cannot follow a stored reference to a stream, so each element is a port of its own.
//!
//! A kernel's own code names its ports. Code that several kernels or compute units may run gets a *slot* for each
//! port that one of them needs there: a stream parameter, and a number that says which element it is.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::Translation;
use super::streams::port_name;
use crate::cpp::explanations::STREAMS;
use crate::dialect::Design;
use crate::dialect::graph::{ChannelGraph, Element, Instance, directions};
use crate::edit::{Expr, unused_name};
use crate::finding::Fidelity;
use crate::preprocess::Tokens;
use crate::sema::*;

/// An array, as it is read or as it is written.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct End {
    pub array: VarId,
    writes: bool,
}

type ByInstance = BTreeMap<Instance, BTreeSet<Element>>;

/// An expression such as `lanes[i + 1]`.
struct Selection {
    end: End,
    elements: ByInstance,
    /// The one instance that runs it, if it is in that kernel's own code.
    owner: Option<Instance>,
}

/// A stream that a selection may stand for.
pub(super) struct Slot {
    pub stream: String,
    /// The number of its element, in row-major order.
    pub place: Expr,
}

#[derive(Default)]
pub(super) struct Arrays {
    selections: FxHashMap<ExprId, Selection>,
    /// What each instance needs in shared code.
    shared: BTreeMap<End, ByInstance>,
    /// The kernels that need a stream for code that is dead in them.
    pub idle: BTreeSet<(Instance, VarId)>,
}

fn extents(design: &Design, array: VarId) -> Vec<u64> {
    design.types.dimensions(design[array].ty).1
}

pub(super) fn is_array(design: &Design, channel: VarId) -> bool {
    !extents(design, channel).is_empty()
}

pub(super) fn idle_name(design: &Design, array: VarId) -> String {
    unused_name(&design.unit, &format!("{}_unused", design[array].name))
}

fn slot_for(design: &Design, element: &Element) -> Slot {
    let axes = element.index.iter().zip(extents(design, element.channel));
    Slot {
        stream: port_name(design, element),
        place: Expr::name(axes.fold(0, |place, (at, extent)| place * extent + at)),
    }
}

impl Arrays {
    pub fn of(design: &Design, graph: &ChannelGraph) -> Self {
        let (mut this, mut by_call) = (Self::default(), FxHashMap::<_, Vec<_>>::default());
        for access in &graph.accesses {
            // A helper that takes a channel does not tell which of its callers gave it.
            let channel =
                design.as_builtin(access.call).and_then(|(_, arguments)| design.root_var(arguments[0]));
            let is_direct = channel.is_some_and(|var| design[var].scope == Scope::Program);
            by_call.entry(is_direct.then_some(access.call)).or_default().push(access);
        }
        for (id, expr) in
            design.exprs.iter().filter(|(_, it)| matches!(design.types[it.ty], Type::Channel(_)))
        {
            let (root, subscripts) = design.subscripts(id);
            let array = design
                .as_var(root)
                .filter(|&it| design[it].scope == Scope::Program && !subscripts.is_empty());
            let (Some(array), Some(stmt), Parent::Expr(call)) = (array, design.stmt_of(id), expr.parent)
            else {
                continue;
            };
            let (end, mut elements) =
                (End { array, writes: !directions(design, id).reads }, ByInstance::new());
            let is_named = |element: &&Element| {
                let mut axes = subscripts.iter().zip(&element.index);
                element.channel == array
                    && axes.all(|(&it, &at)| design.constant_integer(it).is_none_or(|it| it == at as i64))
            };
            let accesses = by_call.get(&design.as_builtin(call).map(|_| call)).into_iter().flatten();
            for access in accesses.filter(|it| it.op.writes() == end.writes) {
                elements
                    .entry(access.instance)
                    .or_default()
                    .extend(access.elements.iter().filter(is_named).cloned());
            }
            let owner = sole_instance(design, design[stmt].function);
            if owner.is_none() {
                let shared = this.shared.entry(end).or_default();
                elements
                    .iter()
                    .for_each(|(&it, own)| shared.entry(it).or_default().extend(own.iter().cloned()));
            }
            this.selections.insert(id, Selection { end, elements, owner });
        }
        this
    }

    pub fn end_of(&self, expr: ExprId) -> Option<End> {
        self.selections.get(&expr).map(|it| it.end)
    }

    /// The elements of an end in shared code, if all that need any need the same. Their slots keep their names.
    fn common(&self, end: End) -> Option<&BTreeSet<Element>> {
        let mut needs = self.shared.get(&end)?.values().filter(|it| !it.is_empty());
        needs.next().filter(|&first| needs.all(|other| other == first))
    }

    fn slots(&self, design: &Design, end: End) -> Vec<Slot> {
        if let Some(elements) = self.common(end) {
            return elements.iter().map(|element| slot_for(design, element)).collect();
        }
        let count = self
            .shared
            .get(&end)
            .into_iter()
            .flat_map(|it| it.values().map(BTreeSet::len))
            .fold(1, usize::max);
        let stem = format!("{}_{}", design[end.array].name, if end.writes { "out" } else { "in" });
        let slot = |number| {
            let name = if count == 1 { stem.clone() } else { format!("{stem}_{number}") };
            let place = if count == 1 {
                0.into()
            } else {
                Expr::name(unused_name(&design.unit, &format!("{name}_at")))
            };
            Slot { stream: unused_name(&design.unit, &name), place }
        };
        (0..count).map(slot).collect()
    }

    /// The parameters for the slots of `ends`, each with its array if it is a stream, and with the argument for it.
    /// With no `caller`, shared code passes its own on.
    pub fn passed(&mut self, design: &Design, ends: &BTreeSet<End>, caller: Option<Instance>) -> Vec<Passed> {
        let mut all = Vec::<Passed>::new();
        for &end in ends {
            let slots = self.slots(design, end);
            let has_places = slots.len() > 1 && self.common(end).is_none();
            let needed = caller.and_then(|it| self.shared.get(&end)?.get(&it)).into_iter().flatten();
            let needed = Vec::from_iter(needed.map(|element| slot_for(design, element)));
            for (number, Slot { stream, place }) in slots.into_iter().enumerate() {
                // A slot too many repeats the last port, which is the same choice.
                let (argument, at) = match (caller, needed.get(number).or(needed.last())) {
                    (None, _) => (stream.clone(), place.to_string()),
                    (_, Some(own)) => (own.stream.clone(), own.place.to_string()),
                    (Some(_), None) => (idle_name(design, end.array), "0".into()),
                };
                all.extend(has_places.then(|| Passed { name: place.to_string(), array: None, argument: at }));
                // An element that keeps its name is one parameter, though it is both read and written.
                match all.iter_mut().find(|it| it.name == stream) {
                    Some(same) if !needed.is_empty() => same.argument = argument,
                    Some(_) => {}
                    None => all.push(Passed { name: stream, array: Some(end.array), argument }),
                }
            }
        }
        let idle =
            all.iter().filter_map(|it| it.array.filter(|&array| it.argument == idle_name(design, array)));
        self.idle.extend(idle.filter_map(|array| Some((caller?, array))));
        all
    }
}

/// A parameter that shared code gets, and what one caller passes for it.
pub(super) struct Passed {
    pub name: String,
    /// None for the number of an element.
    pub array: Option<VarId>,
    pub argument: String,
}

/// The instance of a kernel that has just one.
pub(super) fn sole_instance(design: &Design, function: FunctionId) -> Option<Instance> {
    let shape = design[function].is_kernel.then(|| design.kernel_shape(function))?;
    (!shape.is_autorun || shape.compute_units == [1; 3])
        .then_some(Instance { kernel: function, unit: [0; 3] })
}

impl Translation<'_, '_> {
    /// Writes the stream in place of `channel`, if it selects just one. Otherwise it writes the number of the
    /// element there, and gives the streams to choose among.
    pub(super) fn select(&mut self, channel: ExprId) -> Option<Vec<Slot>> {
        let design = self.design;
        let Selection { end, elements, owner } = self.arrays.selections.get(&channel)?;
        let reached = BTreeSet::from_iter(
            elements.iter().filter(|it| owner.is_none_or(|own| own == *it.0)).flat_map(|it| it.1),
        );
        let is_named = owner.is_some() || self.arrays.common(*end).is_some() && !reached.is_empty();
        let mut slots = if is_named {
            reached.into_iter().map(|it| slot_for(design, it)).collect()
        } else {
            self.arrays.slots(design, *end)
        };
        if slots.is_empty() {
            self.arrays.idle.extend(owner.map(|it| (it, end.array)));
            slots.push(Slot { stream: idle_name(design, end.array), place: 0.into() });
        }
        let (tokens, subscripts) = (design[channel].tokens, design.subscripts(channel).1);
        if slots.len() == 1 && !subscripts.iter().any(|&it| design.facts().has_side_effects(it)) {
            self.editor.replace(tokens, &slots[0].stream);
            return None;
        }
        // `lanes[i][j + 1]` becomes `i * 4 + (j + 1)`.
        let (extents, mut start, mut closing) = (extents(design, end.array), tokens.first, String::new());
        for (axis, &subscript) in subscripts.iter().enumerate() {
            let own = design[subscript].outer_tokens();
            let is_word = own.first == own.last && design.unit[own.first].group.is_none();
            let is_alone = subscripts.len() == 1
                && !matches!(design[design.written_expr(subscript)].kind, ExprKind::Comma(..));
            let [open, close] = if is_word || is_alone { ["", ""] } else { ["(", ")"] };
            self.editor.replace(Tokens::new(start, own.first.previous()), closing + open);
            closing = match &extents[axis + 1..] {
                [] => close.into(),
                inner => format!("{close} * {} + ", inner.iter().product::<u64>()),
            };
            start = own.last.next();
        }
        self.editor.replace(Tokens::new(start, tokens.last), closing);
        Some(slots)
    }

    /// Rewrites the elements that are passed to helpers. Where a run chooses one, the call is written once for each.
    pub(super) fn pass_elements(&mut self) {
        let design = self.design;
        for (id, expr) in design.exprs.iter().filter(|(_, it)| matches!(it.kind, ExprKind::Call { .. })) {
            let mut choices = Vec::new();
            for channel in expr.kind.operands() {
                if let Some(slots) = self.select(channel) {
                    let place = Expr::written(self.editor.render(design[channel].tokens));
                    let mark = format!("@{}@", channel.0);
                    self.editor.replace(design[channel].tokens, &mark);
                    choices.push((mark, place, slots));
                    if design.facts().has_side_effects(channel) {
                        let message = "this index changes something: compute it before the call";
                        self.report(&STREAMS, design[channel].tokens, Fidelity::Manual, message);
                    }
                }
            }
            if !choices.is_empty() {
                let choose = |call: Expr, (mark, place, slots): (String, Expr, Vec<Slot>)| {
                    let with = |slot: &Slot| Expr::name(call.to_string().replace(&mark, &slot.stream));
                    let (last, others) = slots.split_last().expect("there is always one");
                    let arm =
                        |rest, slot: &Slot| Expr::choose(place.clone().equals(&slot.place), with(slot), rest);
                    others.iter().rfold(with(last), arm).operand()
                };
                let call = Expr::name(self.editor.render(design[id].tokens));
                let chosen = choices.into_iter().fold(call, choose);
                self.editor.replace(expr.tokens, chosen);
            }
        }
    }
}
