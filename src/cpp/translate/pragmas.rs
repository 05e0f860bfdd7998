//! Spells the numbers of hardware hints, and removes each annotation with a word on what became of it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::kernels::is_about_launches;
use super::{Translation, is_class};
use crate::cpp::explanations::PRAGMAS;
use crate::dialect::hls::{Pragma, is_pragma_keyword};
use crate::dialect::{Amount, Hint, pragma_site};
use crate::edit::{Assumption, first_free, portable_text};
use crate::finding::Fidelity::{self, Approximate, Dropped};
use crate::preprocess::Tokens;
use crate::rules::engine::Report;
use crate::rules::partitions;
use crate::sema::*;
use crate::source::text::words;

/// Attributes that C++ compilers read as OpenCL's do.
const SHARED_ATTRIBUTES: [&str; 8] =
    ["aligned", "packed", "unused", "noinline", "always_inline", "const", "pure", "may_alias"];

/// What each hint becomes.
pub(super) type Outcomes = FxHashMap<AnnotationId, (Fidelity, Vec<Pragma>)>;

impl Translation<'_, '_> {
    pub(super) fn annotations(&mut self) {
        let (design, mut outcomes) = (self.design, Outcomes::default());
        self.loop_hints(&mut outcomes);
        let needed = partitions::needed(design, self.rw.options.partition_limit);
        for stmt in
            design.stmts.values().filter(|it| it.parent.is_some_and(|it| design.as_loop(it).is_none()))
        {
            let StmtKind::Declaration(declaration) = stmt.kind else { continue };
            let vars = design[declaration].vars.iter();
            let of_var =
                |&var| [self.storage_hints(var, &mut outcomes), self.banks_for_lanes(var, &needed)].concat();
            let pragmas: Vec<_> = vars.flat_map(of_var).collect();
            self.pragmas_after(stmt.tokens.last, self.editor.indentation(stmt.tokens.first), &pragmas);
        }
        // The kernel's opening declares the arrays of `__local` arguments, with these pragmas.
        for &var in design.kernels().flat_map(|(_, kernel)| &kernel.parameters) {
            self.storage_hints(var, &mut outcomes);
        }
        self.block_hints(&mut outcomes);
        self.table_hints(&mut outcomes);
        self.remove_annotations(&outcomes);
    }

    /// The number as the user wrote it, unless that means nothing outside the macro that the hint is in.
    /// `owner` tells apart the aliases that share a block.
    pub(super) fn spell(&mut self, id: AnnotationId, amount: Amount, owner: &str) -> Amount {
        let (hint, unit) = (&self.design[id], &self.design.unit);
        let site = match hint.syntax {
            Syntax::Pragma(index) => pragma_site(unit, &unit.pragmas[index]),
            Syntax::Attribute { specifier } => unit[specifier.first].span,
        };
        let parameters =
            unit.macro_around(site).and_then(|it| unit.macros[it].parameters.as_deref()).unwrap_or_default();
        let has = |wanted: &dyn Fn(&str) -> bool| words(amount.text.as_bytes()).any(wanted);
        if has(&|word| parameters.iter().any(|&it| &unit.symbols[it] == word)) {
            let written = hint
                .arguments
                .iter()
                .find(|it| it.value.and_then(|it| self.design.constant_integer(it)) == amount.value);
            return match written.map(|it| portable_text(unit, it.tokens)).filter(|_| amount.value.is_some()) {
                Some(text) => self.in_pragma(Amount { text, ..amount }, owner),
                None => amount.value.map_or(amount, Amount::from),
            };
        }
        self.in_pragma(amount, owner)
    }

    /// Vitis does not expand a macro whose name, in lower case, is a keyword of the pragma.
    pub(super) fn in_pragma(&mut self, amount: Amount, owner: &str) -> Amount {
        let keyword = words(amount.text.as_bytes()).find(|word| is_pragma_keyword(word));
        let text = match keyword {
            Some(keyword) => {
                let stem = format!("{owner}_{}", keyword.to_ascii_lowercase());
                let alias = first_free(&stem, |name| {
                    self.design.unit.symbols.find(name).is_some()
                        || self.aliases.get(name).is_some_and(|it| *it != amount.text)
                });
                self.aliases.insert(alias.clone(), amount.text.clone());
                alias
            }
            None if amount.is_word() => return amount,
            None => amount.operand(),
        };
        Amount { text, ..amount }
    }

    fn remove_annotations(&mut self, outcomes: &Outcomes) {
        let (design, unit) = (self.design, &self.design.unit);
        let of_kernels: FxHashSet<_> =
            design.functions.values().filter(|it| it.is_kernel).flat_map(|it| &it.annotations).collect();
        let stays = |id: AnnotationId| {
            SHARED_ATTRIBUTES.contains(&design[id].name.as_str()) && !of_kernels.contains(&id)
        };
        let shared: FxHashSet<_> = design
            .annotations
            .ids()
            .filter(|&id| stays(id))
            .filter_map(|id| match design[id].syntax {
                Syntax::Attribute { specifier } => Some(specifier),
                Syntax::Pragma(_) => None,
            })
            .collect();
        for (id, annotation) in design.annotations.iter() {
            let at = match annotation.syntax {
                Syntax::Pragma(_)
                    if matches!(annotation.name.as_str(), "once" | "pack" | "GCC" | "message") =>
                {
                    continue;
                }
                Syntax::Attribute { .. } if stays(id) => {
                    self.pack_classes(id);
                    continue;
                }
                Syntax::Attribute { specifier } if shared.contains(&specifier) => {
                    self.editor.remove(annotation.tokens);
                    unit.locate(annotation.tokens)
                }
                _ => self.editor.remove_hint(design, id),
            };
            let name = &annotation.name;
            let (fidelity, message) = match (outcomes.get(&id), design.hint(id)) {
                (Some((_, pragmas)), _) if !pragmas.is_empty() && self.rw.is_generated(at) => continue,
                (Some((fidelity, pragmas)), _) if !pragmas.is_empty() => {
                    let mut pragmas: Vec<_> = pragmas.iter().map(Pragma::to_string).collect();
                    pragmas.dedup();
                    (*fidelity, format!("`{name}` became `#pragma HLS {}`", pragmas.join("` and `")))
                }
                (_, Some(Hint::Pipeline(_))) => {
                    (Dropped, format!("`{name}` was dropped: pipelining would unroll the loops inside"))
                }
                (_, Some(Hint::PipelineWorkItems(_))) => {
                    (Approximate, format!("`{name}` became a pipelined loop over work-items"))
                }
                // The rules for kernels and streams say what becomes of these.
                (_, Some(Hint::Depth(_) | Hint::Io(_) | Hint::Blocking | Hint::BufferLocation(_))) => {
                    continue;
                }
                (_, Some(hint)) if is_about_launches(&hint) => continue,
                _ if name == "local_mem_size" => continue,
                _ if matches!(name.as_str(), "__ap_int" | "bitwidth" | "ext_vector_type") => {
                    self.attributed_type(id);
                    continue;
                }
                _ if design.vendor_of(id).is_some() => {
                    (Dropped, format!("`{name}` was dropped: Vitis HLS has nothing like it here"))
                }
                _ => continue,
            };
            self.reports.push((&PRAGMAS, Report::new(at, fidelity, message)));
        }
    }

    /// g++ ignores `packed` for a member that is a class, as vectors are here. It heeds the pragma.
    fn pack_classes(&mut self, id: AnnotationId) {
        let (design, types, hint) = (self.design, &self.design.types, &self.design[id]);
        let is_packed_class = |record: &Record| {
            record.members.iter().any(|it| {
                is_class(types, types.dimensions(it.ty).0) && types.alignment(it.ty) > record.alignment
            })
        };
        if hint.name != "packed" || !types.records.values().any(is_packed_class) {
            return;
        }
        let Some(tokens) =
            design.declarations.values().map(|it| it.tokens).rfind(|it| it.contains(hint.tokens))
        else {
            return;
        };
        let places =
            |word: &'static str| tokens.iter().filter(move |&token| design.unit.text(token).contains(word));
        // The pragma would also pack a struct inside this one, and undo a member's own alignment.
        if let [open] = places("{").collect::<Vec<_>>()[..]
            && !Tokens::new(open, super::closing(design, open)).contains(hint.tokens)
            && places("aligned").next().is_none()
            && design.unit.text(tokens.last) == ";"
        {
            self.editor.wrap(tokens, "_Pragma(\"pack(push, 1)\") ", " _Pragma(\"pack(pop)\")");
        }
    }

    /// Writes the type that an attribute makes as a template.
    fn attributed_type(&mut self, id: AnnotationId) {
        let (design, tokens) = (self.design, self.design[id].tokens);
        let declaration =
            design.declarations.values().rfind(|declaration| declaration.tokens.contains(tokens));
        let (Some(ty), Some(amount)) = (declaration.and_then(|it| it.type_tokens), design.amount(id, 0))
        else {
            return;
        };
        let base = design.unit.expanded_text(ty);
        self.assume(tokens, Assumption::Expansion(ty));
        let text = match design[id].name.as_str() {
            "ext_vector_type" => format!("ocl::vec<{base}, {amount}>"),
            _ if amount.value > Some(64) => format!("ocl::wide_int<{amount}, {}>", !base.starts_with('u')),
            _ => format!("ocl::exact_int<{amount}, {}>", !base.starts_with('u')),
        };
        self.editor.replace(ty, text);
    }
}

pub(super) fn add_once(pragmas: &mut Vec<Pragma>, pragma: &Pragma) {
    if !pragmas.contains(pragma) {
        pragmas.push(pragma.clone());
    }
}
