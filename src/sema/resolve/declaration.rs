//! Declarators, variables and functions.

use super::specifier::{Qualified, Reference, Specifiers};
use super::{Binding, Resolver, cpp};
use crate::preprocess::{TokenId, Tokens};
use crate::sema::*;
use crate::syntax::{Field, Kind, Node};

pub(super) struct Declared<'t> {
    pub name: Option<TokenId>,
    /// For a function, what it returns.
    pub ty: Qualified,
    extents: Vec<Option<ExprId>>,
    /// The declarator that holds a function's parameters.
    function: Option<Node<'t>>,
    /// Those that stand after a `*`.
    pub attributes: Vec<AnnotationId>,
}

impl Declared<'_> {
    pub(super) fn unnamed(ty: Qualified) -> Self {
        Self { name: None, ty, extents: Vec::new(), function: None, attributes: Vec::new() }
    }
}

impl Resolver {
    pub(super) fn declarator<'t>(&mut self, mut next: Option<Node<'t>>, base: Qualified) -> Declared<'t> {
        let mut result = Declared::unnamed(base);
        while let Some(node) = next {
            let Qualified { ty, space, is_const, is_volatile, .. } = result.ty;
            match node.kind() {
                _ if cpp::is_name(node) => result.name = Some(cpp::bare_name(node).tokens().first),
                Kind::ParenthesizedDeclarator => {}
                Kind::MemberPointerDeclarator => _ = self.refuse(node.tokens(), "pointers to members"),
                _ if result.function.is_some() && self.is_cpp() => {
                    _ = self.refuse(node.tokens(), "function pointers")
                }
                _ if result.function.is_some() => {
                    self.error(node.tokens(), "OpenCL C has no function pointers")
                }
                Kind::FunctionDeclarator => result.function = Some(node),
                Kind::ReferenceDeclarator => {
                    let is_rvalue = self.text(node.tokens().first) == "&&"
                        && result.ty.reference != Some(Reference::Lvalue);
                    result.ty.reference = Some(if is_rvalue { Reference::Rvalue } else { Reference::Lvalue });
                    result.ty.is_restrict = node.child_of_kind(Kind::Qualifier).is_some();
                }
                Kind::PointerDeclarator => {
                    let pointer =
                        Type::Pointer { to: ty, space: space.unwrap_or_default(), is_const, is_volatile };
                    result.ty = Qualified::plain(self.program.types.intern(pointer));
                    for qualifier in node.children_of_kind(Kind::Qualifier) {
                        result.ty.qualify(self.text(qualifier.tokens().first));
                    }
                    result.attributes.extend(self.attributes_in(node));
                    result.extents.clear();
                }
                _ => {
                    let size =
                        node.field(Field::Size).map(|size| self.required_integer(size, "an array's size"));
                    let length = size.and_then(|(_, length)| length);
                    if length.is_some_and(|length| length < 0) {
                        self.error(node.tokens(), "this array's size is negative");
                    }
                    let length = length.and_then(|length| length.try_into().ok());
                    result.ty.ty = self.program.types.intern(Type::Array { element: ty, length });
                    result.extents.insert(0, size.map(|(expr, _)| expr));
                }
            }
            next = node.field(Field::Declarator);
        }
        result
    }

    /// The type that a cast or `sizeof` names.
    pub(super) fn type_descriptor(&mut self, node: Node) -> TypeId {
        self.qualified_type_descriptor(node).ty
    }

    pub(super) fn qualified_type_descriptor(&mut self, node: Node) -> Qualified {
        let base = self.specifiers(node.child(0), Vec::new()).base;
        self.declarator(node.field(Field::Declarator), base).ty
    }

    pub(super) fn required_integer(&mut self, node: Node, what: &str) -> (ExprId, Option<i64>) {
        let expr = self.expression(node);
        let value = self.program.constant_integer(expr);
        if value.is_none() && self.program.errors.is_empty() {
            self.error(node.tokens(), format!("{what} must be a constant integer"));
        }
        (expr, value)
    }

    pub(super) fn begin_declaration(
        &mut self,
        node: Node,
        lead: TokenId,
        attributes: Vec<AnnotationId>,
    ) -> (DeclarationId, Specifiers) {
        let written = node.children_of_kind(Kind::Specifiers).next().expect("declarations have specifiers");
        let specifiers = self.specifiers(written, attributes);
        let declaration = Declaration {
            tokens: Tokens::new(lead, node.tokens().last),
            specifiers: written.tokens(),
            type_tokens: specifiers.type_tokens,
            channel_keyword: specifiers.channel_keyword,
            vars: Vec::new(),
            annotations: specifiers.attributes.clone(),
        };
        (self.program.declarations.push(declaration), specifiers)
    }

    /// `lead` is the first token of the `attributes` that stood before it.
    pub(super) fn declaration(
        &mut self,
        node: Node,
        lead: TokenId,
        attributes: Vec<AnnotationId>,
    ) -> DeclarationId {
        let (id, specifiers) = self.begin_declaration(node, lead, attributes);
        let mut own = Vec::new();
        for item in node.children().skip(1) {
            if item.kind() == Kind::AttributeSpecifier {
                own.extend(self.attributes(item));
                continue;
            }
            let mut declared = self.declarator(Some(item.child(0)), specifiers.base);
            own.extend(self.attributes_in(item));
            declared.ty = self.with_type_attributes(declared.ty, &own);
            declared.attributes.append(&mut own);
            let Some(name) = declared.name else {
                self.error(item.tokens(), "this declaration needs a name");
                continue;
            };
            if specifiers.is_typedef {
                self.typedef(name, &declared, &specifiers);
            } else if declared.function.is_some() {
                let function = self.declare_function(name, &declared, &specifiers, id);
                self.program.functions[function].prototypes.push(id);
                if self.program[function].body.is_none() {
                    self.scoped(|this| this.parameters(function, &declared, &[]));
                }
            } else {
                let scope = self.function.map_or(Scope::Program, Scope::Block);
                let var = self.declare_var(
                    &declared,
                    &specifiers,
                    id,
                    scope,
                    [item.child(0), item].map(Node::tokens),
                );
                let init = item.field(Field::Value).map(|value| self.initializer(value, declared.ty.ty));
                self.set_initializer(var, init);
            }
        }
        id
    }

    pub(super) fn typedef(&mut self, name: TokenId, declared: &Declared, specifiers: &Specifiers) -> Binding {
        let requested =
            self.requested_alignment(&[&specifiers.of_declarators[..], &declared.attributes].concat());
        let ty = Qualified { alignment: requested.or(declared.ty.alignment), ..declared.ty };
        let is_cpp = self.is_cpp();
        if let Type::Record(record) = self.program.types[ty.ty] {
            let spelling = self.text(name).to_owned();
            let known = &mut self.program.types.records[record].name;
            if known.as_ref().is_none_or(|known| known.contains(' ') && !is_cpp) && self.function.is_none() {
                *known = Some(spelling);
            }
        }
        match is_cpp {
            true => self.bind(name, Binding::Typedef(ty)),
            false => self.names.declare(self.program.unit[name].symbol, Binding::Typedef(ty)),
        }
        Binding::Typedef(ty)
    }

    /// `tokens` are those of the declarator, without and with what follows it.
    pub(super) fn declare_var(
        &mut self,
        declared: &Declared,
        specifiers: &Specifiers,
        declaration: DeclarationId,
        scope: Scope,
        tokens: [Tokens; 2],
    ) -> VarId {
        let Qualified { ty, space, is_const, is_volatile, is_restrict, .. } = self.stored(declared.ty);
        let is_static = scope == Scope::Program || specifiers.is_static || space == Some(Space::Constant);
        let implied = if is_const { Space::Constant } else { Space::Global };
        let var = self.program.vars.push(Var {
            name: declared.name.map(|name| self.text(name).into()).unwrap_or_default(),
            name_token: declared.name.unwrap_or(tokens[0].last),
            ty,
            space: space.unwrap_or(if is_static { implied } else { Space::Private }),
            scope,
            is_const,
            is_volatile: is_volatile || self.program.types.leads_to_volatile(ty),
            is_itself_volatile: is_volatile,
            is_restrict,
            is_static: is_static && space != Some(Space::Local),
            declaration,
            declarator: tokens[0],
            tokens: tokens[1],
            extents: declared.extents.clone(),
            init: None,
            annotations: [&specifiers.attributes[..], &declared.attributes].concat(),
            constant: None,
        });
        self.program.declarations[declaration].vars.push(var);
        self.program.cpp.references.extend(declared.ty.reference.map(|_| var));
        if let Some(name) = declared.name.filter(|_| self.is_cpp()) {
            self.bind(name, Binding::Var(var));
        } else if let Some(name) = declared.name {
            let symbol = self.program.unit[name].symbol;
            let is_data = self.program.types.channel_element(ty).is_none();
            if self.names.get_innermost(symbol).is_some() && !(scope == Scope::Program && is_data) {
                self.error(name, format!("`{}` is declared twice", self.text(name)));
            }
            self.names.declare(symbol, Binding::Var(var));
        }
        var
    }

    pub(super) fn set_initializer(&mut self, id: VarId, init: Option<ExprId>) {
        let Var { ty, name_token, .. } = self.program[id];
        let constant = init.and_then(|init| self.program.constant(init, &|_| None));
        let is_open = matches!(self.program.types[ty], Type::Array { length: None, .. });
        let ty = init.filter(|_| is_open).map_or(ty, |init| self.ty(init));
        if !self.is_complete(ty) {
            self.error(name_token, format!("the type of `{}` is not defined", self.text(name_token)));
        }
        let var = &mut self.program.vars[id];
        (var.ty, var.init) = (ty, init);
        var.constant =
            constant.filter(|_| (var.is_const || var.space == Space::Constant) && !var.is_volatile);
    }

    fn declare_function(
        &mut self,
        name: TokenId,
        declared: &Declared,
        specifiers: &Specifiers,
        declaration: DeclarationId,
    ) -> FunctionId {
        let symbol = self.program.unit[name].symbol;
        let id = match self.names.get(symbol) {
            Some(Binding::Function(known)) => known,
            _ => self.program.functions.push(Function {
                name: self.text(name).into(),
                name_token: name,
                is_kernel: false,
                parameters: Vec::new(),
                returns: declared.ty.ty,
                body: None,
                tokens: self.program[declaration].tokens,
                specifiers: self.program[declaration].specifiers,
                parameter_tokens: name.into(),
                annotations: Vec::new(),
                prototypes: Vec::new(),
            }),
        };
        self.names.declare(symbol, Binding::Function(id));
        let function = &mut self.program.functions[id];
        function.is_kernel |= specifiers.is_kernel;
        function.annotations.extend(specifiers.attributes.iter().chain(&declared.attributes));
        id
    }

    /// A parameter that is written as an array is a pointer.
    pub(super) fn adjusted_parameter(&mut self, written: Qualified) -> Qualified {
        let Qualified { ty, space, is_const, is_volatile, .. } = written;
        match self.program.types[ty] {
            Type::Array { element, .. } if written.reference.is_none() => {
                let pointer =
                    Type::Pointer { to: element, space: space.unwrap_or_default(), is_const, is_volatile };
                Qualified::plain(self.program.types.intern(pointer))
            }
            _ => Qualified { space: None, ..written },
        }
    }

    /// `declarator` may be missing, as in `void f(int)`. None for the `void` of an empty list.
    pub(super) fn parameter(
        &mut self,
        function: FunctionId,
        list: &(DeclarationId, Specifiers),
        node: Node,
    ) -> Option<VarId> {
        let declarator = node.field(Field::Declarator);
        let mut declared = self.declarator(declarator, list.1.base);
        declared.ty = self.adjusted_parameter(self.by_handle(declared.ty));
        if declared.ty.ty == Types::VOID {
            return None;
        }
        let tokens = declarator.unwrap_or(node).tokens();
        let tokens = [tokens, tokens.to(node.tokens())];
        Some(self.declare_var(&declared, &list.1, list.0, Scope::Parameter(function), tokens))
    }

    /// `old_style` holds the declarations that stand between the names in parentheses and the body.
    fn parameters(&mut self, function: FunctionId, declared: &Declared, old_style: &[Node]) {
        let node = declared.function.expect("only functions have parameters");
        for &declaration in old_style {
            let list = self.begin_declaration(declaration, declaration.tokens().first, Vec::new());
            for item in declaration.children_of_kind(Kind::InitDeclarator) {
                self.parameter(function, &list, item);
            }
        }
        let mut parameters = Vec::new();
        for parameter in node.children().skip(1) {
            let first = parameter.tokens().first;
            match (parameter.kind(), self.names.get_innermost(self.program.unit[first].symbol)) {
                (Kind::Parameter, _) => {
                    let attributes = self.attributes_in(parameter);
                    let list = self.begin_declaration(parameter, first, attributes);
                    parameters.extend(self.parameter(function, &list, parameter));
                }
                (Kind::Identifier, Some(Binding::Var(var))) => parameters.push(var),
                (Kind::Identifier, _) => self.undeclared(first, "the parameter"),
                _ => {}
            }
        }
        let earlier = &self.program[function];
        let types = |list: &[VarId]| {
            list.iter().map(|&var| self.program.types.name(self.program[var].ty)).collect::<Vec<_>>()
        };
        let is_first = earlier.parameter_tokens.first == earlier.parameter_tokens.last;
        if !is_first
            && (types(&earlier.parameters) != types(&parameters) || earlier.returns != declared.ty.ty)
        {
            self.error(node.tokens(), format!("`{}` was declared before with other types", earlier.name));
        }
        let function = &mut self.program.functions[function];
        function.parameters = parameters;
        function.parameter_tokens = Tokens::new(node.child(0).tokens().last.next(), node.tokens().last);
    }

    pub(super) fn function_definition(&mut self, node: Node, lead: TokenId, attributes: Vec<AnnotationId>) {
        let (declaration, specifiers) = self.begin_declaration(node, lead, attributes);
        let mut declared = self.declarator(node.field(Field::Declarator), specifiers.base);
        declared.attributes.extend(self.attributes_in(node));
        let (Some(name), Some(_), Some(body)) = (declared.name, declared.function, node.field(Field::Body))
        else {
            return self.error(node.child(1).tokens(), "a function needs a name and a parameter list");
        };
        let symbol = self.program.unit[name].symbol;
        if matches!(self.names.get(symbol), Some(Binding::Function(known)) if self.program[known].body.is_some())
        {
            self.error(name, format!("`{}` is defined twice", self.text(name)));
            // Its hints still need porting, so it becomes a function of its own.
            self.names.declare(symbol, Binding::Enumerator(0));
        }
        let id = self.declare_function(name, &declared, &specifiers, declaration);
        self.function = Some(id);
        let body = self.scoped(|this| {
            this.parameters(id, &declared, &node.children_of_kind(Kind::Declaration).collect::<Vec<_>>());
            this.statement(body)
        });
        self.function = None;
        let Declaration { tokens, specifiers, .. } = self.program[declaration];
        let function = &mut self.program.functions[id];
        (function.body, function.name_token, function.tokens, function.specifiers) =
            (Some(body), name, tokens, specifiers);
    }
}
