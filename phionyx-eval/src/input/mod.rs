//! What users hand in: case files, rubric files, and evidence captured from files and commands.

mod capture;
mod rows;
mod rubric_file;
mod table;
mod traces;

pub use rows::{Row, Rows};
pub use traces::import_files;
