//! `phionyx-eval key`.

use std::io::Write;
use std::path::PathBuf;

use phionyx_eval::{Config, KeyStore, SigningKey, write_new_secret};

use crate::exit::{Exit, Result};

/// Show the signing key's public half, or make a new key for CI
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  phionyx-eval key show
  phionyx-eval key generate --out ci.key")]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print the public key that this machine signs with, making the key if there is none (the default)
    #[command(after_help = "Example:\n  phionyx-eval verify --key \"$(phionyx-eval key show)\"")]
    Show {
        /// As PEM instead of hex
        #[arg(long)]
        pem: bool,
    },
    /// Make a new secret key for PHIONYX_EVAL_SIGNING_KEY. This machine's key is left alone
    #[command(after_help = "Example:\n  phionyx-eval key generate | gh secret set PHIONYX_EVAL_SIGNING_KEY")]
    Generate {
        /// As PKCS#8 PEM instead of hex
        #[arg(long)]
        pem: bool,
        /// Write the secret to a new file that only you can read, and print the public key instead
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
}

pub fn run(args: Args) -> Result {
    let text = match args.action.unwrap_or(Action::Show { pem: false }) {
        Action::Show { pem } => {
            let config = Config::for_current_folder()?;
            let store = KeyStore::new(&config);
            let public = store.get_or_create()?.public();
            eprintln!("The public half of the key in {}:", store.describe());
            if pem { public.to_pem()? } else { format!("{public}\n") }
        }
        Action::Generate { pem, out } => {
            let key = SigningKey::generate()?;
            let secret = if pem { key.to_pem()? } else { key.to_hex() + "\n" };
            match out {
                Some(path) => write_new_secret(&path, &secret).map(|()| format!("{}\n", key.public()))?,
                None => {
                    eprintln!(
                        "Keep the output secret. Its public key, for [trust] or `verify --key`, is {}",
                        key.public()
                    );
                    secret
                }
            }
        }
    };
    std::io::stdout().write_all(text.as_bytes())?;
    Ok(Exit::Fine)
}
