//! Gives each pointer of a kernel its bank of memory, for any Xilinx target.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use petgraph::unionfind::UnionFind;

use crate::dialect::link::{Port, Setting};
use crate::dialect::placement::{Placement, takes_buffer};
use crate::dialect::platform::{Bank, Memory, Platform};
use crate::dialect::signature::repeated_buffer;
use crate::dialect::{Design, Hint};
use crate::finding::Fidelity::{Approximate, Dropped};
use crate::rules::engine::Report;
use crate::sema::{FunctionId, Scope, VarId};

/// Which arguments belong in one bank, and the banks that somebody has asked for.
pub struct Banks<'a> {
    design: &'a Design,
    placement: &'a Placement,
    /// Joins the arguments that may get one buffer, by their handles.
    sharing: UnionFind<u32>,
    asked: BTreeMap<VarId, Bank>,
    pub reports: Vec<Report>,
}

/// An argument as the linker sees it. Several may stand for one of the original's, and then share its bank.
pub struct MemoryPort {
    pub argument: VarId,
    /// The arguments of one kernel that are on one bundle share its bank.
    pub bundle: String,
    /// One for each compute unit.
    pub ports: Vec<Port>,
    /// Roughly how many bytes a launch moves through it, or 0 if that is not known.
    pub traffic: u64,
}

impl<'a> Banks<'a> {
    pub fn of(design: &'a Design, placement: &'a Placement) -> Self {
        let sharing = UnionFind::new(design.vars.len());
        let mut this = Self { design, placement, sharing, asked: BTreeMap::new(), reports: Vec::new() };
        let kernels = BTreeMap::from_iter(design.kernels().map(|(_, kernel)| (&kernel.name, kernel)));
        let mut flagged = Vec::new();
        for buffer in &placement.buffers {
            let arguments =
                buffer.arguments.iter().filter_map(|(name, at)| kernels.get(name)?.parameters.get(*at));
            let arguments = Vec::from_iter(arguments.copied().filter(|&var| takes_buffer(design, var)));
            arguments.windows(2).for_each(|pair| _ = this.sharing.union(pair[0].0, pair[1].0));
            flagged.extend(arguments.first().copied().zip(buffer.channel));
        }
        let all = kernels.values().flat_map(|kernel| kernel.parameters.iter().map(move |&var| (kernel, var)));
        let all = Vec::from_iter(all.filter(|&(_, var)| takes_buffer(design, var)));
        for &(kernel, var) in &all {
            let is_repeated =
                |other: &&VarId| repeated_buffer(&design[var].name) == Some(&design[**other].name);
            kernel
                .parameters
                .iter()
                .find(is_repeated)
                .inspect(|first| _ = this.sharing.union(first.0, var.0));
        }
        let mut of_buffers = BTreeMap::new();
        for &(kernel, var) in &all {
            // An argument whose name the target reserves has got an underscore.
            let is_gone = |name: &&str| kernel.parameters.iter().all(|&other| design[other].name != *name);
            let name = design[var].name.strip_suffix('_').filter(is_gone).unwrap_or(&design[var].name);
            let chosen =
                placement.chosen(&kernel.name, &design[var].name).or(placement.chosen(&kernel.name, name));
            let Some(bank) = chosen.or_else(|| this.location(var)) else { continue };
            this.asked.insert(var, bank);
            let (other, its) = *of_buffers.entry(this.sharing.find(var.0)).or_insert((var, bank));
            if its != bank {
                let [own, other] = [var, other].map(|it| &design[it].name);
                let message = format!(
                    "`{own}` is in `{bank}` and `{other}` in `{its}`, though they may get one buffer"
                );
                this.warn(var, message, "XRT keeps a buffer in one bank, so give them the same");
            }
        }
        for (var, channel) in flagged {
            let bank = this.on_card(Bank::single(Memory::Ddr, channel));
            of_buffers.entry(this.sharing.find(var.0)).or_insert((var, bank));
        }
        for (_, var) in all {
            if let Some(&(_, bank)) = of_buffers.get(&this.sharing.find(var.0)) {
                this.asked.entry(var).or_insert(bank);
            }
        }
        this
    }

    /// The bank that the user, the kernel or the host names for an argument. It needs a bundle in that bank.
    pub fn asked(&self, argument: VarId) -> Option<Bank> {
        self.asked.get(&argument).copied()
    }

    fn warn(&mut self, var: VarId, message: String, help: impl Into<String>) {
        let at = self.design.unit.locate(self.design[var].name_token);
        self.reports.push(Report::new(at, Approximate, message).warning().help(help));
    }

    fn on_card(&self, bank: Bank) -> Bank {
        self.placement.platform.as_ref().map_or(bank, |platform| platform.nearest(bank))
    }

    fn kernel_of(&self, argument: VarId) -> FunctionId {
        let Scope::Parameter(kernel) = self.design[argument].scope else { unreachable!("it is an argument") };
        kernel
    }

    /// The bank for Intel's `buffer_location`.
    fn location(&mut self, var: VarId) -> Option<Bank> {
        let design = self.design;
        let (id, location) = design.hints(&design[var].annotations).find_map(|(id, hint)| match hint {
            Hint::BufferLocation(location) => Some((id, location)),
            _ => None,
        })?;
        let (at, named) = (design.unit.locate(design[id].tokens), Bank::at_location(&location));
        let (kernel, name) = (&design[self.kernel_of(var)].name, &design[var].name);
        let bank = named.map(|bank| self.on_card(bank));
        let report = match bank {
            Some(bank) => {
                Report::new(at, Approximate, format!("`{location}` became the bank `{bank}` of `{name}`"))
            }
            None => Report::new(
                at,
                Dropped,
                format!("`{location}` was dropped: Xilinx has no memory of that name"),
            ),
        };
        let help = format!("`--bank '{kernel}.{name}=DDR[0]'` chooses a bank");
        self.reports.push(if bank.is_some() && bank == named { report } else { report.warning().help(help) });
        bank
    }

    /// The `sp` lines. With no card named, the usual one stands in where that `may_gain`, or a bank would overflow.
    pub fn settings(&mut self, ports: &[MemoryPort], may_gain: bool) -> Vec<Setting> {
        let free = Vec::from_iter(ports.iter().filter(|it| self.asked(it.argument).is_none()));
        let named = self.placement.platform.clone();
        let is_for_all = named.is_some() || self.count_ports(&free) > Bank::MOST_PORTS;
        // Only a kernel with several bundles can use several banks at once.
        let bundles = BTreeSet::from_iter(ports.iter().map(|it| (self.kernel_of(it.argument), &it.bundle)));
        let gains = |kernel| may_gain && bundles.iter().filter(|it| it.0 == kernel).nth(1).is_some();
        let mut sets = self.sets(&free);
        sets.retain(|set| is_for_all || set.iter().any(|it| gains(self.kernel_of(it.argument))));
        let mut banks = self.asked.clone();
        if self.placement.has_untraced_buffers && self.count_ports(&free) <= Bank::MOST_PORTS {
            if let [first, _, ..] = &sets[..] {
                let message = "the ports stay in one bank, since the host's text does not show which get the same buffer";
                self.warn(first[0].argument, message.into(), "`--bank` gives an argument another");
            }
        } else if is_for_all || sets.len() > 1 {
            banks.extend(self.spread(ports, sets, &named.clone().unwrap_or_else(Platform::usual)));
        }
        let is_spread = BTreeSet::from_iter(free.iter().filter_map(|it| banks.get(&it.argument))).len() > 1;
        if is_spread && (named.is_none() || self.placement.buffers.is_empty()) {
            let card = if named.is_none() { "a U250" } else { "the card" };
            let message =
                format!("the ports are spread over the banks of {card}, and XRT keeps each buffer in one");
            let help = "`--platform` names the card. If two arguments get one buffer, show that with `--host` or a \
                        launch file, or give them one `--bank`";
            self.warn(free[0].argument, message, help);
        }
        let placed = ports.iter().filter_map(|it| Some((it, banks.get(&it.argument)?.to_string())));
        let lines =
            placed.flat_map(|(it, bank)| it.ports.iter().map(move |port| (port.clone(), bank.clone())));
        lines.map(|(port, bank)| Setting::Memory { port, bank }).collect()
    }

    /// Each bundle of each compute unit is one port to the linker.
    fn count_ports(&self, ports: &[&MemoryPort]) -> u64 {
        let bundles = ports.iter().flat_map(|it| it.ports.iter().map(|port| (&port.unit, &it.bundle)));
        BTreeSet::from_iter(bundles).len() as u64
    }

    /// The sets of `free` ports that must stay together, largest first.
    fn sets<'p>(&mut self, free: &[&'p MemoryPort]) -> Vec<Vec<&'p MemoryPort>> {
        let (mut bundles, mut names) = (BTreeMap::new(), BTreeMap::new());
        for &&MemoryPort { argument, ref bundle, .. } in free {
            let first = *bundles.entry((self.kernel_of(argument), bundle)).or_insert(argument);
            self.sharing.union(first.0, argument.0);
            // With nothing else to go by, two kernels that use one name are taken to mean one buffer.
            if self.placement.buffers.is_empty() {
                self.sharing
                    .union(names.entry(&self.design[argument].name).or_insert(argument).0, argument.0);
            }
        }
        let mut sets = BTreeMap::<u32, Vec<&MemoryPort>>::new();
        free.iter().for_each(|&port| sets.entry(self.sharing.find(port.argument.0)).or_default().push(port));
        let mut sets = Vec::from_iter(sets.into_values());
        sets.sort_by_cached_key(|set| (Reverse(self.count_ports(set)), set[0].argument));
        sets
    }

    /// Puts each set where it meets the least traffic of its own kernels, and else the fewest other ports.
    fn spread(
        &self,
        all: &[MemoryPort],
        mut sets: Vec<Vec<&MemoryPort>>,
        platform: &Platform,
    ) -> Vec<(VarId, Bank)> {
        let (taken, mut banks) = (BTreeSet::from_iter(self.asked.values()), Vec::new());
        let choices = platform.banks_for(sets.len() + taken.len());
        let is_asked =
            |port: &MemoryPort, bank| self.asked(port.argument).is_some_and(|it| it.overlaps(bank));
        let mut users = Vec::from_iter(
            choices.iter().map(|&bank| Vec::from_iter(all.iter().filter(|it| is_asked(it, bank)))),
        );
        let traffic = |ports: &[&MemoryPort]| ports.iter().map(|it| it.traffic).fold(0, u64::saturating_add);
        // Where some must share a bank, the busiest choose first.
        if sets.len() + taken.len() > choices.len() {
            sets.sort_by_cached_key(|set| Reverse(traffic(set)));
        }
        for set in sets {
            let kernels = BTreeSet::from_iter(set.iter().map(|it| self.kernel_of(it.argument)));
            let crowding = |&at: &usize| {
                let (others, count) = (users[at].iter().copied(), self.count_ports(&users[at]));
                let rivals =
                    Vec::from_iter(others.filter(|it| kernels.contains(&self.kernel_of(it.argument))));
                (count + self.count_ports(&set) > Bank::MOST_PORTS, traffic(&rivals), rivals.len(), count)
            };
            let Some(best) = (0..choices.len()).min_by_key(crowding) else { break };
            banks.extend(set.iter().map(|it| (it.argument, choices[best])));
            users[best].extend(set);
        }
        banks
    }
}
