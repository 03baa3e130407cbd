//! What a judged test may return, and what it may name as its rubric.

use std::fmt::{Debug, Display};
use std::path::Path;

use phionyx_eval::{Case, Cases, Evidence, Rubric};

/// One thing to judge.
#[diagnostic::on_unimplemented(
    message = "a judged test cannot return `{Self}`",
    label = "not a claim with its evidence",
    note = "return `(claim, evidence)`, a `Case`, a `String` under a free-text rubric, a `Vec` of one of these, or a `Result` of any"
)]
pub trait IntoCase {
    /// The case.
    fn into_case(self) -> Case;
}

impl IntoCase for Case {
    fn into_case(self) -> Case {
        self
    }
}

impl<C: Into<String>, E: Into<Evidence>> IntoCase for (C, E) {
    fn into_case(self) -> Case {
        Case::new(self.0, self.1)
    }
}

impl IntoCase for String {
    fn into_case(self) -> Case {
        Case::new(self, "")
    }
}

impl IntoCase for &str {
    fn into_case(self) -> Case {
        Case::new(self, "")
    }
}

/// What the body of a judged test returns.
#[diagnostic::on_unimplemented(
    message = "a judged test cannot return `{Self}`",
    label = "not a claim with its evidence",
    note = "return `(claim, evidence)`, a `Case`, a `String` under a free-text rubric, a `Vec` of one of these, or a `Result` of any"
)]
pub trait IntoCases {
    /// The cases, or why there are none.
    fn into_cases(self) -> Cases;
}

#[diagnostic::do_not_recommend]
impl<T: IntoCase> IntoCases for T {
    fn into_cases(self) -> Cases {
        Ok(vec![self.into_case()])
    }
}

#[diagnostic::do_not_recommend]
impl<T: IntoCase> IntoCases for Vec<T> {
    fn into_cases(self) -> Cases {
        Ok(self.into_iter().map(T::into_case).collect())
    }
}

#[diagnostic::do_not_recommend]
impl<T: IntoCases, E: Debug> IntoCases for Result<T, E> {
    fn into_cases(self) -> Cases {
        self.map_err(|error| format!("the body returned an error: {error:?}"))?.into_cases()
    }
}

/// What `rubric = ...` takes.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a rubric",
    note = "write a string, or an expression giving a `Rubric` or a `Result` of one"
)]
pub trait IntoRubric {
    /// The rubric. A file is looked for from `package`.
    fn into_rubric(self, package: &Path) -> Result<Rubric, String>;
}

impl IntoRubric for Rubric {
    fn into_rubric(self, _: &Path) -> Result<Rubric, String> {
        Ok(self)
    }
}

impl IntoRubric for &Rubric {
    fn into_rubric(self, _: &Path) -> Result<Rubric, String> {
        Ok(self.clone())
    }
}

impl IntoRubric for &str {
    fn into_rubric(self, package: &Path) -> Result<Rubric, String> {
        Rubric::from_spec(self, package).map_err(|error| error.to_string())
    }
}

impl IntoRubric for String {
    fn into_rubric(self, package: &Path) -> Result<Rubric, String> {
        self.as_str().into_rubric(package)
    }
}

impl<E: Display> IntoRubric for Result<Rubric, E> {
    fn into_rubric(self, _: &Path) -> Result<Rubric, String> {
        self.map_err(|error| error.to_string())
    }
}
