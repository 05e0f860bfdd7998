//! The readers and writers of the header, and which of them may suit a buffer. The weighing has the last word.

use super::groups::{Group, Grouping};
use crate::facts::{Atom, Trace};
use crate::rules::engine::Rule;

pub const WINDOW: Rule = Rule {
    name: "load-window",
    explanation: "\
Serves several loads of one buffer from line buffers, for `--target vitis-cpp`.

The rows of a stencil each read the same words, one row after another, and a bank moves only 56 bytes a cycle.
`read_window` passes the words of each load on to the load below it, through a line buffer of 512 words. It compares
addresses at run time and fetches what a line buffer lacks, so it is right for any width, pitch and border. The loads
must stand in one loop.

```c
out[y * w + x] = in[(y - 1) * w + x] + in[y * w + x] + in[(y + 1) * w + x];
```

```cpp
read_window(in, in_at, in_in);    // in place of read_bursts
```",
    apply: |_| {},
};

pub const TABLE: Rule = Rule {
    name: "table-copy",
    explanation: "\
Copies a table on chip as its entries are looked up, for `--target vitis-cpp`.

A lookup at an index that comes from data takes a whole word from the bank. With `read_table` each load keeps 64 words,
so a table of up to 4 KiB is fetched once, and the lanes of an unrolled loop look it up side by side. Only words that the
original reads are fetched, and a larger table still gives the right values.

```c
out[i] = palette[pixels[i]];
```

```cpp
read_table(palette, palette_at, palette_in);    // in place of read_bursts
```",
    apply: |_| {},
};

pub const COMBINING: Rule = Rule {
    name: "write-combining",
    explanation: "\
Gathers stores that go back and forth among a few rows into whole words, for `--target vitis-cpp`.

A request to write takes a bank about five cycles, however few bytes it has. `write_combined` holds the 32 words that
were begun last, so a block of up to 32 rows that is written column by column takes one request for each word.
The stores to one byte keep their order.

```c
for (int x = 0; x < w; x++)
    for (int y = 0; y < 16; y++) block[y * w + x] = last = next(last, x, y);
```

```cpp
write_combined(block, block_out);    // in place of write_bursts
```",
    apply: |_| {},
};

/// The bytes of an iteration's loads from which on they may need more than a bank gives.
const BUSY_BANK: i64 = 48;
/// The line buffers of more loads than this would take most of the usual budget.
const MOST_IN_WINDOW: i64 = 16;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Reader {
    #[default]
    Bursts,
    Window,
    Table,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Writer {
    #[default]
    Bursts,
    Falling,
    Combined,
}

impl Reader {
    /// A window puts the `loads` in its order, and gives them one range.
    pub fn choose(grouping: &Grouping, loads: &mut [Group], may_apply: impl Fn(&Rule) -> bool) -> Reader {
        let lanes = |it: &Group| it.lanes.value(&|_| None).unwrap_or(1);
        let is_lookup = |it: &Group| it.rests_on_data(grouping) && it.jumps(grouping);
        let bytes: i64 = loads.iter().map(|it| it.rows * lanes(it) * grouping.size).sum();
        // Where every lane is a load, they are likely to lie in the same words.
        let is_busy = bytes > BUSY_BANK || loads.iter().any(|it| it.rows > 1 && it.jumps(grouping));
        if loads.iter().any(is_lookup) {
            let is_narrow = loads.iter().all(|it| it.lanes.constant() == Some(1));
            return if is_narrow && may_apply(&TABLE) { Reader::Table } else { Reader::Bursts };
        }
        let are_several = (2..=MOST_IN_WINDOW).contains(&loads.iter().map(|it| it.rows).sum());
        let Some(range) =
            (are_several && is_busy && may_apply(&WINDOW)).then(|| grouping.shared_range(loads)).flatten()
        else {
            return Reader::Bursts;
        };
        // Somewhere inside a large problem. A wrong order only costs time.
        let typical = |atom: &Atom| Some(if matches!(atom, Atom::Argument(_)) { 4096 } else { 5 });
        loads.sort_by_key(|it| it.start.value(&typical));
        loads.iter_mut().for_each(|it| it.range = Some(range));
        Reader::Window
    }

    pub fn function(self) -> &'static str {
        match self {
            Reader::Bursts => "read_bursts",
            Reader::Window => "read_window",
            Reader::Table => "read_table",
        }
    }

    pub fn rule(self) -> Option<&'static Rule> {
        match self {
            Reader::Bursts => None,
            Reader::Window => Some(&WINDOW),
            Reader::Table => Some(&TABLE),
        }
    }
}

impl Writer {
    /// `share_a_stream` tells whether all `stores` do.
    pub fn choose(
        grouping: &Grouping,
        stores: &[Group],
        share_a_stream: bool,
        may_apply: impl Fn(&Rule) -> bool,
    ) -> Writer {
        let has_rival = |(at, own): (usize, &Group)| {
            stores[..at].iter().any(|it| it.level == own.level && it.start != own.start)
        };
        let is_narrow =
            |it: &Group| it.lanes.value(&|_| None).is_some_and(|lanes| lanes * grouping.size < 64);
        let is_scattered =
            stores.iter().any(|it| is_narrow(it) && it.jumps(grouping) && !it.rests_on_data(grouping))
                || share_a_stream && stores.iter().enumerate().any(has_rival);
        if is_scattered && may_apply(&COMBINING) {
            Writer::Combined
        } else if stores.iter().all(|it| it.falls) {
            Writer::Falling
        } else {
            Writer::Bursts
        }
    }

    pub fn function(self) -> &'static str {
        match self {
            Writer::Bursts => "write_bursts",
            Writer::Falling => "write_falling",
            Writer::Combined => "write_combined",
        }
    }

    pub fn rule(self) -> Option<&'static Rule> {
        (self == Writer::Combined).then_some(&COMBINING)
    }
}

impl Group {
    /// A trace that keeps the names of macros cannot solve every counter, so the plain one is asked.
    fn rests_on_data(&self, grouping: &Grouping) -> bool {
        let (facts, element) = (grouping.design.facts(), &self.members[0].element);
        let plain = facts.trace(grouping.design[element.stmt].function);
        let own = plain.accesses_at(Trace::ROOT, grouping.trace.accesses[element.access].expr);
        own.iter().any(|&id| plain.accesses[id].offset.variance().data)
    }

    /// Whether its address moves by no constant step from one token to the next.
    fn jumps(&self, grouping: &Grouping) -> bool {
        self.level.is_some_and(|id| {
            grouping.trace.stride(&self.start, id).and_then(|it| it.value(&|_| None)).is_none()
        })
    }
}
