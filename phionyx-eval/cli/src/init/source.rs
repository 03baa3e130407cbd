//! Where the dev-dependency comes from: by default, wherever this command was built from.

use std::path::{Path, PathBuf};

use toml_edit::{InlineTable, Value};

use super::manifest::TEST_CRATE;
use crate::exit::{Error, Result};

#[derive(clap::Args)]
pub struct SourceArgs {
    /// Take phionyx-eval-test from this git repository [default: where this command was built from]
    #[arg(long, value_name = "URL", conflicts_with = "path")]
    git: Option<String>,
    /// The revision to take from --git
    #[arg(long, requires = "git")]
    rev: Option<String>,
    /// Take phionyx-eval-test from this checkout
    #[arg(long, value_name = "FOLDER")]
    path: Option<PathBuf>,
}

impl SourceArgs {
    /// The dependency, as the manifest in the folder `package` should state it.
    pub fn dependency(&self, package: &Path) -> Result<Value> {
        let git = |url: &str, revision: Option<&str>| {
            let fields = [("git", url)].into_iter().chain(revision.map(|revision| ("rev", revision)));
            Ok(InlineTable::from_iter(fields).into())
        };
        match (&self.git, &self.path, option_env!("BUILT_FROM_GIT"), option_env!("BUILT_FROM_PATH")) {
            (Some(url), ..) => git(url, self.rev.as_deref()),
            // A relative path stays one, so that the manifest works in other clones.
            (_, Some(folder), ..) => {
                let found = test_crate_in(folder)?;
                let here = std::env::current_dir().and_then(|here| here.canonicalize()).ok();
                let keep = here.is_some() && here == package.canonicalize().ok();
                path_dependency(&if keep { found } else { std::path::absolute(found)? })
            }
            (_, _, Some(url), _) => git(url, option_env!("BUILT_FROM_REV")),
            (_, _, _, Some(folder)) => path_dependency(&test_crate_in(Path::new(folder))?),
            _ => Ok(env!("CARGO_PKG_VERSION").into()),
        }
    }
}

/// The folder of the test crate, given that folder or the checkout around it.
fn test_crate_in(folder: &Path) -> Result<PathBuf> {
    let is_it = |folder: &PathBuf| {
        let manifest = super::manifest::Manifest::read(&folder.join("Cargo.toml"));
        manifest.is_ok_and(|manifest| manifest.package_name() == Some(TEST_CRATE))
    };
    [folder.join(TEST_CRATE), folder.to_owned()].into_iter().find(is_it).ok_or_else(|| {
        let folder = folder.display();
        Error::Usage(format!(
            "{folder} does not hold {TEST_CRATE}: name a checkout with --path, or use --git"
        ))
    })
}

fn path_dependency(folder: &Path) -> Result<Value> {
    let not_text = || Error::Usage(format!("{} is not UTF-8, so no manifest can name it", folder.display()));
    Ok(InlineTable::from_iter([("path", folder.to_str().ok_or_else(not_text)?)]).into())
}
