//! Every constant of the model, with its source. None belongs to one program.
//!
//! | Mark | Source |
//! |---|---|
//! | manual | AMD's Vitis HLS user guide, UG1399 |
//! | reports | Read off real Vitis HLS reports and logs |
//! | fitted | Chosen to match the cycle counts of real designs, as docs/estimates.md describes |
//! | measured | AMD's `axi_burst_performance` example on a U200, at 300 MHz |
//! | nominal | A usual figure, which no data here has tested |

/// An operator that takes whole cycles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Core {
    FloatAdd,
    /// The adder in logic that Vitis takes to meet an interval.
    ShortFloatAdd,
    FloatMultiply,
    FloatDivide,
    FloatRoot,
    FloatFunction,
    DoubleAdd,
    DoubleMultiply,
    DoubleDivide,
    DoubleRoot,
    DoubleFunction,
    FloatCompare,
    FloatResize,
    IntegerToFloat,
    FloatToInteger,
    IntegerMultiply,
}

impl Core {
    /// Cycles from operands to result. The columns are Alveo parts at the periods in [`PERIODS`], then
    /// other AMD parts at the same periods, then a Stratix 10, whose column is nominal.
    pub const fn latencies(self) -> [u32; 7] {
        match self {
            Core::FloatAdd => [2, 4, 6, 3, 7, 10, 4],           // reports, fitted
            Core::ShortFloatAdd => [2, 3, 3, 3, 5, 7, 4],       // reports, fitted
            Core::FloatMultiply => [1, 3, 3, 2, 4, 6, 4],       // reports, fitted
            Core::FloatDivide => [5, 9, 11, 8, 15, 29, 18],     // reports, fitted
            Core::FloatRoot => [4, 7, 11, 7, 11, 27, 14],       // fitted
            Core::FloatFunction => [4, 8, 12, 7, 12, 20, 20],   // nominal
            Core::DoubleAdd => [2, 4, 7, 4, 8, 12, 12],         // fitted
            Core::DoubleMultiply => [3, 4, 7, 4, 8, 10, 10],    // reports, fitted
            Core::DoubleDivide => [13, 21, 30, 21, 30, 58, 40], // nominal
            Core::DoubleRoot => [11, 20, 29, 16, 29, 56, 36],   // nominal
            Core::DoubleFunction => [9, 15, 20, 12, 25, 40, 40], // nominal
            Core::FloatCompare => [1, 1, 1, 1, 1, 1, 0],        // nominal
            Core::FloatResize => [0, 1, 1, 1, 1, 1, 1],         // fitted
            Core::IntegerToFloat => [2, 3, 4, 3, 4, 6, 4],      // nominal
            Core::FloatToInteger => [0, 1, 1, 0, 1, 2, 2],      // nominal
            Core::IntegerMultiply => [0, 0, 1, 0, 1, 2, 3],     // nominal
        }
    }
}

/// The clock periods, in nanoseconds, for which latencies are known.
pub const PERIODS: [f64; 3] = [10.0, 5.0, 3.33];
/// The share of a cycle that a core's first stage and its last stage each take (fitted).
pub const CORE_STAGE: f64 = 0.88;
/// An integer divider takes a cycle for each bit, and these besides (nominal).
pub const DIVIDER_OVERHEAD: u32 = 3;

// Delays of logic in nanoseconds, which chain within a cycle (nominal).
pub const GATE_DELAY: f64 = 0.3;
pub const SELECT_DELAY: f64 = 0.45;
pub const ADDER_DELAY: f64 = 0.9;
pub const MULTIPLIER_DELAY: f64 = 3.2;
pub const RAM_DELAY: f64 = 1.2;
pub const FIFO_DELAY: f64 = 1.4;
/// Intel's compiler lowers the clock before it gives up an interval of 1, so logic gets this long a cycle (nominal).
pub const INTEL_LOGIC_PERIOD: f64 = 20.0;

/// Ports of one RAM (manual).
pub const RAM_PORTS: u32 = 2;
/// The read ports that Vitis gains by copying a RAM that has one writer (fitted).
pub const REPLICATED_READ_PORTS: u32 = 16;
/// The words of one RAM that stay in registers while a loop updates them (nominal).
pub const MOST_PROMOTED: u64 = 64;
/// Intel unrolls an innermost loop unasked up to this many trips, if it stays on the chip (nominal).
pub const INTEL_UNROLL_TRIPS: u64 = 16;
/// The most cyclic banks that Vitis infers for the lanes of a pipeline (reports).
pub const MOST_INFERRED_BANKS: i64 = 16;
/// Unrelated stores that a double-pumped Intel RAM takes in a cycle (nominal).
pub const INTEL_WRITE_PORTS: u32 = 3;

/// Cycles that an `m_axi` adapter adds to the memory's latency, before the first word is read (reports).
pub const READ_REQUEST: u32 = 7;
/// The same, from the last word written to the response (reports).
pub const WRITE_RESPONSE: u32 = 5;
/// Cycles for each word of a `memcpy` that is not pipelined (reports).
pub const COPY_CYCLES: f64 = 3.0;
/// From this many banks on, picking one to write takes such a `memcpy` another cycle (fitted).
pub const SLOW_SWITCH_BANKS: u64 = 8;
/// Cycles for which a request holds one of a port's outstanding slots (measured).
pub const ROUND_TRIP: f64 = 79.0;
/// Requests that a port keeps outstanding, unless its pragma says otherwise (reports).
pub const OUTSTANDING: u32 = 16;
/// Bytes that one bank of DDR moves in a nanosecond (measured).
pub const BANK_BANDWIDTH: f64 = 16.8;
/// Nanoseconds that a bank loses for each request to write, however many are outstanding (measured).
pub const WRITE_REQUEST_TIME: f64 = 12.7;
/// The most words in one burst, unless a port's pragma says otherwise (reports).
pub const BURST_LENGTH: u32 = 16;
/// Cycles for which `read_bursts` and `write_bursts` gather a burst before they ask for it (their source).
pub const COALESCER_DELAY: f64 = 64.0;
/// The words that `read_window` keeps in a line buffer, `read_table` for a load, and `write_combined` (their source).
pub const LINE_WORDS: i64 = 512;
pub const TABLE_WORDS: i64 = 64;
pub const COMBINED_WORDS: usize = 32;
/// Bytes in a word of DDR. A smaller transfer takes as long.
pub const MEMORY_WORD: u64 = 64;

/// Interleaved banks on the Intel board, each of which moves a word in a cycle.
pub const INTEL_BANKS: u64 = 4;
/// Cycles of a load or a store through a burst-coalesced unit, where something waits for it (nominal).
pub const INTEL_MEMORY_LATENCY: u32 = 100;

/// What an argument, a trip count or a number of work-items is at least taken to be where nothing tells.
pub const NOMINAL_SIZE: u64 = 1024;
/// It is doubled, up to this size, until the busiest loop makes this many iterations.
pub const LARGEST_NOMINAL_SIZE: u64 = 1 << 26;
pub const NOMINAL_ITERATIONS: f64 = 1e6;
/// What is tried, in this order, for an argument that would leave code idle at the nominal size.
pub const SMALL_ARGUMENTS: [i64; 3] = [16, 1, 0];
/// The work-items of a group, where nothing tells.
pub const NOMINAL_GROUP: u64 = 64;
