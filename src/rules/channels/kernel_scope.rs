//! The `local` and `constant` variables of a kernel whose body becomes a function, which may not declare them.

use rustc_hash::FxHashSet;

use crate::dialect::{Design, Dialect};
use crate::edit::guard::branches_parting;
use crate::edit::{self, Code, Text, line_of, portable_text};
use crate::finding::Fidelity;
use crate::rules::engine::Report;
use crate::rules::engine::marks::Memo;
use crate::sema::*;
use crate::source::Edit;

pub(super) fn needs_kernel_scope(var: &Var) -> bool {
    matches!(var.space, Space::Local | Space::Constant)
}

/// Arrays move to each compute unit's kernel, which passes them in. The rest becomes private.
#[derive(Default)]
pub(super) struct Hoisted {
    pub edits: Vec<Edit>,
    /// For the kernel.
    pub declarations: Code,
    pub parameters: Vec<String>,
    pub arguments: Vec<String>,
}

impl Hoisted {
    pub fn of(design: &Design, text: &Text, kernel: FunctionId) -> Result<Self, Report> {
        let pointed_to = design.exprs_of(kernel).filter_map(|expr| match design[expr].kind {
            ExprKind::Decay(place) | ExprKind::AddressOf(place) => design.root_var(place),
            _ => None,
        });
        let pointed_to: FxHashSet<_> = pointed_to.collect();
        let is_alone = design.kernel_shape(kernel).is_single_work_item;
        let mut hoisted = Self::default();
        for declaration in design.declarations.values() {
            let Some(first) = declaration.vars.first().map(|&var| &design[var]) else { continue };
            if first.scope != Scope::Block(kernel) || !needs_kernel_scope(first) {
                continue;
            }
            let is_local = first.space == Space::Local;
            let may_be_private =
                (is_alone || !is_local) && !declaration.vars.iter().any(|var| pointed_to.contains(var));
            // A table is better left where it is than copied for each unit.
            let moved =
                (is_local || !may_be_private).then(|| hoisted.move_out(design, text, kernel, declaration));
            let done = moved
                .flatten()
                .or_else(|| may_be_private.then(|| hoisted.make_private(design, declaration))?);
            done.ok_or_else(|| {
                let message = format!(
                    "only a kernel may declare `{}`, and this one's body must become a function",
                    first.name
                );
                Report::new(design.unit.locate(first.name_token), Fidelity::Manual, message)
                    .help("make it private, or an array that `sizeof` is not applied to")
            })?;
        }
        Ok(hoisted)
    }

    fn move_out(
        &mut self,
        design: &Design,
        text: &Text,
        kernel: FunctionId,
        declaration: &Declaration,
    ) -> Option<()> {
        let unit = &design.unit;
        let (body, span) = (design[design[kernel].body?].tokens, unit.written(declaration.tokens)?);
        let vars = || declaration.vars.iter().map(|&var| &design[var]);
        let mut sizes = design
            .exprs
            .values()
            .filter(|expr| body.contains(expr.tokens) && unit.text(expr.tokens.first) == "sizeof");
        let is_measured =
            sizes.any(|size| size.tokens.iter().any(|word| vars().any(|var| var.name == unit.text(word))));
        let needs_body = |expr: &Expr| {
            declaration.tokens.contains(expr.tokens)
                && matches!(expr.kind, ExprKind::Var(var) if design[var].scope != Scope::Program)
        };
        let is_plain = !unit.sources.text(span).contains(&b'#')
            && branches_parting(unit, text, span, unit.use_site(body.last)).next().is_none();
        let can_move = vars().all(|var| !var.extents.is_empty()) && !design.exprs.values().any(needs_body);
        let item =
            portable_text(unit, declaration.type_tokens.filter(|_| can_move && is_plain && !is_measured)?);
        for var in vars() {
            let volatile = if var.is_volatile { "volatile " } else { "" };
            let ty = format_args!("{volatile}__{} {item}", var.space.keyword());
            self.parameters.push(edit::Declaration::new(ty, portable_text(unit, var.declarator)).to_string());
            self.arguments.push(var.name.clone());
        }
        let written = line_of(unit, span);
        self.edits.push(Edit::replace(span, Memo::Only(Dialect::Intel, &written).to_string()));
        self.declarations = std::mem::take(&mut self.declarations).then(Code::written(written));
        Some(())
    }

    fn make_private(&mut self, design: &Design, declaration: &Declaration) -> Option<()> {
        let (unit, var) = (&design.unit, &design[declaration.vars[0]]);
        let mut words = declaration.specifiers.iter();
        let span = unit
            .written(words.find(|&word| unit.text(word).trim_start_matches('_') == var.space.keyword())?)?;
        let stand_in = if var.space == Space::Constant && !var.is_const { "const " } else { "" };
        self.edits.push(Edit::replace(
            span,
            format!("{stand_in}{}", Memo::Only(Dialect::Intel, &line_of(unit, span))),
        ));
        Some(())
    }
}
