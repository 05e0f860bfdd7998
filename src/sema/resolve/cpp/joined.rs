//! Several source files are read as one. This finds the names that would then mean something else than in a build.

use rustc_hash::{FxHashMap, FxHashSet};

use super::lookup::{Entity, Found, ScopeId};
use crate::preprocess::{Symbol, TokenId};
use crate::sema::resolve::Resolver;
use crate::sema::{ExprKind, FunctionId};
use crate::syntax::{Field, Node};

impl Resolver {
    /// The position of a token's source file among those of the program.
    fn source_file_of(&self, token: TokenId) -> usize {
        self.program.unit.joined_starts.partition_point(|&start| start <= token)
    }

    /// Notes the names that two source files define, each for itself. Equal types and constants do no harm.
    pub(super) fn find_clashes(&mut self) {
        let tree = self.tree();
        let has =
            |node: Node, word| node.children().next().is_some_and(|first| self.has_keyword(first, word));
        // The definition, and whether an equal one means the same.
        let own_definition = |entity: Entity| match entity {
            Entity::Pending { declaration, item } => {
                let (declaration, text) =
                    (tree.node(declaration), self.spelled(tree.node(declaration).tokens()));
                let is_only_declared = self.is_only_declared(declaration, tree.node(item));
                let is_fixed =
                    ["typedef ", "using ", "const", "static const"].iter().any(|it| text.starts_with(it));
                (!is_only_declared).then_some((declaration, is_fixed))
            }
            Entity::Tag(node) => tree.node(node).field(Field::Body).map(|_| (tree.node(node), true)),
            Entity::Enumerator(node) | Entity::Template(node) => Some((tree.node(node), true)),
            Entity::Callable(function) => {
                Some((tree.node(function.declaration), false)).filter(|&(node, _)| has(node, "static"))
            }
            _ => None,
        };
        let mut clashes = Vec::new();
        for (scope, names) in self.cpp.scopes.iter().filter(|(_, it)| it.class.is_none()) {
            for (&key, entries) in &names.entries {
                let file = |&(from, _): &(TokenId, Entity)| self.source_file_of(from);
                let is_function = |entity| matches!(entity, Entity::Callable(_));
                let clash = |[a, b]: [&(TokenId, Entity); 2]| match (own_definition(a.1), own_definition(b.1))
                {
                    (Some((own, true)), Some((its, true))) => {
                        self.spelled(own.tokens()) != self.spelled(its.tokens())
                    }
                    (Some(_), Some(_)) => true,
                    (Some(_), None) | (None, Some(_)) => is_function(a.1) || is_function(b.1),
                    (None, None) => false,
                };
                let mut pairs = entries.iter().flat_map(|a| entries.iter().map(move |b| [a, b]));
                clashes
                    .extend(pairs.any(|[a, b]| file(a) < file(b) && clash([a, b])).then_some((scope, key)));
            }
        }
        self.cpp.clashes.extend(clashes);
    }

    /// Reports the use of such a name.
    pub(super) fn refuse_clash(&mut self, found: &[Found], key: Symbol, at: TokenId) {
        if found.iter().any(|&(scope, _)| self.cpp.clashes.contains(&(scope, key))) {
            let name = self.text(at);
            self.error(
                at,
                format!("two source files of this kernel each have a `{name}` of their own: rename one"),
            );
        }
    }

    /// Whether a token stands in a source file itself, and not in a header.
    fn is_in_source_file(&self, token: TokenId) -> bool {
        let unit = &self.program.unit;
        let file = (token.0 < unit.code_length).then(|| unit.use_site(token).file);
        file.is_some_and(|file| file == unit.main || unit.joined.contains(&file))
    }

    /// Whether what is declared at `own` is out of sight at `at`, since each stands in a source file of its own.
    fn is_in_other_file(&self, own: TokenId, at: TokenId) -> bool {
        !self.program.unit.joined.is_empty()
            && self.is_in_source_file(own)
            && self.is_in_source_file(at)
            && self.source_file_of(own) != self.source_file_of(at)
    }

    /// Whether `own` stands in the source file that reads `at`, or in a header that this includes.
    pub(super) fn is_read_with(&self, own: TokenId, at: TokenId) -> bool {
        let unit = &self.program.unit;
        let reader = self.source_file_of(at);
        if reader == self.source_file_of(own) || at.0 >= unit.code_length {
            return true;
        }
        let (mut files, mut next) = (vec![reader.checked_sub(1).map_or(unit.main, |it| unit.joined[it])], 0);
        while let Some(&file) = files.get(next) {
            let included = unit.includes.iter().filter(|it| it.directive.file == file).map(|it| it.file);
            files.extend(Vec::from_iter(included.filter(|it| !files.contains(it))));
            next += 1;
        }
        files.contains(&unit.use_site(own).file)
    }

    /// The same for some declaration of `key` in `scope`.
    pub(super) fn is_included_at(&self, scope: ScopeId, key: Symbol, at: TokenId) -> bool {
        self.cpp.scopes[scope].entries[&key].iter().any(|&(own, _)| self.is_read_with(own, at))
    }

    /// Leaves out what only another source file declares.
    pub(super) fn hide_other_files(&self, found: &mut Vec<Found>, key: Symbol, at: TokenId) {
        if self.program.unit.joined.is_empty() {
            return;
        }
        let tree = self.tree();
        found.retain(|&(scope, entity)| match entity {
            _ if !self.is_namespace(scope) => true,
            Entity::Namespace(_) => true,
            Entity::Callable(function) => !self.is_in_other_file(tree.node(function.item).tokens().first, at),
            _ => (self.cpp.scopes[scope].entries.get(&key))
                .is_none_or(|all| all.iter().any(|&(own, _)| !self.is_in_other_file(own, at))),
        });
    }

    /// In a build, each source file has its own copy of a variable that a header defines.
    pub(super) fn refuse_shared_statics(&mut self) {
        let (program, mut users, mut shared) = (&self.program, FxHashMap::default(), None);
        let home = |function: FunctionId| {
            let at = program[program[function].body?].tokens.first;
            (program[function].is_kernel || self.is_in_source_file(at)).then(|| self.source_file_of(at))
        };
        let mut pending = Vec::from_iter(program.functions.ids().filter_map(|it| Some((it, home(it)?))));
        let mut seen = FxHashSet::default();
        while let Some((function, file)) = pending.pop() {
            for expr in program.exprs_of(function) {
                match program[expr].kind {
                    ExprKind::Call { function, .. }
                        if home(function).is_none() && seen.insert((function, file)) =>
                    {
                        pending.push((function, file));
                    }
                    ExprKind::Var(id) => {
                        let var = &program[id];
                        let is_copied =
                            var.is_static && !var.is_const && !self.is_in_source_file(var.name_token);
                        if is_copied && *users.entry(id).or_insert(file) != file {
                            shared = Some(var.name_token);
                        }
                    }
                    _ => {}
                }
            }
        }
        if let Some(at) = shared {
            let name = self.text(at);
            self.error(at, format!("two source files each get a copy of `{name}`: make it `const`, or define it in one of them"));
        }
    }
}
