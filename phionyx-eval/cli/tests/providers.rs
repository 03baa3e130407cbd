//! `phionyx-eval judge` against servers that misbehave as real ones do.

use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use testkit::{Mock, Ran, Response, Sandbox, Value, json, run};

const KEY: &str = "sk-test-0123456789/abcdef";
const PASS: &str = r#"{"scores": {"claim_supported_by_evidence": {"rationale": "Shown.", "score": 9}}}"#;

/// A sandbox with this configuration and this many cases.
fn project(config: &str, cases: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    let rows: String = (0..cases)
        .map(|n| format!("{}\n", json!({"claim": format!("claim {n}."), "evidence": "log"})))
        .collect();
    sandbox.write("phionyx-eval.toml", config).write("cases.jsonl", &rows);
    sandbox
}

fn command(sandbox: &Sandbox) -> Command {
    let mut command = sandbox.command(env!("CARGO_BIN_EXE_phionyx-eval"));
    command.args(["judge", "--rubric", "grounded", "--cases", "cases.jsonl", "--json"]).env("MY_KEY", KEY);
    command
}

fn judge(config: &str, cases: usize) -> Ran {
    run(&mut command(&project(config, cases)))
}

fn count(ran: &Ran, status: &str) -> usize {
    ran.json_lines().iter().filter(|line| line["status"] == status).count()
}

fn vote(sandbox: &Sandbox) -> Value {
    sandbox.envelopes()[0]["judgment"]["metadata"]["votes"][0].clone()
}

/// Answers `first` once, then passes everything.
fn once(first: Response) -> Mock {
    Mock::start(move |request| if request.number == 0 { first.clone() } else { request.scored(1.0) })
}

fn always(response: Response) -> Mock {
    Mock::start(move |_| response.clone())
}

#[test]
fn the_request_holds_only_what_was_set_and_the_envelope_holds_the_audit() {
    let mock = Mock::start(|request| request.scored(1.0).usage(1000, 50));
    let sandbox =
        project(&(mock.config() + "input_price = 2\noutput_price = 10\n[budget]\ncurrency = 'EUR'"), 1);
    run(command(&sandbox).env("OPENAI_API_KEY", KEY)).exits(0);
    let request = &mock.received()[0];
    let fields: Vec<_> = request.body.as_object().unwrap().keys().collect();
    assert_eq!(fields, ["max_tokens", "messages", "model", "response_format"]);
    assert_eq!((request.path.as_str(), request.header("authorization")), ("/v1/chat/completions", None));

    let (vote, metadata) = (vote(&sandbox), sandbox.envelopes()[0]["judgment"]["metadata"].clone());
    assert_eq!(
        (&vote["cost"], &vote["currency"], &vote["usage"]["output_tokens"]),
        (&json!(0.0025), &json!("EUR"), &json!(50))
    );
    let text = |part: &Value| {
        part["text"].as_str().or_else(|| metadata[part["field"].as_str()?].as_str()).unwrap().to_owned()
    };
    assert_eq!(metadata["prompt"].as_array().unwrap().iter().map(text).collect::<String>(), request.prompt());
}

#[test]
fn the_rationale_precedes_the_score_whatever_a_criterion_is_called() {
    let mock = Mock::by_keyword();
    let sandbox = project(&mock.config(), 1);
    sandbox.write("r.toml", "description = 'd'\ncriteria = ['zeal', 'accuracy']");
    run(sandbox.command(env!("CARGO_BIN_EXE_phionyx-eval")).args([
        "judge",
        "--rubric",
        "r.toml",
        "--cases",
        "cases.jsonl",
    ]))
    .exits(0);
    let raw = &mock.received()[0].raw;
    assert!(
        raw.contains(r#""accuracy":{"type":"object","properties":{"rationale":{"type":"string"},"score":"#),
        "{raw}"
    );
    assert!(raw.find(r#""zeal":"#) < raw.find(r#""accuracy":"#));
}

#[test]
fn the_servers_wait_is_honoured_and_one_envelope_written() {
    for (header, value) in [("retry-after", "1"), ("retry-after-ms", "1000")] {
        let mock = once(Response::error(429, "slow down").header(header, value));
        let (sandbox, start) = (project(&mock.config(), 1), Instant::now());
        run(&mut command(&sandbox)).exits(0);
        assert!(start.elapsed() >= Duration::from_secs(1));
        assert_eq!((mock.calls(), sandbox.envelopes().len()), (2, 1));
    }
}

#[test]
fn passing_failures_are_retried() {
    let in_choice =
        json!({"choices": [{"error": {"code": 502, "message": "down"}, "finish_reason": "error"}]});
    for first in [
        Response::error(529, "overloaded"),
        Response::new(502, json!("<html>Bad gateway</html>")),
        Response::new(200, json!({"error": {"code": 429, "message": "busy"}})),
        Response::new(200, in_choice),
        Response::error(400, "try again").header("x-should-retry", "true"),
        Response::reply(PASS).cut(),
    ] {
        let mock = once(first);
        judge(&mock.config(), 1).exits(0);
        assert_eq!(mock.calls(), 2);
    }
}

#[test]
fn an_outage_that_quotes_the_evidence_is_still_an_outage() {
    for evidence in ["the context window is full", "credit balance: 0", "API key not valid"] {
        let mock = once(Response::error(503, &format!("down while reading '{evidence}'")));
        let sandbox = project(&mock.config(), 0);
        sandbox.write("cases.jsonl", &json!({"claim": "It stopped.", "evidence": evidence}).to_string());
        run(&mut command(&sandbox)).exits(0);
        assert_eq!(mock.calls(), 2, "{evidence}");
    }
}

#[test]
fn a_hopeless_judge_is_not_hammered() {
    for (response, problem) in [
        (Response::error(429, "later").header("retry-after", "86400"), "wait of 86400"),
        (
            Response::error(429, "later").header("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT"),
            "asks for a wait",
        ),
        (Response::new(429, json!({"error": {"type": "insufficient_quota", "message": "pay"}})), "no credit"),
        (Response::new(429, json!({"error": {"code": "project_spend_limit_exceeded"}})), "no credit"),
        (Response::new(200, json!({"error": {"code": 402, "message": "pay"}})), "no credit"),
        (Response::error(401, "who?"), "Check the key"),
        (
            Response::new(400, json!([{"error": {"code": 400, "message": "API key not valid."}}])),
            "Check the key",
        ),
        (Response::new(404, json!({"error": "model not found"})), "Check `model`"),
    ] {
        let mock = always(response);
        let ran = judge(&(mock.config() + "concurrency = 2"), 40).exits(3).says(problem);
        assert_eq!(count(&ran, "error"), 40);
        assert!(mock.calls() <= 2, "{problem}: {} calls", mock.calls());
    }
}

#[test]
fn an_outage_is_waited_out_once_not_for_every_case() {
    let mock = always(Response::error(503, "down"));
    judge(&(mock.config() + "concurrency = 1\nmax_retries = 1"), 10).exits(3);
    assert_eq!(mock.calls(), 11);
}

#[test]
fn a_silent_server_is_an_error_after_one_timeout() {
    let mock = Mock::start(|request| {
        std::thread::sleep(Duration::from_secs(60));
        request.scored(1.0)
    });
    judge(&(mock.config() + "timeout_seconds = 1"), 1).exits(3).says("raise `timeout_seconds`");
    assert_eq!(mock.calls(), 1);
}

#[test]
fn a_passing_text_in_a_bad_reply_is_an_error() {
    let with = |pointer: &str, key: &str, value: Value| {
        let mut response = Response::reply(PASS);
        response.body.pointer_mut(pointer).unwrap()[key] = value;
        response
    };
    for (response, problem) in [
        (with("/choices/0", "finish_reason", json!("length")), "raise `max_output_tokens`"),
        (with("/choices/0", "finish_reason", json!("content_filter")), "content_filter"),
        (with("/choices/0", "finish_reason", json!("something_new")), "something_new"),
        (with("/choices/0/message", "refusal", json!("I decline.")), "I decline."),
        (with("/choices/0/message", "tool_calls", json!([{"id": "1"}])), "call a tool"),
        (with("", "error", json!({"message": "half done"})), "half done"),
        (Response::new(200, json!(PASS)), "no `choices`"),
        (Response::new(200, json!("<html>Sign in</html>")), "not JSON"),
        (Response::reply(&(PASS.to_owned() + &" ".repeat(4 << 20))), "4 MiB"),
        (Response::error(400, "maximum context length is 8; lower max_tokens"), "never cut"),
    ] {
        let mock = always(response);
        assert_eq!(count(&judge(&mock.config(), 1).exits(3).says(problem), "error"), 1);
        assert_eq!(mock.calls(), 1, "{problem}");
    }
}

#[test]
fn the_other_name_for_the_token_limit_is_tried_and_remembered() {
    let mock = Mock::start(|request| match request.body.get("max_tokens") {
        Some(_) => {
            Response::new(400, json!({"error": {"message": "Unsupported parameter.", "param": "max_tokens"}}))
        }
        None => request.scored(1.0),
    });
    judge(&(mock.config() + "concurrency = 1\nmax_retries = 0\nmax_output_tokens = 900"), 3).exits(0);
    assert_eq!((mock.calls(), &mock.received()[3].body["max_completion_tokens"]), (4, &json!(900)));

    let neither = always(Response::error(400, "max_tokens is too large"));
    judge(&neither.config(), 1).exits(3).says("too large");
    assert_eq!(neither.calls(), 2);
}

#[test]
fn a_prompt_that_the_server_cut_is_an_error() {
    let log: String = (0..3000).map(|n| format!("test case_{n} ... ok\n")).collect();
    for (evidence, tokens, code) in [
        (log.clone(), 2050, 3),
        (log, 21_000, 0),
        ("日本語のログ".repeat(3000), 2050, 3),
        ("=".repeat(60_000), 1200, 0),
    ] {
        let mock = Mock::start(move |request| request.scored(1.0).usage(tokens, 10));
        let sandbox = project(&mock.config(), 0);
        sandbox.write("cases.jsonl", &json!({"claim": "All pass.", "evidence": evidence}).to_string());
        assert_eq!(run(&mut command(&sandbox)).exits(code).stdout.contains("cut the prompt"), code == 3);
    }
}

#[test]
fn token_limits_hold_before_and_after_the_call() {
    let mock = Mock::start(|request| request.scored(1.0).usage(900, 200));
    for (limit, status) in [
        ("max_input_tokens = 50", "unavailable"),
        ("max_total_tokens = 50", "unavailable"),
        ("max_input_tokens = 800", "error"),
        ("max_output_tokens = 100", "error"),
        ("max_total_tokens = 1000", "error"),
    ] {
        let ran = judge(&(mock.config() + limit), 1).exits(3).says(limit.split(' ').next().unwrap());
        assert_eq!(count(&ran, status), 1, "{limit}");
    }
    assert_eq!(mock.calls(), 3);
}

#[test]
fn five_hundred_cases_get_through_a_server_that_takes_ten_at_once() {
    static IN_FLIGHT: AtomicUsize = AtomicUsize::new(0);
    static SERVED: AtomicUsize = AtomicUsize::new(0);
    let mock = Mock::start(|request| {
        if IN_FLIGHT.fetch_update(SeqCst, SeqCst, |busy| (busy < 10).then_some(busy + 1)).is_err() {
            return Response::error(429, "busy");
        }
        std::thread::sleep(Duration::from_millis(40));
        SERVED.fetch_add(1, SeqCst);
        IN_FLIGHT.fetch_sub(1, SeqCst);
        request.scored(1.0)
    });
    let ids: Vec<_> =
        judge(&mock.config(), 500).exits(0).json_lines().iter().map(|line| line["id"].clone()).collect();
    assert_eq!(ids, (1..=500).map(|n| json!(n.to_string())).collect::<Vec<_>>());
    assert_eq!(SERVED.load(SeqCst), 500);
    println!("{} requests were refused", mock.calls() - 500);
}

#[test]
fn the_cost_ceiling_is_reserved_before_each_call_and_held_across_processes() {
    let mock = Mock::start(|request| request.scored(1.0).usage(300, 1000));
    let priced = "input_price = 0\noutput_price = 100\nmax_output_tokens = 2000\n";
    let sandbox = project(&format!("{}{priced}[budget]\nmax_cost = 1.0", mock.config()), 6);
    let passed: usize = std::thread::scope(|scope| {
        let one = || count(&run(command(&sandbox).env("PHIONYX_EVAL_RUN", "one")), "pass");
        [scope.spawn(one), scope.spawn(one), scope.spawn(one)]
            .map(|thread| thread.join().unwrap())
            .iter()
            .sum()
    });
    // Each call may cost 0.2 and does cost 0.1, so the ninth is the last that is sure to fit.
    assert_eq!((passed, mock.calls()), (9, 9));
    judge(&(mock.config() + "[budget]\nmax_cost = 1.0"), 1).exits(3).says("has no price");
    assert_eq!(mock.calls(), 9);
}

#[test]
fn a_key_reaches_only_its_own_header() {
    let echo = Mock::start(|request| {
        let echoed = request.header("authorization").unwrap().replace('/', "\\/");
        Response::new(401, json!(format!(r#"{{"detail": "{}Bad key {echoed}"}}"#, "x".repeat(320))))
    });
    let sandbox = project(&(echo.config() + "api_key_env = 'MY_KEY'"), 0);
    let rows = [
        json!({"claim": "c", "evidence": "e"}),
        json!({"claim": "c", "evidence": {"env": KEY}}),
        json!({"id": KEY, "claim": "c", "evidence": "e"}),
    ];
    sandbox.write("cases.jsonl", &rows.map(|row| row.to_string()).join("\n"));
    let ran = run(&mut command(&sandbox)).exits(1).says("holds the value of MY_KEY").never_says("sk-test");
    assert_eq!((count(&ran, "error"), count(&ran, "invalid"), echo.calls()), (1, 2, 1));
    assert_eq!(echo.received()[0].header("authorization"), Some(format!("Bearer {KEY}").as_str()));
    assert!(!std::fs::read_to_string(sandbox.latest_chain()).unwrap().contains("sk-test"));

    let elsewhere = Mock::by_keyword();
    let redirect = always(Response::new(307, json!("")).header("location", &elsewhere.url()));
    judge(&(redirect.config() + "api_key_env = 'MY_KEY'"), 1).exits(3).says("never followed");
    judge(&(elsewhere.config() + "api_key_env = 'UNSET_KEY'"), 1)
        .exits(3)
        .says("UNSET_KEY is not set")
        .says("unavailable");
    assert_eq!(elsewhere.calls(), 0);
}

#[test]
fn azure_style_addresses_headers_and_extra_fields_are_sent() {
    let mock = always(Response::reply(PASS));
    let config = mock.config().replace("/v1", "/openai/deployments/d/?api-version=1")
        + "headers_env = { api-key = 'MY_KEY' }\ntemperature = 0\nextra_body = { response_format = { type = 'json_object' }, seed = 7 }";
    judge(&config, 1).exits(0);
    let request = &mock.received()[0];
    assert_eq!(
        (request.path.as_str(), request.header("api-key")),
        ("/openai/deployments/d/chat/completions?api-version=1", Some(KEY))
    );
    assert_eq!(
        [&request.body["response_format"], &request.body["seed"], &request.body["temperature"]],
        [&json!({"type": "json_object"}), &json!(7), &json!(0.0)]
    );
}

#[test]
fn anthropic_is_spoken_natively() {
    let message = |stop: &str| {
        let content =
            json!([{"type": "thinking", "thinking": "{\"score\": 0}"}, {"type": "text", "text": PASS}]);
        let usage = json!({"input_tokens": 10, "cache_read_input_tokens": 300, "cache_creation_input_tokens": null, "output_tokens": 5});
        always(Response::new(200, json!({"content": content, "stop_reason": stop, "usage": usage})))
    };
    let config = |mock: &Mock| {
        mock.config().replace("openai", "anthropic")
            + "api_key_env = 'MY_KEY'\nextra_body.output_config.effort = 'low'"
    };
    let mock = message("end_turn");
    let sandbox = project(&config(&mock), 1);
    run(&mut command(&sandbox)).exits(0);
    let request = &mock.received()[0];
    assert_eq!((request.path.as_str(), request.header("x-api-key")), ("/v1/messages", Some(KEY)));
    assert!(request.header("anthropic-version").is_some() && request.body["max_tokens"].is_u64());
    let output = &request.body["output_config"];
    assert_eq!(
        [&output["effort"], &output["format"]["schema"]["type"], &vote(&sandbox)["usage"]["input_tokens"]],
        [&json!("low"), &json!("object"), &json!(310)]
    );
    for stop in ["max_tokens", "refusal", "tool_use", "pause_turn", "schema_enforcement_failed"] {
        judge(&config(&message(stop)), 1).exits(3);
    }
}

#[test]
fn ollama_is_told_not_to_cut_the_prompt() {
    let chat = |reason: &str| {
        always(Response::new(200, json!({"message": {"content": PASS}, "done": true, "done_reason": reason})))
    };
    let config = |mock: &Mock| {
        mock.config().replace("openai", "ollama").replace("/v1", "") + "extra_body.options.num_ctx = 16384"
    };
    let mock = chat("stop");
    judge(&config(&mock), 1).exits(0);
    let request = &mock.received()[0];
    assert_eq!(
        (request.path.as_str(), &request.body["options"]),
        ("/api/chat", &json!({"num_predict": 4096, "num_ctx": 16384}))
    );
    assert!(
        ["stream", "truncate", "shift"].iter().all(|flag| request.body[flag] == false)
            && request.body["format"].is_object()
    );
    judge(&config(&chat("length")), 1).exits(3);
}

#[test]
#[cfg(unix)]
fn a_command_is_a_judge_only_when_it_succeeds() {
    let config = |script: &str| {
        format!(
            "[judge]\nprovider = 'command'\ntimeout_seconds = 2\ncommand = ['sh', '-c', {}]",
            json!(script)
        )
    };
    let sandbox = project(&config(&format!("cat > prompt.txt; echo '{PASS}'")), 1);
    run(&mut command(&sandbox)).exits(0);
    assert!(sandbox.read("prompt.txt").contains("\nclaim 0.\n"));
    judge(&config(&format!("echo '{PASS}'; echo broken >&2; exit 1")), 1).exits(3).says("broken");
    judge(&config(&format!("echo '{PASS}'; sleep 600")), 1).exits(3).says("no answer within");
    judge("[judge]\nprovider = 'command'\ncommand = ['./no-such-program']", 1).exits(3).says("unavailable");
}

#[test]
fn a_bad_configuration_is_refused_with_its_line() {
    for (config, problem) in [
        ("[judge]\napi_key = 'sk-test-pasted'", ":2: unknown field `api_key`"),
        ("[judge]\nprovider = 'gpt'", ":2: unknown variant `gpt`"),
        ("\n[judge]\nprovider = 'openai'", ":3: provider \"openai\" needs a model"),
        ("[judge]\nmodel = 'm'", ":2: `model` does not apply"),
        (
            "[judges.a]\nprovider = 'ollama'\nmodel = 'm'\napi_key_env = 'sk-test-pasted'",
            ":4: `api_key_env` takes the name",
        ),
        ("[judge]\nprovider = 'ollama'\nmodel = 'm'\nbase_url = '127.0.0.1:1'", ":4: `base_url` must start"),
        (
            "[judge]\nprovider = 'ollama'\nmodel = 'm'\nextra_body.tools = []",
            ":4: `extra_body` may not set `tools`",
        ),
        ("[judge]\nconcurrency = 0", ":2: invalid value"),
        ("[budget]\nmax_cost = -1", ":2: expected a number"),
        ("[trust]\nkeys = [\n'abc']", ":3: not an Ed25519 public key"),
    ] {
        judge(config, 1).exits(2).says(&format!("phionyx-eval.toml{problem}")).never_says("sk-test");
    }
    run(command(&project("", 1)).env("PHIONYX_EVAL_MODE", "record"))
        .exits(2)
        .says("auto, replay, refresh or live");
    run(command(&project("", 1)).env("PHIONYX_EVAL_RUN", "../up")).exits(2).says("cannot name a folder");
}

#[test]
fn the_embedded_judge_says_how_to_judge_other_rubrics() {
    let sandbox = Sandbox::new();
    let arguments = ["judge", "--rubric", "Is it polite?", "--claim", "Thanks!"];
    run(sandbox.command(env!("CARGO_BIN_EXE_phionyx-eval")).args(arguments))
        .exits(3)
        .says("unavailable")
        .says("provider = \"openai\"");
}
