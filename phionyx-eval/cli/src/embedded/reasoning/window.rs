//! Chooses the lines that the model reads together.

use std::collections::BTreeSet;

use super::super::claim::Statement;
use super::super::evidence::{Evidence, Line, Source};
use super::super::outcome::Outcome;
use super::super::text::{Term, Terms};

/// The model is as accurate on a few well-chosen lines as on a page, and much faster.
const WINDOW_BYTES: usize = 1000;
/// How many of the best-matching lines compete for a window.
const SHORTLIST: usize = 200;
/// What a term is worth again, once the window has it.
const REPEAT_WEIGHT: f32 = 0.3;
/// From a step of more lines than this, only [`MOST_ALIKE`] with the same bearing are taken.
const SHORT_STEP: usize = 16;
const MOST_ALIKE: usize = 2;

pub struct Window<'a> {
    evidence: &'a Evidence,
    /// Indices of lines, the most relevant first.
    pub chosen: Vec<usize>,
    wanted: Terms,
    bytes: usize,
}

impl<'a> Window<'a> {
    /// Whether all of the evidence fits in one window.
    pub fn can_hold(evidence: &Evidence) -> bool {
        evidence.lines.iter().map(|line| line.reading.len()).sum::<usize>() <= WINDOW_BYTES
    }

    /// The `available` lines that bear most on `statement`. `context` is the
    /// rest of the claim, which says what "it" is; `steps` are the relevant steps.
    pub fn around(
        statement: &Statement,
        context: &Terms,
        evidence: &'a Evidence,
        available: &[bool],
        steps: &[usize],
    ) -> Self {
        let mut window = Self { evidence, chosen: Vec::new(), wanted: statement.terms.clone(), bytes: 0 };
        let lines = &evidence.lines;
        let mut weights = weights(statement, context, lines);
        let worth = |index: usize, weights: &[(Term, f32)]| -> f32 {
            let line = &lines[index];
            let shared: f32 =
                weights.iter().filter(|(term, _)| line.terms.contains(term)).map(|(_, weight)| weight).sum();
            if steps.contains(&line.step) { shared * 1.5 } else { shared }
        };
        let mut ranked: Vec<(f32, usize)> = (0..lines.len())
            .filter(|&index| available[index])
            .map(|index| (worth(index, &weights), index))
            .collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));
        let mut shortlist: Vec<usize> = ranked.iter().take(SHORTLIST).map(|&(_, index)| index).collect();
        // A line with a term that the best lines lack must not be crowded out by them.
        for term in &statement.terms {
            shortlist.extend(
                ranked.iter().map(|&(_, index)| index).find(|&index| lines[index].terms.contains(term)),
            );
        }

        let mut left = statement.terms.clone();
        let mut framed = false;
        while let Some(at) = (0..shortlist.len())
            .rev()
            .max_by(|&a, &b| worth(shortlist[a], &weights).total_cmp(&worth(shortlist[b], &weights)))
        {
            let index = shortlist.remove(at);
            if worth(index, &weights) == 0.0 {
                break;
            }
            if !framed && lines[index].terms.is_disjoint(&left) {
                window.frame(steps, available);
                framed = true;
            }
            if window.add(index) {
                left.retain(|term| !lines[index].terms.contains(term));
                for (_, weight) in weights.iter_mut().filter(|(term, _)| lines[index].terms.contains(term)) {
                    *weight *= REPEAT_WEIGHT;
                }
            }
        }
        window.frame(steps, available);

        let neighbours: Vec<usize> =
            window.chosen.iter().flat_map(|&index| [index + 1, index.saturating_sub(1)]).collect();
        for index in neighbours.into_iter().chain(ranked.iter().take(SHORTLIST).map(|&(_, index)| index)) {
            if available.get(index) == Some(&true) {
                window.add(index);
            }
        }
        window
    }

    /// Adds what each step asked for, its first trouble and how it ended.
    fn frame(&mut self, steps: &[usize], available: &[bool]) {
        let lines = &self.evidence.lines;
        for &step in steps {
            let range = self.evidence.steps[step].lines.clone();
            let request = range.clone().take(3).filter(|&index| lines[index].is_request);
            let trouble =
                range.clone().find(|&index| lines[index].outcome > Outcome::Success && !lines[index].is_item);
            let ending = range.rev().filter(|&index| !lines[index].is_item).take(2);
            for index in request.chain(trouble).chain(ending).filter(|&index| available[index]) {
                self.add(index);
            }
        }
    }

    fn add(&mut self, index: usize) -> bool {
        let line = &self.evidence.lines[index];
        let reading = &line.reading;
        let is_listing = line.source == Source::Tool && self.evidence.lines_of(line.step).len() > SHORT_STEP;
        let says_the_same = |other: &&Line| {
            other.outcome == line.outcome
                && other.is_request == line.is_request
                && other.terms.intersection(&self.wanted).eq(line.terms.intersection(&self.wanted))
        };
        let is_redundant = is_listing && self.lines().filter(says_the_same).count() >= MOST_ALIKE;
        let fits =
            self.bytes + reading.len() <= WINDOW_BYTES && !self.chosen.contains(&index) && !is_redundant;
        if fits {
            self.bytes += reading.len();
            self.chosen.push(index);
        }
        fits
    }

    pub fn lines(&self) -> impl Iterator<Item = &'a Line> {
        self.chosen.iter().map(|&index| &self.evidence.lines[index])
    }

    /// The lines in the evidence's own order.
    pub fn text(&self) -> String {
        let ordered: BTreeSet<usize> = self.chosen.iter().copied().collect();
        let mut text = String::new();
        for index in ordered {
            // Without a stop, the rows of a table would run into each other.
            let is_closed = text.trim_end_matches(['"', ')']).ends_with(['.', '!', '?', ':', ';', ',']);
            if !text.is_empty() {
                text += if is_closed { " " } else { ". " };
            }
            text += &self.evidence.lines[index].reading;
        }
        text
    }
}

/// Each term's worth: more the fewer lines have it.
fn weights(statement: &Statement, context: &Terms, lines: &[Line]) -> Vec<(Term, f32)> {
    statement
        .terms
        .union(context)
        .map(|term| {
            let holders = lines.iter().filter(|line| line.terms.contains(term)).count();
            let rarity = (1.0 + lines.len() as f32 / holders.max(1) as f32).ln();
            (*term, if statement.terms.contains(term) { rarity } else { rarity / 5.0 })
        })
        .collect()
}
