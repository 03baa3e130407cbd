//! `phionyx-eval worker`: the process in which the embedded judge runs for a test or another command.

use std::path::PathBuf;

use phionyx_eval::client::embedded::{Assessment, serve};

use crate::exit::Result;

#[derive(clap::Args)]
pub struct Args {
    /// A folder that holds the model, instead of the download cache
    model_dir: Option<PathBuf>,
}

#[cfg(feature = "embedded")]
pub fn run(args: Args) -> Result {
    serve(|| {
        let model =
            crate::embedded::Model::load(args.model_dir.as_deref()).map_err(|error| error.to_string())?;
        Ok(move |claim: &str, evidence: &str| -> std::result::Result<Assessment, String> {
            let assessment = model.assess(claim, evidence).map_err(|error| error.to_string())?;
            Ok((assessment.score, assessment.rationale))
        })
    })
}

#[cfg(not(feature = "embedded"))]
pub fn run(_: Args) -> Result {
    type Assess = fn(&str, &str) -> std::result::Result<Assessment, String>;
    serve::<Assess>(|| {
        Err("this phionyx-eval was built without the `embedded` feature: install it with default features"
            .into())
    })
}
