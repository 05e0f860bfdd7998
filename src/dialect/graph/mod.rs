//! The channel graph: which copy of which kernel reads and writes each channel or pipe, and where.
//!
//! Indexes are followed through loops, `get_compute_id`, parameters and variables.
//! Code that these constants make dead is left out. An index that only a run can tell
//! stands for every element along its axis.

mod names;
mod reach;

use std::collections::{BTreeMap, BTreeSet};

pub use names::{PipeNames, indexed_name, original_kernel, unit_kernel_name};

use super::Design;
use crate::sema::{Builtin, ChannelOp, ExprId, ExprKind, FunctionId, Program, VarId};

/// Elements of one array, and copies of one kernel, beyond this many are not listed.
pub const MOST_COPIES: usize = 1 << 16;

/// One FIFO: a channel or pipe, or one element of an array of channels.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Element {
    /// For pipes that are kernel arguments, the first argument of that name.
    pub channel: VarId,
    /// Outermost first. Empty unless it is part of an array.
    pub index: Vec<u64>,
}

impl Element {
    /// The elements of a channel or of an array of them, in row-major order.
    pub fn all_of(program: &Program, channel: VarId) -> Vec<Element> {
        let extents = program.types.dimensions(program[channel].ty).1;
        Self::indexes(&extents).into_iter().map(|index| Element { channel, index }).collect()
    }

    /// The indexes of an array with these extents, in row-major order.
    pub fn indexes(extents: &[u64]) -> Vec<Vec<u64>> {
        grid(&extents.iter().map(|&extent| 0..extent).collect::<Vec<_>>())
    }

    /// As source text names it: `lanes[2][0]`.
    pub fn name(&self, program: &Program) -> String {
        self.index.iter().fold(program[self.channel].name.clone(), |name, at| format!("{name}[{at}]"))
    }
}

/// One running copy of a kernel. Only an autorun kernel has copies that can be told apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Instance {
    pub kernel: FunctionId,
    /// What `get_compute_id` gives.
    pub unit: [u64; 3],
}

impl Instance {
    pub fn all_of(design: &Design, kernel: FunctionId) -> Vec<Instance> {
        let shape = design.kernel_shape(kernel);
        let axes = if shape.is_autorun { shape.compute_units } else { [1; 3] }.map(|count| 0..count);
        grid(&axes).into_iter().map(|unit| Instance { kernel, unit: [unit[0], unit[1], unit[2]] }).collect()
    }
}

/// One call of a channel or pipe built-in, as one instance reaches it.
#[derive(Clone, Debug)]
pub struct Access {
    pub instance: Instance,
    /// It may be in a helper. Its first argument is the channel.
    pub call: ExprId,
    pub op: ChannelOp,
    /// What it can touch, in order. Empty if every index is out of bounds.
    pub elements: Vec<Element>,
    /// False if `elements` is a guess, because an index is only known in a run.
    pub is_exact: bool,
}

/// Two kernels at one end of an element, or one kernel at both.
#[derive(Clone, Debug)]
pub struct Clash {
    pub message: String,
    /// The second of the two calls.
    pub call: ExprId,
    pub is_one_kernel: bool,
    /// False if an index that only a run can tell is to blame.
    pub is_certain: bool,
}

/// The accesses to one element, as positions in [`ChannelGraph::accesses`].
#[derive(Clone, Debug, Default)]
struct Ends {
    reads: Vec<usize>,
    writes: Vec<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct ChannelGraph {
    /// By instance, and then in the order in which they are first reached.
    pub accesses: Vec<Access>,
    ends: BTreeMap<Element, Ends>,
}

impl ChannelGraph {
    pub fn of(design: &Design) -> Self {
        let accesses = reach::accesses(design);
        let unused = design.channels().flat_map(|(channel, _)| Element::all_of(design, channel));
        let mut ends: BTreeMap<_, _> = unused.map(|element| (element, Ends::default())).collect();
        for (position, access) in accesses.iter().enumerate() {
            for element in &access.elements {
                let ends = ends.entry(element.clone()).or_default();
                if access.op.reads() {
                    ends.reads.push(position);
                } else if access.op.writes() {
                    ends.writes.push(position);
                }
            }
        }
        Self { accesses, ends }
    }

    /// Every element, used or not, in the order of declaration.
    pub fn elements(&self) -> impl Iterator<Item = &Element> {
        self.ends.keys()
    }

    pub fn reads(&self, element: &Element) -> impl Iterator<Item = &Access> {
        self.ends.get(element).into_iter().flat_map(|ends| &ends.reads).map(|&at| &self.accesses[at])
    }

    pub fn writes(&self, element: &Element) -> impl Iterator<Item = &Access> {
        self.ends.get(element).into_iter().flat_map(|ends| &ends.writes).map(|&at| &self.accesses[at])
    }

    pub fn readers(&self, element: &Element) -> Vec<Instance> {
        instances(self.reads(element))
    }

    pub fn writers(&self, element: &Element) -> Vec<Instance> {
        instances(self.writes(element))
    }

    pub fn clash(&self, design: &Design, element: &Element) -> Option<Clash> {
        let (read, write) = (self.reads(element).next(), self.writes(element).next());
        let (first, second, verb) = [(write, "write"), (read, "read")]
            .into_iter()
            .find_map(|(first, verb)| {
                let mut all = self.writes(element).chain(self.reads(element));
                let first = first?;
                Some((
                    first,
                    all.find(|it| it.op.reads() == first.op.reads() && it.instance != first.instance)?,
                    verb,
                ))
            })
            .or_else(|| {
                Some((write?, read.filter(|read| Some(read.instance) == write.map(|it| it.instance))?, ""))
            })?;
        let [one, other] = [first, second].map(|access| unit_kernel_name(design, access.instance));
        let (name, is_one_kernel) = (element.name(design), first.instance == second.instance);
        let message = match is_one_kernel {
            true => format!("`{one}` both writes and reads `{name}`"),
            false => format!("`{one}` and `{other}` both {verb} `{name}`"),
        };
        Some(Clash {
            message,
            call: second.call,
            is_one_kernel,
            is_certain: first.is_exact && second.is_exact,
        })
    }

    /// Whether it is read and never written, or the reverse: its other end is outside this program.
    pub fn is_one_ended(&self, element: &Element) -> bool {
        self.reads(element).next().is_some() != self.writes(element).next().is_some()
    }
}

/// What may be done with a channel.
#[derive(Clone, Copy, Default)]
pub struct Directions {
    pub reads: bool,
    pub writes: bool,
}

/// What the call that gets the channel in `expr` may do with it, through any helpers. Dead code counts.
pub fn directions(design: &Design, expr: ExprId) -> Directions {
    let (mut found, mut pending, mut seen) = (Directions::default(), vec![expr], BTreeSet::new());
    while let Some(expr) = pending.pop() {
        let Some(user) = design.parent_expr(expr) else { continue };
        match design[user].kind {
            ExprKind::Builtin { builtin: Builtin::Channel(op), .. } => {
                found = Directions { reads: found.reads || op.reads(), writes: found.writes || op.writes() }
            }
            ExprKind::Call { function, ref arguments } => {
                let given = arguments.iter().zip(&design[function].parameters).filter(|(it, _)| **it == expr);
                pending.extend(
                    given
                        .filter(|(_, var)| seen.insert(**var))
                        .flat_map(|(_, &var)| design.facts().uses(var)),
                );
            }
            _ => pending.push(user),
        }
    }
    found
}

fn instances<'a>(accesses: impl Iterator<Item = &'a Access>) -> Vec<Instance> {
    let mut all: Vec<_> = accesses.map(|access| access.instance).collect();
    all.dedup();
    all
}

/// Every choice of one value on each axis, with the last axis changing fastest.
fn grid(axes: &[std::ops::Range<u64>]) -> Vec<Vec<u64>> {
    axes.iter().fold(vec![Vec::new()], |heads, axis| {
        let longer = heads.iter().flat_map(|head| axis.clone().map(move |at| [&head[..], &[at]].concat()));
        longer.take(MOST_COPIES).collect()
    })
}
