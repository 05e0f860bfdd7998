//! The arms of a branch within one block. Only one of them runs, so they neither wait for each other's results
//! nor compete for ports.

use std::collections::BTreeMap;

use super::Builder;
use super::block::Need;
use super::memory::{Cell, CellKey};
use crate::estimate::graph::NodeId;

/// What the arms so far have done.
pub struct Arms {
    /// The block in which the first began, and the lengths of its lists when the present one did.
    block: NodeId,
    demands: usize,
    overwritten: usize,
    /// For each port, the words that all arms ask for, and the most that one does.
    ports: BTreeMap<Need, (f64, f64)>,
    /// For each register, what it held before, and what the arms that store to it leave there.
    registers: BTreeMap<CellKey, (Cell, Vec<Cell>)>,
}

impl Builder<'_> {
    pub(super) fn start_arms(&self) -> Arms {
        let (open, (ports, registers)) = (&self.open, Default::default());
        Arms {
            block: open.first,
            demands: open.demands.len(),
            overwritten: open.overwritten.len(),
            ports,
            registers,
        }
    }

    /// Takes back what an arm has stored to registers.
    pub(super) fn end_arm(&mut self, arms: &mut Arms) {
        if self.open.first != arms.block
            || self.open.demands.len() < arms.demands
            || self.open.overwritten.len() < arms.overwritten
        {
            *arms = self.start_arms();
            return;
        }
        let mut own = BTreeMap::<Need, f64>::new();
        for &(need, words) in
            self.open.demands[arms.demands..].iter().filter(|it| matches!(it.0, Need::Port(..)))
        {
            *own.entry(need).or_default() += words;
        }
        for (need, words) in own {
            let (all, most) = arms.ports.entry(need).or_default();
            (*all, *most) = (*all + words, most.max(words));
        }
        arms.demands = self.open.demands.len();
        let earliest: BTreeMap<_, _> = self.open.overwritten.drain(arms.overwritten..).rev().collect();
        for ((bank, address), old) in earliest {
            let left = self.open.contents.entry(bank).or_default().cells.insert(address, old);
            arms.registers.entry((bank, address)).or_insert((old, Vec::new())).1.extend(left);
        }
    }

    pub(super) fn join_arms(&mut self, arms: Arms) {
        let shared = arms.ports.into_iter().filter(|(_, (all, most))| all > most);
        self.open.demands.extend(shared.map(|(need, (all, most))| (need, most - all)));
        for ((bank, address), (old, left)) in arms.registers {
            let Some(&last) = left.last() else { continue };
            // Each store has its multiplexer already.
            let value =
                self.operation(Default::default(), &Vec::from_iter(left.iter().map(|cell| cell.value)));
            self.open.contents.entry(bank).or_default().cells.insert(address, last.holding(value));
            self.open.overwritten.push(((bank, address), old));
        }
    }
}
