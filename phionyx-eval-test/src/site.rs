//! Where a test is written, and what it is called.

use std::path::{Path, PathBuf};

use phionyx_eval::Origin;

/// What the compiler knows about a judged function.
#[doc(hidden)]
pub struct Site {
    pub function: &'static str,
    pub module: &'static str,
    pub file: &'static str,
    pub line: u32,
    pub package: &'static str,
    pub package_folder: &'static str,
    /// Set in a binary target, whose crate may share its name with the package's library.
    pub binary: Option<&'static str>,
}

#[doc(hidden)]
#[macro_export]
macro_rules! __site {
    ($function:literal) => {
        &$crate::__private::Site {
            function: $function,
            module: ::core::module_path!(),
            file: ::core::file!(),
            line: ::core::line!(),
            package: ::core::env!("CARGO_PKG_NAME"),
            package_folder: ::core::env!("CARGO_MANIFEST_DIR"),
            binary: ::core::option_env!("CARGO_BIN_NAME"),
        }
    };
}

impl Site {
    /// The package's folder now, which from a nextest archive is not where it was built.
    pub(crate) fn package_folder(&self) -> PathBuf {
        let is_ours = std::env::var("CARGO_PKG_NAME").is_ok_and(|name| name == self.package);
        std::env::var_os("CARGO_MANIFEST_DIR")
            .filter(|_| is_ours)
            .unwrap_or_else(|| self.package_folder.into())
            .into()
    }

    /// The folder of the source file, whose path is from the workspace `root`.
    pub(crate) fn source_folder(&self, root: &Path) -> PathBuf {
        let package = self.package_folder();
        let mut candidates =
            [root].into_iter().chain(package.ancestors()).map(|folder| folder.join(self.file));
        let file = candidates.find(|file| file.exists()).unwrap_or_else(|| root.join(self.file));
        file.parent().unwrap_or(root).to_owned()
    }

    pub(crate) fn origin(&self) -> Origin {
        Origin { package: self.package.into(), file: self.file.replace('\\', "/"), line: self.line }
    }

    /// The running test's name. Call it on the test's own thread: only that thread's name includes a
    /// parameterised case, as in `refund::case_2_late`.
    pub(crate) fn test_name(&self) -> TestName {
        let (krate, module) = self
            .module
            .split_once("::")
            .map_or((self.module, String::new()), |(krate, rest)| (krate, format!("{rest}::")));
        let known =
            [std::thread::current().name().map(str::to_owned), std::env::var("NEXTEST_TEST_NAME").ok()];
        let is_ours = |name: &&str| name.split("::").any(|part| part == self.function);
        let in_module = known
            .iter()
            .flatten()
            .filter_map(|name| name.strip_prefix(&module))
            .find(is_ours)
            .unwrap_or(self.function);
        TestName {
            full: format!("{krate}{}::{module}{in_module}", if self.binary.is_some() { "-bin" } else { "" }),
            filter: format!("{module}{in_module}"),
            snapshot: in_module.replace("::", "-"),
        }
    }
}

/// A test's name, in each form that is needed.
pub(crate) struct TestName {
    /// With its test binary: for envelopes and recordings.
    pub full: String,
    /// As `cargo test` selects it.
    pub filter: String,
    /// Without its module, which insta adds.
    pub snapshot: String,
}
