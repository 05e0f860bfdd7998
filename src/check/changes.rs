//! Finds the places where two programs differ, by comparing their statements after preprocessing
//! and typing. A changed macro or typedef changes every statement that it reaches.

use std::collections::BTreeSet;
use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHashSet, FxHasher};
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::side::Side;
use crate::arena::Handle;
use crate::dialect::{Design, Language};
use crate::ir::{Approximation, Object, Site};
use crate::limits::deep;
use crate::preprocess::Branch;
use crate::sema::{BinaryOp, ExprId, ExprKind, LabelKind, StmtId, StmtKind, Type, TypeId, VarId};
use crate::source::Place;

#[derive(Default)]
pub(super) struct Changes {
    /// For the original and the port: the statements that the other lacks, and those of their
    /// expressions that it lacks.
    pub sites: [Vec<Site>; 2],
    /// The statements that both have.
    pub kept: Vec<[StmtId; 2]>,
    /// The original's loop for each loop of the port that has one.
    pub loops: FxHashMap<StmtId, StmtId>,
}

impl Changes {
    pub fn between(designs: [&Design; 2]) -> Self {
        let is_one_language = designs[0].language == designs[1].language;
        let mut digests = designs.map(|design| Digests::of(design, is_one_language));
        let [(old, old_digests), (new, new_digests)] = digests.each_mut().map(Digests::statements);
        let (mut changed, mut loops) = ([Vec::new(), Vec::new()], FxHashMap::default());
        let mut kept = Vec::new();
        for operation in capture_diff_slices(Algorithm::Patience, &old_digests, &new_digests) {
            let (tag, before, after) = operation.as_tag_tuple();
            let parts = [&old[before], &new[after]];
            let [before, after] = [0, 1].map(|side| {
                parts[side]
                    .iter()
                    .copied()
                    .filter(|&stmt| designs[side].as_loop(stmt).is_some())
                    .collect::<Vec<_>>()
            });
            if before.len() == after.len() {
                loops.extend(after.into_iter().zip(before));
            }
            if tag == DiffTag::Equal {
                kept.extend(parts[0].iter().zip(parts[1]).map(|(&own, &its)| [own, its]));
            } else {
                changed.iter_mut().zip(parts).for_each(|(changed, part)| changed.extend(part));
            }
        }
        let inside = |side: usize| {
            let design = designs[side];
            changed[side]
                .iter()
                .flat_map(move |&stmt| design.own_exprs(stmt))
                .flat_map(move |root| design.subexprs(root))
        };
        let sites = [0, 1].map(|side| {
            let known: FxHashSet<_> =
                inside(1 - side).map(|expr| digests[1 - side].exprs[expr.index()]).collect();
            let new = inside(side).filter(|expr| !known.contains(&digests[side].exprs[expr.index()]));
            changed[side].iter().copied().map(Site::Stmt).chain(new.map(Site::Expr)).collect()
        });
        Self { sites, kept, loops }
    }
}

/// The bytes in which the port's tables differ from the original's of the same name and size,
/// each as a position in the original's statics and an offset.
pub(super) fn changed_table_bytes([original, port]: [&Side; 2]) -> BTreeSet<(usize, u64)> {
    let key = |side: &Side, table: &Object| Some((side.design[table.var?].name.clone(), table.size));
    let mut seen = FxHashSet::default();
    let own = original.module.statics.iter().filter_map(|table| key(original, table));
    let repeated = FxHashSet::from_iter(own.filter(|key| !seen.insert(key.clone())));
    let mut namesakes: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for table in &port.module.statics {
        // OpenCL C has no scopes for them, so all but the first of one name get a number.
        let numbered =
            key(port, table).and_then(|(name, size)| Some((crate::edit::unnumbered(&name)?.into(), size)));
        for key in [key(port, table), numbered.filter(|it| repeated.contains(it))].into_iter().flatten() {
            namesakes.entry(key).or_default().push(&table.bytes);
        }
    }
    let mut changed = BTreeSet::new();
    for (position, table) in original.module.statics.iter().enumerate().filter(|(_, it)| it.var.is_some()) {
        if let Some(others) = key(original, table).and_then(|it| namesakes.get(&it))
            && !others.contains(&&table.bytes)
        {
            let pairs = table.bytes.iter().zip(others[0]).zip(0..);
            changed.extend(pairs.filter(|((old, new), _)| old != new).map(|(_, byte)| (position, byte)));
        }
    }
    changed
}

fn digest(value: impl Hash) -> u64 {
    let mut hasher = FxHasher::default();
    value.hash(&mut hasher);
    // This hasher alone mixes too little for digests that are made of digests.
    crate::random::Random::new(hasher.finish()).bits()
}

/// Digests that are equal across programs for equal code.
struct Digests<'a> {
    design: &'a Design,
    /// False between OpenCL C and C++, which has no address spaces and no channels at program scope.
    is_one_language: bool,
    types: FxHashMap<TypeId, u64>,
    exprs: Vec<u64>,
    /// For each label of the function at hand, the code that it stands before.
    landings: FxHashMap<&'a str, u64>,
}

impl<'a> Digests<'a> {
    fn of(design: &'a Design, is_one_language: bool) -> Self {
        let (types, exprs, landings) = Default::default();
        let mut digests = Self { design, is_one_language, types, exprs, landings };
        for expr in design.exprs.ids() {
            let digest = digests.expr(expr);
            digests.exprs.push(digest);
        }
        digests
    }

    fn ty(&mut self, ty: TypeId) -> u64 {
        if let Some(&known) = self.types.get(&ty) {
            return known;
        }
        // For a struct that points to itself.
        self.types.insert(ty, 0);
        let types = &self.design.types;
        let parts = deep(|| match types[ty] {
            Type::Pointer { to, space, .. } => digest((self.is_one_language.then_some(space), self.ty(to))),
            Type::Array { element, length } => digest((length, self.ty(element))),
            Type::Channel(element) => self.ty(element),
            Type::Record(record) => {
                let members = types.records[record].members.iter();
                let members: Vec<_> = members.map(|member| (member.offset, self.ty(member.ty))).collect();
                digest((types.size(ty), members))
            }
            plain => digest(plain),
        });
        let whole = digest((std::mem::discriminant(&types[ty]), parts));
        self.types.insert(ty, whole);
        whole
    }

    fn var(&mut self, var: VarId) -> u64 {
        let var = &self.design[var];
        // No statement stands for the contents of a table at program scope.
        let contents =
            var.init.filter(|_| var.is_static).and_then(|init| self.exprs.get(init.index()).copied());
        let home = self.is_one_language.then_some((var.space, std::mem::discriminant(&var.scope)));
        digest((&var.name, self.ty(var.ty), home, contents))
    }

    fn expr(&mut self, expr: ExprId) -> u64 {
        use ExprKind::*;
        let design = self.design;
        let kind = &design[expr].kind;
        // The two languages give other types to characters and enumerators, and C++ folds named constants.
        let is_leaf = !self.is_one_language && matches!(kind, Integer(_) | Var(_) | Convert { .. });
        if let Some(value) = is_leaf.then(|| design.constant_integer(expr)).flatten() {
            return digest((value, self.ty(design[expr].ty)));
        }
        // `p[0]` is another spelling of `*p`.
        let pointer = match *kind {
            Deref(pointer) => Some(pointer),
            Index { base, index } if design.constant_integer(index) == Some(0) => Some(base),
            _ => None,
        };
        if let Some(pointer) = pointer {
            return digest((self.exprs.get(pointer.index()).copied(), self.ty(design[expr].ty)));
        }
        let own = match kind {
            Integer(value) => digest(value),
            Float(value) => digest(value.to_bits()),
            String(bytes) | Swizzle { lanes: bytes, .. } => digest(bytes),
            Var(var) => self.var(*var),
            Unary(op, _) => digest(op),
            Binary(op, ..) => digest(op),
            Offset { backwards, .. } => digest(backwards),
            Update { op, through, .. } => digest((op, self.ty(*through))),
            Step { up, postfix, .. } => digest((up, postfix)),
            Member { member, .. } => digest(member),
            Aggregate(parts) => digest(parts.iter().map(|&(offset, _)| offset).collect::<Vec<_>>()),
            Call { function, .. } => digest(&design[*function].name),
            Builtin { builtin, .. } => {
                digest((builtin, Approximation::of(design, expr).map(|(kind, _)| kind as u8)))
            }
            _ => 0,
        };
        let start = digest((std::mem::discriminant(kind), own, self.ty(design[expr].ty)));
        match *kind {
            Binary(op, shifted, count) | Update { op, target: shifted, value: count, .. }
                if op.is_shift() =>
            {
                let ty = if let Update { through, .. } = *kind { through } else { design[expr].ty };
                digest((start, self.exprs.get(shifted.index()), self.shift_count(ty, count)))
            }
            _ => kind.operands().fold(start, |all, operand| digest((all, self.exprs.get(operand.index())))),
        }
    }

    /// OpenCL C takes the count of a shift of a `ty` modulo the width. C++ needs a mask to do the same.
    fn shift_count(&self, ty: TypeId, count: ExprId) -> u64 {
        let (design, count) = (self.design, self.design.written_expr(count));
        let most =
            design.types.lanes(ty).map_or(0, |(lane, _)| i64::from(lane.bits().next_power_of_two()) - 1);
        let (count, bound) = match design[count].kind {
            ExprKind::Binary(BinaryOp::BitAnd, inner, mask) => match design.constant_integer(mask) {
                Some(mask) if mask == most => (design.written_expr(inner), Some(mask)),
                mask => (count, mask),
            },
            _ => (count, design.constant_integer(count)),
        };
        let is_defined =
            design.language == Language::OpenCl || bound.is_some_and(|bound| (0..=most).contains(&bound));
        digest((is_defined, self.exprs.get(count.index())))
    }

    /// Without the statements inside it.
    fn own(&mut self, stmt: StmtId) -> u64 {
        let design = self.design;
        let kind = &design[stmt].kind;
        let own = match kind {
            StmtKind::Declaration(declaration) => {
                digest(design[*declaration].vars.iter().map(|&var| self.var(var)).collect::<Vec<_>>())
            }
            StmtKind::Loop(parts) => digest((std::mem::discriminant(&parts.form), parts.step.is_some())),
            StmtKind::Goto(label) => digest((label, self.landings.get(&label[..]))),
            _ => 0,
        };
        let start = digest((std::mem::discriminant(kind), own));
        design.own_exprs(stmt).fold(start, |all, expr| digest((all, self.exprs[expr.index()])))
    }

    /// A `goto` has changed if its label has moved, although the statements there also run without it.
    fn find_landings(&mut self, body: StmtId) {
        let design = self.design;
        self.landings.clear();
        let jumps = design.stmts_in(body).filter_map(|stmt| match &design[stmt].kind {
            StmtKind::Goto(label) => Some(label),
            _ => None,
        });
        let targets: FxHashSet<_> = jumps.collect();
        let (mut landings, mut waiting) = (FxHashMap::default(), Vec::new());
        for stmt in design.stmts_in(body).filter(|_| !targets.is_empty()) {
            waiting.extend(design[stmt].labels.iter().filter_map(|label| match &label.kind {
                LabelKind::Named(name) if targets.contains(name) => Some(&name[..]),
                _ => None,
            }));
            if !waiting.is_empty() && !matches!(design[stmt].kind, StmtKind::Block(_) | StmtKind::Empty) {
                let own = self.own(stmt);
                landings.extend(waiting.drain(..).map(|name| (name, own)));
            }
        }
        self.landings = landings;
    }

    /// The statements in order, and for each a digest of it and of the choice or loop that it is under.
    /// The body of a function stands for its signature.
    fn statements(&mut self) -> (Vec<StmtId>, Vec<u64>) {
        let design = self.design;
        let mut all = Vec::new();
        // C++ numbers its functions in the order in which kernels reach them, and OpenCL C by their prototypes.
        let mut functions: Vec<_> = design.functions.iter().collect();
        functions.sort_by_key(|(_, function)| function.body.map(|body| design[body].tokens.first));
        for (id, function) in functions {
            let Some(body) = function.body.filter(|_| !design.is_library(id)) else { continue };
            let parameters: Vec<_> = function.parameters.iter().map(|&var| self.var(var)).collect();
            all.push((body, digest((&function.name, parameters, self.ty(function.returns)))));
            self.find_landings(body);
            let mut pending = vec![(body, 0)];
            while let Some((stmt, context)) = pending.pop() {
                let cases = design[stmt].labels.iter().filter_map(|label| match label.kind {
                    LabelKind::Case(value) => Some(Some(value)),
                    LabelKind::Default => Some(None),
                    LabelKind::Named(_) => None,
                });
                let (cases, own) = (cases.collect::<Vec<_>>(), self.own(stmt));
                let is_plain = matches!(design[stmt].kind, StmtKind::Block(_) | StmtKind::Empty);
                if !is_plain || !cases.is_empty() {
                    all.push((stmt, digest((own, cases, context))));
                }
                let children = design[stmt].kind.children().enumerate();
                let start = pending.len();
                pending.extend(
                    children.map(|(arm, child)| (child, if is_plain { context } else { digest((own, arm)) })),
                );
                pending[start..].reverse();
            }
        }
        all.into_iter().unzip()
    }
}

/// The `#if` branches that the port does not compile, and that are not as they were in the original.
pub(super) fn unchecked_branches(original: &Design, port: &Design) -> Vec<Place> {
    let text = |design: &Design, branch: &Branch| {
        let bytes = design.unit.sources.text(branch.body).iter();
        bytes.copied().filter(|byte| !byte.is_ascii_whitespace()).collect::<Vec<_>>()
    };
    let is_own = |branch: &&Branch| !branch.taken && !port.is_in_library(branch.body);
    let mut inactive = port.unit.branches.iter().filter(is_own).peekable();
    if inactive.peek().is_none() {
        return Vec::new();
    }
    // The original's files whole, since it may have skipped the branch around one that the port reaches.
    let known = original.unit.sources.iter().flat_map(|(_, file)| &file.bytes);
    let known: Vec<u8> = known.copied().filter(|byte| !byte.is_ascii_whitespace()).collect();
    let whole: FxHashSet<_> = original.unit.branches.iter().map(|branch| text(original, branch)).collect();
    let is_edited = |branch: &&Branch| {
        let text = text(port, branch);
        let is_guard = text.starts_with(b"#error") && !text[1..].contains(&b'#');
        !(is_guard || whole.contains(&text) || memchr::memmem::find(&known, &text).is_some())
    };
    inactive.filter(is_edited).map(|branch| port.unit.sources.place(branch.directive)).collect()
}
