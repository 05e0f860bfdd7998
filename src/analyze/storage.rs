//! What each array is built from.

use serde::Serialize;

use super::Subject;
use crate::sema::{Scope, Space, VarId};
use crate::source::Place;
use crate::source::text::one_line;

#[derive(Clone, Debug, Serialize)]
pub struct Array {
    pub name: String,
    #[serde(flatten)]
    pub place: Place,
    #[serde(rename = "type")]
    pub ty: String,
    pub space: &'static str,
    pub bytes: u64,
    pub hints: Vec<String>,
    pub estimated_storage: Storage,
    /// The memories that it is divided into. 0 for registers.
    pub banks: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Storage {
    ShiftRegister,
    Registers,
    Ram,
    Rom,
}

impl Subject<'_> {
    /// Whether a private or local variable needs no memory port.
    pub(super) fn is_in_registers(&self, var: VarId) -> bool {
        let (declared, types) = (&self.design[var], &self.design.types);
        let is_array = !types.dimensions(declared.ty).1.is_empty();
        (!is_array && types.pointee(declared.ty).is_none())
            || self.hardware.is_register(var)
            || self.shifted.contains(&var)
    }

    pub(super) fn arrays(&self) -> Vec<Array> {
        let design = self.design;
        let is_array = |&id: &VarId| {
            let var = &design[id];
            !design.types.dimensions(var.ty).1.is_empty()
                && design.types.channel_element(var.ty).is_none()
                && !matches!(var.scope, Scope::Parameter(_))
                && var.space != Space::Global
                && !self.hardware.uses(id).is_empty()
        };
        let describe = |id: VarId| {
            let var = &design[id];
            let storage = match () {
                _ if self.shifted.contains(&id) => Storage::ShiftRegister,
                _ if self.hardware.is_register(id) => Storage::Registers,
                _ if var.space == Space::Constant || var.is_const => Storage::Rom,
                _ => Storage::Ram,
            };
            Array {
                name: var.name.clone(),
                place: design.unit.place(var.name_token),
                ty: design.types.name(var.ty),
                space: var.space.keyword(),
                bytes: design.types.size(var.ty),
                hints: var
                    .annotations
                    .iter()
                    .map(|&id| one_line(&design.unit.written_text(design[id].tokens)))
                    .collect(),
                estimated_storage: storage,
                banks: if self.is_in_registers(id) { 0 } else { super::ports::partitions(design, id) },
            }
        };
        design.vars.ids().filter(is_array).map(describe).collect()
    }
}
