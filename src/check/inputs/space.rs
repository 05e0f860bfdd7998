//! What can vary in the input of one network of kernels.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::influence::Question;
use crate::check::launches::local_bytes;
use crate::check::side::Side;
use crate::check::{Layout, Sink};
use crate::dialect::KernelShape;
use crate::ir::{ChannelId, KernelId, ParameterKind};
use crate::launch::{LaunchFile, Number};
use crate::sema::{Builtin, ExprKind, Scalar, Space, Type, VarId, WorkItemQuery};

/// The scalars of one argument that vary by themselves. Further ones repeat these.
const FIELDS_PER_ARGUMENT: usize = 32;
pub(super) const LARGEST_GROUP: u64 = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// A scalar of this parameter.
    Argument(VarId),
    /// Work-items in a group, along one axis.
    Local,
    Groups,
    /// The first global ID along each axis.
    Offset,
    /// Elements in each feed that a kernel would read for ever.
    FeedLength,
}

/// One number in the input: a scalar of an argument, or a size of the launch.
pub(super) struct Field {
    pub role: Role,
    /// A position in [`InputSpace::members`].
    pub member: usize,
    pub scalar: Scalar,
    /// The user's, if there is one.
    pub range: Option<[Number; 2]>,
    /// Fields of one name, in any kernel, most likely need one value.
    pub name: String,
    /// Whether it decides how often a loop runs.
    pub counts: bool,
}

/// A buffer or a feed.
pub(super) struct Source {
    pub var: VarId,
    pub name: String,
    pub layout: Arc<Layout>,
    pub range: Option<[Number; 2]>,
    /// Whether indexes or loop bounds are made of its elements.
    pub steers: bool,
}

/// Anything that can vary, as a position in the fields or in the sources.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Variable {
    Field(usize),
    Source(usize),
}

pub(super) enum Slot {
    Buffer(usize),
    Local(u64),
    Value(Layout, std::ops::Range<usize>),
}

pub(super) struct Member {
    pub kernel: KernelId,
    pub shape: KernelShape,
    pub queue: Option<u32>,
    pub arguments: Vec<Slot>,
    /// For each axis in use, the fields for the group's size, unless that is required, and for the number of groups.
    pub axes: Vec<(Option<usize>, usize)>,
    pub offset: Option<usize>,
}

pub(super) struct Feed {
    pub channel: ChannelId,
    pub source: usize,
    /// The field for its length, if it must have one.
    pub length: Option<usize>,
}

pub(in crate::check) struct InputSpace<'a> {
    pub(super) side: &'a Side<'a>,
    pub(super) members: Vec<Member>,
    pub(super) fields: Vec<Field>,
    pub(super) sources: Vec<Source>,
    pub(super) feeds: Vec<Feed>,
    pub(super) sinks: Vec<Sink>,
    /// Whether it is one kernel of a larger network.
    pub(super) alone: bool,
    /// The constants of the code, and the extents of its arrays.
    pub(super) integers: Vec<i128>,
    pub(super) floats: Vec<f64>,
    /// The extents of local arrays, which groups often have to match.
    pub(super) tiles: Vec<u64>,
}

/// Spellings such as `rows_` and `Rows` stand for the same thing.
fn plain(name: &str) -> String {
    name.trim_matches('_').to_ascii_lowercase()
}

impl<'a> InputSpace<'a> {
    /// Each kernel comes with the shape to launch it in.
    pub fn new(
        side: &'a Side<'a>,
        kernels: &[(KernelId, KernelShape)],
        guides: &LaunchFile,
        alone: bool,
    ) -> Self {
        let (members, fields, sources, feeds, sinks, integers, floats, tiles) = Default::default();
        let mut space = Self { side, members, fields, sources, feeds, sinks, alone, integers, floats, tiles };
        let mut kernels = kernels.to_vec();
        kernels.sort_by_key(|&(kernel, _)| side.traits[kernel].is_endless);
        kernels.into_iter().for_each(|(kernel, shape)| space.add_member(kernel, shape, guides));
        space.add_open_ends();
        space.add_constants();
        space
    }

    pub fn kernels(&self) -> impl Iterator<Item = KernelId> + '_ {
        self.members.iter().map(|member| member.kernel)
    }

    /// The channels that are fed or drained from outside.
    pub fn open_ends(&self) -> impl Iterator<Item = ChannelId> + '_ {
        self.feeds.iter().map(|feed| feed.channel).chain(self.sinks.iter().map(|sink| sink.channel))
    }

    /// Whether a run could show anything at all.
    pub fn has_outputs(&self) -> bool {
        let design = self.side.design;
        let is_writable = |source: &Source| {
            matches!(
                design.types[design[source.var].ty],
                Type::Pointer { space: Space::Global, is_const: false, .. }
            )
        };
        let has_effects = self.kernels().any(|kernel| self.side.traits[kernel].has_effects);
        has_effects && (!self.sinks.is_empty() || self.sources.iter().any(is_writable))
    }

    fn add_field(&mut self, role: Role, name: String) -> usize {
        let member = self.members.len();
        self.fields.push(Field { role, member, scalar: Scalar::UInt, range: None, name, counts: false });
        self.fields.len() - 1
    }

    fn add_source(&mut self, var: VarId, name: String, layout: Layout, range: Option<[Number; 2]>) -> usize {
        let steers = self.side.influences().answer(Question::AllSteering).vars.contains(&var);
        self.sources.push(Source { var, name, layout: Arc::new(layout), range, steers });
        self.sources.len() - 1
    }

    fn add_member(&mut self, id: KernelId, shape: KernelShape, guides: &LaunchFile) {
        let (side, member) = (self.side, self.members.len());
        let (design, kernel) = (side.design, &side.module.kernels[id]);
        let counting = side.influences().answer(Question::AllRepeats);
        let mut arguments = Vec::new();
        for parameter in &kernel.parameters {
            let (var, ty) = (parameter.var, design[parameter.var].ty);
            let range = guides.guide(&kernel.name, &parameter.name).map(|guide| [guide.low, guide.high]);
            arguments.push(match (parameter.kind, design.types.pointee(ty)) {
                (ParameterKind::Local, _) => Slot::Local(local_bytes(design, var)),
                (_, Some(pointee)) => {
                    let layout = Layout::of(&design.types, design.types.dimensions(pointee).0);
                    Slot::Buffer(self.add_source(var, parameter.name.clone(), layout, range))
                }
                (_, None) => {
                    let (mut layout, first) = (Layout::of(&design.types, ty), self.fields.len());
                    layout.size = design.types.size(ty) as usize;
                    for (position, &(_, scalar)) in
                        layout.scalars.iter().take(FIELDS_PER_ARGUMENT).enumerate()
                    {
                        let (name, counts) =
                            (format!("{} {position}", plain(&parameter.name)), counting.vars.contains(&var));
                        self.fields.push(Field {
                            role: Role::Argument(var),
                            member,
                            scalar,
                            range,
                            name,
                            counts,
                        });
                    }
                    Slot::Value(layout, first..self.fields.len())
                }
            });
        }
        let (mut axes, mut offset) = (Vec::new(), None);
        if !shape.is_single_work_item && !shape.is_autorun {
            let asked =
                design.reachable_exprs(kernel.function).filter_map(|expr| match design.as_builtin(expr)? {
                    (Builtin::WorkItem(query), &[axis]) if query != WorkItemQuery::ComputeId => {
                        Some(design.constant_integer(axis).unwrap_or(2))
                    }
                    _ => None,
                });
            let required =
                shape.required_group_size.and_then(|size| size.iter().rposition(|&extent| extent > 1));
            for axis in 0..=asked.chain(required.map(|axis| axis as i64)).max().unwrap_or(0).clamp(0, 2) {
                let local = shape
                    .required_group_size
                    .is_none()
                    .then(|| self.add_field(Role::Local, format!("#local {axis}")));
                axes.push((local, self.add_field(Role::Groups, format!("#groups {axis}"))));
            }
            offset = design
                .allows_global_offset(kernel.function)
                .then(|| self.add_field(Role::Offset, "#offset".into()));
        }
        // Kernels that share only global variables run one after another.
        let has_channels = !kernel.reads.is_empty() || !kernel.writes.is_empty();
        let queue = (!side.traits[id].is_endless).then_some(if has_channels { member as u32 + 1 } else { 0 });
        self.members.push(Member { kernel: id, shape, queue, arguments, axes, offset });
    }

    fn add_open_ends(&mut self) {
        /// What a sink takes from a kernel that may write for ever, in bytes.
        const ENDLESS_SINK: u64 = 16 << 20;
        let (side, module) = (self.side, &self.side.module);
        let [read, written] = side.channel_ends(self.kernels());
        let layout = |channel: ChannelId| Layout::of(&side.design.types, module.channels[channel].element);
        let mut shared_length = None;
        for &channel in read.difference(&written) {
            let readers = || self.kernels().filter(|&id| module.kernels[id].reads.contains(&channel));
            let is_limited = readers().any(|id| side.traits[id].is_endless);
            let declared = &module.channels[channel];
            // A kernel that polls may turn to one feed only when another is empty.
            let is_polled = readers().any(|id| side.traits[id].polls);
            let length = match is_polled {
                true => Some(self.add_field(Role::FeedLength, format!("#feed {}", declared.name))),
                false if is_limited => Some(
                    *shared_length.get_or_insert_with(|| self.add_field(Role::FeedLength, "#feed".into())),
                ),
                false => None,
            };
            let source = self.add_source(declared.var, declared.name.clone(), layout(channel), None);
            self.feeds.push(Feed { channel, source, length });
        }
        for &channel in written.difference(&read) {
            let is_source = |id: KernelId| {
                let kernel = &module.kernels[id];
                side.traits[id].is_endless && kernel.reads.is_empty() && kernel.writes.contains(&channel)
            };
            let capacity = match self.kernels().any(|id| side.traits[id].is_endless) {
                _ if self.kernels().any(is_source) => 300,
                true => ENDLESS_SINK / module.channels[channel].element_size.max(1),
                false => u64::MAX,
            };
            self.sinks.push(Sink { channel, capacity, layout: Arc::new(layout(channel)) });
        }
    }

    fn add_constants(&mut self) {
        let (design, module) = (self.side.design, &self.side.module);
        let (mut integers, mut floats, mut tiles) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        let functions: BTreeSet<_> = self.kernels().map(|id| module.kernels[id].function).collect();
        for expr in functions.into_iter().flat_map(|function| design.reachable_exprs(function)) {
            match design[expr].kind {
                ExprKind::Integer(value) => _ = integers.insert(value.into()),
                ExprKind::Float(value) => _ = floats.insert(value.to_bits()),
                ExprKind::Binary(op, _, right) if op.is_comparison() => {
                    integers.extend(design.constant_integer(right).map(i128::from))
                }
                _ => {}
            }
        }
        for object in self.kernels().flat_map(|id| &module.kernels[id].objects) {
            let extents = object.var.map(|var| design.types.dimensions(design[var].ty).1).unwrap_or_default();
            integers.extend(extents.iter().copied().map(i128::from));
            if object.space == Space::Local {
                let root =
                    extents.first().map(|extent| extent.isqrt()).filter(|root| [root * root] == extents[..]);
                tiles.extend(
                    extents.into_iter().chain(root).filter(|extent| (2..=LARGEST_GROUP).contains(extent)),
                );
            }
        }
        self.integers = integers.into_iter().chain([2]).collect();
        self.floats = floats.into_iter().map(f64::from_bits).chain([1.0]).collect();
        self.tiles = tiles.into_iter().collect();
    }

    pub(super) fn all_variables(&self) -> Vec<Variable> {
        let fields = (0..self.fields.len()).filter(|&field| self.fields[field].role != Role::Offset);
        fields.map(Variable::Field).chain((0..self.sources.len()).map(Variable::Source)).collect()
    }

    pub(super) fn is_integer(&self, variable: Variable) -> bool {
        match variable {
            Variable::Field(field) => !self.fields[field].scalar.is_float(),
            Variable::Source(source) => {
                self.sources[source].layout.scalars.iter().any(|(_, scalar)| !scalar.is_float())
            }
        }
    }
}
