//! From rows to traces: each step once, linked to its parent, in chain order. Nothing here recurses.

use std::collections::{HashMap, HashSet};

use super::facts::Facts;
use super::report::ImportWarning;
use super::shapes::Kind;
use super::split::{Aside, Row};
use crate::Result;
use crate::text::one_line;

/// What becomes one envelope.
pub(super) struct Node {
    /// What its rows say together. `trace` is always set.
    pub facts: Facts,
    /// Its rows, each to be laid over those before it. None, for a trace that only its steps name.
    pub rows: Vec<usize>,
    pub asides: Vec<usize>,
    /// Whether the parent that it names is absent.
    pub is_orphan: bool,
}

impl Node {
    fn new(facts: Facts, rows: Vec<usize>) -> Self {
        Self { facts, rows, asides: Vec::new(), is_orphan: false }
    }

    pub fn trace(&self) -> &str {
        self.facts.trace.as_deref().unwrap_or_default()
    }

    pub fn is_step(&self) -> bool {
        self.facts.kind != Kind::Trace
    }
}

/// The traces in `rows`, which are of one vendor, each with its nodes in chain order.
pub(super) fn build(rows: &[Row], asides: &[Aside]) -> Result<Vec<Vec<Node>>> {
    let mut nodes = collapse(rows);
    adopt_listed(&mut nodes);
    let parents = link(&mut nodes);
    let mut order = depth_first(&nodes, &parents);
    if let Some(at) = find_cycle(&order, &parents) {
        let id = one_line(&nodes[at].facts.id, 80);
        let problem =
            format!("the parent links form a cycle: `{id}` is its own ancestor. Correct its parent id");
        return Err(rows[nodes[at].rows[0]].piece.error(problem));
    }
    for &at in &order {
        // The children of one absent parent belong together.
        let Facts { trace, parent, id, .. } = &nodes[parents[at].unwrap_or(at)].facts;
        nodes[at].facts.trace = trace.as_ref().or(parent.as_ref()).or(Some(id)).cloned();
    }
    if nodes.iter().all(|node| node.facts.kind != Kind::Run) {
        order.sort_unstable();
    }
    let mut traces = group(nodes, &order);
    attach(&mut traces, rows, asides);
    Ok(traces)
}

/// What tells steps apart. A run's id is a UUID; an observation's is unique only within its trace.
fn key_of<'a>(facts: &'a Facts, id: &'a str) -> (Kind, Option<&'a str>, &'a str) {
    (facts.kind, facts.trace.as_deref().filter(|_| facts.kind == Kind::Observation), id)
}

/// One node for each id, in the order of first appearance.
fn collapse(rows: &[Row]) -> Vec<Node> {
    let (mut groups, mut index) = (Vec::<Vec<usize>>::new(), HashMap::new());
    for (at, Row { facts, .. }) in rows.iter().enumerate() {
        let group = *index.entry(key_of(facts, &facts.id)).or_insert(groups.len());
        groups.resize_with(groups.len().max(group + 1), Vec::new);
        groups[group].push(at);
    }
    let node = |mut group: Vec<usize>| {
        group.sort_by_key(|&at| (rows[at].facts.is_patch, rows[at].facts.changed));
        let mut facts = rows[group[0]].facts.clone();
        group[1..].iter().for_each(|&later| facts.update(&rows[later].facts));
        Node::new(facts, group)
    };
    groups.into_iter().map(node).collect()
}

/// Gives a run with no link of its own to the run that lists it. A list may hold all descendants, so
/// the shortest one is the parent's.
fn adopt_listed(nodes: &mut [Node]) {
    let mut listers: Vec<_> =
        nodes.iter().map(|node| &node.facts).filter(|facts| facts.kind == Kind::Run).collect();
    listers.sort_by_key(|facts| std::cmp::Reverse((facts.listed.len(), &facts.id)));
    let lister_of: HashMap<_, _> =
        listers.iter().flat_map(|facts| facts.listed.iter().map(|child| (child, &facts.id))).collect();
    let adopters: Vec<_> =
        nodes.iter().map(|node| lister_of.get(&node.facts.id).map(|id| id.to_string())).collect();
    for (node, adopter) in nodes.iter_mut().zip(adopters) {
        node.facts.parent = node.facts.parent.take().or(adopter);
    }
}

/// The index of each node's parent. Marks the orphans.
fn link(nodes: &mut [Node]) -> Vec<Option<usize>> {
    let index: HashMap<_, _> =
        nodes.iter().map(|node| key_of(&node.facts, &node.facts.id)).zip(0..).collect();
    let parent_of = |node: &Node| index.get(&key_of(&node.facts, node.facts.parent.as_ref()?)).copied();
    let parents: Vec<_> = nodes.iter().map(parent_of).collect();
    for (node, parent) in nodes.iter_mut().zip(&parents) {
        node.is_orphan = node.facts.parent.is_some() && parent.is_none();
    }
    parents
}

/// The nodes under a root or an orphan, in pre-order. Siblings go by start time, then as their parent
/// lists them, then by id, so the order of the rows does not matter.
fn depth_first(nodes: &[Node], parents: &[Option<usize>]) -> Vec<usize> {
    let listed_at: HashMap<_, usize> = (nodes.iter().enumerate())
        .flat_map(|(at, node)| node.facts.listed.iter().map(move |child| (Some(at), child)).zip(0..))
        .collect();
    let mut sorted: Vec<usize> = (0..nodes.len()).collect();
    sorted.sort_by_cached_key(|&at| {
        let Node { facts, is_orphan, .. } = &nodes[at];
        (is_orphan, facts.started, listed_at.get(&(parents[at], &facts.id)), &facts.id)
    });
    let (mut stack, mut children) = (Vec::new(), vec![Vec::new(); nodes.len()]);
    for &at in sorted.iter().rev() {
        parents[at].map_or(&mut stack, |parent| &mut children[parent]).push(at);
    }
    let mut order = Vec::with_capacity(nodes.len());
    while let Some(at) = stack.pop() {
        order.push(at);
        stack.append(&mut children[at]);
    }
    order
}

/// A node on a cycle. Whatever no root reaches is on one, or below one.
fn find_cycle(reached: &[usize], parents: &[Option<usize>]) -> Option<usize> {
    let reached: HashSet<_> = reached.iter().collect();
    let unreached = (0..parents.len()).find(|at| !reached.contains(at));
    std::iter::successors(unreached, |&at| parents[at]).nth(parents.len())
}

/// Groups the nodes by trace. A Langfuse trace starts with its trace record, made up if there is none.
fn group(nodes: Vec<Node>, order: &[usize]) -> Vec<Vec<Node>> {
    let mut nodes: Vec<_> = nodes.into_iter().map(Some).collect();
    let (mut traces, mut index) = (Vec::<Vec<Node>>::new(), HashMap::new());
    for node in order.iter().filter_map(|&at| nodes[at].take()) {
        let at = *index.entry(node.trace().to_owned()).or_insert(traces.len());
        traces.resize_with(traces.len().max(at + 1), Vec::new);
        traces[at].push(node);
    }
    for trace in &mut traces {
        trace.sort_by_key(Node::is_step);
        if trace[0].facts.kind == Kind::Observation {
            let id = trace[0].trace().to_owned();
            let started = trace.iter().filter_map(|node| node.facts.started).min();
            let facts = Facts { trace: Some(id.clone()), started, ..Facts::bare(Kind::Trace, id) };
            trace.insert(0, Node::new(facts, Vec::new()));
        }
    }
    traces
}

/// Gives each aside to the first node of the trace that it names, else of the trace read next to it.
fn attach(traces: &mut [Vec<Node>], rows: &[Row], asides: &[Aside]) {
    let mut trace_of_row = vec![0; rows.len()];
    for (at, trace) in traces.iter().enumerate() {
        trace.iter().flat_map(|node| &node.rows).for_each(|&row| trace_of_row[row] = at);
    }
    let index: HashMap<_, usize> = traces.iter().map(|trace| trace[0].trace().to_owned()).zip(0..).collect();
    for (at, aside) in asides.iter().enumerate() {
        let named = aside.trace.as_ref().and_then(|id| index.get(id));
        if let Some(&trace) = named.or(trace_of_row.get(aside.next_row)).or(trace_of_row.last()) {
            traces[trace][0].asides.push(at);
        }
    }
}

/// What the traces lack.
pub(super) fn gaps(traces: &[Vec<Node>]) -> Vec<ImportWarning> {
    let steps = || traces.iter().flatten().filter(|node| node.is_step());
    let ids = |of: fn(&&Node) -> bool| steps().filter(of).map(|node| node.facts.id.clone()).collect();
    let present: HashSet<_> = steps().map(|node| &node.facts.id).collect();
    let mut absent: Vec<_> = traces
        .iter()
        .flatten()
        .flat_map(|node| &node.facts.listed)
        .filter(|id| !present.contains(id))
        .collect();
    absent.sort_unstable();
    absent.dedup();
    // A trace record with an input does not make up for steps that were exported without theirs.
    let lacking = |has: fn(&Node) -> bool| {
        let lacks =
            |trace: &&Vec<Node>| !trace.iter().any(|node| has(node) && (node.is_step() || trace.len() == 1));
        traces.iter().filter(lacks).map(|trace| trace[0].trace().to_owned()).collect()
    };
    let warnings = [
        ImportWarning::Orphans { steps: ids(|node| node.is_orphan) },
        ImportWarning::UnreadableTimes { steps: ids(|node| node.facts.has_odd_time) },
        ImportWarning::MissingSteps { steps: absent.into_iter().cloned().collect() },
        ImportWarning::NoSteps { traces: lacking(Node::is_step) },
        ImportWarning::NoInputs { traces: lacking(|node| node.facts.has_input) },
        ImportWarning::NoOutputs { traces: lacking(|node| node.facts.has_output) },
    ];
    warnings.into_iter().filter(|warning| !warning.ids().is_empty()).collect()
}
