//! The places at which a C++ port differs from its original, found from the two texts alone.
//!
//! Both are cut into statements. A statement is unchanged if it has the same words, under the same
//! condition or loop, in the same order among the others. Each changed one of the port gets a probe.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use similar::{Algorithm, DiffTag};
use tree_sitter::Node;

use super::source::{Preprocessed, descendants};
use crate::cpp::translate::shift_mask;
use crate::dialect::{Design, Input};
use crate::preprocess::literal::Number;
use crate::preprocess::{Flags, Symbols, TokenId, lex_file};
use crate::sema::*;

/// The words of a statement without those inside it, and the same for what guards it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Key {
    own: String,
    guard: String,
}

/// A changed statement of the port, or a new arm of a `?:`, `&&` or `||` in one.
pub(super) struct Probe {
    pub range: Range<usize>,
    form: Form,
    /// It need not run if all of these are dead in the original. Empty if it must run.
    pub excused_by: Vec<StmtId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Statement,
    Declaration,
    Arm,
}

pub(super) struct Changes {
    pub probes: Vec<Probe>,
    /// Statements of the original that the port has changed or lost.
    pub replaced: Vec<StmtId>,
    /// Changes that no run can be shown to cover, each with its offset.
    pub unseen: Vec<(usize, String)>,
}

/// The word as both languages would have it, or None if it says nothing about results.
fn common_word(word: &str) -> Option<String> {
    let is_qualifier = matches!(
        word.trim_matches('_'),
        "global" | "local" | "private" | "constant" | "const" | "restrict" | "register" | "volatile"
    );
    let number = word
        .starts_with(|first: char| first.is_ascii_digit() || first == '.')
        .then(|| Number::parse(word))
        .flatten();
    (!is_qualifier).then(|| match number {
        Some(Number::Float(value)) => format!("{value:?}f"),
        Some(Number::Double(value)) => format!("{value:?}"),
        _ => word.into(),
    })
}

/// The original's tokens that C++ only spells differently.
fn respellings(design: &Design) -> FxHashMap<TokenId, String> {
    let mut words = FxHashMap::default();
    for annotation in design.annotations.values() {
        if let Syntax::Attribute { specifier } = annotation.syntax {
            words.extend(specifier.iter().map(|token| (token, String::new())));
        }
    }
    for expr in design.exprs.values() {
        let (first, last) = (expr.tokens.first, expr.tokens.last);
        match &expr.kind {
            ExprKind::Swizzle { lanes, .. } if lanes.len() == 1 => {
                words.extend([(last.previous(), String::new()), (last, format!("[ {} ]", lanes[0]))])
            }
            ExprKind::Vector(_) if design.unit.text(first) == "(" => {
                words.extend([first, first.next().next()].map(|token| (token, String::new())))
            }
            ExprKind::Builtin { builtin: Builtin::WorkItem(_), .. } => {
                let query = design.unit.text(first).trim_start_matches("get_");
                words.extend(expr.tokens.iter().map(|token| (token, String::new())));
                words.insert(first, format!("{query}_{}", design.unit.text(last.previous())));
            }
            _ => {}
        }
    }
    // A masked count is what the shift means in OpenCL.
    let spaced = |text: String| text.replace('(', "( ").replace(')', " )");
    for (count, before, after) in design.exprs.ids().filter_map(|expr| shift_mask(design, expr)) {
        for (token, before, after) in
            [(count.first, spaced(before), String::new()), (count.last, String::new(), spaced(after))]
        {
            let word = words
                .entry(token)
                .or_insert_with(|| common_word(design.unit.text(token)).unwrap_or_default());
            *word = format!("{before}{word}{after}");
        }
    }
    words
}

fn original_statements(design: &Design) -> Vec<(StmtId, Key)> {
    let respelled = respellings(design);
    let word = |token| {
        respelled
            .get(&token)
            .cloned()
            .or_else(|| common_word(design.unit.text(token)))
            .filter(|word| !word.is_empty())
    };
    let mut bodies: Vec<_> = design.functions.values().filter_map(|function| function.body).collect();
    bodies.sort();
    let (mut all, mut guards) = (Vec::new(), FxHashMap::<StmtId, String>::default());
    for stmt in bodies.into_iter().flat_map(|body| design.stmts_in(body)) {
        // The first part of a `for` counts as its header, and has no guard of its own.
        let Some(guard) = guards.remove(&stmt).or(design[stmt].parent.is_none().then(String::new)) else {
            continue;
        };
        let inner: Vec<_> = design[stmt]
            .kind
            .children()
            .filter(|&child| design.as_loop(stmt).is_none_or(|parts| parts.body == child))
            .collect();
        if matches!(design[stmt].kind, StmtKind::Block(_) | StmtKind::Empty) {
            guards.extend(inner.into_iter().map(|child| (child, guard.clone())));
            continue;
        }
        let (mut own, mut from) = (Vec::new(), design[stmt].tokens.first.0);
        for &child in &inner {
            own.extend((from..design[child].lead.0).map(TokenId).filter_map(word));
            from = design[child].tokens.last.0 + 1;
        }
        own.extend((from..=design[stmt].tokens.last.0).map(TokenId).filter_map(word));
        let labels = design[stmt].labels.iter().filter(|label| !matches!(label.kind, LabelKind::Named(_)));
        let cases: Vec<_> = labels.flat_map(|label| label.tokens.iter()).filter_map(word).collect();
        let own = own.join(" ");
        guards
            .extend(inner.into_iter().enumerate().map(|(branch, child)| (child, format!("{own} {branch}"))));
        all.push((stmt, Key { own, guard: guard + &cases.concat() }));
    }
    all
}

struct Statement<'t> {
    node: Node<'t>,
    key: Key,
    /// The position of the statement that guards it.
    parent: Option<usize>,
    /// Its parts that are not statements.
    ranges: Vec<Range<usize>>,
}

/// The words of a port, each with its offset.
struct Words(Vec<(usize, String)>);

impl Words {
    fn of(port: &Preprocessed) -> Words {
        let start = port.tree.root_node().start_byte().min(port.own.len());
        let Input { sources, main, .. } = Input::from_text("port.cpp", &port.own[start..], Flags::default());
        let mut symbols = Symbols::default();
        let tokens = lex_file(&sources, main, &mut symbols).unwrap_or_default();
        Words(
            tokens
                .iter()
                .filter_map(|token| {
                    Some((start + token.span.start as usize, common_word(&symbols[token.symbol])?))
                })
                .collect(),
        )
    }

    fn within(&self, range: Range<usize>) -> impl Iterator<Item = &str> {
        let from = self.0.partition_point(|(at, _)| *at < range.start);
        self.0[from..].iter().take_while(move |(at, _)| *at < range.end).map(|(_, word)| word.as_str())
    }

    fn text(&self, ranges: &[Range<usize>]) -> String {
        ranges.iter().flat_map(|range| self.within(range.clone())).collect::<Vec<_>>().join(" ")
    }
}

fn port_statements<'t>(port: &'t Preprocessed, words: &Words) -> Vec<Statement<'t>> {
    let definitions =
        port.items().flat_map(|item| descendants(item, |node| node.kind() != "compound_statement"));
    let mut pending: Vec<_> = definitions
        .filter(|node| node.kind() == "compound_statement")
        .map(|body| (body, None, String::new(), String::new()))
        .collect();
    pending.reverse();
    let mut all = Vec::new();
    while let Some((node, parent, guard, mut cases)) = pending.pop() {
        let children: Vec<_> = node.named_children(&mut node.walk()).collect();
        let field = |name| node.child_by_field_name(name);
        let inner: Vec<_> = match node.kind() {
            "compound_statement" => children,
            "case_statement" | "labeled_statement" => children
                .into_iter()
                .filter(|&child| Some(child) != field("value") && Some(child) != field("label"))
                .collect(),
            "if_statement" => field("consequence")
                .into_iter()
                .chain(field("alternative").and_then(|clause| clause.named_child(0)))
                .collect(),
            _ => field("body")
                .filter(|_| node.kind().ends_with("_statement") || node.kind() == "for_range_loop")
                .into_iter()
                .collect(),
        };
        let starts = std::iter::once(node.start_byte()).chain(inner.iter().map(Node::end_byte));
        let ranges: Vec<_> = starts
            .zip(inner.iter().map(Node::start_byte).chain([node.end_byte()]))
            .map(|(from, to)| from..to)
            .collect();
        let own = words.text(&ranges).replace(" [ item ]", "");
        let counters = [". id [", ". group [", "( size_t local_id_", "( size_t group_id_", "( size_t item ="];
        let is_over_items = node.kind() == "for_statement" && counters.iter().any(|it| own.contains(it));
        if is_over_items
            || own == ";"
            || matches!(node.kind(), "compound_statement" | "case_statement" | "labeled_statement")
        {
            let mut cases = if node.kind() == "compound_statement" { String::new() } else { cases };
            if node.kind() == "case_statement" {
                cases += &own.replace(' ', "");
            }
            // Labels one after another are siblings here, and all belong to the next statement.
            if let (true, Some(next)) =
                (inner.is_empty() && node.kind() == "case_statement", pending.last_mut())
            {
                next.3 = cases.clone();
            }
            let labelled =
                inner.into_iter().map(|child| (child, parent, guard.clone(), std::mem::take(&mut cases)));
            pending.extend(labelled.collect::<Vec<_>>().into_iter().rev());
            continue;
        }
        // Skipping a work-item that waits is part of the test that does it.
        if ![". is_waiting (", ". all_wait (", "if ( waits_at", "if ( running == 0"]
            .iter()
            .any(|it| own.contains(it))
        {
            pending.extend(
                inner.into_iter().enumerate().rev().map(|(branch, child)| {
                    (child, Some(all.len()), format!("{own} {branch}"), String::new())
                }),
            );
        }
        all.push(Statement {
            node,
            key: Key { own, guard: guard + &std::mem::take(&mut cases) },
            parent,
            ranges,
        });
    }
    all
}

impl Changes {
    pub fn between(design: &Design, port: &Preprocessed) -> Changes {
        let words = Words::of(port);
        let (old, new) = (original_statements(design), port_statements(port, &words));
        let old_keys: Vec<_> = old.iter().map(|(_, key)| key).collect();
        let new_keys: Vec<_> = new.iter().map(|statement| &statement.key).collect();
        let mut changes = Changes {
            probes: Vec::new(),
            replaced: Vec::new(),
            unseen: changed_tables(design, port, &words),
        };
        // For each statement of the port, those of the original that it stands for.
        let mut counterparts = vec![Vec::new(); new.len()];
        for (tag, before, after) in similar::capture_diff_slices(Algorithm::Patience, &old_keys, &new_keys)
            .iter()
            .map(|op| op.as_tag_tuple())
        {
            if tag == DiffTag::Equal {
                before.zip(after).for_each(|(from, to)| counterparts[to] = vec![old[from].0]);
                continue;
            }
            let before = &old[before];
            changes.replaced.extend(before.iter().map(|(stmt, _)| *stmt));
            let old_text: String = before.iter().flat_map(|(_, key)| [&key.own, " "]).collect();
            for at in after {
                let Statement { node, key, parent, .. } = &new[at];
                let alike: Vec<_> =
                    before.iter().filter(|(_, old)| old.guard == key.guard).map(|(stmt, _)| *stmt).collect();
                // A new condition may bring dead code to life, so under one only a dead parent is an excuse.
                counterparts[at] = if alike.is_empty() {
                    parent.map(|parent| counterparts[parent].clone()).unwrap_or_default()
                } else {
                    alike
                };
                let form =
                    if node.kind().ends_with("_statement") { Form::Statement } else { Form::Declaration };
                let arms = new_arms(&new[at], &words, &old_text).into_iter().map(|range| (range, Form::Arm));
                let excused_by = &counterparts[at];
                changes.probes.extend(arms.chain([(node.byte_range(), form)]).map(|(range, form)| Probe {
                    range,
                    form,
                    excused_by: excused_by.clone(),
                }));
            }
        }
        // The grammar stumbles over some casts, which does no harm inside one plain statement.
        let hides_code = |node: &Node| {
            node.is_error() && port.own[node.byte_range()].iter().any(|byte| b";{}?".contains(byte))
        };
        let unread = descendants(port.tree.root_node(), |node| node.has_error()).find(hides_code);
        changes.unseen.extend(unread.map(|node| {
            (node.start_byte(), "hlsport cannot follow the C++ here, so it cannot tell what ran".into())
        }));
        changes
    }

    /// The preprocessed text with its probes.
    pub fn instrument(&self, text: &[u8]) -> Vec<u8> {
        let mut insertions = Vec::new();
        for (number, Probe { range, form, .. }) in self.probes.iter().enumerate() {
            let hit = format!("::hlsport_bench::hit({number})");
            let (open, close) = match form {
                Form::Statement => (format!("{{ {hit}; "), "}"),
                Form::Declaration => (format!(" {hit}; "), ""),
                Form::Arm => (format!("({hit}, "), ")"),
            };
            insertions.push((range.start, true, std::cmp::Reverse(range.end), open));
            insertions.push((range.end, false, std::cmp::Reverse(range.start), close.into()));
        }
        insertions.sort();
        let (mut result, mut copied) = (Vec::new(), 0);
        for (at, _, _, inserted) in insertions {
            result.extend([&text[copied..at], inserted.as_bytes()].concat());
            copied = at;
        }
        result.extend(&text[copied..]);
        result
    }
}

/// The operands that a statement evaluates only at times, and that the original does not have.
fn new_arms(statement: &Statement, words: &Words, old_text: &str) -> Vec<Range<usize>> {
    let is_own = |node: Node| statement.ranges.iter().any(|range| range.contains(&node.start_byte()));
    let mut arms = Vec::new();
    for node in descendants(statement.node, is_own).filter(|&node| is_own(node)) {
        let field = |name| node.child_by_field_name(name);
        let candidates = match (node.kind(), field("operator").map(|operator| operator.kind())) {
            ("conditional_expression", _) => {
                // Neither an assertion's failure nor the status of a pipe is new behaviour.
                let text = words.text(&[node.byte_range()]);
                let is_ours =
                    text.contains("__assert") || text.ends_with("? 0 : - 1") && text.contains("_nb (");
                if is_ours {
                    vec![]
                } else {
                    vec![("?", field("consequence"), " :"), (":", field("alternative"), "")]
                }
            }
            ("binary_expression", Some(operator @ ("&&" | "||"))) => vec![(operator, field("right"), "")],
            _ => vec![],
        };
        let condition = field("condition").or(field("left"));
        if candidates.is_empty() || condition.is_some_and(|condition| is_fixed(condition, words)) {
            continue;
        }
        for (before, arm, after) in candidates {
            let is_new = |arm: &Node| {
                !old_text.contains(&format!("{before} {}{after} ", words.text(&[arm.byte_range()])))
            };
            arms.extend(arm.filter(is_new).map(|arm| arm.byte_range()));
        }
    }
    arms
}

/// Whether a condition names only the counters of loops with constant bounds. No input can then take it
/// another way than any run does.
fn is_fixed(condition: Node, words: &Words) -> bool {
    let names = |range| {
        words
            .within(range)
            .filter(|word| word.starts_with(|first: char| first.is_alphabetic() || first == '_'))
    };
    let loops: Vec<_> = std::iter::successors(condition.parent(), Node::parent)
        .filter(|outer| outer.kind() == "for_statement")
        .collect();
    let mut counters = FxHashSet::default();
    for outer in loops.into_iter().rev() {
        let (Some(init), Some(body)) =
            (outer.child_by_field_name("initializer"), outer.child_by_field_name("body"))
        else {
            continue;
        };
        let mut free = names(init.start_byte()..body.start_byte())
            .filter(|name| *name != "int" && !counters.contains(name));
        if let Some(counter) = free.next().filter(|&first| free.all(|name| name == first)) {
            counters.insert(counter);
        }
    }
    names(condition.byte_range()).all(|name| counters.contains(name))
}

/// A run reads only some entries of a table, so it cannot vouch for one whose numbers have changed.
fn changed_tables(design: &Design, port: &Preprocessed, words: &Words) -> Vec<(usize, String)> {
    let is_value =
        |word: &&str| word.starts_with(|first: char| first.is_ascii_digit() || "-'\"".contains(first));
    let tables = design.vars.values().filter(|var| var.scope == Scope::Program && !var.extents.is_empty());
    let tables: FxHashMap<_, _> =
        tables.filter_map(|var| Some((var.name.as_str(), (design[var.init?].tokens, var.ty)))).collect();
    let declarators = port
        .items()
        .filter(|item| item.kind() == "declaration")
        .flat_map(|item| descendants(item, |node| node.kind() == "declaration"));
    let changed = |declarator: Node| {
        let (name, value) = (port.declared_name(declarator)?, declarator.child_by_field_name("value")?);
        let (tokens, ty) = *tables.get(name.as_str())?;
        let has_lanes = design.types.scalar(design.types.dimensions(ty).0).is_none();
        let is_designated = tokens.iter().any(|token| design.unit.text(token) == "=");
        let old: Vec<_> = tokens
            .iter()
            .filter_map(|token| common_word(design.unit.text(token)))
            .filter(|word| is_value(&word.as_str()))
            .collect();
        let new: Vec<_> = words.within(value.byte_range()).filter(is_value).collect();
        // Designators put values in another order, and leave zeros out.
        let known: FxHashSet<_> = old.iter().map(String::as_str).chain(["0"]).collect();
        let is_same = if is_designated {
            new.iter().all(|word| known.contains(word))
        } else {
            // The port spells out the zeros that fill up a vector.
            let counts = |word: &&str| !has_lanes || *word != "0";
            old.iter().map(String::as_str).filter(counts).eq(new.iter().copied().filter(counts))
        };
        (!is_same).then(|| {
            (
                declarator.start_byte(),
                format!("the values in `{name}` have changed, and a run may not read them all"),
            )
        })
    };
    declarators.filter(|node| node.kind() == "init_declarator").filter_map(changed).collect()
}
