//! The reply parser never panics, scores every criterion on the scale, and refuses its own answer once
//! that answer stands in the evidence.
#![no_main]

use std::sync::LazyLock;

use phionyx_eval::{ReplyError, Rubric, parse_judgment_response};

static RUBRICS: LazyLock<[Rubric; 2]> =
    LazyLock::new(|| [Rubric::built_in("evidence_coverage").unwrap(), Rubric::free_text("Kind.").unwrap()]);

libfuzzer_sys::fuzz_target!(|reply: &str| {
    for rubric in RUBRICS.iter() {
        let Ok(judgment) = parse_judgment_response(reply, rubric, &[]) else { continue };
        assert!(
            judgment
                .scores
                .iter()
                .map(|each| &each.criterion)
                .eq(rubric.criteria().iter().map(|each| &each.name))
        );
        assert!(judgment.scores.iter().all(|each| rubric.scale().holds(each.score)));
        assert_eq!(parse_judgment_response(reply, rubric, &[reply]), Err(ReplyError::Echo));
    }
});
