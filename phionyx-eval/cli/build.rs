//! Finds out where this command is built from, so that `phionyx-eval init` can point a project at the
//! same source. It sets at most one of `BUILT_FROM_PATH` and the pair `BUILT_FROM_GIT`, `BUILT_FROM_REV`;
//! with neither, the source is a published package.

use std::fs::read_to_string;
use std::path::{Path, PathBuf};

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let package = PathBuf::from(std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default());
    let is_published = package.join("Cargo.toml.orig").exists();
    let Some(workspace) = package.ancestors().nth(2).filter(|_| !is_published) else { return };
    match git_source(workspace) {
        Some((url, revision)) => {
            println!("cargo::rustc-env=BUILT_FROM_GIT={url}");
            println!("cargo::rustc-env=BUILT_FROM_REV={revision}");
        }
        None => println!("cargo::rustc-env=BUILT_FROM_PATH={}", workspace.display()),
    }
}

/// The URL and revision, if `checkout` is Cargo's own: `git/checkouts/<name>/<short revision>`, cloned from
/// `git/db/<name>`, where git notes what it fetched.
fn git_source(checkout: &Path) -> Option<(String, String)> {
    let repository = checkout.parent()?;
    let checkouts = repository.parent().filter(|folder| folder.ends_with("git/checkouts"))?;
    let database = checkouts.with_file_name("db").join(repository.file_name()?);
    let fetched = read_to_string(database.join("FETCH_HEAD")).ok()?;
    let url = fetched.lines().next()?.split_whitespace().last()?;

    let git_file =
        |name: &str| Some(read_to_string(checkout.join(".git").join(name)).ok()?.trim().to_owned());
    let head = git_file("HEAD")?;
    let revision = head.strip_prefix("ref: ").map_or(Some(head.clone()), git_file);
    Some((manifest_url(url), revision.or_else(|| Some(checkout.file_name()?.to_str()?.into()))?))
}

/// `url` as a manifest wants it, and without any token. Over SSH, the user is part of the address.
fn manifest_url(url: &str) -> String {
    match url.split_once("://") {
        Some((scheme, rest)) if scheme.starts_with("http") => {
            let user_ends = rest.split('/').next().and_then(|host| host.rfind('@')).map_or(0, |at| at + 1);
            format!("{scheme}://{}", &rest[user_ends..])
        }
        // Git run as a program leaves a local repository's scheme out.
        None if Path::new(url).is_absolute() => format!("file://{url}"),
        _ => url.into(),
    }
}
