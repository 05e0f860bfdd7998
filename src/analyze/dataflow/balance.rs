//! The mathematics of synchronous dataflow: balance equations and a periodic schedule.

use crate::facts::gcd;

/// A channel between two actors, with the tokens that one firing of each moves.
#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub writer: usize,
    pub reader: usize,
    pub produced: u64,
    pub consumed: u64,
    /// What it holds once each actor has reached its first firing.
    pub initial: i64,
}

/// The fewest firings of each actor that leave every channel as it was, or else an edge that no
/// numbers of firings can balance.
pub fn repetitions(actors: usize, edges: &[Edge]) -> Result<Vec<u64>, usize> {
    let mut touching = vec![Vec::new(); actors];
    for (at, edge) in edges.iter().enumerate() {
        if (edge.produced == 0) != (edge.consumed == 0) {
            return Err(at);
        } else if edge.produced > 0 {
            touching[edge.writer].push(at);
            touching[edge.reader].push(at);
        }
    }
    let mut firings = vec![0u64; actors];
    for root in 0..actors {
        if firings[root] > 0 {
            continue;
        }
        firings[root] = 1;
        let (mut joined, mut next) = (vec![root], 0);
        while let Some(&actor) = joined.get(next) {
            next += 1;
            for &at in &touching[actor] {
                let Edge { writer, reader, produced, consumed, .. } = edges[at];
                let (other, own_rate, other_rate) =
                    if actor == writer { (reader, produced, consumed) } else { (writer, consumed, produced) };
                let tokens = firings[actor].checked_mul(own_rate).ok_or(at)?;
                if firings[other] == 0 {
                    // The least scale that makes the other's firings whole keeps the vector the least.
                    let common = gcd(tokens, other_rate);
                    for &earlier in joined.iter().filter(|_| common != other_rate) {
                        firings[earlier] = firings[earlier].checked_mul(other_rate / common).ok_or(at)?;
                    }
                    firings[other] = tokens / common;
                    joined.push(other);
                } else if firings[other].checked_mul(other_rate) != Some(tokens) {
                    return Err(at);
                }
            }
        }
    }
    Ok(firings)
}

/// One period, as actors with how often each fires in a row. An actor fires once its tokens are there.
/// Where none can, one that is `eager`, as it writes before it reads, starts and overlaps the next.
pub fn schedule(repetitions: &[u64], edges: &[Edge], eager: &[bool]) -> Vec<(usize, u64)> {
    let mut touching = vec![Vec::new(); repetitions.len()];
    for (at, edge) in
        edges.iter().enumerate().filter(|(_, edge)| edge.writer != edge.reader && edge.consumed > 0)
    {
        touching[edge.writer].push(at);
        touching[edge.reader].push(at);
    }
    let mut tokens: Vec<i128> = edges.iter().map(|edge| edge.initial.max(0).into()).collect();
    let (mut left, mut order) = (repetitions.to_vec(), Vec::<(usize, u64)>::new());
    loop {
        let waiting = || (0..left.len()).filter(|&actor| left[actor] > 0);
        let ready = |actor: usize| {
            let inputs = touching[actor].iter().filter(|&&at| edges[at].reader == actor);
            let times = inputs.map(|&at| (tokens[at].max(0) / i128::from(edges[at].consumed)) as u64);
            Some((actor, times.fold(left[actor], u64::min))).filter(|&(_, times)| times > 0)
        };
        let forced = || Some((waiting().min_by_key(|&actor| !eager[actor])?, 1));
        let Some((actor, times)) = waiting().find_map(ready).or_else(forced) else { return order };
        left[actor] -= times;
        for &at in &touching[actor] {
            let Edge { writer, produced, consumed, .. } = edges[at];
            tokens[at] +=
                i128::from(times) * if writer == actor { produced.into() } else { -i128::from(consumed) };
        }
        match order.last_mut() {
            Some((last, count)) if *last == actor => *count += times,
            _ => order.push((actor, times)),
        }
    }
}
