//! Chooses among overloads, by the ranks of the conversions that each one needs.

use std::cmp::Ordering;
use std::rc::Rc;

use super::declare::function_declarator;
use super::function::{Callable, Signature};
use super::lookup::{CONSTRUCTOR, CONVERSION, Entity, Found};
use super::{Actual, Operand};
use crate::sema::resolve::Resolver;
use crate::sema::resolve::specifier::{Qualified, Reference};
use crate::sema::*;
use crate::syntax::Kind;

/// A standard conversion, from the best to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Standard {
    Identity,
    Qualification,
    Promotion,
    /// To a base class it counts the steps. Any other is further off.
    Conversion(usize),
}

const NUMERIC: Standard = Standard::Conversion(0);
const TO_VOID_POINTER: Standard = Standard::Conversion(usize::MAX - 1);
const POINTER_TO_BOOL: Standard = Standard::Conversion(usize::MAX);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Conversion {
    Standard(Standard),
    /// Through a constructor or a conversion function, and then this.
    User(Standard),
    Ellipsis,
}

#[derive(Clone, Copy)]
struct Rank {
    conversion: Conversion,
    /// For a reference, how much it adds to the argument's qualifiers. It only tells references apart.
    binding: Option<u8>,
}

impl Rank {
    fn compare(&self, other: &Rank) -> Ordering {
        let bindings =
            self.binding.zip(other.binding).map_or(Ordering::Equal, |(own, other)| own.cmp(&other));
        self.conversion.cmp(&other.conversion).then(bindings)
    }
}

/// What overloads are held against.
#[derive(Clone, Copy)]
pub(super) struct Call<'a> {
    pub template_arguments: Option<&'a [Actual]>,
    pub object: Option<ExprId>,
    pub operands: &'a [Operand],
    /// Whether the first operand is the object of those candidates that are methods.
    pub is_operator: bool,
    /// Set inside an implicit conversion, which takes no explicit constructor and no further conversion.
    pub is_converting: bool,
}

impl<'a> Call<'a> {
    pub(super) fn of(operands: &'a [Operand]) -> Self {
        Self { template_arguments: None, object: None, operands, is_operator: false, is_converting: false }
    }

    /// The object and the arguments that `callable` would get.
    pub(super) fn split(self, callable: Callable) -> (Option<ExprId>, &'a [Operand]) {
        match self.operands {
            [Operand::Value(object), rest @ ..] if self.is_operator && callable.class.is_some() => {
                (Some(*object), rest)
            }
            _ => (self.object, self.operands),
        }
    }
}

pub(super) struct Viable {
    pub signature: Rc<Signature>,
    ranks: Vec<Rank>,
}

impl Viable {
    pub(super) fn worst(&self) -> Conversion {
        self.ranks
            .iter()
            .map(|rank| rank.conversion)
            .max()
            .unwrap_or(Conversion::Standard(Standard::Identity))
    }
}

pub(super) enum NoChoice {
    NoneFits,
    Ambiguous,
}

pub(super) fn callables(found: &[Found]) -> Vec<Callable> {
    found
        .iter()
        .filter_map(
            |&(_, entity)| if let Entity::Callable(callable) = entity { Some(callable) } else { None },
        )
        .collect()
}

impl Resolver {
    pub(super) fn choose(&mut self, candidates: &[Callable], call: Call) -> Result<Viable, NoChoice> {
        let mut viable = Vec::new();
        for (index, &candidate) in candidates.iter().enumerate() {
            if !candidates[..index].contains(&candidate) && !self.is_specialisation(candidate) {
                viable.extend(self.trial(|this| this.viable(candidate, call)).flatten());
            }
        }
        let mut best = 0;
        for index in 1..viable.len() {
            if self.is_no_worse(&viable[index], &viable[best]) {
                best = index;
            }
        }
        let wins =
            (0..viable.len()).all(|other| other == best || self.is_no_worse(&viable[best], &viable[other]));
        match viable.is_empty() {
            true => Err(NoChoice::NoneFits),
            false if wins => Ok(viable.swap_remove(best)),
            false => Err(NoChoice::Ambiguous),
        }
    }

    /// Whether `a` is the better one, or another declaration of the same function.
    fn is_no_worse(&mut self, a: &Viable, b: &Viable) -> bool {
        let orders: Vec<_> = a.ranks.iter().zip(&b.ranks).map(|(a, b)| a.compare(b)).collect();
        if orders.iter().any(|order| order.is_ne()) {
            return orders.iter().all(|order| order.is_le());
        }
        let tree = self.tree();
        let [own, other] = [a, b].map(|viable| {
            let callable = viable.signature.callable;
            let parameters = function_declarator(tree.node(callable.item))
                .into_iter()
                .flat_map(|list| list.children_of_kind(Kind::Parameter));
            let used = parameters
                .enumerate()
                .filter(|&(index, one)| index < viable.ranks.len() || super::template::is_pack(one));
            let specificity = callable
                .template
                .map(|template| self.specificity(tree.node(template), used.map(|(_, one)| one)));
            // A member hides the one of its base that `using` brings in.
            let depth = callable.class.map(|class| self.base_count(class));
            (callable.template.is_none(), specificity, depth)
        });
        let are_both_defined = self.has_body(a.signature.callable) && self.has_body(b.signature.callable);
        own > other || own == other && !are_both_defined && a.signature.has_same_types(&b.signature)
    }

    fn base_count(&self, class: TypeId) -> usize {
        self.cpp.classes[&class].base_types().map(|base| 1 + self.base_count(base)).sum()
    }

    pub(super) fn substitute(&mut self, callable: Callable, call: Call) -> Option<Rc<Signature>> {
        let (tree, (_, operands)) = (self.tree(), call.split(callable));
        let function = function_declarator(tree.node(callable.item))?;
        let values = match (callable.template, call.template_arguments) {
            (None, Some(_)) => return None,
            (None, None) => Vec::new(),
            (Some(template), given) => self.within(callable.scope, |this| {
                this.deduce_call(tree.node(template), given.unwrap_or_default().to_vec(), function, operands)
            })?,
        };
        self.signature_of(callable, values)
    }

    fn viable(&mut self, callable: Callable, call: Call) -> Option<Viable> {
        let (object, operands) = call.split(callable);
        if call.is_converting && self.has_keyword(self.tree().node(callable.declaration).child(0), "explicit")
        {
            return None;
        }
        let signature = self.substitute(callable, call)?;
        let parameters = &signature.parameters;
        let has_defaults = parameters.iter().skip(operands.len()).all(|(_, default)| default.is_some());
        (has_defaults && (operands.len() <= parameters.len() || signature.is_variadic)).then_some(())?;
        let mut ranks = Vec::new();
        if let Some(object) = object {
            let own = self.qualified_type_of(object);
            let binding = signature.this.map(|this| {
                let added =
                    u8::from(this.is_const && !own.is_const) + u8::from(this.is_volatile && !own.is_volatile);
                (this.is_const >= own.is_const && this.is_volatile >= own.is_volatile).then_some(added)
            });
            ranks.push(Rank {
                conversion: Conversion::Standard(Standard::Identity),
                binding: binding.map_or(Some(None), |fits| fits.map(Some))?,
            });
        }
        for (index, &operand) in operands.iter().enumerate() {
            let rank = match parameters.get(index) {
                Some(&(parameter, _)) => self.rank(operand, parameter, !call.is_converting)?,
                None => Rank { conversion: Conversion::Ellipsis, binding: None },
            };
            ranks.push(rank);
        }
        Some(Viable { signature, ranks })
    }

    fn rank(&mut self, operand: Operand, parameter: Qualified, allows_user: bool) -> Option<Rank> {
        let takes_temporary = parameter.reference != Some(Reference::Lvalue) || parameter.is_const;
        let Operand::Value(value) = operand else {
            let is_scalar = self.program.types.scalar(parameter.ty).is_some();
            let conversion =
                if is_scalar { Conversion::Standard(NUMERIC) } else { Conversion::User(Standard::Identity) };
            return takes_temporary.then_some(Rank { conversion, binding: None });
        };
        let (own, is_lvalue) = (self.qualified_type_of(value), self.is_lvalue(value));
        let binding = parameter.reference.map(|reference| {
            u8::from(parameter.is_const && !own.is_const)
                + u8::from(parameter.is_volatile && !own.is_volatile)
                + 2 * u8::from(reference == Reference::Lvalue && !is_lvalue)
        });
        let conversion = match (parameter.reference, self.relation(own.ty, parameter.ty)) {
            (Some(reference), Some(relation)) => {
                let fits = if is_lvalue { reference == Reference::Lvalue } else { takes_temporary };
                (fits && (parameter.is_const || !own.is_const)).then_some(Conversion::Standard(relation))?
            }
            _ if !takes_temporary => return None,
            _ => self.conversion_rank(value, parameter.ty, allows_user)?,
        };
        Some(Rank { conversion, binding })
    }

    /// How a reference to a `to` binds to a `from`, if it needs no temporary.
    pub(super) fn relation(&self, from: TypeId, to: TypeId) -> Option<Standard> {
        match (self.program.types[from], self.program.types[to]) {
            _ if from == to => Some(Standard::Identity),
            _ if self.are_twins(from, to) => Some(NUMERIC),
            (Type::Channel(own), Type::Channel(other)) => {
                (own == other || self.are_twins(own, other)).then_some(Standard::Conversion(1))
            }
            (Type::Array { element, length }, Type::Array { element: other, length: wanted })
                if length == wanted =>
            {
                self.relation(element, other)
                    .filter(|_| self.program.types[element] == self.program.types[other])
            }
            _ => self.base_path(from, to).map(|path| Standard::Conversion(path.len())),
        }
    }

    /// Whether it is a class of the HLS library that the program model has a number type for.
    pub(super) fn is_library_number(&self, ty: TypeId) -> bool {
        match self.program.types[ty] {
            Type::Scalar(scalar) => scalar == Scalar::Half || Scalar::named(&scalar.to_string()).is_none(),
            other => matches!(other, Type::Vector(..)),
        }
    }

    pub(super) fn conversion_rank(
        &mut self,
        value: ExprId,
        to: TypeId,
        allows_user: bool,
    ) -> Option<Conversion> {
        let own = self.qualified_type_of(value);
        let from = self.adjusted_parameter(own).ty;
        if self.program.types.pointee(to).is_some() && self.is_null(value) {
            return Some(Conversion::Standard(NUMERIC));
        }
        if let Some(standard) = self.standard_rank(from, to) {
            return Some(Conversion::Standard(standard));
        }
        let second = match (self.program.types[from], self.program.types[to]) {
            _ if !allows_user || self.cpp.enums.contains_key(&to) && self.record_of(from).is_none() => None,
            (Type::Scalar(_), Type::Scalar(_) | Type::Vector(..)) if self.is_library_number(to) => {
                Some(NUMERIC)
            }
            // A library number converts to one built-in type, and from there to the others.
            (Type::Scalar(scalar), Type::Scalar(_)) if self.is_library_number(from) => {
                let through = match scalar {
                    Scalar::Exact { bits: 17.., signed } => Scalar::integer(64, signed),
                    Scalar::Exact { bits, signed } => Scalar::integer(bits.into(), signed),
                    Scalar::Half => Scalar::Float,
                    _ => Scalar::Double,
                };
                let through = self.program.types.numeric(through, 1);
                // AMD's `ap_int` of three or four bytes converts to a plain `long`.
                let through = if matches!(scalar.bits(), 17..=32) { through } else { self.twin_of(through) };
                let through = self.cpp.own_header.numbers.get(&from).copied().unwrap_or(through);
                self.standard_rank(through, to)
            }
            _ => match self.converting_constructor(value, to) {
                Some(_) => Some(Standard::Identity),
                None => self.conversion_function(value, to, false).map(|(second, _)| second),
            },
        };
        second.map(Conversion::User)
    }

    fn is_null(&self, value: ExprId) -> bool {
        matches!(self.program[value].kind, ExprKind::Integer(0))
    }

    fn standard_rank(&self, from: TypeId, to: TypeId) -> Option<Standard> {
        if let Some(relation) = self.relation(from, to) {
            return Some(relation);
        }
        let own_enum = self.cpp.enums.get(&from);
        match (self.program.types[from], self.program.types[to]) {
            _ if self.cpp.enums.contains_key(&to) || own_enum.is_some_and(|own| own.is_scoped) => None,
            _ if self.is_library_number(from) || self.is_library_number(to) => None,
            (Type::Scalar(from), Type::Scalar(to)) => {
                let is_promotion =
                    from == to || from.promoted() == to || (from, to) == (Scalar::Float, Scalar::Double);
                Some(if is_promotion { Standard::Promotion } else { NUMERIC })
            }
            (Type::Pointer { .. }, Type::Scalar(Scalar::Bool)) => Some(POINTER_TO_BOOL),
            (Type::Pointer { .. }, Type::Pointer { .. }) => {
                let (from, to) = (self.qualified_pointee(from)?, self.qualified_pointee(to)?);
                (to.is_const >= from.is_const && to.is_volatile >= from.is_volatile).then_some(())?;
                let relation =
                    self.relation(from.ty, to.ty).or((to.ty == Types::VOID).then_some(TO_VOID_POINTER));
                relation.map(|relation| relation.max(Standard::Qualification))
            }
            _ => None,
        }
    }

    pub(super) fn constructors(&mut self, class: TypeId) -> Vec<Callable> {
        let mut all = callables(&self.members_named(class, CONSTRUCTOR));
        all.retain(|constructor| constructor.class == Some(class));
        all
    }

    pub(super) fn converting_constructor(&mut self, value: ExprId, to: TypeId) -> Option<Rc<Signature>> {
        let (constructors, operands) = (self.constructors(to), [Operand::Value(value)]);
        let chosen = self.choose(&constructors, Call { is_converting: true, ..Call::of(&operands) });
        chosen.ok().map(|chosen| chosen.signature)
    }

    /// The conversion functions of `value`'s class that can be called on it.
    pub(super) fn conversion_functions(
        &mut self,
        value: ExprId,
        allows_explicit: bool,
    ) -> Vec<Rc<Signature>> {
        let call = Call { object: Some(value), is_converting: !allows_explicit, ..Call::of(&[]) };
        let all = callables(&self.members_named(self.ty(value), CONVERSION));
        let mut viable: Vec<_> =
            all.into_iter().filter_map(|one| self.trial(|this| this.viable(one, call))?).collect();
        viable.sort_by_key(|viable| viable.ranks[0].binding);
        viable.into_iter().map(|viable| viable.signature).collect()
    }

    /// The best conversion function towards `to`, and the conversion that follows it.
    pub(super) fn conversion_function(
        &mut self,
        value: ExprId,
        to: TypeId,
        allows_explicit: bool,
    ) -> Option<(Standard, Rc<Signature>)> {
        let functions = self.conversion_functions(value, allows_explicit);
        let ranked = functions.into_iter().filter_map(|function| {
            let from = function.returns?.ty;
            let are_numbers =
                self.program.types.scalar(from).is_some() && self.program.types.lanes(to).is_some();
            Some((self.standard_rank(from, to).or(are_numbers.then_some(POINTER_TO_BOOL))?, function))
        });
        ranked.min_by_key(|&(second, _)| second)
    }
}
