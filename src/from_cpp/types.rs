//! Types and declarators, under the user's names where OpenCL C can have them.

use rustc_hash::{FxHashMap, FxHashSet};

use super::copy::Copier;
use super::{Subject, Translator, layout, names};
use crate::dialect::Design;
use crate::preprocess::{TokenKind, Tokens};
use crate::sema::{Scalar, Space, Type, TypeId};
use crate::syntax::{Field, Keyword, Kind, Node};

/// What the syntax tree tells about the names of types and constants.
pub(super) struct Declared<'a> {
    /// The type of each name that has the same one wherever it is used.
    types: FxHashMap<&'a str, Option<TypeId>>,
    /// The user's typedefs, each with its declarator or its type descriptor. None for a name that several have.
    typedefs: FxHashMap<&'a str, Option<(Node<'a>, Node<'a>)>>,
    pub enumerators: FxHashMap<&'a str, Node<'a>>,
    pub classes: FxHashMap<Tokens, Node<'a>>,
    /// The declarations outside functions, in order.
    pub items: Vec<Node<'a>>,
    /// The text that gives each name its type or its value, until the macros in it are guarded.
    pub meanings: FxHashMap<&'a str, Vec<Tokens>>,
    pub held: FxHashSet<Tokens>,
    /// The names of templates, and those that several functions have.
    pub overloaded: FxHashSet<&'a str>,
}

/// The name that a declarator declares.
pub(super) fn declared_name(declarator: Node) -> Option<Node> {
    let mut nested = std::iter::successors(Some(declarator), |outer| match outer.kind() {
        Kind::ParenthesizedDeclarator => outer.children().last(),
        _ => outer.field(Field::Declarator),
    });
    nested.find(|inner| matches!(inner.kind(), Kind::Identifier | Kind::FieldName | Kind::TypeName))
}

impl<'a> Declared<'a> {
    pub fn of(design: &'a Design, copier: &Copier, root: Node<'a>) -> Self {
        let unit = &design.unit;
        let (mut types, mut typedefs, mut enumerators, mut classes) = Default::default();
        let mut meanings = FxHashMap::<_, Vec<_>>::default();
        for &(tokens, ty, _) in
            design.cpp.type_names.iter().filter(|it| unit[it.0.last].kind == TokenKind::Identifier)
        {
            let types: &mut FxHashMap<_, _> = &mut types;
            let known = types.entry(unit.text(tokens.last)).or_insert(Some(ty));
            *known = known.filter(|&known| known == ty);
        }
        for node in root.descendants().filter(|node| copier.is_users(node.tokens().last)) {
            let first = node.tokens().first;
            let says = |word| node.child(0).tokens().iter().any(|token| unit.text(token) == word);
            let mut add_typedef = |name, declarator| {
                let typedefs: &mut FxHashMap<_, _> = &mut typedefs;
                typedefs.entry(name).and_modify(|known| *known = None).or_insert(Some((node, declarator)));
            };
            // A size that the port writes as a number rests on the extents and types of variables, too.
            if matches!(node.kind(), Kind::Declaration | Kind::Parameter) {
                for name in node.children().skip(1).filter_map(declared_name) {
                    let up_to_value = node.tokens().iter().take_while(|&it| {
                        it <= name.tokens().last || !matches!(unit.text(it), "=" | "{" | "(")
                    });
                    let tokens = Tokens::new(first, up_to_value.last().unwrap_or(first));
                    meanings.entry(unit.text(name.tokens().first)).or_default().push(tokens);
                }
            }
            let mut names = Vec::new();
            match node.kind() {
                Kind::Declaration if node.children().next().is_some() => {
                    for item in node.children().skip(1) {
                        let Some(name) = declared_name(item).map(|name| unit.text(name.tokens().first))
                        else {
                            continue;
                        };
                        if says("typedef") {
                            add_typedef(name, item);
                        }
                        names.extend((says("typedef") || says("const") || says("constexpr")).then_some(name));
                    }
                }
                Kind::Alias => {
                    names.push(unit.text(first.next()));
                    add_typedef(names[0], node.children().last().unwrap_or(node));
                }
                Kind::EnumSpecifier => {
                    for enumerator in node.descendants().filter(|inner| inner.kind() == Kind::Enumerator) {
                        names.push(unit.text(enumerator.tokens().first));
                        FxHashMap::insert(&mut enumerators, unit.text(enumerator.tokens().first), node);
                    }
                }
                Kind::StructSpecifier => {
                    FxHashMap::insert(&mut classes, node.tokens(), node);
                    let fields = node
                        .child_of_kind(Kind::FieldList)
                        .into_iter()
                        .flat_map(|it| it.children_of_kind(Kind::Declaration));
                    let tag = node.field(Field::Name).map_or(first.next(), |name| name.tokens().first);
                    meanings.entry(unit.text(tag)).or_default().extend(fields.map(Node::tokens));
                }
                Kind::FunctionDefinition if says("constexpr") => {
                    names.extend(declared_name(node).map(|name| unit.text(name.tokens().first)))
                }
                _ => {}
            }
            names.into_iter().for_each(|name| meanings.entry(name).or_default().push(node.tokens()));
        }
        let (items, held) = (layout::items(root), FxHashSet::default());
        let templates =
            design.cpp.functions.iter().filter(|(_, origin)| !origin.template_arguments.is_empty());
        let mut overloaded: FxHashSet<_> = templates.map(|(&id, _)| &design[id].name[..]).collect();
        let definitions = root.descendants().filter(|node| node.kind() == Kind::FunctionDefinition);
        let mut seen = FxHashSet::default();
        let names = definitions.filter_map(declared_name).map(|name| unit.text(name.tokens().first));
        overloaded.extend(names.filter(|&name| !seen.insert(name)));
        Self { types, typedefs, enumerators, classes, items, meanings, held, overloaded }
    }
}

/// How a declaration is written, as far as the port can follow it.
#[derive(Clone, Default)]
pub(super) struct Written {
    /// Its specifiers, or the whole type of a cast.
    pub specifiers: Option<Tokens>,
    /// The extents that its declarator spells, outermost first. An empty one is left open.
    pub extents: Vec<String>,
    pub is_const: bool,
    pub is_volatile: bool,
    pub is_restrict: bool,
}

/// The C type that holds a number of at most 64 bits.
pub(super) fn holder(scalar: Scalar) -> Scalar {
    match scalar {
        Scalar::Exact { .. } | Scalar::Fixed(_) => Scalar::integer(scalar.bits(), scalar.is_signed()),
        _ => scalar,
    }
}

impl Translator<'_> {
    pub(super) fn scalar_name(&mut self, scalar: Scalar) -> String {
        match scalar {
            _ if scalar.is_wide() => return self.wide_helper(scalar, ""),
            Scalar::Half => _ = self.extensions.insert("cl_khr_fp16"),
            _ => {}
        }
        holder(scalar).to_string()
    }

    /// The type, as a cast names it. If it is a pointer, it points into `space`.
    pub(super) fn type_name(&mut self, ty: TypeId, space: Space) -> String {
        self.declare(ty, "", space, &Written::default())
    }

    /// A declaration of `name`, without a semicolon.
    pub(super) fn declare(&mut self, ty: TypeId, name: &str, space: Space, written: &Written) -> String {
        let (specifiers, declarator) = self.specifiers_and_declarator(ty, name, space, written);
        format!("{specifiers} {declarator}").trim_ascii_end().into()
    }

    pub(super) fn specifiers_and_declarator(
        &mut self,
        ty: TypeId,
        name: &str,
        space: Space,
        written: &Written,
    ) -> (String, String) {
        let types = &self.design.types;
        let inner = |&ty: &TypeId| match types[ty] {
            Type::Pointer { to: inner, .. } | Type::Array { element: inner, .. } => Some(inner),
            _ => None,
        };
        let levels: Vec<_> = std::iter::successors(Some(ty), inner).collect();
        let spelled = written.specifiers.and_then(|tokens| self.spelled_type(tokens, &levels));
        let (depth, base) = spelled.unwrap_or_else(|| {
            written.specifiers.into_iter().for_each(|tokens| self.hold(tokens));
            (levels.len() - 1, self.base_name(levels[levels.len() - 1]))
        });
        let arrays =
            levels[..depth].iter().filter(|&&level| matches!(types[level], Type::Array { .. })).count();
        let (mut declarator, mut extents) = (name.to_string(), written.extents.iter());
        let (mut is_const, mut is_volatile, mut pointers) = (written.is_const, written.is_volatile, 0);
        for (position, &level) in levels[..depth].iter().enumerate() {
            if let Type::Pointer { is_const: to_const, is_volatile: to_volatile, .. } = types[level] {
                declarator = match position == 0 && written.extents.len() > arrays {
                    true => format!("{declarator}[{}]", extents.next().map_or("", String::as_str)),
                    false => {
                        let restrict = if written.is_restrict && position == 0 { "restrict " } else { "" };
                        format!("*{}{restrict}{declarator}", qualifiers(is_const, is_volatile))
                    }
                };
                (is_const, is_volatile, pointers) = (to_const, to_volatile, pointers + 1);
            } else if let Type::Array { length, .. } = types[level] {
                let own = extents.next().filter(|it| !it.is_empty() || self.is_trial).cloned();
                let extent = own.or(length.map(|length| length.to_string())).unwrap_or_default();
                let needs_parentheses = declarator.starts_with('*');
                declarator = if needs_parentheses {
                    format!("({declarator})[{extent}]")
                } else {
                    format!("{declarator}[{extent}]")
                };
            }
        }
        if let Some(tokens) = written.specifiers.filter(|_| pointers > 1) {
            self.refuse(tokens, "a pointer or reference to a pointer");
        }
        let space = if space == Space::Private { String::new() } else { format!("{} ", space.keyword()) };
        let qualifiers = qualifiers(is_const && space != "constant ", is_volatile);
        (format!("{space}{qualifiers}{base}"), declarator)
    }

    fn base_name(&mut self, ty: TypeId) -> String {
        match self.design.types[ty] {
            Type::Scalar(scalar) => self.narrow_name(scalar).unwrap_or_else(|| self.scalar_name(scalar)),
            Type::Record(record) => self.record(record),
            _ => self.design.types.name(ty),
        }
    }

    /// The user's name for one of `levels`, and which one.
    fn spelled_type(&mut self, specifiers: Tokens, levels: &[TypeId]) -> Option<(usize, String)> {
        let (unit, types) = (&self.design.unit, &self.design.types);
        let names_type = |&token: &_| {
            let word = unit.text(token);
            !matches!(Keyword::of(word), Some(Keyword::Qualifier | Keyword::Typedef))
                && !matches!(
                    word,
                    "*" | "&" | "constexpr" | "friend" | "typename" | "mutable" | "struct" | "class"
                )
        };
        let words: Vec<_> = specifiers.iter().filter(names_type).collect();
        let tokens = Some(Tokens::new(*words.first()?, *words.last()?))
            .filter(|it| it.iter().count() == words.len())?;
        let (innermost, name) = (levels.len() - 1, unit.text(tokens.last));
        let is_primitive = |&token: &_| Keyword::of(unit.text(token)) == Some(Keyword::PrimitiveType);
        let count = |word| words.iter().filter(|&&token| unit.text(token) == word).count();
        // A C program may have a `bool` of its own.
        let is_own_bool = name == "bool" && types.scalar(levels[innermost]) != Some(Scalar::Bool);
        if !is_own_bool
            && (words.iter().all(is_primitive) && count("long") + count("double") < 2
                || name == "bool" && words.len() == 1)
        {
            // Overloads and conversions were chosen for this type, so a macro that names it must keep it.
            self.hold(tokens);
            return Some((innermost, self.copy(tokens)));
        }
        let ty = self.declared.types.get(name).copied().flatten()?;
        let depth = levels.iter().position(|&level| level == ty)?;
        if levels[depth..].iter().any(|&level| types.pointee(level).is_some()) {
            return None;
        }
        let own = match types[ty] {
            _ if Type::built_in(name) == Some(types[ty]) && name != "half" => name.into(),
            Type::Scalar(scalar) if self.declarable.contains(&scalar) && scalar.to_string() == name => {
                self.base_name(ty)
            }
            Type::Record(record) if self.record_name(record) == name => self.record(record),
            _ => self.typedef(name, ty)?,
        };
        Some((depth, if own == name && words.len() == 1 { self.copy(tokens) } else { own }))
    }

    /// The port's name for one of the user's typedefs, or for one of `<stdint.h>`.
    fn typedef(&mut self, name: &str, ty: TypeId) -> Option<String> {
        let users = match self.declared.typedefs.get(name) {
            Some(&users) => Some(users?),
            None => (name.ends_with("_t") && name.contains("int")).then_some(None)?,
        };
        let write = |this: &mut Self, own: &str| {
            let Some((node, declarator)) = users else {
                return format!("typedef {};", this.declare(ty, own, Space::Private, &Written::default()));
            };
            let specifiers = if node.kind() == Kind::Alias { declarator } else { node }.child(0);
            // A struct that is defined here has a definition of its own.
            let has_body = specifiers.descendants().any(|inner| inner.kind() == Kind::FieldList);
            if has_body {
                this.excuse(specifiers.tokens());
            }
            let written = Written {
                specifiers: Some(specifiers.tokens()).filter(|_| !has_body),
                extents: this.spelled_extents(declarator),
                ..Written::default()
            };
            let comment =
                if has_body { String::new() } else { this.copier.comment_above(node.tokens().first) };
            format!("{comment}typedef {};", this.declare(ty, own, Space::Private, &written))
        };
        let source = users.map(|(node, _)| node.tokens());
        Some(self.define(Subject::Typedef(name.into()), source, |this| this.names.keep(name), write).name)
    }

    /// The extents of a declarator that the program has no expressions for. One that names anything is left open.
    pub(super) fn spelled_extents(&mut self, declarator: Node) -> Vec<String> {
        let unit = &self.design.unit;
        let nested = std::iter::successors(Some(declarator), |outer| outer.field(Field::Declarator));
        let arrays: Vec<_> = nested.filter(|inner| inner.kind() == Kind::ArrayDeclarator).collect();
        let extent = |array: Node| match array.field(Field::Size).map(Node::tokens) {
            Some(size) if unit.integer_value(size).is_some() => self.copy(size),
            size => {
                size.into_iter().for_each(|size| self.hold(size));
                String::new()
            }
        };
        arrays.into_iter().rev().map(extent).collect()
    }

    /// The name of an enumerator in the port, if `name` is one.
    pub(super) fn enumerator(&mut self, name: &str, value: i64) -> Option<String> {
        let list = self.declared.enumerators.get(name).filter(|_| i32::try_from(value).is_ok())?.tokens();
        let write = |this: &mut Self, own: &str| {
            this.hold(list);
            format!("enum {{ {own} = {value} }};")
        };
        let subject = Subject::Enumerator(name.into(), value);
        Some(self.define(subject, Some(list), |this| this.names.keep(&names::identifier(name)), write).name)
    }
}

fn qualifiers(is_const: bool, is_volatile: bool) -> String {
    [if is_const { "const " } else { "" }, if is_volatile { "volatile " } else { "" }].concat()
}
