//! `import`, `export`, and `judge` on an imported chain, as a user runs them.

use testkit::{Mock, PUBLIC_KEY, Ran, SEED, Sandbox, Value, json, run, shared_folder};

const RUNS: &str = r#"{"operation":"post","id":"r","run_type":"chain","inputs":{"input":"Refund order 7"}}
{"id":"c","parent_run_id":"r","run_type":"tool","name":"refund","outputs":{"cents":123456789012345678901,"note":null}}
{"operation":"patch","id":"r","outputs":{"output":"Order 7 was refunded.\u007f"}}
{"id":"unfinished","run_type":"chain","inputs":{"input":"Refund order 8"}}
"#;

fn eval(sandbox: &Sandbox, arguments: &str) -> Ran {
    let mut command = sandbox.command(env!("CARGO_BIN_EXE_phionyx-eval"));
    run(command.env("PHIONYX_EVAL_SIGNING_KEY", SEED).args(arguments.split_whitespace()))
}

fn imported() -> Sandbox {
    let sandbox = Sandbox::new();
    eval(sandbox.write("runs.txt", RUNS), "import runs.txt --out chain.jsonl").exits(0);
    sandbox
}

#[test]
fn it_prints_rows_against_envelopes_and_warns() {
    let sandbox = Sandbox::new();
    let ran = eval(sandbox.write("runs.txt", RUNS), "import runs.txt --out new/chain.jsonl")
        .exits(0)
        .says("2 traces and 3 steps from LangSmith")
        .says("4 rows read, 3 envelopes written; 1 row merged");
    assert!(ran.stderr.contains("warning: no outputs in 1 trace (unfinished)"), "{}", ran.stderr);
    assert_eq!(sandbox.list("new"), ["chain.head", "chain.jsonl"]);
    eval(&sandbox, "verify new/chain.jsonl").exits(0).says("3 envelopes");
}

#[test]
fn the_same_input_and_key_give_the_same_chain() {
    let sandbox = imported();
    let ran =
        eval(sandbox.write("renamed.csv", RUNS), "import renamed.csv --out again.jsonl --json").exits(0);
    assert_eq!(sandbox.read("again.jsonl"), sandbox.read("chain.jsonl"));
    assert_eq!(sandbox.read("again.head"), sandbox.read("chain.head"));
    let summary = &ran.json_lines()[0];
    assert_eq!(
        (&summary["rows"], &summary["envelopes"], &summary["signer"]),
        (&json!(4), &json!(3), &json!(PUBLIC_KEY))
    );
    assert_eq!(summary["warnings"], json!([{"kind": "no_outputs", "traces": ["unfinished"]}]));
    assert_eq!(summary["mapping_report"]["preserved_extras"], json!(["run.operation"]));
}

#[test]
fn a_chain_is_replaced_only_when_asked_and_only_by_a_whole_one() {
    let sandbox = imported();
    sandbox
        .write("one.json", r#"{"id":"x","run_type":"llm"}"#)
        .write("bad.json", r#"{"id":"y","inputs":[nul]}"#);
    let state = || {
        (sandbox.list(""), sandbox.read("chain.jsonl"), sandbox.read("chain.head"), sandbox.read("one.json"))
    };
    let before = state();
    eval(&sandbox, "import one.json --out chain.jsonl").exits(2).says("already exists").says("--force");
    eval(&sandbox, "import one.json --out chain.txt").exits(2).says("chain.head: it already exists");
    eval(&sandbox, "import one.json --out chain.head --force").exits(2).says("needed for the head");
    eval(&sandbox, "import one.json --out one.json --force").exits(2).says("would replace this input");
    eval(&sandbox, "import one.json bad.json --out chain.jsonl --force").exits(2).says("bad.json:1");
    eval(&sandbox, "import one.json missing.json --out other.jsonl")
        .exits(2)
        .says("cannot read missing.json");
    assert_eq!(state(), before);
    eval(&sandbox, "import one.json --out chain.jsonl --force").exits(0);
    eval(&sandbox, "verify chain.jsonl").exits(0).says("1 envelope");
}

#[test]
fn ids_cannot_steer_the_terminal() {
    let sandbox = Sandbox::new();
    sandbox.write("runs.json", r#"{"id":"\u202e\u001b[2Jx","parent_run_id":"gone"}"#);
    eval(&sandbox, "import runs.json --out chain.jsonl")
        .exits(0)
        .says("1 orphan step (\\u{202e}\\u{1b}[2Jx)");
}

#[test]
fn export_gives_the_rows_back_from_a_sound_chain_only() {
    let sandbox = imported();
    let ran =
        eval(&sandbox, "export chain.jsonl").exits(0).says(r#"{"cents":123456789012345678901,"note":null}"#);
    assert_eq!(parse(&ran.stdout), parse_rows(RUNS));

    sandbox.write("chain.jsonl", &sandbox.read("chain.jsonl").replace("Order 7", "Order 9"));
    assert_eq!(eval(&sandbox, "export chain.jsonl").exits(1).says("was changed").stdout, "");
    eval(&sandbox, "judge --rubric grounded --cases chain.jsonl").exits(2).says("cannot be judged");
}

#[test]
fn each_trace_is_judged_and_names_its_envelope() {
    let (sandbox, judge) = (imported(), Mock::start(|request| request.scored(1.0)));
    sandbox.write("phionyx-eval.toml", &judge.config());
    let results = eval(&sandbox, "judge --rubric grounded --cases chain.jsonl --json").exits(1).json_lines();
    let statuses: Vec<_> = results.iter().map(|result| json!([result["id"], result["status"]])).collect();
    assert_eq!(statuses, [json!(["r", "pass"]), json!(["unfinished", "invalid"])]);

    let judged = sandbox.envelopes().into_iter().find(|each| each["subject"]["verdict"] == "pass").unwrap();
    let audit = &judged["judgment"]["metadata"];
    assert_eq!(audit["source"], parse_rows(&sandbox.read("chain.jsonl"))[0]["integrity"]["current"]);
    assert_eq!(audit["task"], "Refund order 7");
    assert!(judge.received()[0].prompt().contains("123456789012345678901"));

    let again = phionyx_eval::Case::from_envelope(&judged.clone().into()).unwrap();
    assert_eq!(again.evidence(), audit["evidence"]);
    eval(
        &sandbox,
        &format!("export {}", sandbox.latest_chain().strip_prefix(sandbox.path("")).unwrap().display()),
    )
    .exits(2)
    .says("not imported");
}

fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

fn parse_rows(text: &str) -> Value {
    text.lines().map(parse).collect()
}

/// Each sample's name, and its true numbers of traces, steps and orphans.
const SAMPLES: [(&str, u64, u64, usize); 16] = [
    ("langfuse-api-trace.json", 1, 11, 0),
    ("langfuse-sdk-snake-case.json", 1, 31, 3),
    ("langfuse-api-traces-page.json", 8, 0, 0),
    ("langfuse-api-observations-page.json", 1, 6, 4),
    ("langfuse-ui-v3.json", 1, 9, 0),
    ("langfuse-ui-v3-nested-too.json", 1, 5, 0),
    ("langfuse-ui-v4.json", 1, 14, 0),
    ("langfuse-batch-events.csv", 29, 72, 0),
    ("langfuse-batch-events.json", 3, 9, 0),
    ("langsmith-operations.jsonl", 1, 15, 0),
    ("langsmith-batch-body.json", 1, 1, 0),
    ("derived/langfuse-v2-page.json", 1, 11, 0),
    ("derived/langsmith-nested.json", 1, 15, 0),
    ("derived/langsmith-v1-page.json", 1, 15, 0),
    ("derived/langsmith-v2-page.json", 1, 15, 0),
    ("derived/langsmith-cli.jsonl", 1, 15, 0),
];

/// Puts `items` in an order that is arbitrary, but the same on every run.
fn shuffle<T: std::fmt::Debug>(items: &mut [T]) {
    items.sort_by_cached_key(|item| phionyx_eval::json::digest(&format!("{item:?}")));
}

fn shuffle_rows(value: &mut Value) {
    if let Value::Array(rows) = value {
        shuffle(rows);
        rows.iter_mut().for_each(shuffle_rows);
    }
    for key in ["trace", "observations", "data", "runs", "items", "child_runs"] {
        value.get_mut(key).into_iter().for_each(shuffle_rows);
    }
}

fn shuffled(name: &str, text: &str) -> String {
    if name.ends_with(".json") {
        let mut value = parse(text);
        shuffle_rows(&mut value);
        return value.to_string();
    }
    let (is_table, mut in_quotes) = (name.ends_with(".csv"), false);
    let ends_row = |character| {
        in_quotes ^= is_table && character == '"';
        character == '\n' && !in_quotes
    };
    let mut rows: Vec<_> = text.trim_end().split(ends_row).collect();
    shuffle(&mut rows[usize::from(is_table)..]);
    rows.join("\n")
}

#[test]
#[ignore = "reads real exports from PHIONYX_EVAL_SHARED"]
fn real_exports_import_with_their_true_counts_and_export_unchanged() {
    let (sandbox, folder) = (Sandbox::new(), shared_folder().join("data/traces"));
    let exact = |text: &str| phionyx_eval::Json::parse(text).unwrap().pretty();
    for (name, traces, steps, orphans) in SAMPLES {
        let text = std::fs::read_to_string(folder.join(name)).unwrap();
        for variant in
            [shuffled(name, &text), text.replace('\n', "\r\n"), format!("\u{feff}{text}"), text.clone()]
        {
            let ran =
                eval(sandbox.write("export", &variant), "import export --out chain.jsonl --force --json");
            let summary = &ran.exits(0).json_lines()[0];
            let reported =
                summary["warnings"].as_array().unwrap().iter().find(|each| each["kind"] == "orphans");
            let found = reported.map_or(0, |warning| warning["steps"].as_array().unwrap().len());
            assert_eq!(
                json!([summary["traces"], summary["steps"], found]),
                json!([traces, steps, orphans]),
                "{name}"
            );
            eval(&sandbox, "verify chain.jsonl").exits(0);
        }
        let exported = eval(&sandbox, "export chain.jsonl").exits(0).stdout;
        match name.rsplit('.').next() {
            Some("json") => assert!(exact(&exported) == exact(&text), "{name}"),
            Some("jsonl") => {
                let rows = text.lines().collect::<Vec<_>>().join(",");
                assert!(exact(&exported) == exact(&format!("[{rows}]")), "{name}");
            }
            _ => assert_eq!(parse(&exported).as_array().unwrap().len() as u64, steps),
        }
    }
    sandbox.write("export", &std::fs::read(folder.join("otlp-openinference.json")).unwrap());
    eval(&sandbox, "import export --out otlp.jsonl").exits(2).says("OTLP").says("not supported");
}
