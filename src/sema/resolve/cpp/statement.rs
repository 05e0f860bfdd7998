//! The statements that C++ adds, and its pragmas.

use super::Operand;
use super::declare::Context;
use super::overload::{Call, callables};
use crate::preprocess::{TokenId, Tokens};
use crate::sema::resolve::Resolver;
use crate::sema::resolve::specifier::Qualified;
use crate::sema::*;
use crate::syntax::{Field, Kind, Node};

impl Resolver {
    pub(super) fn current_function(&self) -> FunctionId {
        self.function.expect("statements stand in functions")
    }

    /// A statement that nobody wrote.
    pub(super) fn hidden_statement(&mut self, kind: StmtKind, tokens: Tokens) -> StmtId {
        self.push_statement(kind, tokens, |stmt| stmt)
    }

    fn is_hls_pragma(&self, index: usize) -> bool {
        self.text(self.program.unit.pragmas[index].tokens.first).eq_ignore_ascii_case("HLS")
    }

    /// The pragmas before a statement, without those that its block has taken.
    pub(in crate::sema::resolve) fn cpp_pragmas(&mut self, before: TokenId) -> Vec<AnnotationId> {
        let is_taken = self.cpp.pragmas_taken_at == Some(before);
        let own: Vec<_> = self
            .program
            .unit
            .pragmas_before(before)
            .filter(|&index| !is_taken || !self.is_hls_pragma(index))
            .collect();
        own.into_iter().map(|index| self.cpp_pragma(index)).collect()
    }

    /// Each instance of a template resolves its pragmas anew.
    fn cpp_pragma(&mut self, index: usize) -> AnnotationId {
        let (tree, tokens) = (self.tree(), self.program.unit.pragmas[index].tokens);
        let name = if self.is_hls_pragma(index) { "HLS" } else { self.text(tokens.first) }.into();
        let pragma = tree.node(self.cpp.pragmas[index]);
        let argument = |option: Node| {
            let key = option
                .child_of_kind(Kind::FieldName)
                .map(|key| self.text(key.tokens().first).to_ascii_lowercase());
            let tokens = option.children().last().unwrap_or(option).tokens();
            Argument {
                key,
                tokens,
                value: option.field(Field::Value).map(|value| self.quiet_expression(value)),
            }
        };
        let arguments = pragma.children().map(argument).collect();
        self.program.annotations.push(Annotation { name, syntax: Syntax::Pragma(index), tokens, arguments })
    }

    /// None for a statement that means what it does in OpenCL C. A block adds its HLS pragmas to `annotations`.
    pub(in crate::sema::resolve) fn cpp_statement(
        &mut self,
        node: Node,
        annotations: &mut Vec<AnnotationId>,
    ) -> Option<StmtKind> {
        match node.kind() {
            Kind::Block => {
                return Some(self.in_inner_scope(|this| this.block(node, Vec::new(), annotations)));
            }
            Kind::Return => {
                let value = self.returned(node);
                value.into_iter().for_each(|value| self.refuse_kept_extreme(value));
                return Some(StmtKind::Return(value));
            }
            Kind::RangeFor => return Some(self.in_inner_scope(|this| this.range_for(node))),
            Kind::If if self.text(node.tokens().first.next()) == "constexpr" => {
                let holds =
                    self.required_integer(node.child(0), "the condition of `if constexpr`").1 != Some(0);
                let taken = if holds {
                    Some(node.child(1))
                } else {
                    node.field(Field::Alternative).map(|other| other.child(0))
                };
                return Some(StmtKind::Block(
                    taken
                        .map(|taken| self.in_inner_scope(|this| this.statement(taken)))
                        .into_iter()
                        .collect(),
                ));
            }
            Kind::StaticAssert if !self.assertion_holds(node) => self.assertion_failed(node),
            Kind::StaticAssert => {}
            Kind::Alias | Kind::UsingDirective | Kind::UsingDeclaration | Kind::NamespaceAlias => {
                self.declare_item(node, Context::default())
            }
            Kind::Unsupported => _ = self.unsupported(node.tokens()),
            Kind::FunctionDefinition | Kind::Namespace => {
                self.error(node.tokens().first, "this cannot stand inside a function")
            }
            Kind::Unreadable => {
                let error = crate::syntax::unexpected(&self.program.unit, node.child(0).tokens().first);
                self.report_all(vec![error]);
            }
            _ => return None,
        }
        Some(StmtKind::Empty)
    }

    fn block(
        &mut self,
        node: Node,
        mut statements: Vec<StmtId>,
        annotations: &mut Vec<AnnotationId>,
    ) -> StmtKind {
        let mut pragmas = Vec::new();
        for child in node.children() {
            pragmas.extend(self.program.unit.pragmas_before(child.tokens().first));
            self.cpp.pragmas_taken_at = Some(child.tokens().first);
            statements.push(self.statement(child));
        }
        for release in self.releases(&statements) {
            statements.push(self.hidden_statement(StmtKind::Expr(release), self.program[release].tokens));
        }
        pragmas.extend(self.program.unit.pragmas_before(node.tokens().last));
        pragmas.retain(|&index| self.is_hls_pragma(index));
        // A pragma may stand before the variable that it names.
        annotations.extend(pragmas.into_iter().map(|index| self.cpp_pragma(index)));
        StmtKind::Block(statements)
    }

    fn returned(&mut self, node: Node) -> Option<ExprId> {
        let (id, tokens) = (self.current_function(), node.tokens());
        let (tree, body) = (self.tree(), self.cpp.bodies[&id].clone());
        let Some(operand) = node.children().next().map(|value| self.operand(value)) else {
            return self.is_constructor(body.signature.callable).then(|| self.this_pointer(tokens)).flatten();
        };
        let returns = match (body.returns, operand) {
            (Some(returns), _) => returns,
            (None, Operand::List(_)) => {
                return Some(self.refuse(tokens, "a list as the result of an `auto` function"));
            }
            (None, Operand::Value(value)) => {
                let callable = body.signature.callable;
                let (specifiers, item) = (tree.node(callable.declaration).child(0), tree.node(callable.item));
                let returns = if item.kind() == Kind::Lambda {
                    Qualified::plain(self.adjusted_parameter(self.qualified_type_of(value)).ty)
                } else {
                    let base = self.deduce_auto(specifiers, item, value);
                    self.declarator(item.field(Field::Declarator), base).ty
                };
                self.set_result_type(id, returns);
                returns
            }
        };
        let is_local = |value: ExprId| matches!(self.program[value].kind, ExprKind::Var(var) if self.program[var].scope == Scope::Block(id) && !self.program[var].is_static);
        let value = match operand {
            // Compilers return a local object without calling its copy constructor.
            Operand::Value(value)
                if is_local(value) && returns.reference.is_none() && self.ty(value) == returns.ty =>
            {
                value
            }
            _ => self.pass(operand, returns),
        };
        let Some(result) = body.result else { return Some(value) };
        let tokens = self.program[value].tokens;
        let pointer = self.push(ExprKind::Var(result), self.program[result].ty, tokens);
        let target = self.referent(pointer);
        let assignment = self.push(ExprKind::Assign { target, value }, returns.ty, tokens);
        Some(self.convert(assignment, Types::VOID))
    }

    /// `for (vars, index = 0; index < count; index++) body(index)`.
    pub(super) fn counting_loop(
        &mut self,
        count: u64,
        vars: Vec<VarId>,
        tokens: Tokens,
        body: impl FnOnce(&mut Self, ExprId) -> StmtId,
    ) -> StmtKind {
        let zero = self.push(ExprKind::Integer(0), Types::LONG, tokens);
        let index = self.hidden_var("index", Types::LONG, Some(zero), tokens);
        let end = self.push(ExprKind::Integer(count as i64), Types::LONG, tokens);
        self.stepping_loop(index, end, vars, tokens, body)
    }

    fn stepping_loop(
        &mut self,
        counter: VarId,
        end: ExprId,
        vars: Vec<VarId>,
        tokens: Tokens,
        body: impl FnOnce(&mut Self, ExprId) -> StmtId,
    ) -> StmtKind {
        let (declaration, ty) = (self.program[counter].declaration, self.program[counter].ty);
        self.program.declarations[declaration].vars.splice(..0, vars);
        let init = Some(self.hidden_statement(StmtKind::Declaration(declaration), tokens));
        let [tested, target, current] = [(); 3].map(|()| self.push(ExprKind::Var(counter), ty, tokens));
        let condition = Some(self.push(ExprKind::Binary(BinaryOp::Less, tested, end), Types::INT, tokens));
        let step = Some(self.push(ExprKind::Step { target, up: true, postfix: false }, ty, tokens));
        StmtKind::Loop(Loop { form: LoopForm::For, init, condition, step, body: body(self, current) })
    }

    /// Over an array, or a class whose `begin` and `end` give pointers.
    fn range_for(&mut self, node: Node) -> StmtKind {
        let (mut range, tokens, mut vars) =
            (self.expression(node.child(1)), node.child(1).tokens(), Vec::new());
        if !matches!(self.program[range].kind, ExprKind::Var(_)) {
            let pointer = self.address(range);
            let var = self.hidden_var("range", self.ty(pointer), Some(pointer), tokens);
            let pointer = self.push(ExprKind::Var(var), self.ty(pointer), tokens);
            range = self.referent(pointer);
            vars.push(var);
        }
        if let Type::Array { element, length: Some(length) } = self.type_of(range) {
            return self.counting_loop(length, vars, tokens, |this, index| {
                let current = this.push(ExprKind::Index { base: range, index }, element, tokens);
                this.range_body(node, current)
            });
        }
        let [begin, end] = ["begin", "end"].map(|name| {
            let (methods, object) =
                (callables(&self.members_named(self.ty(range), name)), self.duplicate(range));
            let chosen = self.choose(&methods, Call { object, ..Call::of(&[]) }).ok()?;
            let bound = self.call_chosen(chosen.signature, object, &[], tokens);
            self.program
                .types
                .pointee(self.ty(bound))
                .map(|_| self.hidden_var(name, self.ty(bound), Some(bound), tokens))
        });
        let (Some(begin), Some(end)) = (begin, end) else {
            if self.program.subexprs(range).all(|part| self.ty(part) != Types::UNKNOWN) {
                self.refuse(tokens, "a range that is no array, and whose `begin` and `end` give no pointers");
            }
            return StmtKind::Empty;
        };
        vars.push(end);
        let end = self.push(ExprKind::Var(end), self.program[end].ty, tokens);
        self.stepping_loop(begin, end, vars, tokens, |this, pointer| {
            let current = this.referent(pointer);
            this.range_body(node, current)
        })
    }

    /// The loop's body, which now begins with the declaration of its variable.
    fn range_body(&mut self, node: Node, current: ExprId) -> StmtId {
        let (variable, body) = (node.child(0), node.child(2));
        let (declaration, specifiers) = self.begin_declaration(variable, variable.tokens().first, Vec::new());
        let is_auto = self.has_keyword(variable.child(0), "auto");
        let base: Qualified =
            if is_auto { self.deduce_auto(variable.child(0), variable, current) } else { specifiers.base };
        let declared = self.declarator(variable.field(Field::Declarator), base);
        let scope = Scope::Block(self.current_function());
        let var = self.declare_var(&declared, &specifiers, declaration, scope, [variable.tokens(); 2]);
        let value = self.pass(Operand::Value(current), declared.ty);
        self.set_initializer(var, Some(value));
        let first = self.hidden_statement(StmtKind::Declaration(declaration), variable.tokens());
        let mut annotations = Vec::new();
        let kind = match body.kind() {
            Kind::Block => self.in_inner_scope(|this| this.block(body, vec![first], &mut annotations)),
            _ => StmtKind::Block(vec![first, self.statement(body)]),
        };
        self.push_statement(kind, body.tokens(), |stmt| Stmt { annotations, ..stmt })
    }
}
