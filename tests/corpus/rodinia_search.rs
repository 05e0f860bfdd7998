//! Graphs, trees, searching and counting.

use std::collections::VecDeque;

use crate::Run;

#[test]
fn breadth_first_search() {
    let run = Run::of("rodinia/bfs");
    let [first_edge, edge_count, targets] =
        ["first_edge", "edge_count", "targets"].map(|name| run.integers(name));
    let mut distance = [-1; 300];
    let mut queue = VecDeque::from([(7, 0)]);
    while let Some((node, steps)) = queue.pop_front() {
        if distance[node] < 0 {
            distance[node] = steps;
            let edges = &targets[first_edge[node] as usize..][..edge_count[node] as usize];
            queue.extend(edges.iter().map(|&target| (target as usize, steps + 1)));
        }
    }
    assert!(distance.contains(&-1) && distance.contains(&5));
    run.gives("distance", distance);
}

#[test]
fn b_plus_tree() {
    let run = Run::of("rodinia/btree");
    let [gaps, values, queries] = ["gaps", "values", "queries"].map(|name| run.integers(name));
    let keys: Vec<i64> = (1..=300).map(|count| gaps[..count].iter().sum()).collect();
    let rank = |key: i64| keys.partition_point(|&other| other < key) as i64;
    run.gives(
        "answers",
        queries.iter().map(|key| keys.binary_search(key).map_or(-1, |record| values[record])),
    );
    run.gives("ranges", queries.iter().flat_map(|&key| [rank(key), rank(key + 25) - rank(key)]));
}

#[test]
fn nearest_neighbours() {
    let run = Run::of("rodinia/nn");
    let distances: Vec<_> =
        run.floats("places").chunks(2).map(|at| (at[0] - 30.0).hypot(at[1] - 60.0)).collect();
    let mut records = Vec::from_iter(0..1000);
    records.sort_by(|&left: &usize, &right| distances[left].total_cmp(&distances[right]));
    run.gives("indexes", records[..6].iter().map(|&record| record as i64));
    run.gives_about("nearest", records[..6].iter().map(|&record| distances[record]));
}

#[test]
fn histogram() {
    let run = Run::of("rodinia/histogram");
    let mut counts = [0; 64];
    for value in run.floats("values") {
        counts[(value * 4.0).max(0.0) as usize] += 1;
    }
    run.gives("counts", counts);
    run.gives("highest_bin", counts.iter().rposition(|&count| count > 0).map(|bin| bin as i64));
}
