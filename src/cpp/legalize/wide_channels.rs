//! Divides a channel that is too wide for a stream among several.

use std::collections::BTreeSet;
use std::ops::Range;

use super::repeated;
use crate::cpp::copying::has_name;
use crate::dialect::graph::ChannelGraph;
use crate::dialect::{Design, Target};
use crate::edit::{Assumption, Code, Declaration, Editor, Expr, Function, unused_name};
use crate::finding::Fidelity;
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::sema::{Builtin, ChannelOp, DeclarationId, ExprId, Type, TypeId, Types, VarId};

pub const RULE: Rule = Rule {
    name: "cpp-wide-channel",
    explanation: "\
Divides a channel of more than 4,096 bits among several, for `--target vitis-cpp`.

No stream is wider. Each part has the depth of the whole, and one function writes or reads them all in one order.
A call that does not block tries the first part, and then waits for the others, which are on their way.

```c
channel row_t rows;
write_channel_intel(rows, row);
```

```c
channel rows_part_0_t rows_part_0;
channel rows_part_1_t rows_part_1;
write_rows(row);
```",
    apply,
};

const WIDEST: u64 = Target::WIDEST_STREAM / 8;
/// A type of more pieces than this is left to a person.
const MOST_PIECES: usize = 1024;

/// A member of a token, or some elements of an array in it.
struct Piece {
    place: Expr,
    ty: TypeId,
    elements: Option<Range<u64>>,
}

impl Piece {
    fn count(&self) -> u64 {
        self.elements.as_ref().map_or(1, |range| range.end - range.start)
    }
}

/// One of the channels that stand for a wide one.
struct Part<'a> {
    channel: String,
    ty: String,
    pieces: &'a [Piece],
}

fn apply(rw: &mut Rewriter) {
    let design = rw.design;
    let is_wide = |ty| design.types.channel_element(ty).is_some_and(|it| design.types.size(it) > WIDEST);
    let wide =
        BTreeSet::from_iter(design.channels().filter(|(_, it)| is_wide(it.ty)).map(|(_, it)| it.declaration));
    if !wide.is_empty() {
        let graph = ChannelGraph::of(design);
        // The other end of such a channel is not ours to change.
        let open =
            BTreeSet::from_iter(graph.elements().filter(|it| graph.is_one_ended(it)).map(|it| it.channel));
        for declaration in
            wide.into_iter().filter(|&it| design[it].vars.iter().all(|var| !open.contains(var)))
        {
            divide(rw, declaration);
        }
    }
}

fn divide(rw: &mut Rewriter, declaration: DeclarationId) -> Option<()> {
    let (design, vars) = (rw.design, &rw.design[declaration].vars);
    let whole = design.types.channel_element(design[vars[0]].ty).filter(|&ty| has_name(&design.types, ty))?;
    let defines_type = design[declaration].tokens.iter().any(|token| design.unit.text(token) == "{");
    (!defines_type).then_some(())?;
    let (at, token) = (rw.locate(design[vars[0]].name_token), Expr::name(unused_name(&design.unit, "token")));
    let mut pieces = Vec::new();
    cut(&design.types, whole, token.clone(), &mut pieces)?;
    let (mut editor, mut code, groups) = (rw.editor(), Code::default(), packed(&design.types, &pieces));
    for &var in vars {
        let name = &design[var].name;
        let part = |(number, &pieces): (usize, _)| {
            let [channel, ty] =
                ["", "_t"].map(|ending| rw.name(at, &format!("{name}_part_{number}{ending}")));
            Part { channel, ty, pieces }
        };
        let parts = Vec::from_iter(groups.iter().enumerate().map(part));
        code = code.then(parts.iter().map(|part| declare(&mut editor, design, var, part)).collect::<Code>());
        let mut defined = BTreeSet::new();
        for &used in design.facts().uses(var) {
            let (call, op) = call_on(design, used)?;
            let verb = if op.reads() { "read" } else { "write" };
            let function = rw.name(at, &format!("{}{verb}_{name}", if op.blocks() { "" } else { "try_" }));
            if defined.insert(function.clone()) {
                code = code.then(Code::blank()).then(accessor(design, var, &function, op, &parts, &token));
            }
            let arguments = design.as_builtin(call)?.1;
            let kept = design.subscripts(arguments[0]).1.into_iter().chain(arguments[1..].iter().copied());
            let kept = Vec::from_iter(kept.map(|it| editor.expr(design, it)));
            editor.replace(design[call].tokens, Expr::call(function, kept));
            editor.assume(Assumption::TypeOf(
                arguments.get(1).copied().filter(|_| op.writes()).unwrap_or(call),
            ));
        }
    }
    editor.before(design[declaration].tokens.first);
    editor.after(design[declaration].tokens.last);
    editor.replace(design[declaration].tokens, code);
    let message = format!(
        "`{}` carries {} bits, so it was divided among {} streams",
        design[vars[0]].name,
        design.types.size(whole) * 8,
        groups.len()
    );
    rw.commit(Report::new(at, Fidelity::Approximate, message), editor).then_some(())
}

/// The call of one of Intel's built-ins that takes this use of a channel.
fn call_on(design: &Design, used: ExprId) -> Option<(ExprId, ChannelOp)> {
    let mut users = std::iter::successors(design.parent_expr(used), |&inner| design.parent_expr(inner));
    let call = users.find(|&it| design.types.channel_element(design[it].ty).is_none())?;
    let is_flag = |pointer: ExprId| design.types.pointee(design[pointer].ty) == Some(Types::BOOL);
    match design.as_builtin(call)? {
        (Builtin::Channel(op @ (ChannelOp::Read | ChannelOp::Write | ChannelOp::TryWrite)), _) => {
            Some((call, op))
        }
        (Builtin::Channel(op @ ChannelOp::TryRead), &[_, status]) if is_flag(status) => Some((call, op)),
        _ => None,
    }
}

/// Adds pieces that each fit a stream. None for a union that does not, and for a pointer.
fn cut(types: &Types, ty: TypeId, place: Expr, pieces: &mut Vec<Piece>) -> Option<()> {
    let fits = |ty| has_name(types, ty) && (1..=WIDEST).contains(&types.size(ty));
    let mut inner = |ty, place| crate::limits::deep(|| cut(types, ty, place, pieces));
    match types[ty] {
        _ if fits(ty) => pieces.push(Piece { place, ty, elements: None }),
        Type::Array { element, length } if fits(element) => {
            let (length, most) = (length?, WIDEST / types.size(element));
            let ranges = (0..length).step_by(most as usize).map(|start| start..length.min(start + most));
            let slice = |range| Piece { place: place.clone(), ty: element, elements: Some(range) };
            pieces.extend(ranges.take(MOST_PIECES + 1).map(slice));
        }
        Type::Array { element, length } => {
            (0..length? as i64).try_for_each(|at| inner(element, place.clone().index(at)))?
        }
        Type::Record(record) if !types.records[record].is_union => {
            for member in &types.records[record].members {
                let is_anonymous = member.name.is_empty();
                inner(
                    member.ty,
                    if is_anonymous { place.clone() } else { place.clone().member(&member.name) },
                )?;
            }
        }
        _ => return None,
    }
    (pieces.len() <= MOST_PIECES).then_some(())
}

/// Neighbouring pieces, as many at a time as fit one struct.
fn packed<'a>(types: &Types, pieces: &'a [Piece]) -> Vec<&'a [Piece]> {
    let (mut groups, mut first, mut end) = (Vec::new(), 0, 0u64);
    for (at, piece) in pieces.iter().enumerate() {
        let size = types.size(piece.ty) * piece.count();
        end = end.next_multiple_of(types.alignment(piece.ty)) + size;
        if end > WIDEST {
            groups.push(&pieces[first..at]);
            (first, end) = (at, size);
        }
    }
    groups.push(&pieces[first..]);
    groups
}

fn member_name(design: &Design, number: usize) -> String {
    unused_name(&design.unit, &format!("piece_{number}"))
}

/// The type of a part, and its channel.
fn declare(editor: &mut Editor, design: &Design, whole: VarId, part: &Part) -> Code {
    let member = |(number, piece): (usize, &Piece)| {
        let member = Declaration::new(design.types.name(piece.ty), member_name(design, number));
        if piece.elements.is_some() { member.array(piece.count() as i64) } else { member }
    };
    let members: Code = part.pieces.iter().enumerate().map(member).collect();
    let channel = Declaration::new(format_args!("channel {}", part.ty), &part.channel);
    let mut channel = design[whole]
        .extents
        .iter()
        .flatten()
        .fold(channel, |it, &extent| it.array(editor.expr(design, extent)));
    if let Some(depth) = design.declared_depth(whole) {
        channel = channel.attribute(format_args!("depth({depth})"));
    }
    Code::braced("typedef struct", members).followed_by(format_args!("{};", part.ty)).then(channel)
}

/// The function that stands for calls of `op`.
fn accessor(design: &Design, whole: VarId, name: &str, op: ChannelOp, parts: &[Part], token: &Expr) -> Code {
    let local = |wanted: &str| unused_name(&design.unit, wanted);
    let ty = design.types.name(design.types.channel_element(design[whole].ty).unwrap_or(Types::UNKNOWN));
    let indexes =
        Vec::from_iter((0..design[whole].extents.len()).map(|axis| local(&format!("index_{axis}"))));
    let (succeeded, mut body) = (Expr::name(local("succeeded")), Code::default());
    for (number, part) in parts.iter().enumerate() {
        let channel = indexes.iter().fold(Expr::name(&part.channel), |it, index| it.index(Expr::name(index)));
        let value = Expr::name(local(&format!("part_{number}")));
        let copy = |(number, piece): (usize, &Piece)| {
            let assign =
                |own: Expr, its: Expr| Code::from(if op.reads() { own.assign(its) } else { its.assign(own) });
            let (own, its) = (piece.place.clone(), value.clone().member(member_name(design, number)));
            match &piece.elements {
                None => assign(own, its),
                Some(range) => repeated(&local("element"), piece.count(), true, |at| {
                    assign(own.index(at.clone() + range.start as i64), its.index(at))
                }),
            }
        };
        let (copies, declared): (Code, _) =
            (part.pieces.iter().enumerate().map(copy).collect(), Declaration::new(&part.ty, &value));
        let is_tried = number == 0 && !op.blocks();
        body = match (op.reads(), is_tried) {
            (true, false) => {
                body.then(declared.init(Expr::call("read_channel_intel", [channel]))).then(copies)
            }
            (true, true) => body
                .then(declared.init(Expr::call("read_channel_nb_intel", [channel, succeeded.clone()])))
                .then(Code::when_briefly(!succeeded.clone().deref(), Code::returns(token.clone())))
                .then(copies),
            (false, false) => {
                body.then(declared).then(copies).then(Expr::call("write_channel_intel", [channel, value]))
            }
            (false, true) => body.then(declared).then(copies).then(Code::when_briefly(
                !Expr::call("write_channel_nb_intel", [channel, value]),
                Code::returns(Expr::name("false")),
            )),
        };
    }
    let (variable, flag) = (Declaration::new(&ty, token), Declaration::new("bool *", succeeded));
    let (returns, last, body) = match op {
        ChannelOp::Write => ("void", Some(variable), body),
        ChannelOp::TryWrite => ("bool", Some(variable), body.then(Code::returns(Expr::name("true")))),
        _ => (
            &ty[..],
            (!op.blocks()).then_some(flag),
            Code::from(variable).then(body).then(Code::returns(token.clone())),
        ),
    };
    let parameters = indexes.iter().map(|index| Declaration::new("int", index)).chain(last);
    Function::new(returns, name, parameters).define(body)
}
