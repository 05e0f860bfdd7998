//! Kapre and Patel's `sdf` and `bsp` pipes, lowered to Intel's channels.
//!
//! A port lowers them in a pass of its own, and the rules for channels take it from there. Runs, checks and
//! analyses share [`Design::runnable`], which has the same edits with no new line, so places keep their lines.

mod bsp;

use std::collections::BTreeMap;

use bstr::ByteSlice;
use rustc_hash::FxHashMap;

use super::{Design, Dialect, Hint, Input, Target};
use crate::edit::{Code, Declaration, Expr, layout};
use crate::finding::Finding;
use crate::preprocess::{TokenId, Tokens, Unit};
use crate::sema::{ExprId, ExprKind, FunctionId, Scope, StmtId, StmtKind, VarId};
use crate::source::text::one_line;
use crate::source::{Diagnostic, Edit, Edits, Span};

/// The name under which faults of these pipes are reported.
pub const RULE: &str = "pipe-models";

/// What an analysis of their rates has found for the `sdf` pipes of a design.
#[derive(Clone, Debug, Default)]
pub struct PipeSizes {
    /// The least depth that avoids deadlock, by name.
    pub depths: BTreeMap<String, u64>,
    /// Where the pipes break their promise of fixed rates.
    pub faults: Vec<Finding>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Model {
    Dataflow,
    BulkSynchronous,
}

fn model_of(design: &Design, var: VarId) -> Option<Model> {
    design.types.channel_element(design[var].ty)?;
    design[var].annotations.iter().find_map(|&id| match &*design[id].name {
        "sdf" => Some(Model::Dataflow),
        "bsp" => Some(Model::BulkSynchronous),
        _ => None,
    })
}

/// Whether it is an `sdf` or a `bsp` pipe.
pub fn is_extended(design: &Design, var: VarId) -> bool {
    model_of(design, var).is_some()
}

/// Whether an `sdf` pipe has this name.
pub fn is_sdf(design: &Design, name: &str) -> bool {
    design.vars.iter().any(|(id, var)| var.name == name && model_of(design, id) == Some(Model::Dataflow))
}

struct Pipe {
    model: Model,
    /// Its declaration, or the arguments of its name.
    vars: Vec<VarId>,
    calls: Vec<Call>,
}

/// A call as its tokens show it, since it may be none that the front end knows.
pub struct Call {
    tokens: Tokens,
    name: String,
    /// The pipe comes first.
    pub arguments: Vec<Tokens>,
    pub function: FunctionId,
    /// The statement, if the call is all of it.
    stmt: Option<StmtId>,
}

/// Why the pipes cannot be lowered.
pub struct Refusal(pub Tokens, pub String);

pub struct Lowering<'a> {
    pub design: &'a Design,
    /// Whether each line must keep its number.
    is_compact: bool,
    exprs: FxHashMap<Tokens, ExprId>,
    pub edits: Vec<Edit>,
}

fn pipes(design: &Design) -> BTreeMap<&str, Pipe> {
    let mut pipes = BTreeMap::new();
    for (id, var) in design.vars.iter() {
        if let Some(model) = model_of(design, id) {
            pipes.entry(&*var.name).or_insert(Pipe { model, vars: Vec::new(), calls: Vec::new() });
        }
    }
    for (id, var) in design
        .vars
        .iter()
        .filter(|(_, var)| !pipes.is_empty() && design.types.channel_element(var.ty).is_some())
        .collect::<Vec<_>>()
    {
        pipes.get_mut(&*var.name).into_iter().for_each(|pipe| pipe.vars.push(id));
    }
    pipes
}

/// `design` with its pipes lowered and each line at its old number. None if it has no such pipes.
pub(super) fn lowered(design: &Design) -> Result<Option<Design>, Diagnostic> {
    if pipes(design).is_empty() {
        return Ok(None);
    }
    // An `sdf` pipe always has room, so that a check tests the depths of a port against none.
    let change = lower(design, true, &|_| *Target::PIPE_DEPTHS.end());
    let change = change.map_err(|Refusal(at, why)| Diagnostic::error(why).at(design.unit.place(at)))?;
    let (mut edits, sources) = (Edits::default(), &design.unit.sources);
    let keep_lines = |edit: Edit| {
        let breaks = sources[edit.span.file]
            .line_break(edit.span.start)
            .repeat(sources.text(edit.span).find_iter("\n").count());
        Edit { text: [edit.text, breaks.into()].concat(), ..edit }
    };
    let clash =
        |span| Diagnostic::error("these pipe calls are nested, or share a macro").at(sources.place(span));
    edits.add(change.into_iter().map(keep_lines).collect()).map_err(clash)?;
    Input { sources: edits.apply(sources), ..design.input() }.read(design.dialect).map(Some)
}

impl PipeSizes {
    fn depth(&self, name: &str) -> u64 {
        self.depths.get(name).copied().unwrap_or(1)
    }

    /// The edits that make channels of these sizes, for a port.
    pub fn lower(&self, design: &Design) -> Result<Vec<Edit>, Refusal> {
        lower(design, false, &|name| self.depth(name))
    }

    pub fn describe(&self, design: &Design) -> String {
        let each = pipes(design).into_iter().map(|(name, pipe)| match pipe.model {
            Model::Dataflow => format!("the `sdf` pipe `{name}` needs depth {}", self.depth(name)),
            Model::BulkSynchronous => {
                format!("the `bsp` pipe `{name}` moves {} slots at each fence", bsp::slots(design, &pipe))
            }
        });
        each.collect::<Vec<_>>().join("; ")
    }
}

/// The user's text for `tokens`, on one line.
pub fn text(unit: &Unit, tokens: Tokens) -> String {
    one_line(&unit.written_text(tokens))
}

fn lower(design: &Design, is_compact: bool, depth: &dyn Fn(&str) -> u64) -> Result<Vec<Edit>, Refusal> {
    let mut lowering = Lowering::new(design, is_compact);
    let mut pipes = pipes(design);
    for call in calls(design) {
        pipes
            .get_mut(design.unit.text(call.arguments[0].first))
            .into_iter()
            .zip([call])
            .for_each(|(pipe, call)| pipe.calls.push(call));
    }
    let mut declarations = BTreeMap::<_, Vec<_>>::new();
    for (name, pipe) in &pipes {
        let var = &design[pipe.vars[0]];
        let depth = match pipe.model {
            Model::Dataflow => {
                pipe.calls.iter().try_for_each(|call| lowering.sdf_call(call)).map(|()| Some(depth(name)))?
            }
            Model::BulkSynchronous => bsp::ends(design, name, pipe)?
                .filter(|(from, to)| from != to)
                .map(|_| bsp::slots(design, pipe)),
        };
        let dialect = if is_compact { design.dialect } else { Dialect::Intel };
        let attribute = depth.and_then(|depth| Hint::Depth((depth as i64).into()).write(dialect));
        let ty = format!("channel {}", lowering.item_type(pipe));
        let declaration = Declaration::new(ty, text(&design.unit, var.declarator));
        let line = attribute.map(|it| Code::from(declaration.attribute(it.inner())));
        let place = match var.scope {
            Scope::Parameter(function) if design[function].is_kernel => (design[function].tokens.first, None),
            Scope::Program if design[var.declaration].vars.iter().all(|&it| is_extended(design, it)) => {
                (design[var.declaration].tokens.first, Some(var.declaration))
            }
            _ => {
                return Err(Refusal(
                    var.name_token.into(),
                    format!(
                        "`{name}` must be an argument of a kernel, or have a declaration of its own at program scope"
                    ),
                ));
            }
        };
        declarations.entry(place).or_default().extend(line);
    }
    let mut has_pragma = is_compact
        || design
            .unit
            .pragmas
            .iter()
            .any(|it| design.unit.expanded_text(it.tokens).contains("cl_intel_channels"));
    for ((first, declaration), mut lines) in declarations {
        if !lines.is_empty() && !std::mem::replace(&mut has_pragma, true) {
            lines.insert(0, Code::pragma("OPENCL EXTENSION cl_intel_channels : enable").then(Code::blank()));
        }
        let lines = Code::from_iter(lines);
        match declaration {
            Some(declaration) => lowering.replace(design[declaration].tokens, lines)?,
            None if lines.is_empty() => {}
            None => lowering.insert_above(first, lines),
        }
    }
    let is_pipe = |var: VarId| pipes.get(&*design[var].name).is_some_and(|pipe| pipe.vars.contains(&var));
    design.kernels().try_for_each(|(_, kernel)| lowering.remove_parameters(&kernel.parameters, &is_pipe))?;
    design.kernels().try_for_each(|(kernel, _)| lowering.bsp_kernel(kernel, &pipes))?;
    Ok(lowering.edits)
}

/// Every call of a function that is named like those of pipes.
pub fn calls(design: &Design) -> Vec<Call> {
    let unit = &design.unit;
    let whole = design.stmts.iter().filter(|(_, stmt)| matches!(stmt.kind, StmtKind::Expr(_)));
    let whole: FxHashMap<_, _> =
        whole.map(|(id, stmt)| (Tokens::new(stmt.tokens.first, stmt.tokens.last.previous()), id)).collect();
    let call = |function: FunctionId, first: TokenId| {
        let (name, open) = (unit.text(first), first.next());
        let kind = name.strip_prefix("read_").or(name.strip_prefix("write_"))?;
        (matches!(kind, "pipe" | "pipe_block" | "bsp_pipe") && unit.text(open) == "(").then_some(())?;
        let tokens = Tokens::new(first, unit.closing_bracket(open)?);
        let (mut arguments, mut start) = (Vec::new(), open.next());
        let inside = unit.outside_brackets(Tokens::new(start, tokens.last.previous()));
        for end in inside.filter(|&token| unit.text(token) == ",").chain([tokens.last]) {
            arguments.push((start < end).then(|| Tokens::new(start, end.previous()))?);
            start = end.next();
        }
        Some(Call { tokens, name: name.into(), arguments, function, stmt: whole.get(&tokens).copied() })
    };
    let bodies =
        design.functions.iter().filter_map(|(id, function)| Some((id, design[function.body?].tokens)));
    bodies.flat_map(|(id, body)| body.iter().filter_map(move |token| call(id, token))).collect()
}

impl Call {
    fn writes(&self) -> bool {
        self.name.starts_with("write")
    }

    fn refusal(&self, why: impl std::fmt::Display) -> Refusal {
        Refusal(self.tokens, format!("`{}` {why}", self.name))
    }
}

impl<'a> Lowering<'a> {
    pub fn new(design: &'a Design, is_compact: bool) -> Self {
        let exprs = design.exprs.iter().rev().map(|(id, expr)| (expr.outer_tokens(), id)).collect();
        Self { design, is_compact, exprs, edits: Vec::new() }
    }

    fn item_type(&self, pipe: &Pipe) -> String {
        self.type_of(pipe.vars[0])
    }

    pub fn type_of(&self, pipe: VarId) -> String {
        let (design, var) = (self.design, &self.design[pipe]);
        let named = || design.types.name(design.types.channel_element(var.ty).unwrap_or(var.ty));
        design[var.declaration].type_tokens.map_or_else(named, |tokens| text(&design.unit, tokens))
    }

    fn fitted(&self, at: Span, text: &str) -> Vec<u8> {
        if self.is_compact {
            text.replace(['\n', '\t'], " ").into()
        } else {
            layout::fitted(&self.design.unit, at, text.as_bytes())
        }
    }

    pub fn span(&self, tokens: Tokens) -> Result<Span, Refusal> {
        self.design
            .unit
            .plain(tokens)
            .ok_or(Refusal(tokens, "an `sdf` or `bsp` pipe cannot be declared or used inside a macro".into()))
    }

    fn replace(&mut self, tokens: Tokens, code: impl std::fmt::Display) -> Result<(), Refusal> {
        let span = self.span(tokens)?;
        self.edits.push(Edit::replace(span, self.fitted(span, &code.to_string())));
        Ok(())
    }

    /// Writes a paragraph before a kernel, and before the comment on it.
    pub fn insert_above(&mut self, first: TokenId, text: Code) {
        let (unit, at) = (&self.design.unit, self.design.unit.use_site(first));
        self.edits.push(match self.is_compact {
            true => Edit::insert_before(at, self.fitted(at, &format!("{text}\n"))),
            false => layout::lines_above(unit, at, format!("{text}\n")),
        });
    }

    pub fn remove_parameters(
        &mut self,
        all: &[VarId],
        is_pipe: &dyn Fn(VarId) -> bool,
    ) -> Result<(), Refusal> {
        let span = |at: usize| self.span(self.design[self.design[all[at]].declaration].tokens);
        let first_kept = all.iter().position(|&var| !is_pipe(var));
        let mut edits = Vec::new();
        for at in (0..all.len()).filter(|&at| is_pipe(all[at])) {
            edits.push(Edit::delete(match first_kept {
                Some(kept) if kept < at => span(at - 1)?.after().to(span(at)?),
                _ if at + 1 < all.len() => span(at)?.to(span(at + 1)?.before()),
                _ => span(at)?,
            }));
        }
        self.edits.extend(edits);
        Ok(())
    }

    /// What an argument points to, or else its value.
    fn item(&self, argument: Tokens) -> Expr {
        let design = self.design;
        let Some(&expr) = self.exprs.get(&argument) else {
            return Expr::written(text(&design.unit, argument));
        };
        let ty = design[expr].ty;
        match design[expr].kind {
            ExprKind::AddressOf(place) => Expr::of(design, place),
            _ if design.types.pointee(ty).is_some() || design.types.is_array(ty) => {
                Expr::of(design, expr).parenthesized().deref()
            }
            _ => Expr::of(design, expr),
        }
    }

    /// Puts `lowered` in the place of a call. Where its status is used, that is success.
    fn replace_call(&mut self, call: &Call, lowered: Expr) -> Result<(), Refusal> {
        let whole = match call.stmt {
            Some(_) => lowered,
            None => Expr::sequence([lowered, 0.into()]).parenthesized(),
        };
        self.replace(call.tokens, whole)
    }

    pub fn sdf_call(&mut self, call: &Call) -> Result<(), Refusal> {
        let (&[pipe, item], false) = (&call.arguments[..], call.name.contains("bsp")) else {
            return Err(call.refusal(
                "does not fit an `sdf` pipe, which takes `read_pipe(p, &x)` and `write_pipe(p, &x)`",
            ));
        };
        let (pipe, item) = (Expr::written(text(&self.design.unit, pipe)), self.item(item));
        let lowered = if call.writes() { write_channel(pipe, item) } else { item.assign(read_channel(pipe)) };
        self.replace_call(call, lowered)
    }
}

fn write_channel(channel: Expr, value: Expr) -> Expr {
    Expr::call("write_channel_intel", [channel, value])
}

fn read_channel(channel: Expr) -> Expr {
    Expr::call("read_channel_intel", [channel])
}
