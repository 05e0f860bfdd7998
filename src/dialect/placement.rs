//! What the user and the host say about the bank that each buffer is in.

use std::str::FromStr;

use super::Design;
use super::platform::{Bank, Platform};
use crate::sema::VarId;
use crate::source::Diagnostic;

/// What decides the `sp` lines of a port.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Placement {
    /// With a card whose banks are known, the ports that have no bank yet are spread over them.
    pub platform: Option<Platform>,
    /// Of two for one argument, the later wins. Those for the kernels of other programs are passed over.
    pub banks: Vec<ChosenBank>,
    pub buffers: Vec<HostBuffer>,
    /// Whether the host passes buffers in ways that its text does not show, so that any two arguments may get one.
    pub has_untraced_buffers: bool,
}

/// The bank for one argument, by their names in the original. It is parsed from `KERNEL.ARGUMENT=BANK`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChosenBank {
    pub kernel: String,
    pub argument: String,
    pub bank: Bank,
}

/// The arguments that may be given one buffer. XRT keeps a buffer in one bank, so they share it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct HostBuffer {
    /// Each is the name of a kernel in the original, and a position.
    pub arguments: Vec<(String, usize)>,
    /// The bank that one of Intel's flags asks for, counted from 0.
    pub channel: Option<u32>,
}

impl FromStr for ChosenBank {
    type Err = String;

    fn from_str(text: &str) -> Result<ChosenBank, String> {
        let (name, bank) = text.split_once('=').unwrap_or_default();
        let (kernel, argument) = name.split_once('.').ok_or_else(|| {
            format!("`{text}` is not of the form KERNEL.ARGUMENT=BANK, as `blur.image=DDR[1]` is")
        })?;
        Ok(ChosenBank { kernel: kernel.trim().into(), argument: argument.trim().into(), bank: bank.parse()? })
    }
}

impl Placement {
    /// Adds what `later` says, which wins where the two disagree.
    pub(crate) fn refined(&self, later: &Placement) -> Placement {
        Placement {
            platform: later.platform.clone().or(self.platform.clone()),
            banks: [&self.banks[..], &later.banks].concat(),
            buffers: [&self.buffers[..], &later.buffers].concat(),
            has_untraced_buffers: self.has_untraced_buffers || later.has_untraced_buffers,
        }
    }

    /// The bank that is chosen for an argument.
    pub(crate) fn chosen(&self, kernel: &str, argument: &str) -> Option<Bank> {
        self.banks.iter().rfind(|it| it.kernel == kernel && it.argument == argument).map(|it| it.bank)
    }

    /// Refuses a bank that the card lacks, and one for an argument that a kernel of `design` lacks.
    pub(crate) fn check(&self, design: &Design) -> Result<(), Diagnostic> {
        for ChosenBank { kernel, argument, .. } in &self.banks {
            let Some((_, function)) = design.kernels().find(|(_, it)| it.name == *kernel) else { continue };
            let pointers = function.parameters.iter().filter(|&&var| takes_buffer(design, var));
            let names = Vec::from_iter(pointers.map(|&var| &design[var].name[..]));
            let refuse =
                |message: String| Diagnostic::error(message).at(design.unit.place(function.name_token));
            if !names.contains(&&argument[..]) {
                let message =
                    format!("a bank is set for `{kernel}.{argument}`, which is no pointer to global memory");
                return Err(refuse(message).help(format!("`{kernel}` has these: {}", names.join(", "))));
            }
            if let Some((platform, bank)) = self.platform.as_ref().zip(self.chosen(kernel, argument))
                && platform.lacks(bank)
            {
                let message =
                    format!("`{kernel}.{argument}` is set to `{bank}`, which {} lacks", platform.name());
                let banks = Vec::from_iter(platform.banks().iter().map(Bank::to_string));
                return Err(refuse(message).help(format!("it has {}", banks.join(" and "))));
            }
        }
        Ok(())
    }
}

/// Whether a parameter of a kernel points into memory on the card.
pub fn takes_buffer(design: &Design, parameter: VarId) -> bool {
    design.types.is_buffer(design[parameter].ty)
}
