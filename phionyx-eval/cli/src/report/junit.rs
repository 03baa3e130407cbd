//! The report as JUnit XML: a suite for each test, and a test case for each of its cases.
//!
//! The file has a `<failure>` or an `<error>` exactly when the run is not green.

use std::io::{self, Write};

use phionyx_eval::report::rate_line;
use phionyx_eval::text::one_line;
use phionyx_eval::{CaseResult, CaseRun, Gate, GateState};

use super::markup::xml;
use super::model::{Report, Standing};
use crate::{chains, ui};

#[derive(Clone, Copy, PartialEq)]
enum Element {
    /// The agent's or the test's fault.
    Failure,
    /// The judge's or the chain's fault.
    Error,
    /// A miss that a green gate allows.
    Skipped,
}

struct Miss<'a> {
    element: Element,
    kind: String,
    message: String,
    body: &'a str,
}

struct Suite<'a> {
    name: String,
    gate: Option<&'a Gate>,
    cases: Vec<(&'a str, Option<Miss<'a>>)>,
}

pub fn write(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    let of_gates = report.gates.iter().map(|gate| gate_suite(report, gate));
    let suites: Vec<Suite> = run_suite(report).into_iter().chain(of_gates).collect();
    writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    writeln!(out, r#"<testsuites name="phionyx-eval" {}>"#, counts(&suites))?;
    suites.iter().try_for_each(|suite| write_suite(out, report, suite))?;
    writeln!(out, "</testsuites>")
}

/// What is wrong with the run as a whole, if anything is.
fn run_suite(report: &Report) -> Option<Suite<'_>> {
    let error = |name: &'static str, message| {
        (name, Some(Miss { element: Element::Error, kind: name.into(), message, body: "" }))
    };
    let broken = report.chains.iter().filter(|(_, found)| !found.is_sound());
    let faults = broken.map(|(path, found)| error("verification", chains::describe(path, found)));
    let cases: Vec<_> = faults.chain(report.problems.iter().map(|text| error("run", text.clone()))).collect();
    (!cases.is_empty()).then(|| Suite { name: "phionyx-eval".into(), gate: None, cases })
}

fn gate_suite<'a>(report: &'a Report, gate: &'a Gate) -> Suite<'a> {
    let standing = report.standing_of(gate);
    let whole =
        |element, message| ("(gate)", Some(Miss { element, kind: standing.to_string(), message, body: "" }));
    let each_case = gate.cases.iter().map(|case| {
        let run = case.telling_run().filter(|_| !case.expected);
        (case.id.as_str(), run.map(|run| miss(report, gate, case, run)))
    });
    let headline = report.headline_of(gate);
    let cases = match standing {
        Standing::Unverified => vec![whole(Element::Error, headline.into())],
        Standing::Verified(GateState::Flaky | GateState::Incomplete) => {
            each_case.chain([whole(Element::Failure, format!("{headline}; {}", rate_line(gate)))]).collect()
        }
        Standing::Verified(_) => each_case.collect(),
    };
    Suite { name: gate.plan.test.clone(), gate: Some(gate), cases }
}

fn miss<'a>(report: &'a Report, gate: &Gate, case: &CaseResult, run: &CaseRun) -> Miss<'a> {
    let (brief, status) = (report.brief(run), run.status);
    let summary = match run.score {
        _ if run.expected => {
            format!("only {} of {} runs were made", case.runs.len(), gate.plan.policy.repeat)
        }
        Some(_) => format!("{status} ({}): {}", ui::score(run.score), brief.reason),
        None => format!("{status}: {}", brief.reason),
    };
    let (element, message) = match gate.state {
        GateState::Green => (Element::Skipped, format!("missed, within the minimum pass rate; {summary}")),
        _ if status.is_judge_trouble() => (Element::Error, summary),
        _ => (Element::Failure, summary),
    };
    Miss { element, kind: status.to_string(), message, body: &brief.description }
}

fn counts(suites: &[Suite]) -> String {
    let cases = || suites.iter().flat_map(|suite| &suite.cases);
    let [failures, errors, skipped] = [Element::Failure, Element::Error, Element::Skipped]
        .map(|element| cases().flat_map(|(_, miss)| miss).filter(|miss| miss.element == element).count());
    format!(r#"tests="{}" failures="{failures}" errors="{errors}" skipped="{skipped}""#, cases().count())
}

fn write_suite(out: &mut dyn Write, report: &Report, suite: &Suite) -> io::Result<()> {
    let name = xml(&one_line(&suite.name, 400));
    writeln!(out, r#"  <testsuite name="{name}" {}>"#, counts(std::slice::from_ref(suite)))?;
    if report.is_sound() {
        writeln!(out, "    <properties>")?;
        for (_, found) in &report.chains {
            writeln!(out, r#"      <property name="verified_head" value="{}"/>"#, xml(&found.head))?;
        }
        writeln!(out, "    </properties>")?;
    }
    let origin = suite.gate.map(|gate| &gate.plan.origin).filter(|origin| !origin.file.is_empty());
    let place = origin.map(|origin| format!(r#" file="{}" line="{}""#, xml(&origin.file), origin.line));
    for (id, miss) in &suite.cases {
        let (id, place) = (xml(id), place.as_deref().unwrap_or_default());
        write!(out, r#"    <testcase classname="{name}" name="{id}"{place}"#)?;
        let Some(Miss { element, kind, message, body }) = miss else {
            writeln!(out, "/>")?;
            continue;
        };
        let (tag, kind) = match element {
            Element::Failure => ("failure", format!(r#" type="{kind}""#)),
            Element::Error => ("error", format!(r#" type="{kind}""#)),
            Element::Skipped => ("skipped", String::new()),
        };
        let (message, body) = (xml(&one_line(message, 500)), xml(body));
        writeln!(out, ">\n      <{tag}{kind} message=\"{message}\">{body}</{tag}>\n    </testcase>")?;
    }
    writeln!(out, "  </testsuite>")
}
