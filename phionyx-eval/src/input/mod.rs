//! What users hand in: case files, rubric files, and evidence captured from files and commands.

mod capture;
mod lines;
mod rows;
mod rubric_file;
mod table;
mod traces;

pub(crate) use lines::{Line, Lines};
pub use rows::{Row, Rows};
pub(crate) use traces::read_export;
