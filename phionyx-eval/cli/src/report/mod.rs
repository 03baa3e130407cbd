//! `phionyx-eval report`: one [`Report`], read from chains, in five formats.

mod html;
mod json;
mod junit;
mod markdown;
mod markup;
mod model;
pub mod text;
mod totals;

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

pub use model::{Report, Standing};
use phionyx_eval::{Config, head_path};

use crate::chains::{self, TrustArgs};
use crate::exit::{Error, Result};
use crate::ui;

/// Show a run, or several shards of one. The exit code is that of its gates, in every format
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  phionyx-eval report
  phionyx-eval report --out report.html
  phionyx-eval report --format markdown >> \"$GITHUB_STEP_SUMMARY\"
  phionyx-eval report shard-1 shard-2 --key \"$PUBLIC_KEY\" --format junit --out junit.xml")]
pub struct Args {
    /// Chain files, run folders or run names [default: the latest run]
    #[arg(value_name = "CHAIN")]
    chains: Vec<PathBuf>,
    /// What to write [default: by the extension of --out, else text]
    #[arg(long)]
    format: Option<Format>,
    /// Write to this file instead of standard output
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    trust: TrustArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// For a terminal
    Text,
    /// For a pull request or a step summary
    #[value(alias = "md")]
    Markdown,
    /// One page with every case, which makes no requests
    Html,
    /// For a CI system's test view
    Junit,
    /// For programs
    Json,
}

impl Format {
    fn of_file(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_lowercase().as_str() {
            "md" | "markdown" => Some(Self::Markdown),
            "html" | "htm" => Some(Self::Html),
            "xml" => Some(Self::Junit),
            "json" => Some(Self::Json),
            _ => None,
        }
    }
}

pub fn run(args: Args) -> Result {
    let config = Config::for_current_folder()?;
    let (trust, paths) = (args.trust.resolve(&config)?, chains::locate_all(&args.chains, &config)?);
    let format = args.format.or_else(|| Format::of_file(args.out.as_ref()?)).unwrap_or(Format::Text);
    let mut details = html::Details::default();
    let report = Report::read(&paths, &trust, 0, |record| {
        if format == Format::Html {
            details.add(record);
        }
    })?;
    let write = |out: &mut dyn Write| {
        match format {
            Format::Text => text::write(out, &report),
            Format::Markdown => markdown::write(out, &report),
            Format::Html => html::write(out, &report, &details),
            Format::Junit => junit::write(out, &report),
            Format::Json => json::write(out, &report),
        }?;
        out.flush()
    };
    match &args.out {
        None if format == Format::Text => write(&mut ui::stdout())?,
        None => write(&mut BufWriter::new(std::io::stdout().lock()))?,
        Some(path) => {
            let file = create(path, &paths)?;
            let written = match format {
                Format::Text => write(&mut BufWriter::new(anstream::StripStream::new(file))),
                _ => write(&mut BufWriter::new(file)),
            };
            written.map_err(phionyx_eval::Error::io("write", path))?;
            anstream::eprintln!("Wrote {}\n{}", chains::shown(path), text::conclusion(&report));
        }
    }
    Ok(report.exit())
}

/// Opens the output file, unless that would destroy a chain or a head.
fn create(path: &Path, chains: &[PathBuf]) -> Result<File> {
    let target = path.canonicalize().ok();
    let mut inputs = chains.iter().flat_map(|chain| [chain.clone(), head_path(chain)]);
    if target.is_some() && (head_path(path).exists() || inputs.any(|file| file.canonicalize().ok() == target))
    {
        let file = chains::shown(path);
        return Err(Error::Usage(format!(
            "--out would overwrite {file}, part of a chain: name another file"
        )));
    }
    let created = path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| File::create(path));
    Ok(created.map_err(phionyx_eval::Error::io("write", path))?)
}
