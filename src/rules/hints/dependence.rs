use crate::dialect::{Amount, Dependence, Dialect, Hint, Split};
use crate::edit::{Code, Declaration, Expr, layout, line_of, unused_name};
use crate::finding::Fidelity::{Approximate, Exact};
use crate::preprocess::{TokenKind, Tokens};
use crate::rules::engine::marks::Memo;
use crate::rules::engine::{Keep, Report, Rewriter, Rule};
use crate::sema::{
    AnnotationId, Argument, LabelKind, Loop, LoopForm, Scope, StmtId, StmtKind, Syntax, VarId,
};
use crate::source::Edit;

pub(super) const RULE: Rule = Rule {
    name: "dependence",
    explanation: "\
Translates `ivdep` and `xcl_dependence`, and never claims more than the original did.

A false claim gives wrong hardware that no emulation shows. So `safelen(N)` becomes a distance, and a claim
about one direction, about one iteration, or in a place where Vitis ignores it does not become `ivdep`.
Intel keeps the dependences of a shift register in spite of `ivdep`, so a claim names the other arrays if one stays in RAM.

Vitis keeps `xcl_dependence` only on a `for` without a label. A `while` or `do` loop is therefore written as
a `for`, and a label gets an empty statement of its own. A distance must be one number, so one that is
computed from macros is written as its value, under an `#error` guard.

```c
// Intel
#pragma ivdep array(data) safelen(8)
while (i < n)

// Xilinx
__attribute__((xcl_dependence(variable=data, type=\"inter\", distance=8, dependent=\"true\")))
for (; i < n;)
```",
    apply,
};

fn apply(rw: &mut Rewriter) {
    for (stmt, parts) in rw.design.loops() {
        for (id, hint) in rw.open_hints(&rw.design[stmt].annotations) {
            let Hint::Dependence(claim) = hint else { continue };
            let direction = if rw.goes_to_intel() { to_intel } else { to_xilinx };
            let outcome = match claim.distance.as_ref().and_then(|distance| distance.value) {
                Some(..=1) => Err("a distance of one iteration claims nothing"),
                _ => direction(rw, stmt, parts, id, claim),
            };
            if let Err(reason) = outcome {
                rw.drop_hint(id, rw.dropped(id, reason).warning());
            }
        }
        if rw.goes_to_intel() && rw.has_annotation(&rw.design[stmt].annotations, &["xcl_dependence"]) {
            restore_shape(rw, stmt, parts);
        }
    }
}

/// Undoes [`as_plain_for`]. The loop is right in either shape, so an edit that clashes is left out.
fn restore_shape(rw: &mut Rewriter, stmt: StmtId, parts: Loop) {
    let at = rw.locate(rw.design[stmt].tokens.first);
    let changes = [
        (as_while(rw, stmt, parts), "this loop became a `while`, which `ivdep` works on"),
        (as_do(rw, stmt, parts), "this loop became a `do`, which `ivdep` works on"),
        (with_label(rw, stmt), "this loop got its label back"),
    ];
    for (edits, message) in changes {
        if edits.is_some_and(|edits| rw.counts(at) && !rw.is_switched_off(at) && rw.make(edits)) {
            rw.report(Report::new(at, Exact, message));
        }
    }
}

/// Why a claim has to be dropped.
type Outcome<T = ()> = Result<T, &'static str>;

fn argument<'a>(rw: &Rewriter<'a>, id: AnnotationId, key: &str) -> Option<&'a Argument> {
    rw.design[id].arguments.iter().find(|argument| argument.key.as_deref() == Some(key))
}

fn to_xilinx(
    rw: &mut Rewriter,
    stmt: StmtId,
    parts: Loop,
    id: AnnotationId,
    mut claim: Dependence,
) -> Outcome {
    let unit = &rw.design.unit;
    let arrays = narrowed(rw, stmt, &claim).filter(|_| !rw.is_generated(rw.place_of(id)));
    if arrays.as_ref().is_some_and(Vec::is_empty) {
        return Err("it covers only shift registers, whose dependences Intel keeps in spite of it");
    }
    let reshaping = as_plain_for(rw, stmt, parts)
        .ok_or("Vitis keeps it only on a `for` without a label, and this loop could not be made one")?;
    let mut keep = Keep::Nothing;
    if let Some((distance, Argument { tokens, .. })) = claim.distance.clone().zip(argument(rw, id, "safelen"))
    {
        let is_number = tokens.first == tokens.last && unit[tokens.first].kind == TokenKind::Number;
        // A pragma's argument loses its parentheses, and the attribute would get them from the macro.
        let is_bare = || unit.text(tokens.first.previous().previous()) == "safelen";
        let is_unknown_name = distance.value.is_none() && distance.is_word();
        if !(is_number && is_bare() || is_unknown_name) {
            claim.distance = Some(fix_distance(rw, id, &distance, *tokens)?);
            keep = Keep::Original;
        }
    }
    if !reshaping.is_empty() {
        let message = "this loop became a plain `for`, since Vitis drops `xcl_dependence` from any other";
        rw.change(Report::new(rw.locate(rw.design[stmt].tokens.first), Exact, message), reshaping);
    }
    let Some(arrays) = arrays else {
        rw.translate(id, Hint::Dependence(claim), keep, Approximate, "");
        return Ok(());
    };
    let claim_on = |&array: &VarId| {
        Hint::Dependence(Dependence { variable: Some(rw.design[array].name.clone()), ..claim.clone() })
    };
    let with = rw.spell(&Vec::from_iter(arrays.iter().map(claim_on)));
    let report = rw.became(id, &with, Approximate, ", which leaves out what Intel keeps in registers");
    rw.replace_annotation(id, with, Keep::Original, report);
    Ok(())
}

/// The arrays that a claim covers in effect, if as written it would cover more on Xilinx. Intel keeps the
/// dependences of a shift register whatever `ivdep` says, and Xilinx only those of a partitioned array.
fn narrowed(rw: &Rewriter, stmt: StmtId, claim: &Dependence) -> Option<Vec<VarId>> {
    let (design, facts) = (rw.design, rw.design.facts());
    let stays_in_memory = |var: VarId| {
        let extents = design.types.dimensions(design[var].ty).1;
        let is_small =
            extents.iter().fold(1, |all: u64, &it| all.saturating_mul(it)) <= rw.options.partition_limit;
        let is_marked =
            design.hints(&design[var].annotations).any(|(_, it)| it == Hint::Partition(Split::registers()));
        let is_delay_line = rw.is_generated(rw.locate(design[var].name_token));
        let is_partitioned = is_marked || is_small && facts.is_register(var);
        let outlives_pass = !extents.is_empty() && !design[stmt].tokens.contains(design[var].name_token);
        outlives_pass && !is_partitioned && (is_delay_line || facts.is_in_registers(var))
    };
    if claim.variable.is_some() {
        let objects =
            facts.objects_behind(claim.expr?).into_iter().flatten().chain(design.root_var(claim.expr?));
        return objects.into_iter().any(stays_in_memory).then(Vec::new);
    }
    let is_uncovered = |&var: &VarId| {
        stays_in_memory(var) || facts.in_callers(vec![var]).into_iter().flatten().any(stays_in_memory)
    };
    let covered = || facts.claimed_arrays(stmt).into_iter().filter(|var| !is_uncovered(var)).collect();
    facts.effects(stmt).writes.iter().any(is_uncovered).then(covered)
}

/// The value of a computed distance, with a guard that stops the build if macros make the claim too wide.
fn fix_distance(rw: &mut Rewriter, id: AnnotationId, distance: &Amount, tokens: Tokens) -> Outcome<Amount> {
    let unit = &rw.design.unit;
    let is_for_preprocessor = tokens.iter().all(|token| unit[token].kind != TokenKind::Identifier);
    let site =
        rw.annotation_site(id).filter(|&site| unit.macro_around(site).is_none() && is_for_preprocessor);
    let (site, value) = site.zip(distance.value).ok_or("Vitis needs the distance as one number")?;
    let opening = Code::directive("if", Expr::name(distance.operand()).lt(value));
    let error = Code::directive(
        "error",
        format_args!("\"the distance below was fixed at {value}: port this file again\""),
    );
    let guard =
        Code::conditional(opening.followed_by(Memo::Implied(Dialect::Intel)), error).then(Code::blank());
    let guard = guard.to_string().replace('\n', unit.sources[site.file].line_break(site.start));
    if !layout::starts_line(unit, site) {
        return Err("Vitis needs the distance as one number");
    }
    let report = Report::new(site, Exact, format!("`{distance}` was fixed at {value}, under a guard"));
    rw.change(report, vec![Edit::insert_before(layout::with_blanks(unit, site), guard)]);
    Ok(value.into())
}

/// The edits that make a loop a `for` without a label.
fn as_plain_for(rw: &Rewriter, stmt: StmtId, parts: Loop) -> Option<Vec<Edit>> {
    let (design, unit, tokens) = (rw.design, &rw.design.unit, rw.design[stmt].tokens);
    let mut edits = Vec::new();
    if let Some(label) = design[stmt].labels.last().filter(|label| matches!(label.kind, LabelKind::Named(_)))
    {
        let is_in_block = design.is_in_block(stmt);
        let (span, ending) = (unit.written(label.tokens)?, if is_in_block { ";" } else { " {" });
        let first = design[stmt].annotations[0];
        if rw.can_move(first, Some(span)) {
            // Older releases of Intel's compiler took pragmas before the label.
            let text = [unit.sources.text(span), ending.as_bytes()].concat();
            edits.extend([
                layout::lines_before(unit, rw.annotation_site(first)?, &text),
                layout::remove(unit, span),
            ]);
        } else if matches!(design[first].syntax, Syntax::Pragma(at) if label.tokens.last < unit.pragmas[at].before)
        {
            edits.push(Edit::insert_after(span, ending));
        } else {
            return None;
        }
        if !is_in_block {
            edits.push(Edit::insert_after(unit.written(tokens)?, " }"));
        }
    }
    match parts.form {
        LoopForm::For => {}
        LoopForm::While => {
            let (open, close) = (tokens.first.next(), design[parts.condition?].outer_tokens().last.next());
            let header = unit.spelled(Tokens::new(tokens.first, close))?;
            let [keyword, open, close] =
                [tokens.first, open, close].map(|token| unit.written_within(token, header));
            let (open, close) = (open?, close?);
            edits.push(Edit::replace(keyword?, "for"));
            let condition = open.after().to(close.before());
            match unit.sources.text(condition).trim_ascii() {
                b"1" | b"true" => edits.push(Edit::replace(condition, ";;")),
                _ => edits.extend([Edit::insert_after(open, "; "), Edit::insert_before(close, ";")]),
            }
        }
        LoopForm::Do => {
            let whole = unit.spelled(tokens).filter(|_| is_closed(&design[parts.body].kind))?;
            let body = unit.written_within(design[parts.body].tokens, whole)?;
            let inner = design[parts.condition?].outer_tokens();
            let test = unit.written_within(Tokens::new(inner.first.previous(), inner.last.next()), whole)?;
            let tail =
                Some(body.after().to(whole)).filter(|&tail| !unit.sources.text(tail).contains(&b'#'))?;
            let first = Expr::name(unused_name(unit, "first"));
            let header = Code::for_head(
                Declaration::new("bool", &first).init(Expr::name("true")),
                first.clone().or(Expr::name(line_of(unit, test))),
                first.assign(Expr::name("false")),
            );
            edits.extend([
                Edit::replace(unit.written_within(tokens.first, whole)?, header),
                Edit::delete(tail),
            ]);
        }
    }
    Some(edits)
}

fn to_intel(rw: &mut Rewriter, stmt: StmtId, parts: Loop, id: AnnotationId, claim: Dependence) -> Outcome {
    let design = rw.design;
    let is_labelled = design[stmt].labels.iter().any(|label| matches!(label.kind, LabelKind::Named(_)));
    let is_in_reach = |name: &String| {
        let function = design[stmt].function;
        design.vars.values().any(|var| {
            var.name == *name
                && var.name_token < design[stmt].lead
                && [Scope::Program, Scope::Parameter(function), Scope::Block(function)].contains(&var.scope)
        })
    };
    let is_quoted = claim.variable.is_some() && claim.expr.is_none();
    let is_for_one_class = claim.variable.is_none() && argument(rw, id, "class").is_some();
    let hint = Hint::Dependence(claim.clone());
    if hint.write(Dialect::Intel).is_none() || is_for_one_class {
        return Err("`ivdep` would claim more than this does");
    } else if is_labelled || parts.form != LoopForm::For {
        return Err(
            "Vitis ignores it on any loop but a `for` without a label, so the claim was never put to use",
        );
    } else if is_quoted && !claim.variable.iter().all(is_in_reach) {
        return Err("no such variable is declared before the loop");
    } else if design.hints(&design[stmt].annotations).any(|(_, hint)| hint == Hint::NoPipeline) {
        return Err("Intel takes no `ivdep` on a loop that is not pipelined");
    }
    let is_plain =
        !is_quoted && claim.exists == claim.distance.is_some() && argument(rw, id, "class").is_none();
    let keep = if is_plain { Keep::Nothing } else { Keep::Original };
    rw.translate_on_loop(stmt, id, hint, keep, (Approximate, ""));
    Ok(())
}

/// Whether no `else` after such a statement could become part of it.
fn is_closed(body: &StmtKind) -> bool {
    matches!(body, StmtKind::Block(_) | StmtKind::Expr(_))
}

/// Takes the empty statement away from a label just before the loop.
fn with_label(rw: &Rewriter, stmt: StmtId) -> Option<Vec<Edit>> {
    let (design, unit) = (rw.design, &rw.design.unit);
    let StmtKind::Block(all) = &design[design[stmt].parent?].kind else { return None };
    let before = &design[*all[..all.partition_point(|&it| design[it].lead < design[stmt].lead)].last()?];
    let label = before.labels.last().filter(|label| matches!(label.kind, LabelKind::Named(_)))?;
    let is_bare = matches!(before.kind, StmtKind::Empty) && before.annotations.is_empty();
    let both =
        unit.written(Tokens::new(label.tokens.first, design[stmt].tokens.first)).filter(|_| is_bare)?;
    // In another build, something else might follow the label.
    let is_unconditional = !unit.sources.text(both).contains(&b'#');
    Some(vec![Edit::delete(unit.written(before.tokens).filter(|_| is_unconditional)?)])
}

/// `for (bool first = true; first || (test); first = false)` as a `do`.
fn as_do(rw: &Rewriter, stmt: StmtId, parts: Loop) -> Option<Vec<Edit>> {
    let (design, unit, text) = (rw.design, &rw.design.unit, rw.text());
    let whole = unit.spelled(design[stmt].tokens).filter(|_| is_closed(&design[parts.body].kind))?;
    let at = text.position(whole);
    let reads = |from: usize, words: &[&str]| (from..).zip(words).all(|(at, word)| text.word(at) == *word);
    let (flag, open) = (text.word(at + 3), at + 9);
    if !reads(at, &["for", "(", "bool", flag, "=", "true", ";", flag, "||", "("]) {
        return None;
    }
    let close = text.partner(open).filter(|close| reads(close + 1, &[";", flag, "=", "false", ")"]))?;
    let uses = design[stmt].tokens.iter().filter(|&token| unit.text(token) == flag).count();
    let mentions = (at..text.position(whole.after())).filter(|&at| text.word(at) == flag).count();
    let (header, test) = (text.span(at..close + 6), unit.sources.text(text.span(open..close + 1)));
    (uses == 3 && mentions == 3 && !unit.sources.text(header).contains(&b'#')).then(|| {
        vec![Edit::replace(header, "do"), Edit::insert_after(whole, [b" while ", test, b";"].concat())]
    })
}

/// `for (; test;)` as a `while`.
fn as_while(rw: &Rewriter, stmt: StmtId, parts: Loop) -> Option<Vec<Edit>> {
    let (design, unit) = (rw.design, &rw.design.unit);
    let keyword = Some(design[stmt].tokens.first)
        .filter(|_| parts.form == LoopForm::For && parts.init.is_none() && parts.step.is_none())?;
    let (first, second) = (keyword.next().next(), design[parts.body].lead.previous().previous());
    let header = unit.spelled(Tokens::new(keyword, second.next()))?;
    let [keyword, first, second] = [keyword, first, second].map(|token| unit.written_within(token, header));
    let (first, second) = (first?, second?);
    let mut edits = vec![Edit::replace(keyword?, "while")];
    match parts.condition {
        None => edits.push(Edit::replace(first.to(second), "1")),
        Some(_) => edits.extend([first.to(layout::with_blanks(unit, first)), second].map(Edit::delete)),
    }
    Some(edits)
}
