//! Divides a kernel whose dataflow processes are joined by streams into several kernels.
//!
//! Each new kernel is the old one without the other kernels' processes. It keeps the blocks, loops and calls
//! around its own, and repeats the statements that only work out their arguments.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Translator;
use crate::dialect::hls::Pragma;
use crate::dialect::hls::regions::Regions;
use crate::dialect::signature::written_buffer;
use crate::dialect::{Design, Unroll};
use crate::facts::Effects;
use crate::sema::{ExprKind, FunctionId, Scope, StmtId, StmtKind, Type, VarId};

/// The copies of an unrolled loop that may each hold processes.
pub(super) const MOST_COPIES: usize = 1024;

/// The calls and the copies of unrolled loops that lead to a statement. A copy has its counter's value.
type Path = Vec<(StmtId, i64)>;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Position {
    pub slice: usize,
    pub path: Path,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Whole,
    /// Only some of the statements inside it stay.
    Open,
    /// The same for the function that it calls.
    Call,
    /// The same for the copies of its body.
    Unrolled,
}

/// What one kernel keeps of the original.
#[derive(Default)]
pub(super) struct Slice {
    roles: FxHashMap<(Path, StmtId), Role>,
    /// The variables that it names.
    pub names: BTreeSet<VarId>,
    /// The name of its process.
    pub label: String,
    pub is_task: bool,
}

impl Slice {
    pub fn role(&self, path: &Path, stmt: StmtId) -> Option<Role> {
        self.roles.get(&(path.clone(), stmt)).copied()
    }
}

/// A statement that is kept or left out as a whole, or one that holds such statements.
struct Part {
    path: Path,
    stmt: StmtId,
    role: Role,
    parent: Option<usize>,
    /// The innermost region around it, and whether a loop repeats it.
    region: Option<usize>,
    is_repeated: bool,
    /// With the objects that the kernel itself knows them by.
    effects: Effects,
    names: BTreeSet<VarId>,
    /// False if any kernel may repeat it.
    is_process: bool,
    is_task: bool,
}

struct Division<'a> {
    design: &'a Design,
    regions: &'a Regions,
    parts: Vec<Part>,
    /// The objects behind the pointer parameters of the calls that are entered.
    objects: FxHashMap<VarId, Vec<VarId>>,
}

/// The statement that keeps a kernel from being divided, and what is wrong with it.
type Obstacle = (StmtId, &'static str);

impl Division<'_> {
    fn holds_region(&self, root: StmtId) -> bool {
        let design = self.design;
        let mut stmts = design.code_from(root).flat_map(|body| design.stmts_in(body));
        stmts.any(|stmt| self.regions.blocks.contains(&stmt) && design.facts().effects(stmt).channel)
    }

    fn outer_objects(&self, objects: impl IntoIterator<Item = VarId>) -> BTreeSet<VarId> {
        objects.into_iter().flat_map(|var| self.objects.get(&var).cloned().unwrap_or(vec![var])).collect()
    }

    fn add(&mut self, stmt: StmtId, path: &Path, parent: Option<usize>) {
        let (design, facts) = (self.design, self.design.facts());
        let is_member = self.regions.processes.contains(&stmt) && facts.effects(stmt).channel;
        let copies =
            design.counted_loop(stmt).and_then(|counted| counted.values(design, MOST_COPIES, &|_| None));
        let role = match design[stmt].kind {
            StmtKind::Loop(_)
                if is_member && design.unroll(stmt) == Some(Unroll::Full) && copies.is_some() =>
            {
                Role::Unrolled
            }
            StmtKind::Block(_) if is_member => Role::Open,
            _ if !self.holds_region(stmt) => Role::Whole,
            StmtKind::Expr(call) if matches!(design[call].kind, ExprKind::Call { .. }) => Role::Call,
            StmtKind::Block(_) | StmtKind::Loop(_) | StmtKind::If { .. } => Role::Open,
            _ => Role::Whole,
        };
        let init = design.as_loop(stmt).and_then(|parts| parts.init);
        let exprs: Vec<_> = match (role, &design[stmt].kind) {
            (Role::Whole, _) => design.exprs_in(stmt).collect(),
            (Role::Call, &StmtKind::Expr(call)) => {
                design.subexprs(call).filter(|&expr| expr != call).collect()
            }
            (Role::Unrolled, _) => Vec::new(),
            _ => design
                .own_exprs(stmt)
                .flat_map(|root| design.subexprs(root))
                .chain(init.into_iter().flat_map(|it| design.exprs_in(it)))
                .collect(),
        };
        let mut effects = if role == Role::Whole {
            facts.effects(stmt).clone()
        } else {
            facts.effects_among(exprs.iter().copied())
        };
        let is_declaration = matches!(design[stmt].kind, StmtKind::Declaration(_));
        let is_outer = |var: &VarId| {
            is_declaration || design[*var].is_static || !design[stmt].tokens.contains(design[*var].name_token)
        };
        effects.assigns.retain(is_outer);
        effects.reads = self.outer_objects(effects.reads.into_iter().filter(is_outer));
        effects.writes = self.outer_objects(effects.writes.into_iter().filter(is_outer));
        let is_scalar = |&var: &VarId| match design.types[design[var].ty] {
            // An object that holds only streams is no more than a name for them.
            Type::Record(record) => design.types.records[record].members.is_empty(),
            _ if design.cpp.hidden_vars.contains(&var)
                && design.types.channel_element(design[var].ty).is_some() =>
            {
                true
            }
            kind => !design[var].is_static && matches!(kind, Type::Scalar(_)),
        };
        let extents =
            design.stmts_in(stmt).filter(|_| role == Role::Whole).flat_map(|inner| design.declared_by(inner));
        let extents =
            extents.flat_map(|var| design[var].extents.iter().flatten()).flat_map(|&it| design.subexprs(it));
        // Each kernel can have its own constant table, and its own array to hand on unused.
        let is_repeatable = |&var: &VarId| match design[var].init {
            Some(init) => design[var].is_const && design.subexprs(init).all(|it| design.as_var(it).is_none()),
            None => {
                design.declared_by(stmt).any(|it| it == var)
                    && !design[var].is_static
                    && design.types.is_array(design[var].ty)
            }
        };
        let outer = parent.map(|at| &self.parts[at]);
        let part = Part {
            path: path.clone(),
            stmt,
            role,
            parent,
            region: if self.regions.blocks.contains(&stmt) {
                outer.and_then(|it| it.region).or(Some(self.parts.len()))
            } else {
                outer.and_then(|it| it.region)
            },
            is_repeated: outer.is_some_and(|it| it.is_repeated)
                || (role == Role::Open && design.as_loop(stmt).is_some()),
            is_process: effects.is_ordered()
                || !effects.writes.iter().all(|it| is_scalar(it) || is_repeatable(it)),
            is_task: exprs.iter().any(|&expr| design.is_task(expr)),
            names: exprs.into_iter().chain(extents).filter_map(|expr| design.as_var(expr)).collect(),
            effects,
        };
        self.parts.push(part);
        let own = Some(self.parts.len() - 1);
        let deeper = |value| [&path[..], &[(stmt, value)]].concat();
        match (role, &design[stmt].kind) {
            (Role::Unrolled, StmtKind::Loop(parts)) => {
                copies.into_iter().flatten().for_each(|value| self.add(parts.body, &deeper(value), own))
            }
            (Role::Call, &StmtKind::Expr(call)) => {
                let ExprKind::Call { function, ref arguments } = design[call].kind else { return };
                for (&parameter, &argument) in design[function].parameters.iter().zip(arguments) {
                    if design.types.pointee(design[argument].ty).is_some() {
                        let behind = facts.objects_behind(argument).unwrap_or(vec![parameter]);
                        self.objects.insert(parameter, self.outer_objects(behind).into_iter().collect());
                    }
                }
                let is_recursive = path.iter().any(|&(outer, _)| outer == stmt);
                design[function]
                    .body
                    .into_iter()
                    .filter(|_| !is_recursive)
                    .for_each(|body| self.add(body, &deeper(0), own));
            }
            (Role::Open, kind) => kind
                .children()
                .filter(|&inner| Some(inner) != init)
                .for_each(|inner| self.add(inner, path, own)),
            _ => {}
        }
    }

    fn is_buffer(&self, var: VarId) -> bool {
        matches!(self.design[var].scope, Scope::Parameter(_))
            && self.design.types.pointee(self.design[var].ty).is_some()
    }

    /// Whether the original starts `later` only when `earlier` is done, so that one kernel can run them in turn.
    fn waits(&self, later: &Part, earlier: &Part) -> bool {
        let design = self.design;
        let is_streamed = |var: VarId| {
            let mut pragmas = design.annotations.ids().filter_map(|id| design.hls_pragma(id));
            pragmas.any(|it| matches!(it, Pragma::Stream { variable, .. } if variable == design[var].name))
        };
        // Processes that all change one array most likely have an element each.
        let is_handed_over =
            |&var: &VarId| !self.is_buffer(var) && !later.effects.writes.contains(&var) && !is_streamed(var);
        let run_together = later.region.is_some() && later.region == earlier.region;
        !(later.is_task || earlier.is_task)
            && (!run_together
                || earlier.effects.writes.intersection(&later.effects.reads).any(is_handed_over))
    }

    /// Whether each of these processes that uses streams waits for the one before it, maybe by way of others.
    fn take_turns(&self, sorted: &[usize]) -> bool {
        let mut waiting: Vec<&Part> = Vec::new();
        sorted.iter().map(|&at| &self.parts[at]).all(|part| {
            let waits = waiting.iter().any(|earlier| self.waits(part, earlier));
            let is_free = part.effects.channel && !waits && !waiting.is_empty();
            if part.effects.channel {
                waiting = vec![part];
            } else if waits {
                waiting.push(part);
            }
            !is_free
        })
    }

    /// Whether `reader` sees or overwrites what `writer` changes.
    fn depends(&self, reader: &Part, writer: &Part) -> bool {
        // The processes of a region use the kernel's buffers at the same time in the original too.
        let run_together = reader.region.is_some()
            && reader.region == writer.region
            && !reader.is_repeated
            && !writer.is_repeated
            && reader.effects.channel
            && writer.effects.channel;
        let mut written = writer.effects.writes.iter().filter(|&&var| !(run_together && self.is_buffer(var)));
        let is_stream = |var: VarId| self.design.types.channel_element(self.design[var].ty).is_some();
        // A call only hands an array on. The statements inside it say what they do with it.
        let is_lent =
            |var: VarId| reader.role == Role::Call && self.design.types.is_array(self.design[var].ty);
        // A port of hlsport's own writes a buffer through a second argument.
        let is_read = |var: &VarId| {
            let buffer = written_buffer(&self.design[*var].name);
            reader
                .effects
                .reads
                .iter()
                .any(|read| read == var || Some(&self.design[*read].name[..]) == buffer)
        };
        written.any(|var| is_read(var) || (reader.is_process && reader.effects.writes.contains(var)))
            || writer.effects.assigns.intersection(&reader.names).any(|&var| !is_stream(var) && !is_lent(var))
    }

    /// A counter that each loop starts afresh, and that nothing else uses, passes nothing from one to the next.
    fn forget_shared_counters(&mut self) {
        let design = self.design;
        let counter_of = |part: &Part| {
            let looped = design.counted_loop(part.stmt).filter(|_| part.role == Role::Whole)?;
            let init = design.as_loop(part.stmt)?.init?;
            let uses = design.exprs_in(init).filter(|&it| design.as_var(it) == Some(looped.counter));
            (uses.count() == 1).then_some(looped.counter)
        };
        for counter in BTreeSet::from_iter(self.parts.iter().filter_map(counter_of)) {
            let mut users = self.parts.iter().filter(|it| it.names.contains(&counter));
            let is_own = matches!(design[counter].scope, Scope::Block(_)) && !design[counter].is_static;
            if is_own && users.all(|it| counter_of(it) == Some(counter)) {
                for Part { effects, .. } in self.parts.iter_mut().filter(|it| it.names.contains(&counter)) {
                    [&mut effects.reads, &mut effects.writes, &mut effects.assigns]
                        .into_iter()
                        .for_each(|it| _ = it.remove(&counter));
                }
            }
        }
    }

    /// The processes that must stay in one kernel, in order. Those that use streams take turns in the original too.
    fn groups(&mut self) -> Result<Vec<Vec<usize>>, Obstacle> {
        let count = self.parts.len();
        let follows_process = |parts: &Self, at: usize| {
            parts.parts.iter().any(|other| other.is_process && parts.depends(&parts.parts[at], other))
        };
        while let Some(at) = (0..count).find(|&at| !self.parts[at].is_process && follows_process(self, at)) {
            self.parts[at].is_process = true;
        }
        let mut groups: Vec<Vec<usize>> = Vec::new();
        for (at, part) in self.parts.iter().enumerate().filter(|(_, part)| part.is_process) {
            let is_result = at + 1 == count && part.path.is_empty();
            if part.effects.is_opaque {
                return Err((part.stmt, "a dataflow process whose pointers cannot be followed"));
            }
            if part.role != Role::Whole || (self.design.jumps_out(part.stmt) && !is_result) {
                return Err((
                    part.stmt,
                    "a statement that decides which dataflow processes run, from what one of them does,",
                ));
            }
            let is_tied = |&other: &usize| {
                self.depends(part, &self.parts[other]) || self.depends(&self.parts[other], part)
            };
            let mut tied: Vec<_> =
                groups.extract_if(.., |group| group.iter().any(is_tied)).flatten().chain([at]).collect();
            tied.sort_unstable();
            if !self.take_turns(&tied) {
                return Err((
                    part.stmt,
                    "a variable or buffer that passes between two dataflow processes whose streams run at the same time",
                ));
            }
            groups.push(tied);
        }
        Ok(groups)
    }

    /// The kernel that runs these processes.
    fn slice(&self, processes: &[usize]) -> Slice {
        let design = self.design;
        let named = processes.iter().map(|&at| &self.parts[at]).find(|part| part.effects.channel);
        let callee = named.and_then(|part| {
            design.exprs_in(part.stmt).find_map(|it| {
                if let ExprKind::Call { function, .. } = design[it].kind { Some(function) } else { None }
            })
        });
        let mut slice = Slice {
            label: callee
                .map_or("process".into(), |function| super::names::identifier(&design[function].name)),
            is_task: named.is_some_and(|part| part.is_task),
            ..Slice::default()
        };
        let (mut kept, mut pending) = (FxHashSet::default(), [&[0], processes].concat());
        while !pending.is_empty() {
            while let Some(at) = pending.pop() {
                let part = &self.parts[at];
                if kept.insert(at) {
                    slice.roles.insert((part.path.clone(), part.stmt), part.role);
                    let init = design.as_loop(part.stmt).and_then(|parts| parts.init);
                    slice.roles.extend(init.map(|init| ((part.path.clone(), init), Role::Whole)));
                    slice.names.extend(
                        part.names
                            .iter()
                            .filter(|&&var| design.types.channel_element(design[var].ty).is_none()),
                    );
                    pending.extend(part.parent);
                }
            }
            let is_needed = |part: &Part| {
                let declared = Vec::from_iter(design.declared_by(part.stmt));
                let mut changed = part.effects.assigns.iter().chain(&part.effects.writes).chain(&declared);
                // A statement in one copy of an unrolled loop sets nothing for the others.
                let is_reached = part.path.is_empty()
                    || kept.iter().any(|&other: &usize| self.parts[other].path.starts_with(&part.path));
                is_reached
                    && (changed.any(|var| slice.names.contains(var))
                        || (design.jumps_out(part.stmt) && !slice.is_task))
            };
            let is_setup = |at: &usize| {
                !self.parts[*at].is_process && self.parts[*at].role == Role::Whole && !kept.contains(at)
            };
            pending.extend((0..self.parts.len()).filter(is_setup).filter(|&at| is_needed(&self.parts[at])));
        }
        slice
    }
}

impl Translator<'_> {
    /// The kernels that `kernel` becomes, the one that keeps its name last. Empty if it stays whole.
    pub(super) fn divide(&mut self, kernel: FunctionId) -> Vec<Slice> {
        let design = self.design;
        let mut division =
            Division { design, regions: self.regions, parts: Vec::new(), objects: FxHashMap::default() };
        let is_inner = |expr| {
            self.design.is_task(expr)
                || design.as_var(expr).is_some_and(|var| {
                    self.design.types.is_stream(design[var].ty)
                        && !matches!(design[var].scope, Scope::Parameter(_))
                })
        };
        let Some(body) = design[kernel]
            .body
            .filter(|&body| division.holds_region(body) && design.reachable_exprs(kernel).any(is_inner))
        else {
            return Vec::new();
        };
        division.add(body, &Vec::new(), None);
        division.forget_shared_counters();
        let groups = division.groups().and_then(|groups| {
            let is_hidden = |part: &&Part| part.role == Role::Whole && division.holds_region(part.stmt);
            match division.parts.iter().find(is_hidden) {
                Some(part) => {
                    Err((part.stmt, "a dataflow region inside an expression, a task or a `switch`"))
                }
                None => Ok(groups),
            }
        });
        let groups = match groups {
            Ok(groups) => groups,
            Err((stmt, construct)) => {
                self.refuse(design[stmt].tokens.first, construct);
                return Vec::new();
            }
        };
        let has = |group: &Vec<usize>, wanted: fn(&Part) -> bool| {
            group.iter().any(|&at| wanted(&division.parts[at]))
        };
        let (mut apart, rest): (Vec<_>, Vec<_>) =
            groups.into_iter().partition(|group| has(group, |part| part.effects.channel));
        apart.sort_by_key(|group| group.iter().copied().max());
        let last =
            apart.iter().rposition(|group| !has(group, |part| part.is_task)).map(|at| apart.remove(at));
        apart.push(rest.into_iter().chain(last).flatten().collect());
        apart.iter().map(|group| division.slice(group)).collect()
    }
}
