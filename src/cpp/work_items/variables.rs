//! Which values are the same in a whole group, and where each variable of a split kernel lives.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::regions::Regions;
use crate::dialect::{Design, Hardware};
use crate::preprocess::Tokens;
use crate::sema::*;

/// Where a variable that a region declares ends up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    /// No other region needs it.
    Region,
    /// Before the region's loop: there is one for the group, or its value never crosses a barrier.
    Group,
    /// It is computed again in each region that needs it.
    Recomputed,
    /// In an array with an element for each work-item.
    PerItem,
}

#[derive(Default)]
pub struct Variables {
    pub homes: BTreeMap<VarId, Home>,
    /// For each region, the recomputed and per-item variables that it uses.
    pub needed: Vec<BTreeSet<VarId>>,
    /// Loops and `if`s around a barrier whose conditions may differ between work-items.
    pub divergent: Vec<StmtId>,
}

/// What is done with the whole or a part of a variable at one use.
#[derive(PartialEq, Eq)]
enum Usage {
    Read,
    /// It is assigned to, or a function gets its address for the length of a call.
    Changed,
    /// Its address may be kept.
    Escapes,
}

fn usage(design: &Design, mut place: ExprId) -> Usage {
    while let Some(user) = design.parent_expr(place) {
        let is_pointer = design.types.pointee(design[place].ty).is_some();
        match design[user].kind {
            ExprKind::Index { base, .. } | ExprKind::Member { base, .. } | ExprKind::Swizzle { base, .. }
                if base == place && !is_pointer =>
            {
                place = user
            }
            ExprKind::AddressOf(_) | ExprKind::Decay(_) => {
                let mut users =
                    std::iter::successors(design.parent_expr(user), |&inner| design.parent_expr(inner));
                let taker = users.find(|&outer| !matches!(design[outer].kind, ExprKind::Convert { .. }));
                let is_builtin =
                    taker.is_some_and(|taker| matches!(design[taker].kind, ExprKind::Builtin { .. }));
                let is_harmless = taker.is_some_and(|taker| matches!(design[taker].kind, ExprKind::Call { function, .. } if keeps_no_pointer(design, function)));
                return if is_builtin || is_harmless { Usage::Changed } else { Usage::Escapes };
            }
            ref kind => return if kind.target() == Some(place) { Usage::Changed } else { Usage::Read },
        }
    }
    Usage::Read
}

fn keeps_no_pointer(design: &Design, function: FunctionId) -> bool {
    let is_plain = |ty: TypeId| design.types.pointee(ty).is_none();
    let stores_pointer = |expr: ExprId| {
        design[expr]
            .kind
            .target()
            .is_some_and(|target| !is_plain(design[target].ty) && design.as_var(target).is_none())
    };
    (design.types.lanes(design[function].returns).is_some() || design[function].returns == Types::VOID)
        && !design.reachable_exprs(function).any(stores_pointer)
}

pub(in crate::cpp) fn is_modified(design: &Design, hardware: &Hardware, var: VarId) -> bool {
    hardware.uses(var).iter().any(|&used| usage(design, used) != Usage::Read)
}

struct Analysis<'a> {
    design: &'a Design,
    hardware: &'a Hardware<'a>,
    regions: &'a Regions,
    /// The variables whose values depend on no memory, and whether each is the same in the whole group.
    known: FxHashMap<VarId, bool>,
    /// The variables that regions and shared loops declare, by name.
    declared: FxHashMap<&'a str, Vec<VarId>>,
    has_return: bool,
    divergent: Vec<StmtId>,
}

pub fn analyze(design: &Design, hardware: &Hardware, regions: &Regions) -> Variables {
    let outer = |stmt: &StmtId| design[*stmt].parent.is_some_and(|parent| regions.shared.contains(&parent));
    let declarations =
        design.stmts_in(regions.body).filter(outer).filter_map(|stmt| match design[stmt].kind {
            StmtKind::Declaration(id) => Some(&design[id].vars),
            _ => None,
        });
    let vars: Vec<VarId> = declarations.flatten().copied().collect();
    let mut declared = FxHashMap::<_, Vec<_>>::default();
    vars.iter().for_each(|&var| declared.entry(design[var].name.as_str()).or_default().push(var));
    let has_return =
        design.stmts_in(regions.body).any(|stmt| matches!(design[stmt].kind, StmtKind::Return(_)));
    let mut analysis = Analysis {
        design,
        hardware,
        regions,
        known: FxHashMap::default(),
        declared,
        has_return,
        divergent: Vec::new(),
    };
    analysis.walk(regions.body);
    analysis.place(&vars)
}

impl Analysis<'_> {
    /// None if the value depends on memory or has effects. Else whether it is the same in the whole group.
    fn uniformity(&self, root: ExprId, counters: &[VarId]) -> Option<bool> {
        let design = self.design;
        design.subexprs(root).try_fold(true, |is_uniform, expr| {
            let is_address = || {
                design.parent_expr(expr).is_some_and(|user| {
                    matches!(
                        design[user].kind,
                        ExprKind::AddressOf(_) | ExprKind::Decay(_) | ExprKind::Index { .. }
                    ) && (matches!(design[user].kind, ExprKind::AddressOf(_))
                        || matches!(design.types[design[expr].ty], Type::Array { .. }))
                })
            };
            let own = match design[expr].kind {
                ExprKind::Var(var) if counters.contains(&var) => true,
                ExprKind::Var(var) => match (design[var].scope, design[var].space) {
                    (_, Space::Constant) => true,
                    (_, Space::Local) => is_address().then_some(true)?,
                    (Scope::Parameter(_), _) => (!is_modified(design, self.hardware, var)).then_some(true)?,
                    _ => *self.known.get(&var)?,
                },
                ExprKind::Index { .. } | ExprKind::Deref(_) | ExprKind::Member { .. }
                    if design.space_of(expr) != Some(Space::Constant) =>
                {
                    let is_part_of_value = design.root_var(expr).is_some_and(|var| {
                        design[var].space == Space::Private && design.types.pointee(design[var].ty).is_none()
                    });
                    (is_address() || (is_part_of_value && design.space_of(expr) == Some(Space::Private)))
                        .then_some(true)?
                }
                ExprKind::Builtin { builtin: Builtin::WorkItem(query), .. } => {
                    !matches!(query, WorkItemQuery::GlobalId | WorkItemQuery::LocalId)
                }
                ExprKind::Builtin {
                    builtin: Builtin::Math(_) | Builtin::Convert { .. } | Builtin::Reinterpret,
                    ..
                } => true,
                ExprKind::Builtin { .. }
                | ExprKind::Call { .. }
                | ExprKind::Invalid(_)
                | ExprKind::Aggregate(_) => return None,
                // The group would divide before a work-item has had the chance to return.
                ExprKind::Binary(BinaryOp::Divide | BinaryOp::Remainder, _, divisor) => {
                    !self.has_return || design.constant_integer(divisor).is_some()
                }
                ref kind => kind
                    .target()
                    .is_none_or(|target| design.as_var(target).is_some_and(|var| counters.contains(&var)))
                    .then_some(true)?,
            };
            Some(is_uniform && own)
        })
    }

    fn walk(&mut self, root: StmtId) {
        let design = self.design;
        let mut counters = Vec::new();
        match design[root].kind {
            StmtKind::Declaration(declaration) => return self.learn(root, declaration),
            _ if !self.regions.shared.contains(&root) => return,
            StmtKind::If { condition, .. } if self.uniformity(condition, &[]) != Some(true) => {
                self.divergent.push(root)
            }
            StmtKind::Loop(parts) => match self.uniform_counters(root, parts) {
                Some(found) => counters = found,
                None => self.divergent.push(root),
            },
            _ => {}
        }
        self.known.extend(counters.iter().map(|&counter| (counter, true)));
        let init = design.as_loop(root).and_then(|parts| parts.init);
        for child in design[root].kind.children().filter(|&child| Some(child) != init) {
            crate::limits::deep(|| self.walk(child));
        }
        counters.iter().for_each(|counter| _ = self.known.remove(counter));
    }

    fn learn(&mut self, stmt: StmtId, declaration: DeclarationId) {
        let design = self.design;
        let scope =
            Tokens::new(design[stmt].tokens.last, design[design[stmt].parent.unwrap_or(stmt)].tokens.last);
        for &var in &design[declaration].vars {
            let Some(init) = design[var]
                .init
                .filter(|_| !is_modified(design, self.hardware, var) && !design[var].is_volatile)
            else {
                continue;
            };
            // An initialiser that is written again in later regions must mean the same there.
            let is_hidden = |other: VarId| {
                let namesakes = self.declared.get(design[other].name.as_str());
                namesakes.is_some_and(|all| {
                    all.iter().any(|&it| it != other && scope.contains(design[it].name_token))
                })
            };
            if let Some(is_uniform) = self
                .uniformity(init, &[])
                .filter(|&is_uniform| is_uniform || !mentions(design, init).any(is_hidden))
            {
                self.known.insert(var, is_uniform);
            }
        }
    }

    /// The variables that a loop's header sets, if the header does the same for every work-item.
    fn uniform_counters(&self, stmt: StmtId, parts: Loop) -> Option<Vec<VarId>> {
        let design = self.design;
        let start: Vec<_> = parts.init.into_iter().flat_map(|init| design.own_exprs(init)).collect();
        let counters: Vec<_> = match parts.init.map(|init| &design[init].kind) {
            Some(&StmtKind::Declaration(id)) => design[id].vars.clone(),
            _ => start
                .iter()
                .flat_map(|&root| design.subexprs(root))
                .filter_map(|expr| design.as_var(design[expr].kind.target()?))
                .collect(),
        };
        let is_own = |&var: &VarId| {
            let changes_in_body = |&used: &ExprId| {
                usage(design, used) != Usage::Read && design[parts.body].tokens.contains(design[used].tokens)
            };
            !self.hardware.uses(var).iter().any(changes_in_body)
                && (design[stmt].tokens.contains(design[var].name_token) || self.never_crosses(var))
        };
        let mut header = start.iter().copied().chain(parts.condition).chain(parts.step);
        (counters.iter().all(is_own) && header.all(|expr| self.uniformity(expr, &counters) == Some(true)))
            .then_some(counters)
    }

    /// Whether every use follows an assignment in the same region, or lies in a `for` that starts with one.
    fn never_crosses(&self, var: VarId) -> bool {
        let (design, uses) = (self.design, self.hardware.uses(var));
        let covered = |&used: &ExprId| {
            let assignment = design.parent_expr(used)?;
            let ExprKind::Assign { target, value } = design[assignment].kind else { return None };
            let mut users =
                std::iter::successors(design.parent_expr(assignment), |&inner| design.parent_expr(inner));
            let stmt = design.stmt_of(assignment)?;
            let is_certain = matches!(design[stmt].kind, StmtKind::Expr(_))
                && users.all(|user| matches!(design[user].kind, ExprKind::Comma(..)));
            (target == used && is_certain && !mentions(design, value).any(|other| other == var))
                .then_some(())?;
            let outer = design[stmt].parent?;
            let last = match &design[outer].kind {
                StmtKind::Loop(parts) if parts.init == Some(stmt) => outer,
                StmtKind::Block(all) => {
                    let later = all.iter().skip_while(|&&other| other != stmt).skip(1);
                    *later
                        .take_while(|&other| {
                            !self.regions.shared.contains(other) && design[*other].labels.is_empty()
                        })
                        .last()
                        .unwrap_or(&stmt)
                }
                _ => stmt,
            };
            Some(design[used].tokens.to(design[last].tokens))
        };
        let ranges: Vec<_> = uses.iter().filter_map(covered).collect();
        design[var].init.is_none_or(|init| design.constant_integer(init).is_some())
            && matches!(design[var].scope, Scope::Block(_))
            && uses.iter().all(|&used| {
                usage(design, used) != Usage::Escapes
                    && ranges.iter().any(|range| range.contains(design[used].tokens))
            })
    }

    /// `vars` are in source order.
    fn place(self, vars: &[VarId]) -> Variables {
        let (design, regions) = (self.design, self.regions);
        let mut result =
            Variables { needed: vec![BTreeSet::new(); regions.all.len()], ..Variables::default() };
        // The regions in which each variable is wanted. None stands for the group's own statements.
        let mut wanted = FxHashMap::<VarId, BTreeSet<Option<usize>>>::default();
        // Later variables come first, since wherever one is computed, those in its initialiser are wanted.
        for &var in vars.iter().rev() {
            let Some(own) = regions.at(design[var].name_token) else { continue };
            let uses = self.hardware.uses(var);
            let is_in_known_init = |token| {
                let at = vars.partition_point(|&other| design[other].tokens.last < token);
                vars.get(at).is_some_and(|&other| {
                    self.known.contains_key(&other)
                        && design[other].init.is_some_and(|init| design[init].tokens.contains(token))
                })
            };
            let direct = uses
                .iter()
                .map(|&used| design[used].tokens.first)
                .filter(|&token| token.0 < design.unit.code_length && !is_in_known_init(token));
            let mut places = wanted.remove(&var).unwrap_or_default();
            places.extend(direct.map(|token| regions.at(token)));
            let crosses = places.iter().any(|&place| place != Some(own));
            let escapes =
                uses.iter().any(|&used| usage(design, used) == Usage::Escapes) && own + 1 < regions.all.len();
            let home = match self.known.get(&var) {
                _ if design[var].space != Space::Private
                    || design[var].is_static
                    || design[var].constant.is_some() =>
                {
                    Home::Group
                }
                _ if !crosses && !escapes => Home::Region,
                Some(true) => Home::Group,
                Some(false) => Home::Recomputed,
                None if self.never_crosses(var) => Home::Group,
                None => Home::PerItem,
            };
            if matches!(home, Home::Recomputed | Home::PerItem) {
                places.iter().flatten().for_each(|&region| _ = result.needed[region].insert(var));
            }
            let computed_in = match home {
                Home::Group => [None].into(),
                Home::Recomputed => places,
                Home::Region | Home::PerItem => [Some(own)].into(),
            };
            for source in design[var].init.into_iter().flat_map(|init| mentions(design, init)) {
                wanted.entry(source).or_default().extend(&computed_in);
            }
            result.homes.insert(var, home);
        }
        Variables { divergent: self.divergent, ..result }
    }
}

fn mentions(design: &Design, root: ExprId) -> impl Iterator<Item = VarId> + '_ {
    design
        .subexprs(root)
        .filter_map(|expr| if let ExprKind::Var(var) = design[expr].kind { Some(var) } else { None })
}
