//! Rubrics by name, from a TOML file, or in plain words.

use std::path::Path;

use serde::Deserialize;

use crate::config::from_toml;
use crate::rubric::{Criterion, Rubric};
use crate::text::read_text;
use crate::{Error, Result};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RubricFile {
    name: Option<String>,
    description: String,
    version: Option<Version>,
    criteria: Option<Vec<CriterionEntry>>,
    scale_min: Option<u32>,
    scale_max: Option<u32>,
    #[serde(alias = "pass_threshold")]
    threshold: Option<f64>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a version as text or a whole number")]
enum Version {
    Text(String),
    Number(u64),
}

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "a criterion's name, or a table of `name` and `guidance`")]
enum CriterionEntry {
    Name(String),
    Guided { name: String, guidance: Option<String> },
}

impl From<CriterionEntry> for Criterion {
    fn from(entry: CriterionEntry) -> Self {
        match entry {
            CriterionEntry::Name(name) => Self { name, guidance: None },
            CriterionEntry::Guided { name, guidance } => Self { name, guidance },
        }
    }
}

impl Rubric {
    /// Reads `spec` by its form: a snake_case word names a built-in rubric, a path ending `.toml` is a
    /// file from `folder`, and other text is a free-text rubric.
    pub fn from_spec(spec: &str, folder: &Path) -> Result<Self> {
        if spec.to_ascii_lowercase().ends_with(".toml") && !spec.contains('\n') {
            return Self::from_file(&folder.join(spec));
        }
        let is_word = spec.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
        let misspelt = || {
            let name = spec.trim().to_ascii_lowercase().replace(['-', ' '], "_");
            let is_path = spec.contains(['/', '\\']) || spec.trim_end_matches('.').contains('.');
            let near_name = |rubric: Self| name.starts_with(&rubric.name()[..8]);
            let one_word = spec.is_ascii() && !spec.trim().contains(char::is_whitespace);
            Self::built_in(&name).is_some() || (one_word && (is_path || Self::all_built_in().any(near_name)))
        };
        match Self::built_in(spec) {
            Some(rubric) => Ok(rubric),
            None if is_word || misspelt() => {
                let names: Vec<_> = Self::all_built_in().map(|rubric| rubric.name().to_owned()).collect();
                Err(Error::Invalid(format!(
                    "`{spec}` is not a built-in rubric: use one of {}, a .toml file, or a sentence",
                    names.join(", ")
                )))
            }
            None => Self::free_text(spec),
        }
    }

    /// Reads a rubric file. One without `criteria` is a free-text rubric.
    pub fn from_file(path: &Path) -> Result<Self> {
        // A checkout with CRLF must give the same rubric, or recordings would miss.
        let file: RubricFile = from_toml(path, &read_text(path)?.replace("\r\n", "\n"))?;
        let name =
            file.name.unwrap_or_else(|| path.file_stem().unwrap_or_default().to_string_lossy().into_owned());
        let rubric = match file.criteria {
            Some(criteria) => {
                let scale = file.scale_min.unwrap_or(0)..=file.scale_max.unwrap_or(5);
                Self::new(name, file.description, criteria, scale, file.threshold.unwrap_or(0.7))
            }
            None if file.scale_min.or(file.scale_max).is_some() => {
                Err(Error::Invalid("a scale needs criteria: add `criteria`, or remove the scale".into()))
            }
            None => Self::free_text(file.description)
                .and_then(|rubric| rubric.with_name(name)?.with_threshold(file.threshold.unwrap_or(0.5))),
        };
        let rubric = rubric.map_err(|error| Error::file(path, None, error))?;
        Ok(match file.version {
            Some(Version::Text(version)) => rubric.with_version(version),
            Some(Version::Number(version)) => rubric.with_version(version.to_string()),
            None => rubric,
        })
    }
}
