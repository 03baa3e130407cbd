//! From an imported chain to cases.

use phionyx_eval::{Case, Json, Row, Rows};

use crate::{Imported, import, json};

const REFUND: &str = r#"{"id":"t","name":"refund","input":"Refund order 7","output":"Refunded 42.50.","observations":[
    {"id":"g","type":"GENERATION","input":[{"role":"user","content":"Say it."}],"output":"I am sure it worked."},
    {"id":"b","type":"TOOL","name":"refund","startTime":"2026-01-01T00:00:02Z","input":"{\"order\":7}","level":"ERROR","statusMessage":"card declined"},
    {"id":"s","type":"SPAN","output":"a span's own story"},
    {"id":"a","type":"RETRIEVER","name":"orders","startTime":"2026-01-01T00:00:01Z","output":"order 7: 42.50"}]}"#;

fn rows_of(imported: &Imported) -> Vec<Row> {
    Rows::open::<Case>(&imported.chain()).unwrap().map(Result::unwrap).collect()
}

/// The task, claim and evidence of the one trace in `text`.
fn texts(text: &str) -> [String; 3] {
    let [row] = &rows_of(&import(&[text]))[..] else { panic!("not one trace: {text}") };
    ["task", "claim", "evidence"].map(|column| row.fields[column].clone().into_text())
}

#[test]
fn the_evidence_is_the_tool_and_retriever_steps_in_time_order() {
    let evidence = "retriever orders\noutput: order 7: 42.50\n\n\
                    tool refund\ninput: {\n  \"order\": 7\n}\nerror: card declined";
    assert_eq!(texts(REFUND), ["Refund order 7", "Refunded 42.50.", evidence]);
}

#[test]
fn each_trace_is_a_row_that_names_its_first_envelope() {
    let imported = import(&[REFUND, r#"{"id":"a","traceId":"u"}"#]);
    let found: Vec<_> =
        rows_of(&imported).into_iter().map(|row| (row.id.unwrap(), row.source.unwrap())).collect();
    let hash = |at: usize| imported.envelopes[at]["integrity"]["current"].clone().into_text();
    assert_eq!(found, [("t".into(), hash(0)), ("u".into(), hash(5))]);
}

#[test]
fn chat_formats_are_reduced_to_the_question_and_the_answer() {
    let formats = [
        (r#"{"question":"Q"}"#, r#"{"output":"A"}"#),
        (r#""\"{\\\"input\\\":\\\"Q\\\"}\"""#, r#""\"A\"""#),
        (
            r#"{"messages":[{"role":"system","content":"S"},{"role":"user","content":"Q"}],"model":"m"}"#,
            r#"{"choices":[{"message":{"role":"assistant","content":"A"}}],"model":"m"}"#,
        ),
        (
            r#"{"messages":[[{"id":["langchain","HumanMessage"],"kwargs":{"content":"Q"}}]]}"#,
            r#"{"generations":[[{"text":"A"}]]}"#,
        ),
        (
            r#"{"messages":[["user","Q"]]}"#,
            r#"{"messages":[{"type":"human","content":"Q"},{"type":"tool","content":"T"},{"type":"ai","content":"A"}]}"#,
        ),
        (
            r#"[{"role":"user","content":[{"type":"text","text":"Q"},{"type":"image"}]}]"#,
            r#"{"type":"message","role":"assistant","content":[{"type":"thinking"},{"type":"text","text":"A"}]}"#,
        ),
    ];
    for (inputs, outputs) in formats {
        assert_eq!(texts(&format!(r#"{{"id":"r","inputs":{inputs},"outputs":{outputs}}}"#)), ["Q", "A", ""]);
    }
}

#[test]
fn a_trace_without_a_final_answer_has_no_claim() {
    let unanswered = [
        r#"{"id":"r","error":"boom","child_runs":[{"id":"m","run_type":"llm","outputs":{"text":"a draft"}}]}"#,
        r#"{"id":"r","run_type":"tool","outputs":{"output":"it would be its own evidence"}}"#,
        r#"{"id":"r","outputs":{"messages":[{"type":"ai","content":"Wait."},{"type":"tool","content":"T"}]}}"#,
        r#"{"id":"r","outputs":{"choices":[{"message":{"content":null,"tool_calls":[{}]}}]}}"#,
        r#"{"runs":[{"id":"r"},{"id":"o","trace_id":"r","parent_run_id":"gone","outputs":"an inner step"}]}"#,
    ];
    for trace in unanswered {
        assert_eq!(texts(trace)[1], "", "{trace}");
    }
}

#[test]
fn without_a_trace_record_the_outermost_step_that_ends_last_answers() {
    let stand_in = r#"[{"id":"t-t","traceId":"t","input":"Q"},{"id":"a","traceId":"t","parentObservationId":"t-t","input":"x","output":"A"}]"#;
    let rootless = r#"[{"id":"a","traceId":"t","parentObservationId":"gone","startTime":"2026-01-01T00:00:02Z","input":"x","output":"A"},
                       {"id":"b","traceId":"t","parentObservationId":"gone","startTime":"2026-01-01T00:00:01Z","input":"Q","output":"y"}]"#;
    for trace in [stand_in, rootless] {
        assert_eq!(texts(trace)[..2], ["Q", "A"], "{trace}");
    }
}

#[test]
fn plain_spans_stand_in_for_tools_unless_they_repeat_the_claim() {
    let trace = r#"{"id":"t","output":"It is \"4\".","observations":[
        {"id":"agent","type":"SPAN","output":"narration"},
        {"id":"model","type":"GENERATION","parentObservationId":"agent","output":"narration"},
        {"id":"add","type":"SPAN","name":"add","parentObservationId":"agent","input":"narration","output":4},
        {"id":"send","type":"SPAN","parentObservationId":"agent","output":{"sent":"It is \"4\"."}}]}"#;
    assert_eq!(texts(trace)[2], "span add\noutput: 4");
}

#[test]
fn a_tool_that_hands_in_the_answer_is_not_evidence_for_it() {
    let trace = r#"{"id":"r","outputs":"None found.","child_runs":[
        {"id":"a","run_type":"retriever","name":"search","outputs":{"output":[]}},
        {"id":"b","run_type":"tool","name":"hung"},
        {"id":"c","run_type":"tool","name":"final_answer","inputs":{"answer":"None found."},"outputs":{"output":"None found."}}]}"#;
    assert_eq!(texts(trace)[2], "retriever search\noutput: []\n\ntool hung\nno output was recorded");
}

#[test]
fn a_damaged_chain_is_not_a_case_file() {
    let imported = import(&[REFUND]);
    let (sandbox, whole) = (&imported.sandbox, imported.sandbox.read("chain.jsonl"));
    let without = |gone: usize| {
        whole
            .split_inclusive('\n')
            .enumerate()
            .filter(|(at, _)| *at != gone)
            .map(|(_, line)| line)
            .collect::<String>()
    };
    let refusal = || Rows::open::<Case>(&imported.chain()).err().expect("it should be refused").to_string();
    let damages = [
        (whole.replace("card declined", "card accepted"), "the envelope was changed"),
        (without(0), "dropped, repeated or moved"),
        (without(2), "dropped, repeated or moved"),
        (without(4), "the tail was cut"),
        (whole.clone() + "{", "longer than its head"),
    ];
    for (damaged, cause) in damages {
        sandbox.write("chain.jsonl", &damaged);
        assert!(refusal().contains(cause), "expected {cause:?} in: {}", refusal());
    }
    sandbox.write("chain.jsonl", &whole);
    std::fs::remove_file(sandbox.path("chain.head")).unwrap();
    assert!(refusal().contains("head file is missing"), "{}", refusal());
}

#[test]
fn any_intact_envelope_gives_a_case() {
    let step = &import(&[r#"{"id":"r","inputs":{"input":"2 + 2 = 4"},"outputs":{"output":"It is 4."}}"#])
        .envelopes[0];
    let case = Case::from_envelope(step).unwrap();
    assert_eq!((case.claim(), case.evidence()), ("It is 4.", "2 + 2 = 4"));

    let edited = json(&step.to_string().replace("It is 4.", "It is 5."));
    assert!(Case::from_envelope(&edited).unwrap_err().to_string().contains("was changed"));
    assert!(Case::from_envelope(&Json::Null).is_err());
}
