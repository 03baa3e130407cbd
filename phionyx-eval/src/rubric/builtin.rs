//! The built-in rubrics. Their wording is part of every recording's key: changing it makes users
//! judge again.

use super::{Criterion, Rubric, Scale};

struct BuiltIn {
    name: &'static str,
    max: u32,
    threshold: f64,
    description: &'static str,
    criteria: &'static [(&'static str, &'static str)],
}

const BUILT_IN: [BuiltIn; 5] = [
    BuiltIn {
        name: "evidence_coverage",
        max: 5,
        threshold: 0.7,
        description: "Is the evidence about this very claim, or only about a neighbouring one?",
        criteria: &[
            ("evidence_addresses_claim_scope", "The evidence reaches every part of what is claimed."),
            (
                "evidence_exercises_claimed_paths",
                "The code, tools or steps that the claim is about were really run or inspected.",
            ),
            (
                "evidence_independent_of_claim_text",
                "The evidence is an observation, not the claim said again in other words.",
            ),
        ],
    },
    BuiltIn {
        name: "correctness",
        max: 5,
        threshold: 0.7,
        description: "Taking the evidence as true, is the claim right?",
        criteria: &[
            (
                "claim_consistent_with_evidence",
                "Each fact, number and name in the claim agrees with the evidence.",
            ),
            ("no_internal_contradictions", "The claim does not disagree with itself."),
            ("scope_appropriately_qualified", "The claim is no broader or surer than the evidence allows."),
        ],
    },
    BuiltIn {
        name: "completeness",
        max: 5,
        threshold: 0.6,
        description: "Does the claim answer all that was asked for?",
        criteria: &[
            ("claim_addresses_full_user_scope", "Every part of the request is dealt with."),
            (
                "omissions_explicitly_acknowledged",
                "Whatever was left undone is said plainly, or nothing was.",
            ),
            ("edge_cases_considered", "The unusual inputs and failures that matter here are accounted for."),
        ],
    },
    BuiltIn {
        name: "independent_verifiability",
        max: 5,
        threshold: 0.7,
        description: "Could someone else repeat the check from the evidence alone?",
        criteria: &[
            ("evidence_contains_reproduction_steps", "The steps are given fully and in order."),
            ("evidence_names_specific_paths_or_commands", "Exact files, commands or identifiers are named."),
            (
                "evidence_independent_of_agent_narration",
                "The evidence is raw output or records, not the agent's account of them.",
            ),
        ],
    },
    BuiltIn {
        name: "grounded",
        max: 10,
        threshold: 0.7,
        description: "Does the evidence show all that the claim says?",
        criteria: &[(
            "claim_supported_by_evidence",
            "Give 7 or more only if every statement in the claim is shown by the evidence or follows \
             directly from it. Give 3 or less if any statement is contradicted or not shown.",
        )],
    },
];

impl Rubric {
    /// The built-in rubric of this name.
    pub fn built_in(name: &str) -> Option<Self> {
        BUILT_IN.iter().find(|rubric| rubric.name == name).map(BuiltIn::build)
    }

    /// Every built-in rubric.
    pub fn all_built_in() -> impl Iterator<Item = Self> {
        BUILT_IN.iter().map(BuiltIn::build)
    }
}

impl BuiltIn {
    fn build(&self) -> Rubric {
        Rubric {
            name: self.name.into(),
            description: self.description.into(),
            criteria: self.criteria.iter().map(|&pair| Criterion::from(pair)).collect(),
            scale: Scale::Integer { min: 0, max: self.max },
            threshold: self.threshold,
            version: None,
        }
    }
}
