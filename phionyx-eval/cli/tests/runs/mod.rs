//! Making runs with the real command and a mock judge, for the tests of what reads them.

// Each test binary uses its own part of this.
#![allow(dead_code)]

use std::process::Command;

use testkit::{Mock, Ran, Sandbox, Value, json, run};

/// Text that would break out of XML, HTML, a script element, a Markdown table or a terminal.
pub const HOSTILE: &str = "\u{1b}[31m\0]]></pre></script><!--<script>document.title='taken'</script>|`[x](http://a.invalid)\u{202e}\u{ffff}";

/// The command with these space-separated arguments.
pub fn command(sandbox: &Sandbox, arguments: &str) -> Command {
    let mut command = sandbox.command(env!("CARGO_BIN_EXE_phionyx-eval"));
    command.args(arguments.split_whitespace());
    command
}

/// A folder whose configuration names a mock judge.
pub struct Project {
    pub sandbox: Sandbox,
    pub mock: Mock,
}

impl Project {
    /// The judge fails `FALSE`, garbles `GARBLE` and passes the rest.
    pub fn new() -> Self {
        Self::with(Sandbox::new(), Mock::by_keyword())
    }

    pub fn with(sandbox: Sandbox, mock: Mock) -> Self {
        sandbox.write("phionyx-eval.toml", &mock.config());
        Self { sandbox, mock }
    }

    pub fn run(&self, arguments: &str) -> Ran {
        run(&mut command(&self.sandbox, arguments))
    }

    pub fn write_rows(&self, file: &str, rows: impl IntoIterator<Item = Value>) {
        self.sandbox.write(file, &rows.into_iter().map(|row| format!("{row}\n")).collect::<String>());
    }

    /// The command that judges a file of (id, claim) into the run called `name`.
    pub fn judging(&self, name: &str, file: &str, cases: &[(impl AsRef<str>, &str)]) -> Command {
        let row = |(id, claim): &(_, &str)| json!({"id": AsRef::<str>::as_ref(id), "claim": claim, "evidence": format!("The log of {claim}")});
        self.write_rows(file, cases.iter().map(row));
        let mut judge = command(&self.sandbox, &format!("judge --rubric grounded --cases {file}"));
        judge.env("PHIONYX_EVAL_RUN", name);
        judge
    }

    /// Judges (id, claim) pairs into the run called `name`.
    pub fn judge(&self, name: &str, cases: &[(impl AsRef<str>, &str)]) {
        run(&mut self.judging(name, "cases.jsonl", cases)).says("Signed into");
    }

    pub fn edit_chain(&self, name: &str, edit: impl Fn(&str) -> String) {
        let chain = format!("out/runs/{name}/chain.jsonl");
        self.sandbox.write(&chain, &edit(&self.sandbox.read(&chain)));
    }
}
