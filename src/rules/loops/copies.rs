//! Turns a variable into an array with a copy for each work-item or iteration.

use crate::dialect::{Design, Dialect, Hint, Split, SplitKind, partition_for_banks};
use crate::edit::{Code, Declaration, Editor, Expr, unused_name};
use crate::sema::*;

/// Whether an initialiser of it is copied at once, and not in a loop that stays rolled.
pub fn is_short(design: &Design, var: VarId) -> bool {
    design.types.dimensions(design[var].ty).1.into_iter().fold(1, u64::saturating_mul) <= 64
}

/// Turns a use of `x` into `name[index]`.
pub fn index(design: &Design, editor: &mut Editor, used: ExprId, name: &str, index: &Expr) {
    let (tokens, is_run) = (design[used].tokens, design.stmt_of(used).is_some());
    if !is_run && design.annotations.values().any(|hint| hint.tokens.contains(tokens)) {
        return;
    }
    // Where only its size is asked for, there may be no index.
    let element = if is_run { format!("[{index}]") } else { "[0]".into() };
    match design.unit.text(tokens.first) == name {
        true => editor.wrap(tokens, "", element),
        false => editor.replace(tokens, format!("{name}{element}")),
    }
}

/// The declaration of one variable, as a statement of its own.
pub fn alone(design: &Design, editor: &mut Editor, var: VarId) -> Code {
    let mut declared = editor.declared_as(design, var, &design[var].name, false);
    for &hint in &design[var].annotations {
        declared = declared.attribute(editor.render(design[hint].tokens));
    }
    match design[var].init {
        Some(init) => declared.init(editor.expr(design, init)).into(),
        None => declared.into(),
    }
}

/// `declarator` is the array's name with its new extent. It is divided as the variable was, and into its
/// copies if those are used `at_once`.
pub fn array(
    design: &Design,
    editor: &mut Editor,
    var: VarId,
    declarator: Expr,
    at_once: bool,
) -> Declaration {
    let rank = design.types.dimensions(design[var].ty).1.len() as i64;
    let mut hints: Vec<_> = design.hints(&design[var].annotations).map(|(_, hint)| hint).collect();
    hints.extend(partition_for_banks(design, var).map(|banking| Hint::Partition(banking.hints)));
    hints.extend(design.facts().is_register_by_default(var).then(|| Hint::Partition(Split::registers())));
    let one_further_in = |Split { kind, dimension }: Split| {
        let dimensions = dimension.value.filter(|&only| only > 0).map_or(1..=rank, |only| only..=only);
        dimensions.map(move |dimension| Split { kind: kind.clone(), dimension: (dimension + 1).into() })
    };
    let moved = hints.into_iter().flat_map(|hint| match hint {
        Hint::Partition(split) => one_further_in(split).map(Hint::Partition).collect(),
        Hint::Reshape(split) => one_further_in(split).map(Hint::Reshape).collect(),
        _ => Vec::new(),
    });
    let copies = at_once.then(|| Split { kind: SplitKind::Complete, dimension: 1.into() });
    let attributes =
        copies.map(Hint::Partition).into_iter().chain(moved).filter_map(|it| it.write(Dialect::Xilinx));
    attributes
        .fold(editor.declared_as(design, var, declarator, true), |array, it| array.attribute(it.inner()))
}

/// Gives the copy `to` the value `init` that the variable started with.
pub fn initialize(design: &Design, editor: &mut Editor, var: VarId, init: ExprId, mut to: Expr) -> Code {
    let (name, value) = (&design[var].name, editor.expr(design, init));
    let extents = design.types.dimensions(design[var].ty).1;
    if extents.is_empty() && design.unit.text(design[init].tokens.last) != "}" {
        return to.assign(value).into();
    }
    // Braces can only initialise, and an array cannot be assigned.
    let mut from = Expr::name(unused_name(&design.unit, &format!("{name}_start")));
    let start = editor.declared_as(design, var, &from, false).init(value);
    let (mut loops, is_short) = (Vec::new(), is_short(design, var));
    for depth in 0..extents.len() {
        let counter = Expr::name(unused_name(&design.unit, &format!("at_{depth}")));
        let [whole, element] = [from.clone(), from.clone().index(0)].map(|it| Expr::call("sizeof", [it]));
        (to, from) = (to.index(counter.clone()), from.index(counter.clone()));
        loops.push((counter, (whole / element).cast("int")));
    }
    let copy = loops.into_iter().rev().fold(Code::from(to.assign(from)), |inner, (counter, count)| {
        let unroll = is_short.then(|| Code::pragma("unroll"));
        Code::from(unroll).then(Code::counting(&counter.to_string(), 0, count, inner))
    });
    Code::block(Code::from(start).then(copy))
}
