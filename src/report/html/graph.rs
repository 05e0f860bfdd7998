//! Draws a channel graph as SVG, with data flowing down the page.
//!
//! Kernels stand in even rows, each below all that feed it. A link has a stop in every row that it
//! crosses, and the first stop bears its label, so no line runs through a box.

use std::collections::BTreeMap;
use std::fmt::Write;

use maud::{Markup, html};
use petgraph::graphmap::DiGraphMap;
use petgraph::visit::DfsPostOrder;

use crate::port::{Link, Outline};

/// A picture of more links than this could not be read.
const MOST_LINKS: usize = 300;
const LETTER_WIDTH: f64 = 7.6;
const LINE_HEIGHT: f64 = 17.0;
const GAP: f64 = 24.0;

#[derive(Default)]
struct Node {
    lines: Vec<String>,
    class: &'static str,
    row: usize,
    /// The nodes in the row above that it is joined to.
    above: Vec<usize>,
    x: f64,
    y: f64,
}

impl Node {
    fn width(&self) -> f64 {
        self.lines.iter().map(|line| line.chars().count() as f64 * LETTER_WIDTH + 16.0).fold(0.0, f64::max)
    }

    fn height(&self) -> f64 {
        self.lines.len() as f64 * LINE_HEIGHT
            + if self.class == "channel" || self.lines.is_empty() { 0.0 } else { 12.0 }
    }
}

pub(super) fn picture(outline: &Outline) -> Markup {
    let (mut nodes, edges) = nodes_and_edges(outline);
    if edges.is_empty() || edges.len() > MOST_LINKS {
        return html! {};
    }
    assign_rows(&mut nodes, &edges);
    let routes: Vec<_> = edges.into_iter().map(|(ends, labels)| route(&mut nodes, ends, labels)).collect();
    let (width, height) = place(&mut nodes);
    html! {
        figure {
            figcaption { "Channels of the original. Dashed kernels are autorun." }
            svg role="img" aria-label="Channel graph" width=(pixels(width)) height=(pixels(height)) {
                @for stops in &routes { (line(&nodes, stops)) }
                @for node in nodes.iter().filter(|node| !node.lines.is_empty()) { (labelled_box(node)) }
            }
        }
    }
}

fn pixels(length: f64) -> i64 {
    length.round() as i64
}

fn labelled_box(node: &Node) -> Markup {
    let (width, height) = (node.width(), node.height());
    let (left, top) = (node.x - width / 2.0, node.y - height / 2.0);
    let first_line = node.y + 4.0 - (node.lines.len() - 1) as f64 / 2.0 * LINE_HEIGHT;
    html! {
        g class=(node.class) {
            rect x=(pixels(left)) y=(pixels(top)) width=(pixels(width)) height=(pixels(height)) rx="5" {}
            @for (at, words) in node.lines.iter().enumerate() {
                text x=(pixels(node.x)) y=(pixels(first_line + at as f64 * LINE_HEIGHT)) { (words) }
            }
        }
    }
}

/// The labels of the links between each two nodes.
type Edges = BTreeMap<(usize, usize), Vec<String>>;

fn nodes_and_edges(outline: &Outline) -> (Vec<Node>, Edges) {
    let times =
        |name: &str, count: usize| if count > 1 { format!("{name} ×{count}") } else { name.to_owned() };
    let (mut nodes, mut known, mut edges) = (Vec::new(), BTreeMap::new(), Edges::new());
    for Link { channel, elements, depth, writer, reader } in &outline.links {
        // Each kernel has outside ends of its own, which keeps their lines short.
        let mut node = |end: Option<usize>, outside| {
            *known.entry(end.ok_or(outside)).or_insert_with(|| {
                let (text, class) =
                    end.map(|at| &outline.kernels[at]).map_or(("outside".into(), "outside"), |kernel| {
                        (
                            times(&kernel.name, kernel.copies),
                            if kernel.is_autorun { "autorun" } else { "kernel" },
                        )
                    });
                nodes.push(Node { lines: vec![text], class, ..Node::default() });
                nodes.len() - 1
            })
        };
        let ends = (node(*writer, (*writer, *reader)), node(*reader, (*writer, *reader)));
        let depth = depth.map(|depth| format!(", depth {depth}")).unwrap_or_default();
        edges.entry(ends).or_default().push(times(channel, *elements) + &depth);
    }
    (nodes, edges)
}

fn assign_rows(nodes: &mut [Node], edges: &Edges) {
    let graph = DiGraphMap::<usize, ()>::from_edges(edges.keys().copied());
    let is_fed = |node| edges.keys().any(|&(from, to)| to == node && from != node);
    let (mut walk, mut finished) = (DfsPostOrder::empty(&graph), Vec::new());
    for start in (0..nodes.len()).filter(|&node| !is_fed(node)).chain(0..nodes.len()) {
        walk.move_to(start);
        finished.extend(std::iter::from_fn(|| walk.next(&graph)));
    }
    // An edge to a node that finished later closes a cycle, and is drawn going up.
    while let Some(from) = finished.pop() {
        for to in graph.neighbors(from).filter(|to| finished.contains(to)) {
            nodes[to].row = nodes[to].row.max(nodes[from].row + 2);
        }
    }
}

/// Adds the stops of one edge, and returns its nodes from writer to reader.
fn route(nodes: &mut Vec<Node>, (from, to): (usize, usize), mut labels: Vec<String>) -> Vec<usize> {
    const MOST_LINES: usize = 5;
    if labels.len() > MOST_LINES {
        let hidden = labels.drain(MOST_LINES - 1..).count();
        labels.push(format!("and {hidden} more"));
    }
    let goes_up = nodes[from].row > nodes[to].row;
    let (top, bottom) = if goes_up { (to, from) } else { (from, to) };
    let mut stops = vec![top];
    for row in nodes[top].row + 1..nodes[bottom].row.max(nodes[top].row + 2) {
        let above = vec![stops[stops.len() - 1]];
        nodes.push(Node {
            lines: std::mem::take(&mut labels),
            class: "channel",
            row,
            above,
            ..Node::default()
        });
        stops.push(nodes.len() - 1);
    }
    if top != bottom {
        nodes[bottom].above.push(stops[stops.len() - 1]);
    }
    stops.push(bottom);
    if goes_up {
        stops.reverse();
    }
    stops
}

/// Puts each node as near as it fits to those above it, and returns the picture's size.
fn place(nodes: &mut [Node]) -> (f64, f64) {
    let mut top = 2.0;
    for row in 0..=nodes.iter().map(|node| node.row).max().unwrap_or(0) {
        let wish = |node: &Node| {
            node.above.iter().map(|&at| nodes[at].x).sum::<f64>() / node.above.len().max(1) as f64
        };
        let mut members: Vec<_> =
            (0..nodes.len()).filter(|&at| nodes[at].row == row).map(|at| (wish(&nodes[at]), at)).collect();
        members.sort_by(|a, b| a.0.total_cmp(&b.0));
        let height = members.iter().map(|&(_, at)| nodes[at].height()).fold(0.0, f64::max);
        let (mut free, mut drift) = (f64::MIN, 0.0);
        for &(wish, at) in &members {
            let node = &mut nodes[at];
            (node.x, node.y) = (wish.max(free + node.width() / 2.0), top + height / 2.0);
            free = node.x + node.width() / 2.0 + GAP;
            drift += (node.x - wish) / members.len() as f64;
        }
        members.iter().for_each(|&(_, at)| nodes[at].x -= drift);
        top += height + GAP;
    }
    let left = nodes.iter().map(|node| node.x - node.width() / 2.0).fold(f64::MAX, f64::min) - 2.0;
    nodes.iter_mut().for_each(|node| node.x -= left);
    (nodes.iter().map(|node| node.x + node.width() / 2.0).fold(0.0, f64::max) + 2.0, top - GAP + 2.0)
}

fn line(nodes: &[Node], stops: &[usize]) -> Markup {
    let is_loop = stops[0] == stops[stops.len() - 1];
    let (mut path, mut tip) = (String::new(), (0.0, 0.0, 0.0));
    for (step, pair) in stops.windows(2).enumerate() {
        let (from, to) = (&nodes[pair[0]], &nodes[pair[1]]);
        let down = (to.y - from.y).signum();
        let aside = if is_loop { 16.0 * step as f64 - 8.0 } else { 0.0 };
        // Lines meet a kernel on the side that they come from, so that their arrows stay apart.
        let port = |node: &Node, other: &Node| {
            let reach = if node.class == "channel" { 0.0 } else { (node.width() / 2.0 - 12.0).max(0.0) };
            node.x + ((other.x - node.x) / 6.0).clamp(-reach, reach) + aside
        };
        let (x0, y0) = (port(from, to), from.y + down * from.height() / 2.0);
        let (x1, end) = (port(to, from), to.y - down * to.height() / 2.0);
        let y1 = if step + 2 == stops.len() { end - down * 6.0 } else { end };
        let middle = (y0 + y1) / 2.0;
        _ = write!(path, "M{x0:.0} {y0:.0}C{x0:.0} {middle:.0} {x1:.0} {middle:.0} {x1:.0} {y1:.0}");
        tip = (x1, end, -7.0 * down);
    }
    let (x, y, back) = tip;
    html! { path d=(path) {} path.head d=(format!("M{x:.0} {y:.0}l-3 {back:.0}h6z")) {} }
}
