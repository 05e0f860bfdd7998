//! The plain ports whose accesses do not burst.

use std::collections::BTreeSet;

use super::super::Translation;
use super::plan::transfers;
use crate::dialect::hls::PortOption::{self, *};
use crate::rules::engine::{Report, Rule};
use crate::rules::memory::buffers;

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

pub const OPTIONS: [(PortOption, i64); 4] = [
    (MaxReadBurstLength, 16),
    (NumReadOutstanding, 128),
    (MaxWriteBurstLength, 16),
    (NumWriteOutstanding, 32),
];

impl Translation<'_, '_> {
    pub(in crate::cpp::translate) fn find_irregular_ports(&mut self) {
        let (design, rw) = (self.design, self.rw);
        let has_buffers =
            |&kernel: &_| buffers(design, kernel).next().is_some() && rw.may_restructure_as(&RULE, kernel);
        for kernel in design.kernels().map(|(id, _)| id).filter(has_buffers) {
            let (trace, mut seen) = (design.facts().trace(kernel), BTreeSet::new());
            for transfer in transfers(design, kernel).into_iter().filter(|it| !it.bursts && !it.is_hoisted) {
                let access = &trace.accesses[transfer.access];
                let is_repeated = trace.loops_around(access.region).next().is_some();
                let is_plain =
                    |&var: &_| design[kernel].parameters.contains(&var) && self.burst_buffer(var).is_none();
                let Some(var) = access.object.filter(is_plain).filter(|&it| is_repeated && seen.insert(it))
                else {
                    continue;
                };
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
