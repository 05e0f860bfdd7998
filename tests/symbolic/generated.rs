//! Holds proofs against the interpreter, on generated pairs that are equal and unequal.

use hlsport::check;
use hlsport::interp::{self, Argument, Buffer, Item, Job, Launch, Observer, Settings};
use hlsport::ir::{self, ChannelId, KernelId, Module, Probes, Site};
use hlsport::random::Random;
use rayon::prelude::*;

use super::pairs::Writer;
use super::read;

const INPUTS: usize = 40;
/// In the prover's unit. It is enough for most equal pairs.
const SHORT_PROOF: u64 = 60_000;
const EDGES: [i32; 14] = [0, 1, -1, 2, 7, 8, 127, 128, 255, 0x7FFF, 0x8000, 1 << 30, i32::MAX, i32::MIN];
const FLOATS: [f32; 7] = [0.0, -0.0, 1.0, 0.1, -2.5, f32::INFINITY, f32::NAN];

#[derive(Default, PartialEq)]
struct Results {
    sent: Vec<(ChannelId, Vec<u8>)>,
    buffers: Vec<Vec<u8>>,
}

impl Observer for Results {
    fn sent(&mut self, _: &Item, _: Site, channel: ChannelId, element: &[u8]) {
        self.sent.push((channel, element.into()));
    }
}

fn word(random: &mut Random) -> i32 {
    match random.below(4) {
        0 => EDGES[random.below(EDGES.len() as u64) as usize],
        1 => random.bits() as i32,
        _ => random.between(-9, 9) as i32,
    }
}

/// What the kernel makes of the input with this seed. None if it fails.
fn run(module: &Module, seed: u64, undefined: u8) -> Option<Results> {
    let (mut random, kernel) = (Random::new(seed), &module.kernels[KernelId(0)]);
    let mut buffer = |words: u64| Buffer {
        bytes: (0..words).flat_map(|_| word(&mut random).to_le_bytes()).collect(),
        ..Buffer::default()
    };
    let (buffers, feed) = (vec![buffer(16), buffer(22)], buffer(seed % 40));
    let (is_range, groups) = (!kernel.shape.is_single_work_item, 1 + random.below(3));
    // The buffers of a task are not `restrict`.
    let overlaps = random.below(4) == 0 && !kernel.covers_range();
    let scalars = [
        random.between(-1, 6) as u32,
        word(&mut random) as u32,
        FLOATS[random.below(7) as usize].to_bits(),
        groups as u32 * 4,
    ];
    let scalars = scalars.into_iter().map(|word| Argument::Value(word.to_le_bytes().into()));
    let arguments = [Argument::Buffer(overlaps.into()), Argument::Buffer(1)].into_iter().chain(scalars);
    let mut launch = Launch::task(KernelId(0), arguments.take(kernel.parameters.len()).collect(), Some(0));
    if is_range {
        (launch.global[0], launch.local[0]) = (groups * 4, 4);
    }
    let job = Job {
        buffers,
        launches: vec![launch],
        feeds: module.channels.ids().take(1).map(|id| (id, feed.clone())).collect(),
        capacities: module.channels.ids().skip(1).map(|id| (id, u64::MAX)).collect(),
        settings: Settings { undefined, steps: 20_000, ..Settings::default() },
        ..Job::default()
    };
    let mut results = Results::default();
    let outcome = interp::run(module, job, &mut results);
    results.buffers = outcome.buffers.into_iter().map(|buffer| buffer.bytes).collect();
    outcome.fault.is_none().then_some(results)
}

/// Whether the pair with this seed is proved, and whether a run tells its sides apart.
fn examine(seed: u64, family: u64) -> (bool, bool) {
    let mut writer = Writer::new(seed);
    let texts = match family {
        0..4 => writer.range(),
        4 => super::line_buffers::pair(seed),
        5 => super::masks::pair(seed),
        6 => super::reshaped::pair(seed),
        _ => writer.tasks(),
    };
    let designs = [read("original", &texts[0]), read("port", &texts[1])];
    let [original, port] = designs.each_ref().map(|design| ir::lower(design, Probes::default()).unwrap());
    let differs = |&input: &u64| {
        let Some(expected) = run(&original, input, 0x55) else { return false };
        let is_defined = || {
            [0, 1, 0x80, 0xFF].into_iter().all(|fill| run(&original, input, fill).as_ref() == Some(&expected))
        };
        run(&port, input, 0x55).as_ref() != Some(&expected) && is_defined()
    };
    let mut random = Random::new(!seed);
    let witness = (0..INPUTS).map(|_| random.bits()).find(differs);
    // Only a pair that differs can show a proof to be false, so the others get no long search for one.
    let work = if witness.is_some() { u64::MAX } else { SHORT_PROOF };
    let is_proved = check::proves_within(&designs[0], &designs[1], work);
    assert!(
        !is_proved || witness.is_none(),
        "a false proof, with seed {seed} and input {witness:?}:\n{}\n{}",
        texts[0],
        texts[1]
    );
    (is_proved, witness.is_some())
}

/// More pairs are `HLSPORT_ROUNDS=100000 cargo test --release --test symbolic generated -- --nocapture`, and
/// others `HLSPORT_SEED=1`. `HLSPORT_FAMILY=4` gives only line buffers, 5 only masks, and 6 only fused and flattened loops.
#[test]
fn no_pair_that_a_run_tells_apart_is_proved() {
    let number = |name, default: u64| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let (rounds, first) = (number("HLSPORT_ROUNDS", 400), number("HLSPORT_SEED", 0) << 32);
    let examine = |seed| examine(seed, number("HLSPORT_FAMILY", seed / 2 % 24));
    let outcomes: Vec<_> = (first..first + rounds).into_par_iter().map(examine).collect();
    let count = |outcome| outcomes.iter().filter(|&&it| it == outcome).count() as u64;
    let (proved, different, open) = (count((true, false)), count((false, true)), count((false, false)));
    println!("of {rounds} pairs, {proved} are proved, {different} differ in a run, and {open} are neither");
    assert!(proved > rounds / 3 && different > rounds / 6);
}
