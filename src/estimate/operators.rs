//! How long each operator takes on a part, at a clock.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::Settings;
use super::constants::*;
use super::graph::{CYCLE, Timing};
use crate::dialect::Design;
use crate::facts::Trace;
use crate::sema::{BinaryOp, ExprId, ExprKind, Math, Scalar};

#[derive(Clone, Copy)]
pub struct Operators {
    /// The column of [`Core::latencies`].
    column: usize,
    /// The nanoseconds of a cycle that logic may use.
    budget: f64,
}

impl Operators {
    pub fn new(settings: &Settings) -> Self {
        if settings.is_intel() {
            return Self { column: 2 * PERIODS.len(), budget: INTEL_LOGIC_PERIOD };
        }
        // The column with the nearest frequency.
        let is_faster = |pair: &&[f64]| 2.0 / settings.period > 1.0 / pair[0] + 1.0 / pair[1] - 0.001;
        let clock = PERIODS.windows(2).take_while(is_faster).count();
        let column = clock + if settings.is_alveo() { 0 } else { PERIODS.len() };
        Self { column, budget: settings.period * (1.0 - settings.uncertainty) }
    }

    /// Logic with this delay in nanoseconds.
    pub fn logic(self, delay: f64) -> Timing {
        Timing { before: ((delay / self.budget * CYCLE as f64) as i64).min(CYCLE), ..Timing::default() }
    }

    pub fn core(self, core: Core) -> Timing {
        match (core.latencies()[self.column], core) {
            (0, Core::IntegerMultiply) => self.logic(MULTIPLIER_DELAY),
            (0, _) => self.logic(2.0 * ADDER_DELAY),
            (latency, _) => Self::stages(latency),
        }
    }

    /// An operator whose latency a pragma sets.
    pub fn bound(self, latency: u32) -> Timing {
        if latency == 0 { self.logic(MULTIPLIER_DELAY) } else { Self::stages(latency) }
    }

    fn stages(latency: u32) -> Timing {
        let stage = (CORE_STAGE * CYCLE as f64) as i64;
        Timing { before: stage, latency, after: stage }
    }

    fn float(self, scalar: Scalar, single: Core, double: Core) -> Timing {
        self.core(if scalar.bits() > 32 { double } else { single })
    }

    /// `constant` is the operand that decides whether a product or a quotient is a mere shift.
    pub fn binary(self, op: BinaryOp, scalar: Scalar, constant: Option<i64>) -> Timing {
        use BinaryOp::*;
        let ones = constant.map(|value| value.unsigned_abs().count_ones());
        match (op, scalar.is_float(), ones) {
            (Add | Subtract, true, _) => self.float(scalar, Core::FloatAdd, Core::DoubleAdd),
            (Multiply, true, _) => self.float(scalar, Core::FloatMultiply, Core::DoubleMultiply),
            (Divide, true, _) => self.float(scalar, Core::FloatDivide, Core::DoubleDivide),
            (And | Or | BitAnd | BitOr | BitXor, ..) => self.logic(GATE_DELAY),
            (_, true, _) => self.core(Core::FloatCompare),
            (Multiply | Divide | Remainder, _, Some(..=1)) | (ShiftLeft | ShiftRight, _, Some(_)) => {
                Timing::default()
            }
            (Multiply, _, Some(2)) => self.logic(ADDER_DELAY),
            (Multiply, ..) | (Divide, _, Some(_)) => self.core(Core::IntegerMultiply),
            (Divide | Remainder, ..) => Self::stages(scalar.bits() + DIVIDER_OVERHEAD),
            _ => self.logic(ADDER_DELAY),
        }
    }

    pub fn function(self, math: Math, scalar: Scalar) -> Timing {
        use Math::*;
        match math {
            Fabs | Copysign | Select | Bitselect | Shuffle | Shuffle2 => self.logic(SELECT_DELAY),
            Mul24 | Mad24 | MulHi | MadHi | MadSat => self.core(Core::IntegerMultiply),
            _ if !scalar.is_float() => self.logic(ADDER_DELAY + SELECT_DELAY),
            Min | Max | Fmin | Fmax | Clamp | Floor | Ceil | Trunc | Round | Rint => {
                self.core(Core::FloatCompare)
            }
            Fma | Mad | Mix | Dot => {
                let [product, sum] =
                    [BinaryOp::Multiply, BinaryOp::Add].map(|op| self.binary(op, scalar, None));
                Self::stages(product.latency + 1 + sum.latency)
            }
            Sqrt | Rsqrt => self.float(scalar, Core::FloatRoot, Core::DoubleRoot),
            Recip | Divide => self.binary(BinaryOp::Divide, scalar, None),
            _ => self.float(scalar, Core::FloatFunction, Core::DoubleFunction),
        }
    }

    pub fn conversion(self, from: Scalar, to: Scalar) -> Timing {
        match (from.is_float(), to.is_float()) {
            (true, true) if from != to => self.core(Core::FloatResize),
            (false, true) => self.core(Core::IntegerToFloat),
            (true, false) => self.core(Core::FloatToInteger),
            _ => Timing::default(),
        }
    }

    /// A RAM takes the address in one cycle, and gives the word in the next.
    pub fn ram(self, writes: bool) -> Timing {
        let before = self.logic(RAM_DELAY).before;
        Timing { before, latency: 1, after: if writes { 0 } else { before } }
    }

    /// A transfer on a bus, which takes whole cycles.
    pub fn bus(cycles: u32) -> Timing {
        Timing { before: CYCLE, latency: cycles, after: 0 }
    }
}

/// The operations whose latency a `bind_op` sets: those of its kind whose result goes to its variable.
pub fn bound_latencies(design: &Design, trace: &Trace) -> FxHashMap<ExprId, u32> {
    let mut found = FxHashMap::default();
    let functions = BTreeSet::from_iter(trace.frames.values().map(|frame| frame.function));
    let pragmas = functions.into_iter().flat_map(|function| {
        let inner = design[function].body.into_iter().flat_map(|body| design.stmts_in(body));
        let lists = inner.map(|stmt| &design[stmt].annotations).chain([&design[function].annotations]);
        lists.flat_map(|list| design.hls_pragmas(list)).map(move |pragma| (function, pragma))
    });
    for (function, pragma) in pragmas {
        let [Some(variable), Some(kind), Some(latency)] =
            ["variable", "op", "latency"].map(|key| pragma.other_option("bind_op", key))
        else {
            continue;
        };
        let wanted = match &kind.text.to_ascii_lowercase()[..] {
            "add" | "fadd" | "dadd" | "hadd" => BinaryOp::Add,
            "sub" | "fsub" | "dsub" | "hsub" => BinaryOp::Subtract,
            "mul" | "fmul" | "dmul" | "hmul" => BinaryOp::Multiply,
            "fdiv" | "ddiv" | "hdiv" => BinaryOp::Divide,
            _ => continue,
        };
        let Some(latency) = latency.value.and_then(|it| u8::try_from(it).ok()) else { continue };
        let is_named = |var: crate::sema::VarId| design[var].name == variable.text;
        for expr in design.exprs_of(function) {
            let operation = match design[expr].kind {
                ExprKind::Assign { target, value } if design.root_var(target).is_some_and(is_named) => {
                    Some(value)
                }
                ExprKind::Update { target, .. } if design.root_var(target).is_some_and(is_named) => {
                    Some(expr)
                }
                ExprKind::Var(var) if is_named(var) => design[var].init,
                _ => None,
            };
            let converted = std::iter::successors(operation, |&it| match design[it].kind {
                ExprKind::Convert { operand, .. } => Some(operand),
                _ => None,
            });
            let is_wanted = |&it: &ExprId| matches!(design[it].kind, ExprKind::Binary(op, ..) | ExprKind::Update { op, .. } if op == wanted);
            found.extend(converted.last().filter(is_wanted).map(|it| (it, u32::from(latency))));
        }
    }
    found
}
