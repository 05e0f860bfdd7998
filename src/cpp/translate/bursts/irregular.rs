//! The plain ports whose accesses do not burst.

use std::collections::BTreeSet;

use super::super::Translation;
use super::ordering::Freedom;
use super::plan::transfers;
use crate::dialect::Amount;
use crate::dialect::hls::PortOption::{self, *};
use crate::dialect::hls::Pragma;
use crate::estimate::{Pattern, Transfer};
use crate::rules::engine::{Report, Rule};
use crate::rules::memory::buffers;
use crate::sema::{FunctionId, VarId};

pub const RULE: Rule = Rule {
    name: "open-requests",
    explanation: "\
Lets a port that cannot burst keep more requests under way, for `--target vitis-cpp`.

A request takes about 79 cycles, and by default 16 may be outstanding, so a loop gets one access in five cycles.
With 128 it gets one in each, as far as the bank keeps up: every access still moves a word of 64 bytes.
AMD's `axi_burst_performance` example measures the effect on a U200, where short reads rise from 3.9 to 16.8 GB/s
between 4 and 32 outstanding requests.

```c
out[i] = table[keys[i]];
```

```cpp
#pragma HLS interface m_axi port=table ... max_read_burst_length=16 num_read_outstanding=128
```",
    apply: |_| {},
};

pub const CACHE: Rule = Rule {
    name: "read-cache",
    explanation: "\
Gives a cache to a table or a scan that cannot be read ahead, for `--target vitis-cpp`. It needs Vitis 2023.2 or later.

Where an index comes from a channel or from the table itself, each lookup waits about 79 cycles for memory. If the index is
narrow or masked, and so reaches at most 16 KiB, a cache holds all of that. Its lines are words of 64 bytes, so it reads no
word that the original does not. AMD's `maxi_cache_conditional` in Vitis-HLS-Introductory-Examples puts the same pragma on
reads that do not burst. A loop that reads in order until its data ends it gets one too, and then waits once for each word.
A miss stops the pipeline, so other irregular reads get more outstanding requests instead.

```c
for (int i = 0; i < n; i++) out[i] = state = next[(state + in[i]) & 255];
```

```cpp
#pragma HLS cache port=next lines=16 depth=16
```",
    apply: |_| {},
};

const LARGEST_CACHE: u64 = 16 << 10;
const SCAN_CACHE: u64 = 512;

pub const OPTIONS: [(PortOption, i64); 4] = [
    (MaxReadBurstLength, 16),
    (NumReadOutstanding, 128),
    (MaxWriteBurstLength, 16),
    (NumWriteOutstanding, 32),
];

impl Translation<'_, '_> {
    /// The pragma of a cache that holds all which the kernel can read of `var`, or the words that it is scanning.
    fn cache_for(&self, kernel: FunctionId, var: VarId, transfers: &[Transfer]) -> Option<Pragma> {
        let (design, trace) = (self.design, self.design.facts().trace(kernel));
        let needed = |transfer: &Transfer| {
            let access = &trace.accesses[transfer.access];
            let looped = trace.loops_around(access.region).next().map(|id| &trace.loops[id]);
            let is_scan = transfer.pattern <= Pattern::Sequential
                && looped.is_some_and(|it| it.has_exit || it.trips.is_none());
            let bytes = transfer.reach.filter(|&it| it <= LARGEST_CACHE).or(is_scan.then_some(SCAN_CACHE));
            bytes.filter(|_| !access.writes)
        };
        let own = transfers.iter().filter(|it| trace.accesses[it.access].object == Some(var));
        let bytes = own.map(needed).collect::<Option<Vec<_>>>()?.into_iter().max()?;
        let size = design
            .types
            .pointee(design[var].ty)
            .map(|it| design.types.size(it))
            .filter(|it| 64u64.is_multiple_of(*it))?;
        // A store through a pointer that is chosen at run time has no object in the trace.
        let is_written = design.facts().may_write(design.facts().effects(design[kernel].body?), var);
        (!is_written
            && self.rw.may_restructure_as(&CACHE, kernel)
            && Freedom::of(design, kernel).reads_early)
            .then_some(())?;
        let port = Amount { text: design[var].name.clone(), value: None };
        let [lines, depth] =
            [bytes.div_ceil(64).next_power_of_two(), 64 / size].map(|it| Amount::from(it as i64));
        let options =
            [("port", port), ("lines", lines), ("depth", depth)].map(|(key, it)| (key.into(), Some(it)));
        Some(Pragma::Other { name: "cache".into(), options: options.into() })
    }

    pub(in crate::cpp::translate) fn find_irregular_ports(&mut self) {
        let (design, rw) = (self.design, self.rw);
        let has_buffers =
            |&kernel: &_| buffers(design, kernel).next().is_some() && rw.may_restructure_as(&RULE, kernel);
        for kernel in design.kernels().map(|(id, _)| id).filter(has_buffers) {
            let (trace, mut seen) = (design.facts().trace(kernel), BTreeSet::new());
            let all = transfers(design, kernel);
            for transfer in all.iter().filter(|it| !it.bursts && !it.is_hoisted) {
                let access = &trace.accesses[transfer.access];
                let is_repeated = trace.loops_around(access.region).next().is_some();
                let is_plain =
                    |&var: &_| design[kernel].parameters.contains(&var) && self.burst_buffer(var).is_none();
                let Some(var) = access.object.filter(is_plain).filter(|&it| is_repeated && seen.insert(it))
                else {
                    continue;
                };
                if let Some(cache) = self.cache_for(kernel, var, &all) {
                    let message = format!("`{}` is read through a cache", design[var].name);
                    self.reports.push((&CACHE, Report::note(rw.locate(design[access.expr].tokens), message)));
                    self.caches.insert(var, cache);
                    continue;
                }
                let message = format!(
                    "`{}` moves one element at a time, and each access to its {} bytes takes a word of 64 from the bank",
                    design[var].name, access.size
                );
                let report = Report::note(rw.locate(design[access.expr].tokens), message).warning();
                self.reports
                    .push((&RULE, Report { help: transfer.obstacle.map(|it| it.advice().into()), ..report }));
                self.irregular.insert(var);
            }
        }
    }
}
