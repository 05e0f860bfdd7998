//! The last stores to an array on chip stay in variables, so that no iteration waits for the RAM.

use std::collections::{BTreeMap, BTreeSet};

use super::atomics::AtomicCall;
use super::{has_room_before, is_pipeline, is_unconditional_in, loops_around, private_accesses};
use crate::dialect::{Design, Hint};
use crate::edit::{Assumption, Code, Declaration, Editor, Expr};
use crate::facts::{Access, Trace};
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::rules::loops::counting::mentions;
use crate::sema::*;

pub const RULE: Rule = Rule {
    name: "forward-updates",
    explanation: "\
Keeps the last two stores to a histogram, or a table like it, in variables, for `--target vitis-cpp`.

Where data picks the element that an iteration writes, the next may read the same one. So Vitis waits for the read,
the addition and the write, which take three cycles. Here each element is written two stores late, and until then its
value comes from a variable. The wait is then spread over three iterations, with no dependence hint that could be false.

It applies to an array of integers on chip, which the loop writes in one place and reads in up to three others.
The store may be an atomic function.

```c
// Before
for (int i = 0; i < n; i++) bins[in[i]]++;

// After
int bins_last_at = -1, bins_earlier_at = -1;
uint bins_last = 0, bins_earlier = 0;
for (int i = 0; i < n; i++) {
    const int bins_at = in[i];
    uint bins_value = bins_at == bins_last_at ? bins_last : bins_at == bins_earlier_at ? bins_earlier : bins[bins_at];
    bins_value++;
    if (bins_earlier_at >= 0) bins[bins_earlier_at] = bins_earlier;
    bins_earlier_at = bins_last_at; bins_earlier = bins_last;
    bins_last_at = bins_at; bins_last = bins_value;
}
if (bins_earlier_at >= 0) bins[bins_earlier_at] = bins_earlier;
if (bins_last_at >= 0) bins[bins_last_at] = bins_last;
```",
    apply: |rw| {
        let design = rw.design;
        for (stmt, _) in design.loops().filter(|&(it, _)| is_pipeline(design, it)) {
            let trace = design.facts().trace(design[stmt].function);
            let accesses = trace.loop_at(Trace::ROOT, stmt).into_iter().flat_map(|id| trace.accesses_in(id));
            let is_scattered = |it: &&Access| it.writes && it.frame == Trace::ROOT && it.offset.variance().data;
            // The other arrays of a loop get their turns in later rounds.
            accesses.map(|(_, it)| it).filter(is_scattered).any(|store| forward(rw, stmt, store).is_some());
        }
    },
};

/// Each costs two comparisons and two multiplexers.
const MOST_READS: usize = 3;

/// A subscript of the array, or an atomic function on an element, that may be evaluated just before its statement.
struct Element {
    expr: ExprId,
    stmt: StmtId,
    index: ExprId,
    atomic: Option<AtomicCall>,
}

fn forward(rw: &mut Rewriter, pipeline: StmtId, store: &Access) -> Option<()> {
    let (design, facts, function) = (rw.design, rw.design.facts(), rw.design[pipeline].function);
    let array = store.object?;
    let ty = element_type(design, array, function).filter(|_| !facts.is_in_registers(array))?;
    let (id, accesses) = private_accesses(design, pipeline, array)?;
    let moves = store.offset.variance().meets(facts.trace(function).iteration(id).variance());
    let is_plain =
        |it: &&Access| it.frame == Trace::ROOT && loops_around(design, it.expr).next() == Some(pipeline);
    let loads = Vec::from_iter(accesses.iter().filter(|it| !it.writes));
    (moves && !loads.is_empty() && loads.len() + 1 == accesses.len() && accesses.iter().all(is_plain))
        .then_some(())?;
    let target = Element::of(design, store.expr, array)?;
    let loads = loads.iter().map(|it| Element::of(design, it.expr, array)).collect::<Option<Vec<_>>>()?;
    let spelling = |it: &Element| design.unit.written_text(design[it.expr].tokens);
    let (own, others): (Vec<_>, Vec<_>) =
        loads.iter().partition(|it| it.stmt == target.stmt && spelling(it) == spelling(&target));
    // The statement of an atomic function is replaced, and any other gets code after it.
    let has_room = match target.atomic {
        Some(_) => others.iter().all(|it| it.stmt != target.stmt),
        None => matches!(design[target.stmt].kind, StmtKind::Expr(_) | StmtKind::Declaration(_)),
    };
    // A macro that repeats its argument would give two of them one name.
    let sites = BTreeSet::from_iter(others.iter().map(|it| rw.locate(design[it.expr].tokens)));
    (has_room
        && sites.len() == others.len()
        && others.len() <= MOST_READS
        && others.iter().all(|it| it.atomic.is_none()))
    .then_some(())?;
    let is_free = |&it: &StmtId| {
        let is_claimed = |(_, hint)| matches!(hint, Hint::Dependence(it) if it.variable.as_ref().is_none_or(|it| *it == design[array].name));
        private_accesses(design, it, array).is_some_and(|(_, all)| all.len() == accesses.len())
            && !design.hints(&design[it].annotations).any(is_claimed)
    };
    let nest = loops_around(design, store.expr).take_while(is_free).last()?;
    rw.may_restructure(function).then_some(())?;

    let (mut editor, site, name) = (rw.editor(), rw.locate(design[store.expr].tokens), &design[array].name);
    let [last_at, last, earlier_at, earlier] = ["last_at", "last", "earlier_at", "earlier"]
        .map(|it| Expr::name(rw.name(site, &format!("{name}_{it}"))));
    let (ty, cell) = (design.types.name(ty), |at: &Expr| Expr::name(name).index(at));
    // Another read may decide whether the store runs, and the RAM must not wait for that. So each iteration starts
    // by ageing the stores, and until its own store both variables hold the same.
    let ages_first = !others.is_empty() && !is_unconditional_in(design, target.stmt, pipeline);
    // Declares the index and the value of an element, which is read if that is asked for.
    let declare = |rw: &mut Rewriter, editor: &mut Editor, element: &Element, is_read: bool| {
        let site = rw.locate(design[element.expr].tokens);
        let [at, value] = ["at", "value"].map(|it| Expr::name(rw.name(site, &format!("{name}_{it}"))));
        let if_held =
            |place: &Expr, held: &Expr, rest| Expr::choose(at.clone().equals(place), held.clone(), rest);
        let is_aged = ages_first && design[element.stmt].tokens.first <= design[target.stmt].tokens.first;
        let older = if is_aged { cell(&at) } else { if_held(&earlier_at, &earlier, cell(&at)) };
        let current = if_held(&last_at, &last, older);
        let declared = Declaration::new(&ty, &value);
        let code = Code::from(Declaration::new("const int", &at).init(editor.expr(design, element.index)));
        editor.assume(Assumption::Form(design[element.expr].tokens));
        (at, value, code.then(if is_read { declared.init(current) } else { declared }))
    };
    let write = |place: &Expr, held: &Expr| Code::when_briefly(place.clone().ge(0), cell(place).assign(held));
    let copies =
        |pairs: [(&Expr, &Expr); 2]| Code::from_iter(pairs.map(|(to, from)| to.clone().assign(from)));
    let mut ageing = write(&earlier_at, &earlier).then(copies([(&earlier_at, &last_at), (&earlier, &last)]));
    let body = design.as_loop(pipeline)?.body;
    if ages_first {
        match design[body].kind {
            StmtKind::Block(_) => editor.open_with(design, body, std::mem::take(&mut ageing)),
            _ => editor.insert_before(design, body, std::mem::take(&mut ageing)),
        }
    }
    let mut reads = BTreeMap::<StmtId, Vec<Code>>::new();
    for load in others {
        let (_, value, code) = declare(rw, &mut editor, load, true);
        reads.entry(load.stmt).or_default().push(code);
        editor.replace(design[load.expr].tokens, value);
    }
    let (at, value, read) = declare(rw, &mut editor, &target, !own.is_empty());
    let read = Code::from_iter(reads.remove(&target.stmt).unwrap_or_default()).then(read);
    let hand_on = ageing.then(copies([(&last_at, &at), (&last, &value)]));
    if let Some(call) = &target.atomic {
        call.write_out(rw, &mut editor, &value, [read, hand_on]);
    } else {
        let places = BTreeSet::from_iter(own.iter().map(|it| it.expr).chain([target.expr]));
        places.into_iter().for_each(|place| editor.replace(design[place].tokens, &value));
        editor.surround(design, target.stmt, read, hand_on);
    }
    for (stmt, reads) in reads {
        editor.surround(design, stmt, Code::from_iter(reads), Code::default());
    }
    let held = [(&last_at, &last), (&earlier_at, &earlier)].into_iter().map(|(place, held)| {
        Code::from(Declaration::new("int", place).init(-1)).then(Declaration::new(&ty, held).init(0))
    });
    let comment = Code::comment(format_args!(
        "The last two stores to {name} wait here, so that no read waits for the RAM."
    ));
    editor.insert_before(design, nest, comment.then(held.collect::<Code>()));
    editor.insert_after(design, nest, write(&earlier_at, &earlier).then(write(&last_at, &last)));
    editor.assume(Assumption::Choices(design[nest].tokens));
    editor.assume(Assumption::TypeOf(store.expr));
    let message = format!("the last stores to `{name}` stay in variables, so that no read waits for them");
    rw.restructure(function, Report::note(site, message), editor).then_some(())
}

/// The type of the integers in an array of one dimension that is on chip, and that `function` owns.
fn element_type(design: &Design, array: VarId, function: FunctionId) -> Option<TypeId> {
    let element = match design.types[design[array].ty] {
        Type::Array { element, .. } if design[array].scope == Scope::Block(function) => element,
        Type::Pointer { space: Space::Local, .. } if design[function].is_kernel => {
            design.types.pointee(design[array].ty).filter(|_| !design.facts().is_changed(array))?
        }
        _ => return None,
    };
    Some(element).filter(|&it| design.types.is_integer(it))
}

impl Element {
    fn of(design: &Design, expr: ExprId, array: VarId) -> Option<Element> {
        let (facts, stmt, atomic) = (design.facts(), design.stmt_of(expr)?, AtomicCall::of(design, expr));
        let place = atomic.as_ref().map_or(expr, |call| design.written_expr(call.pointer));
        let place = if let ExprKind::AddressOf(inner) = design[place].kind { inner } else { place };
        let (ExprKind::Index { base, index } | ExprKind::Offset { pointer: base, index, backwards: false }) =
            design[place].kind
        else {
            return None;
        };
        // Nothing else in the statement may change what the element's index reads, or the element, before it is reached.
        let parts = design.own_exprs(stmt).flat_map(|root| design.subexprs(root));
        let is_around = |it: ExprId| {
            it == expr
                || design[it].kind.target().is_some() && design[it].tokens.contains(design[expr].tokens)
        };
        let qualifies = design.as_var(base) == Some(array)
            && mentions(design, index).all(|it| it != array)
            && parts.filter(|&it| !facts.effects_among([it]).is_pure()).all(is_around)
            && has_room_before(design, expr);
        qualifies.then_some(Element { expr, stmt, index, atomic })
    }
}
