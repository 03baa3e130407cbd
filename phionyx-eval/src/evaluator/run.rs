//! What the tests of one run share within a process.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use crate::Result;
use crate::config::{Config, Secrets};
use crate::judge::{Context, LlmAsJudge};
use crate::signing::{SigningKey, Trust};
use crate::store::files::folder_of;
use crate::store::{Chain, Home, KeyStore, Ledger, RunId};
use crate::threads::lock;

/// A run: its chain, signing key, budget and configured judges.
pub struct Run {
    config: Config,
    pub(super) chain: Chain,
    pub(super) key: Arc<SigningKey>,
    pub(super) pinned: Option<Trust>,
    pub(super) secrets: Secrets,
    pub(super) locks: PathBuf,
    ledger: Option<Ledger>,
    stops: PathBuf,
    judges: Mutex<BTreeMap<Option<String>, LlmAsJudge>>,
}

impl Run {
    /// Starts the run `id` in `home`, or joins it if another process has.
    pub fn open(config: Config, home: &Home, id: &RunId) -> Result<Self> {
        let path = home.chain_of(&id.name);
        let folder = folder_of(&path);
        let key = Arc::new(KeyStore::new(&config).for_run(folder)?);
        let mut secrets = Secrets::from_environment();
        secrets.add("the signing key", &key.to_hex());
        Ok(Self {
            chain: Chain::open(&path, key.clone())?,
            pinned: (!config.trusted_keys.is_empty()).then(|| Trust::keys(config.trusted_keys.clone())),
            locks: home.path().join("locks"),
            ledger: Ledger::new(folder, &config.budget),
            stops: folder.join("stopped").join(&id.invocation),
            judges: Mutex::default(),
            key,
            secrets,
            config,
        })
    }

    /// The settings that it was opened with.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The chain file.
    pub fn chain_path(&self) -> &Path {
        self.chain.path()
    }

    /// `text` without any key that the run knows.
    pub fn redact(&self, text: &str) -> String {
        self.secrets.redact(text).into_owned()
    }

    /// The configured judge of this name, or the default one. All tests share its connections and its
    /// limit on requests in flight.
    pub fn judge(&self, name: Option<&str>) -> Result<LlmAsJudge> {
        let (mut judges, key) = (lock(&self.judges), name.map(str::to_owned));
        if let Some(judge) = judges.get(&key) {
            return Ok(judge.clone());
        }
        let judge = LlmAsJudge::from_config(&self.config, name)?;
        Ok(judges.entry(key).or_insert(judge).clone())
    }

    pub(super) fn context(&self) -> Context<'_> {
        let currency = self.config.budget.currency();
        Context { secrets: &self.secrets, ledger: self.ledger.as_ref(), currency, stops: Some(&self.stops) }
    }
}
