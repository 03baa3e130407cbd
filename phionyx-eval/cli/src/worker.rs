//! `phionyx-eval worker`: the process in which the embedded judge runs for a test or another command.

use std::path::PathBuf;

use phionyx_eval::client::embedded::{Assessment, serve};

use crate::exit::Result;

#[derive(clap::Args)]
pub struct Args {
    /// A folder that holds the model, instead of the download cache
    model_dir: Option<PathBuf>,
}

pub fn run(_: Args) -> Result {
    type Assess = fn(&str, &str) -> std::result::Result<Assessment, String>;
    serve::<Assess>(|| {
        Err("this phionyx-eval was built without the `embedded` feature: install it with default features"
            .into())
    })
}
