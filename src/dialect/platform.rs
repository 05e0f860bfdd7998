//! The cards that a design is linked for, and their banks of memory.

use std::fmt::{self, Display};
use std::str::FromStr;

/// A kind of memory, as the linker's `sp` lines name it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Memory {
    Ddr,
    Hbm,
    Plram,
    Host,
}

impl Memory {
    const ALL: [Memory; 4] = [Memory::Ddr, Memory::Hbm, Memory::Plram, Memory::Host];

    fn name(self) -> &'static str {
        ["DDR", "HBM", "PLRAM", "HOST"][self as usize]
    }
}

/// One bank, such as `DDR[1]`, or several that act as one, such as `HBM[0:3]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bank {
    pub(crate) memory: Memory,
    pub(crate) first: u32,
    pub(crate) last: u32,
}

impl Bank {
    /// The most ports that the linker joins to one bank.
    pub const MOST_PORTS: u64 = 15;

    pub(crate) fn single(memory: Memory, number: u32) -> Bank {
        Bank { memory, first: number, last: number }
    }

    /// The bank that an Intel board calls `location`: a kind of memory, with or without a number.
    pub(crate) fn at_location(location: &str) -> Option<Bank> {
        let kind = location.trim_end_matches(|digit: char| digit.is_ascii_digit());
        let number = location[kind.len()..].parse().unwrap_or(0u32);
        format!("{}[{number}]", kind.trim_end_matches('_')).parse().ok()
    }

    pub(crate) fn overlaps(self, other: Bank) -> bool {
        self.memory == other.memory && self.first <= other.last && other.first <= self.last
    }
}

impl FromStr for Bank {
    type Err = String;

    fn from_str(text: &str) -> Result<Bank, String> {
        let read = || {
            let (kind, numbers) = text.trim().strip_suffix(']')?.split_once('[')?;
            let memory = Memory::ALL.into_iter().find(|it| it.name().eq_ignore_ascii_case(kind))?;
            let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
            let (first, last) = (first.trim().parse().ok()?, last.trim().parse().ok()?);
            (first <= last).then_some(Bank { memory, first, last })
        };
        read().ok_or_else(|| {
            format!(
                "`{text}` is no bank: write one as `DDR[1]`, `HBM[3]`, `HBM[0:3]`, `PLRAM[0]` or `HOST[0]`"
            )
        })
    }
}

impl Display for Bank {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Bank { memory, first, last } if first == last => write!(out, "{}[{first}]", memory.name()),
            Bank { memory, first, last } => write!(out, "{}[{first}:{last}]", memory.name()),
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
struct Card {
    name: &'static str,
    /// The newest platform for it.
    platform: &'static str,
    part: &'static str,
    ddr_banks: u32,
    hbm_banks: u32,
}

const fn card(name: &'static str, platform: &'static str, part: &'static str, ddr: u32, hbm: u32) -> Card {
    Card { name, platform, part, ddr_banks: ddr, hbm_banks: hbm }
}

const CARDS: [Card; 5] = [
    card("u50", "xilinx_u50_gen3x16_xdma_5_202210_1", "xcu50-fsvh2104-2-e", 0, 32),
    card("u55c", "xilinx_u55c_gen3x16_xdma_3_202210_1", "xcu55c-fsvh2892-2L-e", 0, 32),
    card("u200", "xilinx_u200_gen3x16_xdma_2_202110_1", "xcu200-fsgd2104-2-e", 4, 0),
    card("u250", "xilinx_u250_gen3x16_xdma_4_1_202210_1", "xcu250-figd2104-2L-e", 4, 0),
    card("u280", "xilinx_u280_gen3x16_xdma_1_202211_1", "xcu280-fsvh2892-2L-e", 2, 32),
];

/// A Vitis platform. It is parsed from a card's name such as `u280`, a platform's full name, or the path of one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Platform {
    name: String,
    /// None if its banks are not known.
    card: Option<&'static Card>,
}

impl FromStr for Platform {
    type Err = String;

    fn from_str(text: &str) -> Result<Platform, String> {
        if let Some(card) = CARDS.iter().find(|card| card.name.eq_ignore_ascii_case(text)) {
            return Ok(Platform { name: card.platform.into(), card: Some(card) });
        }
        // The name goes into a Makefile, so it must mean nothing to make or to a shell.
        let is_plain = text.chars().all(|letter| letter.is_alphanumeric() || "_-./+".contains(letter));
        let is_full = text.starts_with("xilinx_") || text.ends_with(".xpfm") || text.ends_with(".xsa");
        if !is_plain || !is_full || text.starts_with('-') {
            let cards = CARDS.map(|card| card.name).join(", ");
            return Err(format!(
                "`{text}` is no platform: use one of {cards}, a full name that starts with `xilinx_`, \
                 or the path of an .xpfm or .xsa file, without spaces"
            ));
        }
        let file = text.rsplit('/').next().unwrap_or(text);
        let card = CARDS.iter().find(|card| file.split(['_', '.']).any(|word| word == card.name));
        Ok(Platform { name: text.into(), card })
    }
}

impl Platform {
    /// The card that estimates assume, and that ports are spread over if they must be and none is named.
    pub(crate) fn usual() -> Platform {
        "u250".parse().expect("it is in the table")
    }

    /// Each card's name, with a pattern for `grep -E` that finds the banks that it lacks.
    pub(crate) fn missing_banks() -> impl Iterator<Item = (&'static str, String)> {
        CARDS.iter().map(|card| {
            let ddr = if card.ddr_banks == 0 {
                "DDR".into()
            } else {
                format!("DDR.([0-9]+:)?[{}-9]", card.ddr_banks)
            };
            (card.name, if card.hbm_banks == 0 { ddr + "|HBM" } else { ddr })
        })
    }

    /// As `v++ --platform` takes it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The FPGA on the card, if the card is known.
    pub fn part(&self) -> Option<&'static str> {
        self.card.map(|card| card.part)
    }

    /// All of its DDR, and all of its HBM. Empty if the card is not known.
    pub fn banks(&self) -> Vec<Bank> {
        let counts =
            self.card.iter().flat_map(|it| [(Memory::Ddr, it.ddr_banks), (Memory::Hbm, it.hbm_banks)]);
        counts
            .filter_map(|(memory, count)| Some(Bank { memory, first: 0, last: count.checked_sub(1)? }))
            .collect()
    }

    /// Whether the card is known to lack `bank`. PLRAM and host memory differ from platform to platform.
    pub(crate) fn lacks(&self, bank: Bank) -> bool {
        self.card.is_some()
            && matches!(bank.memory, Memory::Ddr | Memory::Hbm)
            && !self.banks().iter().any(|all| all.memory == bank.memory && bank.last <= all.last)
    }

    /// The bank that stands in for one that another board has: the same number, in the memory that there is.
    pub(crate) fn nearest(&self, bank: Bank) -> Bank {
        let banks = self.banks();
        match banks.iter().find(|all| all.memory == bank.memory).or(banks.first()) {
            Some(all) if self.lacks(bank) => Bank::single(all.memory, bank.first % (all.last + 1)),
            _ => bank,
        }
    }

    /// The banks to spread this many buffers over. A bank of HBM is small, so each buffer gets a share of all.
    pub(crate) fn banks_for(&self, buffers: usize) -> Vec<Bank> {
        let banks = self.banks();
        let Some(all) = banks.iter().find(|all| buffers <= all.last as usize + 1).or(banks.last()) else {
            return Vec::new();
        };
        let shares = buffers.next_power_of_two().min(all.last as usize + 1) as u32;
        let size = if all.memory == Memory::Hbm { (all.last + 1) / shares } else { 1 };
        (0..=all.last)
            .step_by(size as usize)
            .map(|first| Bank { first, last: first + size - 1, ..*all })
            .collect()
    }
}
