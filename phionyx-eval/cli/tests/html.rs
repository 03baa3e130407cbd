//! The HTML report in headless Chromium, found on `PATH` or named by `CHROMIUM`.

mod runs;

use runs::{HOSTILE, Project};
use testkit::{Value, json, run};

const HELPERS: &str = r##"
const all = (selector) => [...document.querySelectorAll(selector)];
const text = (selector) => document.querySelector(selector).textContent;
const search = (words) => { all("#search")[0].value = words; all("#search")[0].dispatchEvent(new Event("input")); };
const press = (key) => document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
const unfold = () => all(".fold").forEach((fold) => fold.dispatchEvent(new Event("toggle")));
"##;

/// Opens the latest run's page, `width` pixels wide, and gives what the JavaScript in `body` returns.
fn in_browser(project: &Project, width: u32, body: &str) -> Value {
    project.run("report --out page.html").says("Wrote");
    let probe = format!(
        "<script>{{ {HELPERS} let result; try {{ result = (() => {{ {body} }})(); }} catch (error) {{ result = error.stack; }}\n\
         const bytes = new TextEncoder().encode(JSON.stringify(result));\n\
         document.documentElement.replaceChildren(`RESULT[${{bytes}}]`); }}</script></body>"
    );
    project.sandbox.write("page.html", &project.sandbox.read("page.html").replace("</body>", &probe));
    let mut chromium =
        project.sandbox.command(std::env::var_os("CHROMIUM").unwrap_or_else(|| "chromium".into()));
    let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
        --disable-component-update --disable-sync --dump-dom";
    chromium.args(flags.split(' ')).args(is_root(project).then_some("--no-sandbox"));
    chromium.arg(format!("--user-data-dir={}", project.sandbox.path("browser").display()));
    let page = run(chromium.arg(format!("--window-size={width},900")).arg(project.sandbox.path("page.html")))
        .exits(0);
    let bytes = page.stdout.split_once("RESULT").unwrap().1.split_once('<').unwrap().0;
    serde_json::from_slice(&serde_json::from_str::<Vec<u8>>(bytes).unwrap()).unwrap()
}

/// Chromium refuses to start as root with its sandbox on.
#[cfg(unix)]
fn is_root(project: &Project) -> bool {
    std::os::unix::fs::MetadataExt::uid(&project.sandbox.path("").metadata().unwrap()) == 0
}

#[cfg(not(unix))]
fn is_root(_: &Project) -> bool {
    false
}

fn mixed() -> Project {
    let project = Project::new();
    run(&mut project.judging("run", "a.jsonl", &[("fine", "All is well.")]));
    project.judge("run", &[("good", "A needle."), ("bad", "FALSE"), ("odd", "GARBLE")]);
    project
}

#[test]
#[ignore = "needs Chromium"]
fn it_opens_on_what_is_red_and_shows_the_whole_case() {
    let project = mixed();
    let seen = in_browser(
        &project,
        1400,
        r##"unfold();
        return { chain: text(".chain strong"), open: all(".test").map((test) => test.open), selected: text("[aria-current] .id"),
            dots: all(".test:first-child circle").length, threshold: text(".plot .limit"), parts: all("#detail h3").map((h) => h.textContent),
            texts: all("#detail pre").map((pre) => pre.textContent), requests: performance.getEntriesByType("resource").length };"##,
    );
    let sent =
        project.mock.received().into_iter().find(|request| request.prompt().contains("FALSE")).unwrap();
    let reply = &sent.scored(0.0).body["choices"][0]["message"]["content"];
    let expected = json!({
        "chain": "✓ Chain verified", "open": [true, false], "selected": "bad", "dots": 2, "threshold": "0.7",
        "parts": ["Claim", "Rationale", "Evidence", "Criteria", "Next"],
        "texts": ["The log of FALSE", sent.prompt(), reply], "requests": 0,
    });
    assert_eq!(seen, expected);
}

#[test]
#[ignore = "needs Chromium"]
fn search_filters_and_keys_work() {
    let seen = in_browser(
        &mixed(),
        1400,
        r##"const ids = () => all(".case .id").map((id) => id.textContent);
        press("j"); const next = text("#detail h2 span:last-child");
        press("/"); const focus = document.activeElement.id;
        search("LOG needle"); const found = ids();
        search("no such words"); const none = text(".empty");
        search(""); all(".chip").find((chip) => chip.textContent.startsWith("error")).click();
        return [next, focus, found, none, ids()];"##,
    );
    assert_eq!(seen, json!(["odd", "search", ["good"], "No case matches.", ["odd"]]));
}

#[test]
#[ignore = "needs Chromium"]
fn hostile_text_runs_nothing_and_a_narrow_page_does_not_overflow() {
    let project = Project::new();
    project.judge("run", &[(HOSTILE, &format!("FALSE {HOSTILE}{}", "w".repeat(300)))]);
    let seen = in_browser(
        &project,
        500,
        r##"unfold(); const page = document.documentElement;
        return [document.title.startsWith("red"), all("main script").length, text(".claim").slice(0, 36),
            page.scrollWidth <= page.clientWidth, all("[aria-current] + #detail").length];"##,
    );
    assert_eq!(seen, json!([true, 0, r"FALSE \u{1b}[31m\u{0}]]></pre></scri", true, 1]));
}

#[test]
#[ignore = "needs Chromium"]
fn nothing_from_a_broken_chain_is_green() {
    let project = mixed();
    project.edit_chain("run", |chain| chain.replace("All is well", "All is swell"));
    let seen = in_browser(
        &project,
        1400,
        r#"return [text("[role=alert] strong"), all(".good").length, text(".case .badge")];"#,
    );
    assert_eq!(seen, json!(["✕ Verification failed", 0, "pass?"]));
}

#[test]
#[ignore = "needs Chromium"]
fn ten_thousand_cases_make_a_small_document_that_searches_quickly() {
    let project = Project::new();
    let cases: Vec<_> = (0..10_000).map(|id| (format!("id-{id}-"), ["FALSE", "Fine."][id % 2])).collect();
    project.judge("run", &cases);
    let seen = in_browser(
        &project,
        1400,
        r##"const start = performance.now(); search("id-9999-"); const found = text("#found"); search("fine");
        document.body.offsetHeight;
        return { found, nodes: all("*").length, milliseconds: performance.now() - start };"##,
    );
    assert_eq!(seen["found"], "1 case in 1 test");
    assert!(
        seen["nodes"].as_u64().unwrap() < 500 && seen["milliseconds"].as_f64().unwrap() < 2000.0,
        "{seen}"
    );
}
