//! Adding to a `Cargo.toml` while keeping all that it has: settings, comments, order and line ends.

use std::io::Write;
use std::path::{Path, PathBuf};

use phionyx_eval::{Error, Result};
use toml_edit::{DocumentMut, Item, Table, TableLike, Value};

pub const TEST_CRATE: &str = "phionyx-eval-test";

/// Unoptimised, these make signing, verifying and scrubbing up to 200 times slower.
const OPTIMISED: [&str; 3] = ["curve25519-dalek", "sha2", "regex-lite"];

pub struct Manifest {
    path: PathBuf,
    original: String,
    document: DocumentMut,
}

impl Manifest {
    pub fn read(path: &Path) -> Result<Self> {
        let original = std::fs::read_to_string(path).map_err(Error::io("read", path))?;
        let document =
            original.parse().map_err(|error: toml_edit::TomlError| Error::file(path, None, error))?;
        Ok(Self { path: path.to_owned(), original, document })
    }

    fn get(&self, keys: &[&str]) -> Option<&Item> {
        keys.iter().try_fold(self.document.as_item(), |item, key| item.get(key))
    }

    /// `None` for the root of a workspace that is not itself a package.
    pub fn package_name(&self) -> Option<&str> {
        self.get(&["package", "name"])?.as_str()
    }

    /// Whether Cargo finds a new file in `tests/` by itself.
    pub fn finds_tests(&self) -> bool {
        self.get(&["package", "autotests"]).and_then(Item::as_bool) != Some(false)
    }

    /// Whether the table at `keys` lists the test crate, under any name.
    pub fn lists_test_crate(&self, keys: &[&str]) -> bool {
        let mut entries = self.get(keys).and_then(Item::as_table_like).into_iter().flat_map(TableLike::iter);
        entries.any(|(name, entry)| entry.get("package").and_then(Item::as_str).unwrap_or(name) == TEST_CRATE)
    }

    pub fn add_dev_dependency(&mut self, dependency: Value) -> Result<()> {
        self.table(&["dev-dependencies"])?.insert(TEST_CRATE, Item::Value(dependency));
        Ok(())
    }

    /// Optimises the crates in [`OPTIMISED`] that have no level yet, and names them.
    pub fn add_profile(&mut self) -> Result<Vec<&'static str>> {
        let unset = |name: &&str| self.get(&["profile", "dev", "package", name, "opt-level"]).is_none();
        let names: Vec<&str> = OPTIMISED.into_iter().filter(unset).collect();
        for name in &names {
            self.table(&["profile", "dev", "package", name])?.insert("opt-level", toml_edit::value(3));
        }
        let first = names.first().map(|name| &mut self.document["profile"]["dev"]["package"][*name]);
        if let Some(table) =
            first.and_then(Item::as_table_mut).filter(|table| table.decor().prefix().is_none())
        {
            table
                .decor_mut()
                .set_prefix("\n# Keeps phionyx-eval's signatures and scrubbing fast in debug builds.\n");
        }
        Ok(names)
    }

    /// The table at `keys`, made if need be.
    fn table(&mut self, keys: &[&str]) -> Result<&mut dyn TableLike> {
        let (mut table, mut inline): (&mut dyn TableLike, _) = (self.document.as_table_mut(), false);
        for key in keys {
            let mut new = Table::new();
            new.set_implicit(true);
            let new = if inline { toml_edit::value(new.into_inline_table()) } else { Item::Table(new) };
            let item = table.entry(key).or_insert(new);
            inline = item.is_inline_table();
            let not_table = || Error::file(&self.path, None, format!("`{key}` is not a table: correct it"));
            table = item.as_table_like_mut().ok_or_else(not_table)?;
        }
        Ok(table)
    }

    /// Replaces the file in one step, so that a crash or a full disk leaves the old one.
    pub fn save(&self) -> Result<()> {
        let text = self.document.to_string();
        let text = if self.original.contains("\r\n") {
            text.replace("\r\n", "\n").replace('\n', "\r\n")
        } else {
            text
        };
        let write = || {
            let real = self.path.canonicalize()?;
            let mut file = tempfile::NamedTempFile::new_in(real.parent().unwrap_or(&real))?;
            file.write_all(text.as_bytes())?;
            file.as_file().set_permissions(real.metadata()?.permissions())?;
            file.persist(real).map(drop).map_err(std::io::Error::from)
        };
        write().map_err(Error::io("write", &self.path))
    }
}
