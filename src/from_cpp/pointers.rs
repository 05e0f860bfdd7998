//! Gives each pointer its address space.

use super::Translator;
use crate::sema::{ExprId, ExprKind, Space, Type, TypeId, VarId};

impl Translator<'_> {
    fn holds_pointers(&self, ty: TypeId) -> bool {
        let types = &self.design.types;
        types.pointee(types.dimensions(ty).0).is_some()
    }

    /// Where a pointer variable points, or the elements of an array of pointers.
    pub(super) fn space_of_var(&mut self, var: VarId) -> Option<Space> {
        let design = self.design;
        self.holds_pointers(design[var].ty).then_some(())?;
        if let Some(&known) = self.frame.spaces.get(&var) {
            return known;
        }
        self.frame.spaces.insert(var, None);
        let assigned = design.facts().assignments(var).iter().filter_map(|&by| match design[by].kind {
            ExprKind::Assign { value, .. } => Some(value),
            _ => None,
        });
        let space =
            design[var].init.into_iter().chain(assigned).find_map(|value| self.space_of_pointer(value));
        match space {
            Some(_) => self.frame.spaces.insert(var, space),
            None => self.frame.spaces.remove(&var),
        };
        space
    }

    /// None for a null pointer, and for what is no pointer.
    pub(super) fn space_of_pointer(&mut self, pointer: ExprId) -> Option<Space> {
        let design = self.design;
        (self.holds_pointers(design[pointer].ty) && !self.design.types.is_stream(design[pointer].ty))
            .then_some(())?;
        crate::limits::deep(|| match design[pointer].kind {
            ExprKind::Var(var) => self.space_of_var(var),
            ExprKind::AddressOf(place) | ExprKind::Decay(place) => Some(self.space_of_place(place)),
            ExprKind::Member { base, member } => match design.types[design[base].ty] {
                Type::Record(record) => Some(self.member_space(record, member)),
                _ => None,
            },
            ExprKind::Call { function, ref arguments } => {
                Some(self.instance(function, arguments, None).result_space)
            }
            ExprKind::Conditional { then, otherwise, .. } => {
                self.space_of_pointer(then).or_else(|| self.space_of_pointer(otherwise))
            }
            ExprKind::Comma(_, last) => self.space_of_pointer(last),
            ref kind => match kind.target() {
                Some(target) => self.space_of_pointer(target),
                None => kind.operands().find_map(|operand| self.space_of_pointer(operand)),
            },
        })
    }

    pub(super) fn space_of_place(&mut self, place: ExprId) -> Space {
        let design = self.design;
        match design[place].kind {
            ExprKind::Var(var) if design[var].is_static && !self.design.facts().is_state(var) => {
                Space::Constant
            }
            ExprKind::String(_) => Space::Constant,
            ExprKind::Index { base, .. } | ExprKind::Deref(base)
                if design.types.pointee(design[base].ty).is_some() =>
            {
                self.space_of_pointer(base).unwrap_or_default()
            }
            ExprKind::Index { base, .. } | ExprKind::Member { base, .. } => self.space_of_place(base),
            _ => Space::Private,
        }
    }

    /// Refuses a pointer that is stored where pointers into another space are.
    pub(super) fn require_space(&mut self, pointer: ExprId, wanted: Option<Space>) {
        if let Some((own, wanted)) =
            self.space_of_pointer(pointer).zip(wanted).filter(|(own, wanted)| own != wanted)
        {
            let construct = format!("a pointer into both {} and {} memory", wanted.keyword(), own.keyword());
            self.refuse(self.design[pointer].tokens, &construct);
        }
    }
}
