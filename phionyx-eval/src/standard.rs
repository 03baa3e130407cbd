//! The vocabulary of the Phionyx Evaluation Standard v0.2: assessment signals and compliance-mapping rows.
//!
//! A row says how far a runtime covers one clause of a framework. Neither a valid row nor a passing
//! judgment of one is a certificate of compliance.

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Deserializer, Serialize};

use crate::case::Case;
use crate::json::Json;
use crate::text::one_line;
use crate::{Error, Result};

/// The channel or metric against which a claim is to be read. The set is open: the constants are the
/// signals that the standard names, and any other name will do.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct AssessmentSignal(Cow<'static, str>);

impl AssessmentSignal {
    /// `phi_cognitive`.
    pub const PHI_COGNITIVE: Self = Self(Cow::Borrowed("phi_cognitive"));
    /// `similarity_to_prev`.
    pub const SIMILARITY_TO_PREV: Self = Self(Cow::Borrowed("similarity_to_prev"));
    /// `capability_budget`.
    pub const CAPABILITY_BUDGET: Self = Self(Cow::Borrowed("capability_budget"));
    /// `claim_state_consistency`.
    pub const CLAIM_STATE_CONSISTENCY: Self = Self(Cow::Borrowed("claim_state_consistency"));
    /// `governance_envelope.integrity.canonical_json_hash_chain`.
    pub const CANONICAL_JSON_HASH_CHAIN: Self =
        Self(Cow::Borrowed("governance_envelope.integrity.canonical_json_hash_chain"));
    /// `phi_total`, which the standard names as an example of a composite that can mislead.
    pub const PHI_TOTAL: Self = Self(Cow::Borrowed("phi_total"));

    /// The signals that the standard names.
    pub const NAMED: [Self; 6] = [
        Self::PHI_COGNITIVE,
        Self::SIMILARITY_TO_PREV,
        Self::CAPABILITY_BUDGET,
        Self::CLAIM_STATE_CONSISTENCY,
        Self::CANONICAL_JSON_HASH_CHAIN,
        Self::PHI_TOTAL,
    ];

    /// The signal with this name, which must not be blank.
    pub fn new(name: impl Into<String>) -> Result<Self> {
        let name = name.into();
        require(!name.trim().is_empty(), "an assessment signal is blank: name a channel or a metric")?;
        Ok(Self(name.into()))
    }

    /// Its name.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether it is one of [`NAMED`](Self::NAMED).
    pub fn is_named_by_standard(&self) -> bool {
        Self::NAMED.contains(self)
    }
}

impl TryFrom<String> for AssessmentSignal {
    type Error = Error;

    fn try_from(name: String) -> Result<Self> {
        Self::new(name)
    }
}

impl fmt::Display for AssessmentSignal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// How much of the technical mechanism for a clause a runtime provides.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Coverage {
    /// All of it, within the row's scope.
    Full,
    /// Some of it.
    Partial,
    /// None of it.
    #[default]
    Gap,
}

/// The fields of a compliance-mapping row, not yet checked. [`ComplianceRow::new`] checks them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ComplianceFields {
    /// The framework, with its version.
    pub framework: String,
    /// The clause in it.
    pub clause: String,
    /// How much of the clause is covered.
    pub coverage: Coverage,
    /// The limits within which `coverage` is meant.
    pub coverage_scope: String,
    /// The parts of the runtime that do the covering. Only a gap may have none.
    pub mechanisms: Vec<String>,
    /// Where a reviewer can check them. Only a gap may have none.
    pub evidence: Vec<String>,
    /// What is left to whoever deploys the runtime.
    pub deployer_responsibility: String,
    /// The day of the last check, as `YYYY-MM-DD`.
    pub last_verified: String,
    /// Who wrote the row.
    pub authored_by: String,
    /// What must hold for the row to apply.
    #[serde(default)]
    pub assumptions: Vec<String>,
    /// The signal that the claim rests on. Full coverage needs one.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub assessment_signal: Option<AssessmentSignal>,
    /// An object for any further fields.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub extensions: Option<Json>,
}

/// An optional field may be left out, but may not be `null`.
fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(field: D) -> Result<Option<T>, D::Error> {
    T::deserialize(field).map(Some)
}

/// A compliance-mapping row that keeps the standard's rules, whether it was built or deserialised.
/// Its fields are read through `Deref`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "ComplianceFields")]
pub struct ComplianceRow(ComplianceFields);

impl ComplianceRow {
    /// The row with these fields. The error names the first rule that they break.
    pub fn new(row: ComplianceFields) -> Result<Self> {
        let texts = [
            ("framework", &row.framework),
            ("clause", &row.clause),
            ("coverage_scope", &row.coverage_scope),
            ("deployer_responsibility", &row.deployer_responsibility),
            ("authored_by", &row.authored_by),
        ];
        for (name, text) in texts {
            require(!text.trim().is_empty(), format!("`{name}` is blank: every row must state it"))?;
        }
        let support = [("mechanisms", &row.mechanisms), ("evidence", &row.evidence)];
        for (name, items) in support.into_iter().chain([("assumptions", &row.assumptions)]) {
            let filled = items.iter().all(|item| !item.trim().is_empty());
            require(filled, format!("`{name}` has a blank item: fill it in or remove it"))?;
        }
        for (name, items) in support {
            let problem = format!("`{name}` is empty: {:?} coverage needs at least one item", row.coverage);
            require(row.coverage == Coverage::Gap || !items.is_empty(), problem)?;
        }
        require(
            row.coverage != Coverage::Full || row.assessment_signal.is_some(),
            "`assessment_signal` is missing: Full coverage must name the signal that it rests on",
        )?;
        let day = &row.last_verified;
        require(
            day.len() == 10 && day.parse::<jiff::civil::Date>().is_ok_and(|date| date.to_string() == *day),
            format!("`last_verified` is `{}`: write a date as YYYY-MM-DD", one_line(day, 40)),
        )?;
        let extensions_fit = row.extensions.as_ref().is_none_or(|value| value.as_object().is_some());
        require(extensions_fit, "`extensions` must be an object")?;
        Ok(Self(row))
    }

    /// The row as a case to grade under `evidence_coverage`. The claim is the coverage that the row
    /// states, and the evidence is what it cites: no link or path is opened. The envelope stores the
    /// row's signal, and the whole row as the metadata `compliance_row`.
    pub fn to_case(&self) -> Case {
        let ComplianceFields { framework, clause, coverage, coverage_scope, .. } = &self.0;
        let mut claim = format!("The runtime's coverage of {framework}, {clause}, is {coverage:?}.");
        claim += &format!("\nScope: {coverage_scope}");
        if let Some(signal) = &self.assessment_signal {
            claim += &format!("\nAssessment signal: {signal}");
        }
        claim += &format!("\n{}", list("Assumptions", &self.assumptions));
        claim += &format!("\nLeft to the deployer: {}", self.deployer_responsibility);
        let evidence = format!(
            "{}\n{}\nLast verified: {}",
            list("Mechanisms", &self.mechanisms),
            list("Evidence", &self.evidence),
            self.last_verified
        );
        let case = Case::new(claim, evidence).metadata("compliance_row", self);
        self.assessment_signal.iter().fold(case, Case::signal)
    }
}

impl std::ops::Deref for ComplianceRow {
    type Target = ComplianceFields;

    fn deref(&self) -> &ComplianceFields {
        &self.0
    }
}

impl TryFrom<ComplianceFields> for ComplianceRow {
    type Error = Error;

    fn try_from(fields: ComplianceFields) -> Result<Self> {
        Self::new(fields)
    }
}

impl From<ComplianceRow> for Case {
    fn from(row: ComplianceRow) -> Self {
        row.to_case()
    }
}

fn list(title: &str, items: &[String]) -> String {
    if items.is_empty() { format!("{title}: none") } else { format!("{title}:\n- {}", items.join("\n- ")) }
}

fn require(holds: bool, problem: impl Into<String>) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Invalid(problem.into())) }
}
