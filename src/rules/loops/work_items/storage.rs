//! Declares each variable of a split kernel in its home.

use super::homes::Home;
use super::split::Splitter;
use crate::dialect::{Dialect, Hint, Split, SplitKind, partition_for_banks};
use crate::edit::{Code, Declaration, Expr, unused_name};
use crate::preprocess::Tokens;
use crate::sema::*;

/// A longer initialiser is copied in a loop that stays rolled.
const MOST_COPIED_AT_ONCE: u64 = 64;

impl Splitter<'_, '_> {
    /// Turns each `x` into `x[item]`.
    pub fn index_per_item_variables(&mut self) {
        let (design, item) = (self.design, self.item());
        for (&var, _) in self.homes.of.iter().filter(|&(_, &home)| home == Home::PerItem) {
            for &used in design.facts().uses(var) {
                let tokens = design[used].tokens;
                if design.stmt_of(used).is_some() {
                    self.editor.wrap(tokens, "", format!("[{item}]"));
                } else if !design.annotations.values().any(|hint| hint.tokens.contains(tokens)) {
                    // Only its size is asked for, perhaps where no work-item runs.
                    self.editor.wrap(tokens, "", "[0]");
                }
            }
        }
    }

    /// The declaration of one variable, as a statement of its own.
    pub fn alone(&mut self, var: VarId) -> Code {
        let design = self.design;
        let mut declared = self.editor.declared_as(design, var, &design[var].name, false);
        for &hint in &design[var].annotations {
            declared = declared.attribute(self.editor.render(design[hint].tokens));
        }
        match design[var].init {
            Some(init) => declared.init(self.editor.expr(design, init)).into(),
            None => declared.into(),
        }
    }

    /// Adds to `before` what goes above the loop of a region. Tells whether anything is left inside.
    pub fn move_variables(&mut self, stmt: StmtId, vars: &[VarId], region: usize, before: &mut Code) -> bool {
        let (design, homes) = (self.design, self.homes);
        let tokens = Tokens::new(design[stmt].lead, design[stmt].tokens.last);
        if vars.iter().all(|&var| homes.stays_in(var, region)) && !homes.is_for_group(design, stmt) {
            return true;
        }
        let mut span = self.editor.before(tokens.first).to(self.editor.after(tokens.last));
        let (mut above, mut left) = (std::mem::take(before), Code::default());
        if homes.is_for_group(design, stmt) {
            // It moves as it is, with its comment.
            let comment = span.after().to(self.editor.past_comment(span));
            above = above.then(Code::written(
                [&self.editor.verbatim(tokens), design.unit.sources.text(comment)].concat(),
            ));
            span = span.to(comment);
        }
        for &var in vars.iter().filter(|_| !homes.is_for_group(design, stmt)) {
            match homes.of[&var] {
                Home::Group => above = above.then(self.alone(var)),
                Home::PerItem => {
                    above = above.then(self.per_item_array(var));
                    left = left.then(design[var].init.map(|init| self.initialize_element(var, init)));
                }
                _ => left = left.then(homes.stays_in(var, region).then(|| self.alone(var))),
            }
        }
        *before = above;
        self.editor.replace_span(span, &left);
        !left.is_empty()
    }

    /// An array with an element for each work-item. It is divided as the variable was, and among the lanes.
    fn per_item_array(&mut self, var: VarId) -> Declaration {
        let design = self.design;
        let rank = design.types.dimensions(design[var].ty).1.len() as i64;
        let mut hints: Vec<_> = design.hints(&design[var].annotations).map(|(_, hint)| hint).collect();
        hints.extend(partition_for_banks(design, var).map(|banking| Hint::Partition(banking.hints)));
        hints.extend(design.facts().is_register_by_default(var).then(|| Hint::Partition(Split::registers())));
        let one_further_in = |Split { kind, dimension }: Split| {
            let dimensions = dimension.value.filter(|&only| only > 0).map_or(1..=rank, |only| only..=only);
            dimensions.map(move |dimension| Split { kind: kind.clone(), dimension: (dimension + 1).into() })
        };
        let moved = hints.into_iter().flat_map(|hint| match hint {
            Hint::Partition(split) => one_further_in(split).map(Hint::Partition).collect(),
            Hint::Reshape(split) => one_further_in(split).map(Hint::Reshape).collect(),
            _ => Vec::new(),
        });
        let lanes =
            self.lanes.clone().map(|lanes| Split { kind: SplitKind::Cyclic(lanes), dimension: 1.into() });
        let name = Expr::name(&design[var].name).index(self.capacity.clone());
        let attributes =
            lanes.map(Hint::Partition).into_iter().chain(moved).filter_map(|it| it.write(Dialect::Xilinx));
        attributes
            .fold(self.editor.declared_as(design, var, name, true), |array, it| array.attribute(it.inner()))
    }

    /// Gives the running work-item's element the value that the variable started with.
    fn initialize_element(&mut self, var: VarId, init: ExprId) -> Code {
        let (design, name) = (self.design, &self.design[var].name);
        let (mut to, value) = (Expr::name(name).index(self.item()), self.editor.expr(design, init));
        let extents = design.types.dimensions(design[var].ty).1;
        if extents.is_empty() && design.unit.text(design[init].tokens.last) != "}" {
            return to.assign(value).into();
        }
        // Braces can only initialise, and an array cannot be assigned.
        let mut from = Expr::name(unused_name(&design.unit, &format!("{name}_start")));
        let start = self.editor.declared_as(design, var, &from, false).init(value);
        let (mut loops, is_short) = (Vec::new(), extents.iter().product::<u64>() <= MOST_COPIED_AT_ONCE);
        for depth in 0..extents.len() {
            let counter = Expr::name(unused_name(&design.unit, &format!("at_{depth}")));
            let [whole, element] = [from.clone(), from.clone().index(0)].map(|it| Expr::call("sizeof", [it]));
            (to, from) = (to.index(counter.clone()), from.index(counter.clone()));
            loops.push((counter, (whole / element).cast("int")));
        }
        let copy = loops.into_iter().rev().fold(Code::from(to.assign(from)), |inner, (counter, count)| {
            let unroll = is_short.then(|| Code::pragma("unroll"));
            Code::from(unroll).then(Code::counting(&counter.to_string(), 0, count, inner))
        });
        Code::block(Code::from(start).then(copy))
    }
}
