//! Finds the globals that no kernel names, and whose initialisers may still change what a kernel sees.

use rustc_hash::{FxHashMap, FxHashSet};

use super::declare::{function_declarator, items};
use super::lookup::Entity;
use super::{bare_name, declared_name};
use crate::preprocess::{Symbol, TokenId, Tokens};
use crate::sema::resolve::Resolver;
use crate::sema::{Scope, Space};
use crate::syntax::{Field, Kind, Node};

/// What naming a function or a class may run.
#[derive(Default)]
struct Code {
    parts: Vec<Tokens>,
    has_body: bool,
    /// The names in its functions that are neither their own variables nor data members.
    outer: Vec<TokenId>,
}

impl Resolver {
    /// They are never resolved, so this goes by names alone.
    pub(super) fn refuse_unreached_initialisers(&mut self) {
        let (tree, unit) = (self.tree(), &self.program.unit);
        let variables = self.program.vars.values().filter(|var| {
            var.scope == Scope::Program
                && !var.is_const
                && var.space != Space::Constant
                && unit.is_users(unit[var.name_token].span)
        });
        let changeable = FxHashSet::from_iter(variables.map(|var| unit[var.name_token].symbol));
        if changeable.is_empty() {
            return;
        }
        let namespaces = self.cpp.scopes.ids().filter(|&it| self.is_namespace(it));
        let all = namespaces.flat_map(|scope| self.cpp.scopes[scope].entries.values());
        let unresolved = all.filter(|entries| !entries.iter().any(|it| matches!(it.1, Entity::Bound(_))));
        let mut globals = Vec::from_iter(unresolved.flatten().filter_map(|&(name, entity)| {
            let Entity::Pending { declaration, item } = entity else { return None };
            let (declaration, item) = (tree.node(declaration), tree.node(item));
            let is_defined = item.kind() != Kind::Alias
                && !["typedef", "constexpr"].iter().any(|it| self.has_keyword(declaration.child(0), it))
                && !self.is_only_declared(declaration, item);
            is_defined.then(|| (name, declaration.child(0).tokens(), item.tokens()))
        }));
        globals.sort_by_key(|it| it.0);
        let (code, mut seen) = (self.code_by_name(tree.root()), FxHashSet::default());
        let found = globals.into_iter().find_map(|(global, specifiers, item)| {
            let mut pending = Vec::from_iter(specifiers.iter().chain(item.iter()));
            let runs_code = |it: &TokenId| code.get(&unit[*it].symbol).is_some_and(|it| it.has_body);
            let handed_on = item.iter().find(|&it| it > global && changeable.contains(&unit[it].symbol));
            let calls_lambda =
                item.iter().any(|it| matches!((unit.text(it), unit.text(it.next())), ("}", "(" | ")")))
                    && item.iter().any(|it| it > global && unit.text(it) == "[");
            if let Some(changed) = handed_on.filter(|_| calls_lambda || pending.iter().any(runs_code)) {
                return Some([global, changed]);
            }
            while let Some(token) = pending.pop() {
                let Some(run) = code.get(&unit[token].symbol).filter(|_| seen.insert(unit[token].symbol))
                else {
                    continue;
                };
                if let Some(&changed) = run.outer.iter().find(|&&it| changeable.contains(&unit[it].symbol)) {
                    return Some([global, changed]);
                }
                pending.extend(run.parts.iter().flat_map(|part| part.iter()));
            }
            None
        });
        if let Some([global, changed]) = found {
            let what = format!(
                "the initialiser of `{}`, which no kernel names, and which may change `{}`",
                self.text(global),
                self.text(changed)
            );
            self.refuse(global, &what);
        }
    }

    /// By the name of each function and class. A constructor has its class's name.
    fn code_by_name(&self, root: Node) -> FxHashMap<Symbol, Code> {
        let (unit, mut code) = (&self.program.unit, FxHashMap::<_, Code>::default());
        let symbol = |name: Node| unit[bare_name(name).tokens().first].symbol;
        let declared = |node: Node| declared_name(node.field(Field::Declarator)).map(symbol);
        let nodes = || root.descendants().filter(|it| unit.is_users(unit[it.tokens().first].span));
        let mut classes = Vec::new();
        for class in nodes().filter(|it| it.kind() == Kind::StructSpecifier) {
            let Some((name, body)) = class.field(Field::Name).zip(class.child_of_kind(Kind::FieldList))
            else {
                continue;
            };
            let Code { parts, outer, .. } = code.entry(symbol(name)).or_default();
            let mut members = Vec::new();
            parts.push(Tokens::new(class.tokens().first, body.tokens().first));
            for member in
                body.children_of_kind(Kind::Declaration).filter(|it| !self.has_keyword(it.child(0), "static"))
            {
                for item in items(member).filter(|&it| function_declarator(it).is_none()) {
                    members.extend(declared(item));
                    let value = item.field(Field::Value).or(item.field(Field::Initializer));
                    let may_change = |value: &Node| {
                        value.tokens().iter().any(|it| {
                            matches!(unit.text(it), "++" | "--" | "(" | "&") || unit.text(it).ends_with('=')
                        })
                    };
                    outer.extend(
                        value
                            .filter(may_change)
                            .into_iter()
                            .flat_map(|it| it.tokens().iter())
                            .filter(|&it| !members.contains(&unit[it].symbol)),
                    );
                    parts.extend([member.child(0)].into_iter().chain(value).map(Node::tokens));
                }
            }
            classes.push((symbol(name), class.tokens(), members));
        }
        for function in nodes().filter(|it| it.kind() == Kind::FunctionDefinition) {
            let Some(name) = declared(function) else { continue };
            let is_variable = |it: &Node| matches!(it.kind(), Kind::Parameter | Kind::InitDeclarator);
            let mut hidden =
                FxHashSet::from_iter(function.descendants().filter(is_variable).filter_map(declared));
            let head = function.field(Field::Declarator).map_or(function.tokens(), Node::tokens);
            let owners = classes.iter().filter(|(class, tokens, _)| {
                let qualifies = |it: TokenId| unit[it].symbol == *class && unit.text(it.next()) == ":";
                tokens.contains(function.tokens()) || head.iter().any(qualifies)
            });
            hidden.extend(owners.flat_map(|it| &it.2));
            let is_outer = |it: &TokenId| !hidden.contains(&unit[*it].symbol);
            let own = code.entry(name).or_default();
            own.has_body = true;
            for part in function.children_of_kind(Kind::MemberInitializer).chain(function.field(Field::Body))
            {
                own.parts.push(part.tokens());
                own.outer.extend(part.tokens().iter().filter(is_outer));
            }
        }
        code
    }
}
