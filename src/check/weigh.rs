//! Holds the evidence against what a changed program must show to be `tested`.

use rustc_hash::FxHashSet;

use super::Reason;
use super::campaign::Campaign;
use super::pairing::Pairing;
use super::side::Line;
use crate::ir::Site;
use crate::sema::StmtId;

/// Unreached places that are listed one by one.
const MOST_LISTED: usize = 5;
/// With fewer runs than this, chance has had little say in how long a loop goes on.
const FEW_RUNS: usize = 12;
/// The first turn of a loop has its initial values, the second what that made, and the third shows the effect.
const LEAST_TURNS: u64 = 3;

impl Campaign<'_> {
    /// What the runs have not shown. Unreached code is told only if nothing `is_in_doubt` yet, since that is
    /// mostly its cause.
    pub fn missing_evidence(&self, pairing: &Pairing, is_in_doubt: bool) -> Vec<Reason> {
        let mut missing = if is_in_doubt { Vec::new() } else { self.unreached_places(pairing) };
        if !is_in_doubt && missing.is_empty() {
            missing = self.unflushed_lines(pairing);
            missing.extend(self.unrepeated_loop(pairing));
        }
        missing.extend(self.unfilled_channels(pairing));
        missing.extend(self.unread_tables(pairing));
        let open =
            self.narrowings.iter().enumerate().filter(|(at, _)| !self.evidence.overflowed.contains(at));
        let narrow = open.filter_map(|(_, it)| it.doubt(pairing.port)).take(MOST_LISTED);
        missing.into_iter().map(|reason| reason.advice(self.advice())).chain(narrow).collect()
    }

    fn unreached_places(&self, pairing: &Pairing) -> Vec<Reason> {
        let sides = pairing.sides();
        let unreached = self
            .wanted
            .iter()
            .filter(|(side, site)| !self.evidence.has_reached(*side, &sides[*side].counters[site]));
        let dead = [0, 1].map(|side| {
            let own = unreached.clone().filter(|it| it.0 == side).map(|it| it.1);
            super::unreachable::among(sides[side].design, own.collect())
        });
        let unreached = unreached.filter(|(side, site)| !dead[*side].contains(site));
        let mut places: Vec<_> = unreached.map(|&(side, site)| (side, sides[side].place(site))).collect();
        places.sort_by_key(|(side, place)| (*side, place.path.clone(), place.line));
        places.dedup_by_key(|(side, place)| (*side, place.path.clone(), place.line));
        let unlisted = places.len().saturating_sub(MOST_LISTED);
        let reason = |(side, place): (usize, _)| {
            let role = ["original", "port"][side];
            Reason::new(format!("no compared run reached this changed place of the {role}")).at(place)
        };
        let mut reasons: Vec<_> = places.into_iter().take(MOST_LISTED).map(reason).collect();
        if let Some(last) = reasons.last_mut().filter(|_| unlisted > 0) {
            last.message += &format!(", nor {unlisted} more");
        }
        reasons
    }

    /// How often a statement of the original has run at most, in all its copies.
    fn most_repeats(&self, stmt: StmtId) -> u64 {
        let counters = self.original.counters.get(&Site::Stmt(stmt)).into_iter().flatten();
        counters.filter_map(|&counter| self.evidence.most_counts.get(counter)).sum()
    }

    fn unflushed_lines(&self, pairing: &Pairing) -> Vec<Reason> {
        let sides = pairing.sides();
        let all = [0, 1].into_iter().flat_map(|index| {
            sides[index].traits.values().flat_map(|it| &it.lines).map(move |line| (index, line))
        });
        let fast = all.filter(|&(index, line)| {
            self.wanted.contains(&(index, Site::Stmt(line.stmt)))
                && !self.evidence.flushed.contains(&(index, line.var))
                && sides[index].can_lengthen(line)
        });
        let slow = self.slow_lines.iter().filter(|line| self.most_repeats(line.stmt) < 2 * line.shifts);
        let mut seen = FxHashSet::default();
        let lines =
            fast.chain(slow.map(|line| (0, line))).filter(|&(index, line)| seen.insert((index, line.var)));
        let reason = |(index, line): (usize, &Line)| {
            let name = &sides[index].design[line.var].name;
            Reason::new(format!("no run with results was long enough to pass data through `{name}` twice"))
                .at(sides[index].place(Site::Stmt(line.stmt)))
        };
        lines.map(reason).collect()
    }

    /// A changed loop that data ends, and that mostly ended at once. What it hands to its next iteration has not shown.
    fn unrepeated_loop(&self, pairing: &Pairing) -> Option<Reason> {
        let (side, design) = (pairing.original, pairing.original.design);
        let around = |&(own, site): &(usize, Site)| {
            let (0, Site::Stmt(stmt)) = (own, site) else { return None };
            design.ancestors(stmt).find_map(|it| Some((it, design.as_loop(it)?)))
        };
        let mut loops = self.wanted.iter().filter(|_| self.evidence.runs < FEW_RUNS).filter_map(around);
        let (looped, _) = loops.find(|&(it, parts)| {
            design.counted_loop(it).is_none()
                && !design.runs_once(it)
                && self.most_repeats(parts.body) < LEAST_TURNS * self.most_repeats(it)
        })?;
        let message = "only a few runs were short enough, and this changed loop hardly repeated in them";
        Some(Reason::new(message).at(side.place(Site::Stmt(looped))))
    }

    fn unfilled_channels(&self, pairing: &Pairing) -> impl Iterator<Item = Reason> {
        let module = &pairing.original.module;
        pairing.shallower_channels().filter_map(move |(id, depth)| {
            // A channel that always carries the same number of elements has shown all it can.
            let has_shown =
                self.evidence.traffic.get(&id).is_some_and(|&(fewest, most)| most > depth || fewest == most);
            let is_inner = module.kernels.values().any(|it| it.reads.contains(&id))
                && module.kernels.values().any(|it| it.writes.contains(&id));
            (is_inner && !has_shown).then(|| {
                let name = &module.channels[id].name;
                Reason::new(format!(
                    "the port makes `{name}` shallower, and no run sent more than its {depth} elements"
                ))
                .at(pairing.original.channel_place(id))
            })
        })
    }

    fn unread_tables(&self, pairing: &Pairing) -> Vec<Reason> {
        let (original, mut tables) = (pairing.original, FxHashSet::default());
        let unread = original.changed_table_bytes.difference(&self.evidence.changed_table_bytes);
        unread
            .filter(move |&&(table, _)| tables.insert(table))
            .filter_map(|&(table, byte)| {
                let design = original.design;
                let var = &design[original.module.statics[table].var?];
                let element = byte / design.types.size(design.types.dimensions(var.ty).0).max(1);
                let message = format!(
                    "the port changes element {element} of `{}`, and no compared run read it",
                    var.name
                );
                Some(Reason::new(message).at(design.unit.place(var.name_token)))
            })
            .collect()
    }
}
