//! What can go wrong in a run, and how to say it.

use super::Item;
use crate::dialect::Design;
use crate::ir::{ChannelId, Module, Site};
use crate::sema::Space;
use crate::source::{Diagnostic, Level};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub kind: FaultKind,
    pub item: Item,
    pub site: Site,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// Only a warning if it reads private or local memory: the value is then undefined.
    OutOfBounds {
        name: String,
        space: Space,
        writes: bool,
        offset: i64,
        length: u64,
        size: u64,
    },
    /// Always only a warning.
    Uninitialised {
        name: String,
        offset: u64,
    },
    /// Always only a warning: the access may still be within the object that holds the array.
    Subscript {
        index: i64,
        length: u64,
    },
    InvalidPointer,
    WriteToConstant {
        name: String,
    },
    DivisionByZero,
    /// A failed `assert`, or a use of the HLS library that it forbids.
    Violation(String),
    ChannelIndex {
        index: i64,
        length: u64,
    },
    /// `other` is at another barrier or gave this one other arguments, or has finished if there is none.
    BarrierDivergence {
        other: [u64; 3],
        at: Option<Site>,
    },
    Deadlock(Vec<Waiter>),
    /// The message of a launch that the runtime would refuse.
    BadLaunch(String),
    NoBody {
        name: String,
    },
    OutOfSteps {
        budget: u64,
    },
    OutOfMemory {
        budget: u64,
    },
    TooMuchPrinted {
        budget: u64,
    },
}

/// A kernel that cannot go on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Waiter {
    pub item: Item,
    pub site: Site,
    pub channel: ChannelId,
    pub writes: bool,
    /// Whether it repeats a non-blocking call.
    pub polls: bool,
    pub fill: u64,
    pub capacity: u64,
}

impl Item {
    /// The kernel, and the work-item or compute unit if there are several.
    pub fn describe(&self, module: &Module) -> String {
        let kernel = &module.kernels[self.kernel];
        let triple = |[x, y, z]: [u64; 3]| format!("({x}, {y}, {z})");
        match kernel.shape {
            shape if shape.is_autorun && shape.compute_units != [1; 3] => {
                format!("`{}`, compute unit {}", kernel.name, triple(kernel.compute_id))
            }
            shape if shape.is_single_work_item => format!("`{}`", kernel.name),
            _ => format!("`{}`, work-item {}", kernel.name, triple(self.global_id)),
        }
    }
}

impl Waiter {
    fn describe(&self, design: &Design, module: &Module) -> String {
        let (channel, place) = (&module.channels[self.channel], design.unit.place(self.site.tokens(design)));
        let has_peer = module
            .kernels
            .values()
            .any(|kernel| if self.writes { &kernel.reads } else { &kernel.writes }.contains(&self.channel));
        format!(
            "kernel {} {} to {} `{}` at {place}; it holds {} of {}{}",
            self.item.describe(module),
            if self.polls { "keeps trying" } else { "waits" },
            if self.writes { "write" } else { "read" },
            channel.name,
            self.fill,
            self.capacity,
            if has_peer { "" } else { ", and no kernel has its other end" },
        )
    }
}

impl Fault {
    /// Whether it only means that a budget ran out.
    pub fn is_budget(&self) -> bool {
        matches!(
            self.kind,
            FaultKind::OutOfSteps { .. } | FaultKind::OutOfMemory { .. } | FaultKind::TooMuchPrinted { .. }
        )
    }

    pub fn to_diagnostic(&self, level: Level, design: &Design, module: &Module) -> Diagnostic {
        let place = |site: Site| design.unit.place(site.tokens(design));
        let mut help = None;
        let what = match &self.kind {
            FaultKind::OutOfBounds { name, space, writes, offset, length, size } => {
                help = (level != Level::Error)
                    .then(|| "the value is undefined, which is harmless only if it is never used".into());
                let verb = if *writes { "write" } else { "read" };
                format!(
                    "out-of-bounds {verb} of {length} bytes at byte {offset} of {} {name}, which has {size}",
                    space.keyword()
                )
            }
            FaultKind::Uninitialised { name, offset: 0 } => format!("read of uninitialised {name}"),
            FaultKind::Uninitialised { name, offset } => {
                format!("read of uninitialised byte {offset} of {name}")
            }
            FaultKind::Subscript { index, length } => format!("index {index} into an array of {length}"),
            FaultKind::InvalidPointer => "access through a null or invalid pointer".into(),
            FaultKind::WriteToConstant { name } => format!("write to constant {name}"),
            FaultKind::Violation(what) => what.clone(),
            FaultKind::DivisionByZero => "integer division by zero".into(),
            FaultKind::ChannelIndex { index, length } => {
                format!("index {index} into an array of {length} channels")
            }
            FaultKind::BarrierDivergence { other: [x, y, z], at } => {
                let state = match *at {
                    None => "has finished without it".into(),
                    Some(site) if site == self.site => "gives it other arguments".into(),
                    Some(site) => format!("waits at {}", place(site)),
                };
                help = Some(format!(
                    "all of a group must reach the same barrier, but work-item ({x}, {y}, {z}) {state}"
                ));
                "barrier divergence".into()
            }
            FaultKind::Deadlock(waiters) => {
                let lines: Vec<_> = waiters.iter().map(|waiter| waiter.describe(design, module)).collect();
                help = Some(lines.join("\n"));
                "deadlock".into()
            }
            FaultKind::BadLaunch(message) => return Diagnostic::new(level, message).at(place(self.site)),
            FaultKind::NoBody { name } => format!("call of `{name}`, which has no body"),
            FaultKind::OutOfSteps { budget } => {
                help = Some("if this is no endless loop, raise the budget with `--max-steps`".into());
                format!("still running after {budget} steps")
            }
            FaultKind::OutOfMemory { budget } => {
                help = Some("raise the budget with `--max-memory`".into());
                format!("more than the budget of {} MB of memory is needed", budget >> 20)
            }
            FaultKind::TooMuchPrinted { budget } => {
                help = Some("if this is no endless loop, raise the budget with `--max-memory`".into());
                format!("the printed text is over its budget of {} MB of memory", budget >> 20)
            }
        };
        Diagnostic {
            help,
            ..Diagnostic::new(level, format!("{what}, in kernel {}", self.item.describe(module)))
                .at(place(self.site))
        }
    }
}
