//! Rewrites the arithmetic and the accesses of a family of pointers for its new type.

use std::collections::BTreeMap;

use crate::cpp::copying::{above_function, copied_members, has_name};
use crate::cpp::legalize::pointer_family::Family;
use crate::cpp::legalize::repeated;
use crate::dialect::Design;
use crate::edit::{Assumption, Code, Declaration, Editor, Expr, Function, unused_name};
use crate::facts::Use;
use crate::rules::engine::Rewriter;
use crate::sema::{BinaryOp, ExprId, ExprKind, Space, Type, TypeId, Types};
use crate::source::Span;

/// A longer array in a struct is copied in a loop that stays rolled, and so can burst.
const MOST_COPIED_AT_ONCE: u64 = 16;

/// Where a place is, in bytes from a pointer of the family.
struct Address {
    place: ExprId,
    root: ExprId,
    /// Each index with its stride.
    terms: Vec<(ExprId, i64)>,
    offset: i64,
    /// The members that lead there, for a comment.
    members: Vec<String>,
}

struct Lowering<'r, 'a> {
    rw: &'r mut Rewriter<'a>,
    design: &'a Design,
    family: &'r Family<'r>,
    editor: Editor<'a>,
    owner: Span,
    /// The functions that load and store whole values, by name, with their first caller.
    copiers: BTreeMap<String, (ExprId, Code)>,
}

/// Gives the changes to all expressions. `owner` is what the new functions are named for.
pub(super) fn rewrite<'a>(rw: &mut Rewriter<'a>, family: &Family, owner: Span) -> Option<Editor<'a>> {
    let (design, editor) = (rw.design, rw.editor());
    let mut this = Lowering { rw, design, family, editor, owner, copiers: BTreeMap::new() };
    let mut changes = BTreeMap::from_iter(family.pointers.iter().map(|&it| (it, None)));
    for &access in &family.accesses {
        let address = this.address_of(access);
        let mut folded = design[access].kind.operands().next()?;
        while let (Some(_), ExprKind::Offset { pointer, .. }) =
            (changes.remove(&folded), &design[folded].kind)
        {
            folded = *pointer;
        }
        changes.extend((!matches!(design[folded].kind, ExprKind::Convert { .. })).then_some((folded, None)));
        changes.insert(this.user_of(address.place), Some(address));
    }
    // Operands come first, so the text that is copied holds the changes inside it.
    for (expr, address) in changes {
        let new = match address {
            Some(address) => this.access(expr, &address)?,
            None if this.is_changed(expr) => this.pointer(expr)?,
            None => continue,
        };
        this.editor.replace(design[expr].tokens, new);
    }
    for (caller, code) in this.copiers.into_values() {
        above_function(&mut this.editor, design, design[design.stmt_of(caller)?].function, code);
    }
    Some(this.editor)
}

impl Lowering<'_, '_> {
    fn address_of(&self, access: ExprId) -> Address {
        let (design, types) = (self.design, &self.design.types);
        let (size, root) = (types.size(self.family.viewed) as i64, design[access].kind.operands().next());
        let (terms, members) = Default::default();
        let mut it = Address { place: access, root: root.unwrap_or(access), terms, offset: 0, members };
        while let ExprKind::Offset { pointer, index, backwards } = design[it.root].kind {
            it.terms.insert(0, (index, if backwards { -size } else { size }));
            it.root = pointer;
        }
        it.terms.extend(design[access].kind.operands().nth(1).map(|index| (index, size)));
        while let Some(outer) = design.parent_expr(it.place) {
            let size = types.size(design[outer].ty) as i64;
            match (&design[outer].kind, types[design[it.place].ty]) {
                (&ExprKind::Member { member, .. }, Type::Record(record)) => {
                    let member = &types.records[record].members[member];
                    it.offset += member.offset as i64;
                    it.members.extend((!member.name.is_empty()).then(|| member.name.clone()));
                }
                (&ExprKind::Index { base, index }, Type::Array { .. } | Type::Vector(..))
                    if base == it.place =>
                {
                    it.terms.push((index, size))
                }
                (ExprKind::Swizzle { lanes, .. }, _) if lanes.len() == 1 => {
                    it.offset += i64::from(lanes[0]) * size
                }
                _ => break,
            }
            it.place = outer;
        }
        it
    }

    /// The expression that must be written anew for an access to `place`.
    fn user_of(&self, place: ExprId) -> ExprId {
        let takes_place = |&user: &ExprId| {
            let kind = &self.design[user].kind;
            kind.target() == Some(place) || matches!(kind, ExprKind::AddressOf(_) | ExprKind::Decay(_))
        };
        self.design.parent_expr(place).filter(takes_place).unwrap_or(place)
    }

    /// The type of a pointer to `element`, with the space and the qualifiers of `like`.
    fn pointer_type(&self, like: ExprId, element: impl std::fmt::Display) -> String {
        let Type::Pointer { space, is_const, is_volatile, .. } = self.design.types[self.design[like].ty]
        else {
            unreachable!("a family holds only pointers")
        };
        let words =
            [(space != Space::Private, space.keyword()), (is_const, "const"), (is_volatile, "volatile")];
        let qualifiers: String = words.iter().filter(|it| it.0).map(|it| format!("{} ", it.1)).collect();
        format!("{qualifiers}{element} *")
    }

    fn is_changed(&self, pointer: ExprId) -> bool {
        match self.design[pointer].kind {
            ExprKind::Convert { operand, is_cast } => {
                let source = self.design.types.pointee(self.design[operand].ty);
                is_cast || source.is_some_and(|it| it != self.family.viewed && it != Types::VOID)
            }
            ref kind => {
                matches!(kind, ExprKind::Offset { .. } | ExprKind::Update { .. } | ExprKind::Step { .. })
            }
        }
    }

    /// A pointer of the family that [`Self::is_changed`], as one to the carrier.
    fn pointer(&mut self, pointer: ExprId) -> Option<Expr> {
        let (design, carrier) = (self.design, self.family.carrier);
        let size = design.types.size(self.family.viewed);
        let scale =
            || size.is_multiple_of(carrier.size()).then(|| Expr::name(format!("{}L", size / carrier.size())));
        let mut copy = |it| self.editor.expr(design, it);
        Some(match design[pointer].kind {
            ExprKind::Offset { pointer, index, backwards: false } => copy(pointer) + copy(index) * scale()?,
            ExprKind::Offset { pointer, index, .. } => copy(pointer) - copy(index) * scale()?,
            ExprKind::Update { op, target, value, .. } => copy(target).update(op, copy(value) * scale()?),
            ExprKind::Step { target, up, postfix } => {
                let [forth, back] = if up {
                    [BinaryOp::Add, BinaryOp::Subtract]
                } else {
                    [BinaryOp::Subtract, BinaryOp::Add]
                };
                let moved = copy(target).update(forth, scale()?);
                match (!design.is_value_used(pointer), postfix) {
                    (true, _) => moved,
                    (false, true) => moved.binary(back, scale()?).operand(),
                    (false, false) => moved.operand(),
                }
            }
            ExprKind::Convert { operand, .. } => {
                let (source, value) = (design.types.pointee(design[operand].ty), copy(operand));
                self.editor.assume(Assumption::TypeOf(pointer));
                self.editor.assume(Assumption::TypeOf(operand));
                let is_carrier =
                    source.and_then(|it| design.types.lanes(it)) == Some((carrier.lane, carrier.lanes));
                if is_carrier { value } else { value.cast(self.pointer_type(pointer, carrier.name())) }
            }
            _ => return None,
        })
    }

    fn root(&mut self, address: &Address) -> Option<Expr> {
        match self.design[address.root].kind {
            ExprKind::Convert { .. } if self.is_changed(address.root) => self.pointer(address.root),
            _ => Some(self.editor.expr(self.design, address.root)),
        }
    }

    /// The distance from the root in units of this many bytes, if it is a whole number of them.
    fn index(&mut self, address: &Address, unit: u64) -> Option<Expr> {
        let whole = |bytes: i64| (bytes % unit as i64 == 0).then(|| bytes / unit as i64);
        let mut sum = Expr::from(0);
        for &(index, stride) in &address.terms {
            let index = self.editor.expr(self.design, index);
            // An address is computed in 64 bits, whatever the type of its index.
            sum = sum
                + match whole(stride)? {
                    _ if index == 0.into() => index,
                    1 if address.terms.len() == 1 && address.offset == 0 => index,
                    1 => index.cast("long"),
                    stride => index * Expr::name(format!("{stride}L")),
                };
        }
        Some(sum + whole(address.offset)?)
    }

    /// A pointer to `element` at the address.
    fn pointer_to(&mut self, address: &Address, element: &str) -> Option<Expr> {
        let (carrier, root) = (self.family.carrier, self.root(address)?);
        let (moved, own) = match self.index(address, carrier.size()) {
            Some(index) => (root + index, carrier.name()),
            None if carrier.lanes == 1 => (
                root.cast(self.pointer_type(address.root, "uchar")) + self.index(address, 1)?,
                "uchar".into(),
            ),
            None => return None,
        };
        Some(if own == element { moved } else { moved.cast(self.pointer_type(address.root, element)) })
    }

    /// A place in the carrier's memory that holds just the bytes of the address's own, and the name of its type.
    fn holder(&mut self, address: &Address) -> Option<(Expr, String)> {
        let (design, types, carrier) = (self.design, &self.design.types, self.family.carrier);
        let (ty, root) = (design[address.place].ty, self.root(address)?);
        let (name, size) = (types.name(ty), types.size(ty));
        let is_steady = || !design.facts().has_side_effects(address.place);
        Some(match (types.lanes(ty)?.1, carrier.lanes) {
            (1, 1) => {
                let typed = if name == carrier.name() {
                    root
                } else {
                    root.cast(self.pointer_type(address.root, &name))
                };
                let element = self.index(address, size).map(|index| typed.index(index));
                (element.or_else(|| Some(self.pointer_to(address, &name)?.deref().operand()))?, name)
            }
            (_, 2..) if size == carrier.size() => (root.index(self.index(address, size)?), carrier.name()),
            (1, lanes) if size == u64::from(carrier.lane.size()) && is_steady() => {
                let (index, lanes) = (self.index(address, size)?, i64::from(lanes.next_power_of_two()));
                (root.index(index.clone() / lanes).index(index % lanes), carrier.lane.to_string())
            }
            _ => return None,
        })
    }

    /// The new text of `user`, which is the place itself, takes its address or assigns to it.
    fn access(&mut self, user: ExprId, address: &Address) -> Option<Expr> {
        let (design, place) = (self.design, address.place);
        self.editor.assume(Assumption::TypeOf(place));
        let own = design.types.name(design[place].ty);
        let holder = self.holder(address).filter(|(_, held)| *held == own).map(|(holder, _)| match &address
            .members[..]
        {
            [] => holder,
            members => holder.postfix(format_args!(" /* {} */", members.join("."))),
        });
        Some(match (&design[user].kind, holder) {
            (ExprKind::AddressOf(_) | ExprKind::Decay(_), _) if user != place => {
                let element =
                    design.types.pointee(design[user].ty).filter(|&it| has_name(&design.types, it))?;
                let pointer = self.pointer_to(address, &design.types.name(element))?;
                let is_argument = design
                    .parent_expr(user)
                    .is_some_and(|it| matches!(design[it].kind, ExprKind::Call { .. }));
                if is_argument { pointer } else { pointer.operand() }
            }
            (_, Some(holder)) if user == place => holder,
            (_, None) if user == place => {
                (design.facts().use_of(place) == Use::Read).then_some(())?;
                self.load(address)?
            }
            (&ExprKind::Assign { value, .. }, Some(holder)) => holder.assign(self.editor.expr(design, value)),
            (&ExprKind::Update { op, value, .. }, Some(holder)) => {
                holder.update(op, self.editor.expr(design, value))
            }
            (&ExprKind::Step { up, postfix, .. }, Some(holder)) => {
                let op = if up { "++" } else { "--" };
                if postfix { holder.postfix(op) } else { holder.prefix(op) }
            }
            (kind, _) => {
                let is_used = design.is_value_used(user);
                let (value, reads_too) = match *kind {
                    ExprKind::Assign { value, .. } => (self.editor.expr(design, value), is_used),
                    ExprKind::Update { op, value, .. } => {
                        (self.load(address)?.binary(op, self.editor.expr(design, value)), true)
                    }
                    _ => return None,
                };
                (!reads_too || !design.facts().has_side_effects(place)).then_some(())?;
                let is_exact =
                    matches!(*kind, ExprKind::Assign { value, .. } if design.written_expr(value) == value);
                let store = self.store(address, if is_exact { value } else { value.cast(own) })?;
                if is_used { Expr::sequence([store, self.load(address)?]).operand() } else { store }
            }
        })
    }

    /// The last two arguments of `vload` and `vstore`, if those can make the access.
    fn lanes_at(&mut self, address: &Address) -> Option<(u8, [Expr; 2])> {
        let (ty, carrier) = (self.design[address.place].ty, self.family.carrier);
        let (lane, lanes) = self.design.types.lanes(ty).filter(|it| it.1 > 1 && carrier.lanes == 1)?;
        let index =
            self.index(address, self.design.types.size(ty)).filter(|_| lanes != 3 && lane == carrier.lane);
        Some(match index {
            Some(index) => (lanes, [index, self.root(address)?]),
            None => (lanes, [0.into(), self.pointer_to(address, &lane.to_string())?]),
        })
    }

    fn load(&mut self, address: &Address) -> Option<Expr> {
        let name = self.design.types.name(self.design[address.place].ty);
        Some(match (self.holder(address), self.lanes_at(address)) {
            (Some((holder, _)), _) => Expr::call(format_args!("as_{name}"), [holder]),
            (_, Some((lanes, arguments))) => Expr::call(format_args!("vload{lanes}"), arguments),
            _ => Expr::call(self.copier(address, false)?, [self.pointer_to(address, &name)?]),
        })
    }

    fn store(&mut self, address: &Address, value: Expr) -> Option<Expr> {
        let name = self.design.types.name(self.design[address.place].ty);
        Some(match (self.holder(address), self.lanes_at(address)) {
            (Some((holder, held)), _) => holder.assign(Expr::call(format_args!("as_{held}"), [value])),
            (_, Some((lanes, [index, pointer]))) => {
                Expr::call(format_args!("vstore{lanes}"), [value, index, pointer])
            }
            _ => Expr::call(self.copier(address, true)?, [self.pointer_to(address, &name)?, value]),
        })
    }

    /// The name of a function that copies a whole value part by part. The next round lowers its own pointer.
    fn copier(&mut self, address: &Address, stores: bool) -> Option<String> {
        let (design, types, carrier) = (self.design, &self.design.types, self.family.carrier);
        let ty = Some(design[address.place].ty).filter(|&it| has_name(types, it))?;
        let has_parts = match types.lanes(ty) {
            Some((lane, lanes)) => lanes > 1 && lane.size() == carrier.lane.size(),
            None => carrier.lanes == 1,
        };
        has_parts.then_some(())?;
        let written = types.name(ty);
        let wanted = format!("{}_{}", if stores { "store" } else { "load" }, written.rsplit(' ').next()?);
        let name = self.rw.name(self.owner, &wanted);
        let [memory, value] = ["memory", "value"].map(|it| Expr::name(unused_name(&design.unit, it)));
        let (pointer, variable) = (
            Declaration::new(self.pointer_type(address.root, &written), &memory),
            Declaration::new(&written, &value),
        );
        let definition = if stores {
            Function::new("void", &name, [pointer, variable]).define(copy(
                design,
                ty,
                memory.deref(),
                value,
                0,
            ))
        } else {
            let body = Code::from(variable).then(copy(design, ty, value.clone(), memory.deref(), 0));
            Function::new(&written, &name, [pointer]).define(body.then(Code::returns(value)))
        };
        self.copiers.entry(name.clone()).or_insert((address.place, Code::blank().then(definition)));
        Some(name)
    }
}

/// Assigns each number and each vector inside a value. A vector that is the whole value is assigned lane by lane.
fn copy(design: &Design, ty: TypeId, to: Expr, from: Expr, depth: usize) -> Code {
    let (types, counter) = (&design.types, unused_name(&design.unit, &format!("at_{depth}")));
    let inner = |ty, to, from| crate::limits::deep(|| copy(design, ty, to, from, depth + 1));
    match types[ty] {
        Type::Vector(_, lanes) if depth == 0 => {
            repeated(&counter, lanes.into(), true, |at| to.index(&at).assign(from.index(at)).into())
        }
        Type::Array { element, length } => {
            let count = length.unwrap_or(0);
            repeated(&counter, count, count <= MOST_COPIED_AT_ONCE, |at| {
                inner(element, to.index(&at), from.index(at))
            })
        }
        Type::Record(record) => {
            let member = |member: &crate::sema::Member| {
                let pick = |whole: &Expr| {
                    if member.name.is_empty() { whole.clone() } else { whole.clone().member(&member.name) }
                };
                inner(member.ty, pick(&to), pick(&from))
            };
            copied_members(types, record).iter().map(member).collect()
        }
        _ => to.assign(from).into(),
    }
}
