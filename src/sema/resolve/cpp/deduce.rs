//! Deduces template arguments, by matching declarations as they are written against types.
//!
//! The match is lenient. The caller substitutes what was deduced, and then compares real types.

use super::lookup::{Entity, Wanted, template_of};
use super::template::{distribute, is_pack};
use super::{Actual, Operand, bare_name, declarators, last_segment};
use crate::preprocess::Symbol;
use crate::sema::resolve::Resolver;
use crate::sema::resolve::library::TemplateArgument;
use crate::sema::resolve::specifier::{Qualified, Reference};
use crate::sema::*;
use crate::syntax::{Field, Kind, Node};

struct Deduction {
    /// None for a parameter that has no name, or whose argument was given.
    names: Vec<Option<Symbol>>,
    values: Vec<Option<Actual>>,
    packs: Vec<usize>,
}

impl Deduction {
    fn set(&mut self, name: Symbol, value: Actual) -> Option<()> {
        let Some(index) = self.names.iter().position(|&own| own == Some(name)) else { return Some(()) };
        (*self.values[index].get_or_insert_with(|| value.clone()) == value).then_some(())
    }
}

/// The stars, ampersands and extents of a declaration, up to a function's parameters.
fn derivations(declaration: Node) -> Vec<Node> {
    let is_derivation = |node: &Node| {
        use Kind::*;
        matches!(
            node.kind(),
            PointerDeclarator | ReferenceDeclarator | MemberPointerDeclarator | ArrayDeclarator
        )
    };
    let all = declarators(declaration.field(Field::Declarator));
    all.take_while(|node| node.kind() != Kind::FunctionDeclarator).filter(is_derivation).collect()
}

impl Resolver {
    fn deduction(&mut self, parameters: Node, values: Vec<Option<Actual>>) -> Deduction {
        let open = parameters.children().zip(&values);
        let names = open
            .map(|(parameter, value)| self.parameter_key(parameter).filter(|_| value.is_none()))
            .collect();
        let packs = parameters
            .children()
            .enumerate()
            .filter(|&(_, one)| is_pack(one))
            .map(|(index, _)| index)
            .collect();
        Deduction { names, values, packs }
    }

    fn mentions(&self, pattern: Node, name: Option<Symbol>) -> bool {
        pattern.tokens().iter().any(|token| Some(self.program.unit[token].symbol) == name)
    }

    /// The arguments of a function template, from those that are `given` and from a call's operands.
    pub(super) fn deduce_call(
        &mut self,
        template: Node,
        given: Vec<Actual>,
        function: Node,
        operands: &[Operand],
    ) -> Option<Vec<Option<Actual>>> {
        let mut deduction = self.deduction(template, distribute(template, given)?);
        let one =
            |this: &mut Self, deduction: &mut Deduction, parameter: Node, operand: &Operand| match *operand {
                Operand::Value(value) => {
                    this.deduce_from_value(deduction, parameter.child(0), parameter, value)
                }
                Operand::List(_) => Some(()),
            };
        for (index, parameter) in function.children_of_kind(Kind::Parameter).enumerate().take(operands.len())
        {
            if is_pack(parameter) {
                self.deduce_pack(&mut deduction, parameter, &operands[index..], one)?;
            } else {
                one(self, &mut deduction, parameter, &operands[index])?;
            }
        }
        Some(deduction.values)
    }

    /// The arguments of a partial specialisation, for which its `pattern` may give the `actual` ones.
    pub(super) fn deduce_specialisation(
        &mut self,
        template: Node,
        pattern: Node,
        actual: &[Actual],
    ) -> Option<Vec<Option<Actual>>> {
        let mut deduction = self.deduction(template, distribute(template, Vec::new())?);
        self.deduce_arguments(&mut deduction, pattern, actual).map(|()| deduction.values)
    }

    /// The arguments for which `pattern`, a template's name with arguments, is `class`.
    pub(super) fn deduce_instance(
        &mut self,
        template: Node,
        pattern: Node,
        class: TypeId,
    ) -> Option<Vec<Option<Actual>>> {
        let (_, key, actual) = self.cpp.classes.get(&class)?.template.clone()?;
        (self.key(pattern) == key).then(|| self.deduce_specialisation(template, pattern, &actual))?
    }

    /// What `auto` stands for, if `item` is initialised with `value`.
    pub(super) fn deduce_auto(&mut self, specifiers: Node, item: Node, value: ExprId) -> Qualified {
        let mut deduction =
            Deduction { names: vec![Some(self.symbol("auto"))], values: vec![None], packs: Vec::new() };
        self.deduce_from_value(&mut deduction, specifiers, item, value);
        let Some(Some(Actual::Type(mut ty))) = deduction.values.pop() else {
            self.invalid(vec![value], specifiers.tokens(), "`auto` does not fit this value");
            return Qualified::plain(Types::UNKNOWN);
        };
        specifiers
            .children_of_kind(Kind::Qualifier)
            .for_each(|word| ty.qualify(self.text(word.tokens().first)));
        Qualified { is_const: ty.is_const || self.has_keyword(specifiers, "constexpr"), ..ty }
    }

    fn deduce_pack<T>(
        &mut self,
        deduction: &mut Deduction,
        pattern: Node,
        elements: &[T],
        one: impl Fn(&mut Self, &mut Deduction, Node, &T) -> Option<()>,
    ) -> Option<()> {
        let is_open =
            |&pack: &usize| deduction.values[pack].is_none() && self.mentions(pattern, deduction.names[pack]);
        let mut packs: Vec<_> =
            deduction.packs.iter().copied().filter(is_open).map(|pack| (pack, Vec::new())).collect();
        for element in elements.iter().filter(|_| !packs.is_empty()).collect::<Vec<_>>() {
            one(self, deduction, pattern, element)?;
            for (pack, parts) in &mut packs {
                parts.push(deduction.values[*pack].take()?);
            }
        }
        packs.into_iter().for_each(|(pack, parts)| deduction.values[pack] = Some(Actual::Pack(parts)));
        Some(())
    }

    fn deduce_from_value(
        &mut self,
        deduction: &mut Deduction,
        specifiers: Node,
        item: Node,
        value: ExprId,
    ) -> Option<()> {
        let whole = [specifiers].into_iter().chain(derivations(item));
        if !whole.into_iter().any(|part| deduction.names.iter().any(|&name| self.mentions(part, name))) {
            return Some(());
        }
        let (mut derivations, mut actual) = (derivations(item), self.qualified_type_of(value));
        if let Some(reference) = derivations.pop_if(|last| last.kind() == Kind::ReferenceDeclarator) {
            let forwards = self.text(reference.tokens().first) == "&&" && derivations.is_empty();
            actual.reference = (forwards && self.is_lvalue(value)).then_some(Reference::Lvalue);
        } else {
            actual = Qualified::plain(self.adjusted_parameter(actual).ty);
            if derivations.pop_if(|last| last.kind() == Kind::ArrayDeclarator).is_some() {
                actual = self.qualified_pointee(actual.ty)?;
            }
        }
        self.deduce_type(deduction, specifiers, &derivations, actual)
    }

    fn deduce_type(
        &mut self,
        deduction: &mut Deduction,
        specifiers: Node,
        derivations: &[Node],
        mut actual: Qualified,
    ) -> Option<()> {
        for derivation in derivations.iter().rev() {
            actual = match (derivation.kind(), self.program.types[actual.ty]) {
                (Kind::ReferenceDeclarator, _) => {
                    actual.reference.map(|_| Qualified { reference: None, ..actual })?
                }
                (Kind::PointerDeclarator, _) => self.qualified_pointee(actual.ty)?,
                (Kind::ArrayDeclarator, Type::Array { element, length }) => {
                    if let (Some(size), Some(length)) = (derivation.field(Field::Size), length) {
                        self.deduce_argument(deduction, size, &Actual::Value(length as i64))?;
                    }
                    Qualified { ty: element, ..actual }
                }
                _ => return None,
            };
        }
        let mut written = Qualified::plain(Types::VOID);
        specifiers
            .children_of_kind(Kind::Qualifier)
            .for_each(|word| written.qualify(self.text(word.tokens().first)));
        actual.is_const &= !written.is_const;
        actual.is_volatile &= !written.is_volatile;
        if self.has_keyword(specifiers, "auto") {
            return deduction.set(self.symbol("auto"), Actual::Type(actual));
        }
        let Some(name) = specifiers.child_of_kind(Kind::TypeName).map(|name| name.child(0)) else {
            return Some(());
        };
        match last_segment(name).kind() {
            Kind::Identifier if name.kind() == Kind::Identifier => {
                deduction.set(self.key(name), Actual::Type(actual))
            }
            Kind::TemplateId if deduction.names.iter().any(|&own| self.mentions(last_segment(name), own)) => {
                self.deduce_from_instance(deduction, name, actual)
            }
            _ => Some(()),
        }
    }

    fn deduce_from_instance(
        &mut self,
        deduction: &mut Deduction,
        name: Node,
        actual: Qualified,
    ) -> Option<()> {
        let (tree, key) = (self.tree(), self.key(name));
        let found = self.trial(|this| this.find_name(name, Wanted::Template)).flatten().unwrap_or_default();
        let Some((scope, key)) = found.first().and_then(|&found| template_of(found, key)) else {
            return Some(());
        };
        let Some(Entity::Template(template)) = self.entries(scope, key).next() else { return Some(()) };
        let (parameters, item) = (tree.node(template).child(0), tree.node(template).child(1));
        if item.kind() == Kind::Alias {
            // The alias's own parameters are deduced first, and are then matched against what was written.
            let mut own = self.deduction(parameters, distribute(parameters, Vec::new())?);
            self.within(scope, |this| this.deduce_argument(&mut own, item.child(1), &Actual::Type(actual)))?;
            for (pattern, value) in last_segment(name).children().skip(1).zip(own.values) {
                value.map_or(Some(()), |value| self.deduce_argument(deduction, pattern, &value))?;
            }
            return Some(());
        }
        let arguments = match self.library_template_of(actual.ty) {
            Some((own, arguments)) if own == self.text(bare_name(name).tokens().first) => {
                let converted = |argument| match argument {
                    TemplateArgument::Type(ty) => Actual::Type(Qualified::plain(ty)),
                    TemplateArgument::Value(value) => Actual::Value(value),
                };
                arguments.into_iter().map(converted).collect()
            }
            _ => self.arguments_of(actual.ty, scope, key)?,
        };
        self.deduce_arguments(deduction, last_segment(name), &arguments)
    }

    /// The arguments with which a class, or one of its bases, is an instance of a template.
    fn arguments_of(&self, ty: TypeId, scope: super::ScopeId, key: Symbol) -> Option<Vec<Actual>> {
        let class = self.cpp.classes.get(&ty)?;
        match &class.template {
            Some((home, own, arguments)) if (*home, *own) == (scope, key) => Some(arguments.clone()),
            _ => class.base_types().find_map(|base| self.arguments_of(base, scope, key)),
        }
    }

    fn deduce_arguments(
        &mut self,
        deduction: &mut Deduction,
        pattern: Node,
        actual: &[Actual],
    ) -> Option<()> {
        for (index, written) in pattern.children().skip(1).enumerate() {
            if written.kind() == Kind::Expansion {
                return self.deduce_pack(
                    deduction,
                    written.child(0),
                    actual.get(index..)?,
                    Self::deduce_argument,
                );
            }
            self.deduce_argument(deduction, written, actual.get(index)?)?;
        }
        Some(())
    }

    fn deduce_argument(&mut self, deduction: &mut Deduction, pattern: Node, actual: &Actual) -> Option<()> {
        match (pattern.kind(), actual) {
            (Kind::TypeDescriptor, &Actual::Type(ty)) => {
                self.deduce_type(deduction, pattern.child(0), &derivations(pattern), ty)
            }
            (Kind::Identifier, Actual::Value(_)) => deduction.set(self.key(pattern), actual.clone()),
            _ => Some(()),
        }
    }

    /// Of two templates that both match, the more specialised has more that is fixed in its patterns.
    pub(super) fn specificity<'t>(
        &mut self,
        template: Node,
        patterns: impl Iterator<Item = Node<'t>>,
    ) -> (i64, i64) {
        let names: Vec<_> =
            template.children().filter_map(|parameter| self.parameter_key(parameter)).collect();
        let (mut fixed, mut free) = (0, rustc_hash::FxHashSet::default());
        for pattern in patterns {
            let mut derivations = derivations(pattern);
            let is_parameter = pattern.kind() == Kind::Parameter;
            derivations.pop_if(|last| is_parameter && last.kind() == Kind::ReferenceDeclarator);
            fixed += 2 * derivations.len() as i64 - i64::from(is_pack(pattern));
            for node in (if is_parameter { pattern.child(0) } else { pattern }).descendants() {
                let symbol = self.program.unit[node.tokens().first].symbol;
                match node.kind() {
                    Kind::Identifier if names.contains(&symbol) => _ = free.insert(symbol),
                    Kind::Identifier | Kind::Number | Kind::Character => fixed += 2,
                    Kind::Specifiers if node.child_of_kind(Kind::PrimitiveType).is_some() => fixed += 2,
                    Kind::Qualifier => fixed += i64::from(!is_parameter || !derivations.is_empty()),
                    Kind::Expansion => fixed -= 1,
                    _ => {}
                }
            }
        }
        (fixed, -(free.len() as i64))
    }
}
