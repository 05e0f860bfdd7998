//! The state of the walk: the values of variables, and where in the program it is.

use rustc_hash::FxHashMap;

use super::{Frame, FrameId, LoopId, Region, RegionId, Step, Trace};
use crate::dialect::Design;
use crate::facts::{Atom, Facts, MacroNames, Poly, Variance};
use crate::sema::{ExprId, ExprKind, FunctionId, Scope, Space, StmtId, StmtKind, Type, VarId};

/// A larger polynomial counts as unknown.
const LARGEST_POLY: usize = 400;
/// Each addition copies the terms, so a sum over many statements is not followed beyond this many.
const MOST_TERMS: usize = 48;
/// Statements and expressions to visit, after which no more calls are followed and no more counters solved.
const MOST_VISITS: usize = 2_000_000;

/// A number, or an address as an object and the bytes into it.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Value {
    pub poly: Poly,
    pub object: Option<VarId>,
    pub subscripts: Option<Vec<Poly>>,
}

impl<T: Into<Poly>> From<T> for Value {
    fn from(poly: T) -> Self {
        Self { poly: poly.into(), ..Self::default() }
    }
}

impl Value {
    pub fn start_of(object: VarId, subscripts: Vec<Poly>) -> Self {
        Self { poly: Poly::default(), object: Some(object), subscripts: Some(subscripts) }
    }
}

/// A loop or a `switch` that the walk is in.
#[derive(Default)]
pub(super) struct Construct {
    /// None for a `switch`.
    pub repeats: Option<StmtId>,
    /// The variables from outside that it changes.
    pub changed: Vec<VarId>,
    /// Their values at each `continue`.
    pub continues: Vec<Vec<Value>>,
    /// The regions that end in a jump out of it.
    pub exits: Vec<Option<RegionId>>,
    /// Whether one of those jumps goes further than to its end.
    pub is_bypassed: bool,
}

/// A function that the walk is in.
pub(super) struct Activation {
    pub function: FunctionId,
    pub frame: FrameId,
    /// The region of the call.
    pub region: Option<RegionId>,
    /// Whether a `goto`, or a case deep inside a `switch`, hides the order in which its statements run.
    pub is_unstructured: bool,
    pub constructs: Vec<Construct>,
    /// What it has returned so far.
    pub result: Option<Value>,
}

pub(super) struct Walk<'a> {
    pub design: &'a Design,
    pub facts: Facts<'a>,
    pub names: Option<&'a MacroNames<'a>>,
    pub trace: Trace,
    pub region: Option<RegionId>,
    pub calls: Vec<Activation>,
    /// How many loops are around the walk.
    pub depth: usize,
    /// Set while a loop's body is walked only to learn what it does to its variables. Nothing is noted then.
    pub is_dry_run: bool,
    pub visited: usize,
    pub tables: FxHashMap<VarId, Option<(crate::facts::Operator, Vec<Poly>)>>,
    is_single_work_item: bool,
    variables: FxHashMap<VarId, Value>,
    /// What each assignment replaced, so that a branch can be taken back.
    replaced: Vec<(VarId, Option<Value>)>,
    unstructured: FxHashMap<FunctionId, bool>,
    unknowns: u32,
}

impl Trace {
    pub(in crate::facts) fn of(facts: Facts, function: FunctionId, names: Option<&MacroNames>) -> Trace {
        let design = facts.design;
        let mut walk = Walk {
            design,
            facts,
            names,
            trace: Trace { is_complete: true, ..Trace::default() },
            region: None,
            calls: Vec::new(),
            depth: 0,
            is_dry_run: false,
            visited: 0,
            tables: FxHashMap::default(),
            is_single_work_item: design[function].is_kernel
                && design.kernel_shape(function).is_single_work_item,
            variables: FxHashMap::default(),
            replaced: Vec::new(),
            unstructured: FxHashMap::default(),
            unknowns: 0,
        };
        let arguments = design[function].parameters.iter().map(|&var| match design.types[design[var].ty] {
            Type::Pointer { .. } => Value::start_of(var, vec![0.into()]),
            Type::Channel(_) => Value::start_of(var, Vec::new()),
            _ => Atom::Argument(var).into(),
        });
        let frame = walk.trace.frames.push(Frame { function, caller: None });
        walk.activate(function, frame, arguments.collect());
        walk.trace
    }
}

impl Walk<'_> {
    /// Walks a function's body, and gives what it returns.
    pub fn activate(&mut self, function: FunctionId, frame: FrameId, arguments: Vec<Value>) -> Option<Value> {
        let (design, body) = (self.design, self.design[function].body?);
        design[function].parameters.iter().zip(arguments).for_each(|(&var, value)| self.set(var, value));
        let is_unstructured =
            *self.unstructured.entry(function).or_insert_with(|| has_wild_jump(design, body));
        let (region, constructs) = (self.region, Vec::new());
        self.calls.push(Activation { function, frame, region, is_unstructured, constructs, result: None });
        self.stmt(body);
        self.calls.pop()?.result
    }

    pub fn current(&mut self) -> &mut Activation {
        self.calls.last_mut().expect("the traced function is the first call")
    }

    pub fn is_spent(&self) -> bool {
        self.visited > MOST_VISITS
    }

    /// Whether the walk follows the variable's value. Any other is memory.
    pub fn follows(&self, var: VarId) -> bool {
        let declared = &self.design[var];
        declared.space == Space::Private
            && !declared.is_static
            && !matches!(self.design.types[declared.ty], Type::Array { .. } | Type::Record(_))
            && (self.design.types.channel_element(declared.ty).is_none()
                || matches!(declared.scope, Scope::Parameter(_)))
            && !self.facts.is_addressed(var)
            && !declared.is_itself_volatile
    }

    pub fn get(&mut self, var: VarId) -> Value {
        let is_lost = self.current().is_unstructured && self.facts.is_assigned(var);
        self.variables.get(&var).filter(|_| !is_lost).cloned().unwrap_or_else(|| self.anything(var))
    }

    pub fn set(&mut self, var: VarId, value: Value) {
        self.replaced.push((var, self.variables.insert(var, value)));
    }

    /// Any value that `var` may have here. A pointer that only ever moves stays in its object.
    pub fn anything(&mut self, var: VarId) -> Value {
        let (design, facts) = (self.design, self.facts);
        let only_moves = |&assignment: &ExprId| match design[assignment].kind {
            ExprKind::Assign { value, .. } => design.root_var(value) == Some(var),
            _ => true,
        };
        let object = self.variables.get(&var).and_then(|value| value.object);
        let object = object.filter(|_| facts.assignments(var).iter().all(only_moves));
        Value {
            poly: self.unknown(Variance { data: true, ..self.ever_changing() }),
            object,
            subscripts: None,
        }
    }

    /// Runs `walk`, takes its assignments back, and gives the values that they left.
    pub fn tentatively<T>(&mut self, walk: impl FnOnce(&mut Self) -> T) -> (T, FxHashMap<VarId, Value>) {
        let start = self.replaced.len();
        let (result, mut left) = (walk(self), FxHashMap::default());
        for (var, old) in self.replaced.split_off(start).into_iter().rev() {
            let new = match old {
                Some(old) => self.variables.insert(var, old),
                None => self.variables.remove(&var),
            };
            left.entry(var).or_insert(new.unwrap_or_default());
        }
        left.retain(|var, _| self.variables.contains_key(var));
        (result, left)
    }

    /// The followed variables that `stmt` changes, without those that `inner` declares.
    pub fn changed_by(&self, stmt: StmtId, inner: StmtId) -> Vec<VarId> {
        let is_outer = |var: &VarId| !self.design[inner].tokens.contains(self.design[*var].name_token);
        self.facts
            .effects(stmt)
            .assigns
            .iter()
            .copied()
            .filter(is_outer)
            .filter(|&it| self.follows(it))
            .collect()
    }

    pub fn unknown(&mut self, variance: Variance) -> Poly {
        self.unknowns += 1;
        Atom::Unknown(self.unknowns, variance).into()
    }

    /// A value that the walk does not follow, and that depends on `operands` alone.
    pub fn computed(&mut self, operands: &[Value]) -> Value {
        self.unknown(operands.iter().fold(Variance::default(), |all, it| all.with(it.poly.variance()))).into()
    }

    /// `poly`, or an unknown in its place if it has grown too large.
    pub fn bounded(&mut self, poly: Poly) -> Poly {
        if poly.size() <= LARGEST_POLY && poly.terms().count() <= MOST_TERMS {
            poly
        } else {
            self.unknown(poly.variance())
        }
    }

    /// The variance of a value that may be another one each time.
    pub fn ever_changing(&self) -> Variance {
        let loops = if self.depth > 63 { !0 } else { !Variance::of_loops_from(self.depth).loops };
        Variance {
            loops,
            work_item: !self.is_single_work_item,
            work_group: !self.is_single_work_item,
            data: false,
        }
    }

    pub fn innermost_loop(&self) -> Option<LoopId> {
        self.trace.loops_around(self.region).next()
    }

    /// What follows runs only if `guard` holds.
    pub fn guard(&mut self, guard: Poly) {
        if guard.constant().is_none_or(|value| value == 0) {
            let region = Region { parent: self.region, within: self.innermost_loop(), guard: Some(guard) };
            self.region = Some(self.trace.regions.push(region));
        }
    }

    /// Whether code that runs only if `condition` holds can be left out.
    pub fn is_dead(&self, condition: &Poly) -> bool {
        condition.is_zero() && self.names.is_none()
    }

    pub fn step(&mut self, step: Step) {
        if !self.is_dry_run {
            self.trace.steps.push(step);
        }
    }

    /// Runs `walk`, and takes the steps that it made out of the trace.
    pub fn steps_of<T>(&mut self, walk: impl FnOnce(&mut Self) -> T) -> (T, Vec<Step>) {
        let (start, region) = (self.trace.steps.len(), self.region);
        let result = walk(self);
        self.region = region;
        (result, self.trace.steps.split_off(start))
    }
}

fn has_wild_jump(design: &Design, body: StmtId) -> bool {
    design.stmts_in(body).any(|stmt| {
        let is_case = design[stmt].is_case();
        let mut around = design.ancestors(stmt).map(|outer| &design[outer].kind);
        matches!(design[stmt].kind, StmtKind::Goto(_))
            || (is_case
                && !matches!(
                    [around.next(), around.next()],
                    [Some(StmtKind::Block(_)), Some(StmtKind::Switch { .. })]
                ))
    })
}
