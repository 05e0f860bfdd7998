//! Why a loop takes more than one cycle for each iteration, and what to do about it.

use super::Obstacle;
use crate::dialect::Design;
use crate::sema::VarId;

/// What hands a value from one iteration to a later one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Carrier {
    Variable(VarId),
    /// With the distance in iterations, if the addresses tell it.
    Memory(VarId, Option<u64>),
    /// A store and a load through two pointers that may be one buffer.
    Alias(VarId, VarId),
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Limit {
    Hint,
    Dependence(Carrier),
    /// A read of this buffer waits for the response to the last write.
    RoundTrip(VarId),
    /// The next iteration waits to learn whether the loop ends.
    Exit,
    Ports(VarId),
    Channel(VarId),
    /// A bundle moves one word in a cycle. With a pointer on it that does not burst, and why.
    Bundle(String, Option<(VarId, Obstacle)>),
    /// Each request waits for one of the outstanding slots, which no report shows.
    Requests(VarId, Option<Obstacle>),
    /// A port or its bank is busy with the words of this buffer.
    Words(VarId),
    /// The pipeline stops for each line that the cache of this buffer lacks.
    Misses(VarId),
    Bandwidth,
    /// The pipeline fills and drains for a few iterations.
    Refill,
    NotPipelined,
}

impl Carrier {
    pub fn describe(self, design: &Design) -> String {
        match self {
            Carrier::Variable(var) => design[var].name.clone(),
            Carrier::Memory(var, Some(distance)) => format!("{} (distance {distance})", design[var].name),
            Carrier::Memory(var, None) => format!("{} (any distance)", design[var].name),
            Carrier::Alias(a, b) => format!("{} and {} (may alias)", design[a].name, design[b].name),
        }
    }
}

impl Limit {
    /// Completes "limited by ...".
    pub fn describe(&self, design: &Design) -> String {
        let name = |var: &VarId| &design[*var].name;
        match self {
            Limit::Hint => "its hint".into(),
            Limit::Dependence(carrier) => format!("dependence on {}", carrier.describe(design)),
            Limit::RoundTrip(var) => {
                format!("a round trip to memory, since a read of {} follows a write", name(var))
            }
            Limit::Exit => "an exit that depends on data".into(),
            Limit::Ports(var) => format!("ports of {}", name(var)),
            Limit::Channel(var) => format!("several calls on {}", name(var)),
            Limit::Bundle(bundle, None) => format!("one word a cycle on bundle {bundle}"),
            Limit::Bundle(bundle, Some((var, obstacle))) => {
                format!(
                    "one word a cycle on bundle {bundle}; an access to {} does not burst, since {obstacle}",
                    name(var)
                )
            }
            Limit::Requests(var, Some(obstacle)) => {
                format!("single transfers of {}, since {obstacle}", name(var))
            }
            Limit::Requests(var, None) => format!("short bursts of {}", name(var)),
            Limit::Words(var) => format!("the bandwidth of the bank that holds {}", name(var)),
            Limit::Misses(var) => format!("misses in the cache of {}", name(var)),
            Limit::Bandwidth => "the bandwidth of global memory".into(),
            Limit::Refill => "a pipeline that fills and drains for a few iterations".into(),
            Limit::NotPipelined => "iterations that do not overlap".into(),
        }
    }

    pub fn advice(&self) -> &'static str {
        match self {
            Limit::Hint => "ask for a shorter interval",
            Limit::Dependence(Carrier::Variable(_)) => {
                "interleave independent iterations, or keep several partial results and join them after the loop"
            }
            Limit::Dependence(Carrier::Memory(..)) => {
                "keep the last values in variables or, if no iteration reads what another wrote, say so in a hint"
            }
            Limit::Dependence(Carrier::Alias(..)) => {
                "declare the pointers `restrict`, if they are different buffers"
            }
            Limit::RoundTrip(_) => Obstacle::Overlap.advice(),
            Limit::Exit => "give the loop a bound, and ignore the iterations after the last",
            Limit::Ports(_) => "partition the array along the dimension that the unrolled copies run over",
            Limit::Channel(_) => "send one vector or struct in place of several values",
            Limit::Bundle(_, Some((_, obstacle))) | Limit::Requests(_, Some(obstacle)) => obstacle.advice(),
            Limit::Bundle(..) => "move wider words, with a start and a count that are multiples of the width",
            Limit::Requests(..) => "make the bursts longer, or allow more outstanding requests",
            Limit::Words(_) => "split the buffer over several banks, or keep what is read again on the chip",
            Limit::Misses(_) => {
                "make the lines longer, or drop the cache and allow more outstanding requests"
            }
            Limit::Bandwidth => {
                "spread the buffers over several banks, or keep what is read again on the chip"
            }
            Limit::Refill => "merge it with the loop around it, or unroll it and pipeline that one",
            Limit::NotPipelined => "pipeline it, or run the loops inside it together in a dataflow region",
        }
    }
}
