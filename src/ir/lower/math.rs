//! The built-ins that compute on values. Those that are a few plain operations become just that.

use super::*;
use crate::sema::BinaryOp::{Add, Divide, Equal, Less, Multiply, Subtract};
use crate::sema::Math;

impl Lowering<'_, '_> {
    pub(super) fn math(&mut self, function: Math, arguments: &[ExprId], ty: TypeId) -> Vec<Reg> {
        let (values, output) = arguments.split_at(arguments.len() - usize::from(function.has_output()));
        let operands: Vec<_> = values.iter().map(|&value| self.lanes(value)).collect();
        let (scalar, last) = (self.element(values[0]), self.element(values[values.len() - 1]));
        let (x, y) = (&operands[0], &operands[operands.len() - 1]);
        let lane = |lane: usize| -> Vec<Reg> { operands.iter().map(|words| words[lane]).collect() };
        if let [pointer] = *output {
            let immediates = match function {
                Math::Sincos => builtins::math_immediates(Math::Cos, scalar, false),
                _ => builtins::math_immediates(function, scalar, true),
            };
            let second = (0..x.len()).map(|index| self.code.compute_with(Op::Math, &lane(index), immediates));
            let (second, address) = (Value::Lanes(second.collect()), self.target_of(pointer));
            let stored =
                self.design.types.pointee(self.design[pointer].ty).expect("the signature was checked");
            self.write(&Lvalue::Memory(address), second, stored);
        }
        match function {
            Math::Dot => vec![self.dot(scalar, x, y)],
            Math::Length | Math::Distance | Math::Normalize => self.geometry(function, scalar, x, y),
            Math::Cross => (0..x.len()).map(|axis| self.cross(scalar, x, y, axis)).collect(),
            Math::Any | Math::All => {
                let op = if function == Math::Any { Op::Or } else { Op::And };
                let all = x[1..].iter().fold(x[0], |all, &word| self.code.compute(op, &[all, word]));
                vec![self.top_bit(all, scalar)]
            }
            Math::Shuffle | Math::Shuffle2 => {
                let pool = operands[..operands.len() - 1].concat();
                y.iter().map(|&index| self.pick(&pool, index)).collect()
            }
            Math::Select => (0..x.len())
                .map(|index| {
                    let holds = if x.len() > 1 { self.top_bit(y[index], last) } else { y[index] };
                    self.code.compute(Op::Select, &[holds, operands[1][index], x[index]])
                })
                .collect(),
            _ => (0..x.len())
                .map(|index| {
                    if self.shared.probes.overflows {
                        self.check_domain(function, scalar, &lane(index));
                    }
                    let result = self.lane_function(function, scalar, &lane(index));
                    let is_test =
                        scalar.is_float() && !self.shape(ty).0.is_float() && function != Math::Ilogb;
                    if is_test && x.len() > 1 { self.mask(result) } else { result }
                })
                .collect(),
        }
    }

    /// Faults on operands for which OpenCL leaves the result open.
    fn check_domain(&mut self, function: Math, scalar: Scalar, operands: &[Reg]) {
        let is_open = match (function, operands) {
            (Math::Clamp, &[_, low, high]) => self.compare(Less, scalar, high, low),
            (Math::Fmin | Math::Fmax | Math::Min | Math::Max, &[x, y]) if scalar.is_float() => {
                // Only the two zeros are equal with other bits.
                let (is_equal, is_same) =
                    (self.compare(Equal, scalar, x, y), self.code.compute(Op::Equal, &[x, y]));
                self.code.compute(Op::LessUnsigned, &[is_same, is_equal])
            }
            _ => return,
        };
        let is_defined = self.code.compute(Op::Equal, &[is_open, Reg::ZERO]);
        self.code.effect(Op::CheckDivisor, &[is_defined]);
    }

    fn lane_function(&mut self, function: Math, scalar: Scalar, operands: &[Reg]) -> Reg {
        match (function, operands) {
            (Math::Sqrt, _) if scalar == Scalar::Float => self.code.compute(Op::SqrtF32, operands),
            (Math::Sqrt, _) if scalar == Scalar::Double => self.code.compute(Op::SqrtF64, operands),
            (Math::Fabs, &[x]) => self.nonzero(x, scalar),
            (Math::Divide, &[x, y]) => self.arithmetic(Divide, scalar, x, y),
            (Math::Mul24, &[x, y]) => self.mul24(scalar, [x, y]),
            (Math::Mad24, &[x, y, z]) => {
                let product = self.mul24(scalar, [x, y]);
                self.arithmetic(Add, scalar, product, z)
            }
            (Math::Mad, &[x, y, z]) => {
                let product = self.arithmetic(Multiply, scalar, x, y);
                self.arithmetic(Add, scalar, product, z)
            }
            (Math::Mix, &[x, y, share]) => {
                let distance = self.arithmetic(Subtract, scalar, y, x);
                self.lane_function(Math::Mad, scalar, &[distance, share, x])
            }
            (Math::Min | Math::Max, &[x, y]) if !scalar.is_float() => {
                self.extreme(function == Math::Min, scalar, x, y)
            }
            (Math::Fmin | Math::Min, _) if scalar == Scalar::Float => self.code.compute(Op::MinF32, operands),
            (Math::Fmax | Math::Max, _) if scalar == Scalar::Float => self.code.compute(Op::MaxF32, operands),
            (Math::Clamp, &[x, low, high]) => {
                let raised = self.lane_function(Math::Max, scalar, &[x, low]);
                self.lane_function(Math::Min, scalar, &[raised, high])
            }
            (Math::Bitselect, &[x, y, mask]) => {
                let differing = self.code.compute(Op::Xor, &[x, y]);
                let flipped = self.code.compute(Op::And, &[differing, mask]);
                self.code.compute(Op::Xor, &[x, flipped])
            }
            _ => {
                self.code.compute_with(Op::Math, operands, builtins::math_immediates(function, scalar, false))
            }
        }
    }

    fn dot(&mut self, scalar: Scalar, x: &[Reg], y: &[Reg]) -> Reg {
        let first = self.arithmetic(Multiply, scalar, x[0], y[0]);
        x.iter()
            .zip(y)
            .skip(1)
            .fold(first, |sum, (&a, &b)| self.lane_function(Math::Mad, scalar, &[a, b, sum]))
    }

    fn cross(&mut self, scalar: Scalar, x: &[Reg], y: &[Reg], axis: usize) -> Reg {
        if axis == 3 {
            return Reg::ZERO;
        }
        let (next, last) = ((axis + 1) % 3, (axis + 2) % 3);
        let [plus, minus] =
            [(next, last), (last, next)].map(|(a, b)| self.arithmetic(Multiply, scalar, x[a], y[b]));
        self.arithmetic(Subtract, scalar, plus, minus)
    }

    /// Computed in double precision, so that the squares cannot overflow.
    fn geometry(&mut self, function: Math, scalar: Scalar, x: &[Reg], y: &[Reg]) -> Vec<Reg> {
        let widened = x.iter().zip(y).map(|(&a, &b)| {
            let own = if function == Math::Distance { self.arithmetic(Subtract, scalar, a, b) } else { a };
            self.convert(own, scalar, Scalar::Double)
        });
        let wide: Vec<_> = widened.collect();
        let length = if scalar == Scalar::Double {
            wide.iter()
                .fold(Reg::ZERO, |length, &word| self.lane_function(Math::Hypot, scalar, &[length, word]))
        } else {
            let squared = self.dot(Scalar::Double, &wide, &wide);
            self.code.compute(Op::SqrtF64, &[squared])
        };
        if function != Math::Normalize {
            return vec![self.convert(length, Scalar::Double, scalar)];
        }
        let lane = |(&own, wide)| {
            let quotient = self.code.compute(Op::DivF64, &[wide, length]);
            let quotient = self.convert(quotient, Scalar::Double, scalar);
            self.code.compute(Op::Select, &[length, quotient, own])
        };
        x.iter().zip(wide).map(lane).collect()
    }

    /// The register that the low bits of `index` choose from a power of two of them.
    fn pick(&mut self, pool: &[Reg], index: Reg) -> Reg {
        if let [only] = *pool {
            return only;
        }
        let (low, high) = pool.split_at(pool.len() / 2);
        let is_high = self.code.with_constant(Op::And, index, low.len() as u64);
        let operands = [is_high, self.pick(high, index), self.pick(low, index)];
        self.code.compute(Op::Select, &operands)
    }
}
