//! Each shape of export is recognised, counted and given back. Anything else is refused by name.

use phionyx_eval::ImportWarning;

use crate::{import, json, refusal};

#[test]
fn every_json_shape_is_counted_and_exported_as_it_came() {
    let span = r#"{"id":"a","traceId":"t","type":"SPAN","parentObservationId":""}"#;
    let tool = r#"{"id":"b","traceId":"t","type":"TOOL","parentObservationId":"a"}"#;
    let score = r#"{"id":"s","traceId":"t","dataType":"NUMERIC","value":0.10}"#;
    let root = r#"{"id":"r","run_type":"chain","parent_run_id":null}"#;
    let child = r#"{"id":"c","run_type":"tool","parent_run_id":"r"}"#;
    let shapes = [
        (r#"{"id":"t","observations":[SPAN,TOOL],"scores":[SCORE]}"#, (1, 2)),
        (r#"{"traces":[{"id":"t","observations":[SPAN]},{"id":"u","observations":[]}]}"#, (2, 1)),
        (
            r#"{"id":"t","user_id":"u","observations":[{"id":"a","start_time":"2026-05-19 13:18:53+00:00"}]}"#,
            (1, 1),
        ),
        (r#"{"data":[{"id":"t","observations":["a"]}],"meta":{"page":1},"_deprecation":{}}"#, (1, 0)),
        (r#"{"data":[TOOL,SPAN],"meta":{}}"#, (1, 2)),
        (
            r#"[{"data":[TOOL],"meta":{"cursor":"x"}},{"data":[SPAN],"meta":{"cursor":"y"}},{"data":[]}]"#,
            (1, 2),
        ),
        (r#"{"trace":{"id":"t","observations":[SPAN,TOOL]},"observations":[SPAN,TOOL]}"#, (1, 2)),
        (r#"{"trace":{"id":"t"},"observations":[{"id":"a"},{"id":"b"}]}"#, (1, 2)),
        (r#"{"observations":[SPAN,TOOL],"scores":[SCORE]}"#, (1, 2)),
        (r#"[{"id":"t","name":"chat","timestamp":"2026-01-01T00:00:00Z","accuracy":1}]"#, (1, 0)),
        (r#"[SCORE,SPAN,{"id":"a","trace_id":"u","type":"SPAN","provided_model_name":"m"}]"#, (2, 2)),
        (r#"[{"id":"a","startTime":"","depth":0},{"id":"b","startTime":"","depth":1}]"#, (1, 2)),
        (r#"[CHILD,ROOT,{"id":"other","run_type":"llm","end_time":"None"}]"#, (2, 3)),
        (r#"{"child_runs":[{"id":"c","child_runs":[{"id":"d","child_runs":null}]}],"id":"r"}"#, (1, 3)),
        (r#"{"runs":[CHILD,ROOT],"cursors":{"next":null}}"#, (1, 2)),
        (r#"{"items":[{"id":"c","parent_run_ids":["r"]},{"id":"r"}],"next_cursor":null}"#, (1, 2)),
        (r#"{"items":[{"root_run":ROOT,"trace_aggregates":{"total_tokens":3}}]}"#, (1, 1)),
        (
            r#"{"trace_id":"r","run_count":2,"runs":[{"run_id":"r"},{"run_id":"c","parent_run_id":"r"}]}"#,
            (1, 2),
        ),
        (r#"{"post":[ROOT,CHILD],"patch":[{"id":"c","outputs":{"a":1}}]}"#, (1, 2)),
        (r#"[{"id":1,"run_type":null},{"id":2,"parent_run_id":1,"data":[{"id":3}]}]"#, (1, 2)),
    ];
    for (shape, counts) in shapes {
        let text = (shape.replace("[SPAN", &format!("[{span}")).replace(",SPAN", &format!(",{span}")))
            .replace("[TOOL", &format!("[{tool}"))
            .replace(",TOOL", &format!(",{tool}"))
            .replace("SCORE", score)
            .replace("ROOT", root)
            .replace("CHILD", child);
        let imported = import(&[&text]);
        assert_eq!(imported.counts(), counts, "{shape}");
        imported.assert_exports(&text);
        assert_eq!(import(&[imported.export()]).counts(), counts, "{shape}");
    }
}

#[test]
fn numbers_nulls_and_odd_text_survive() {
    let text = r#"{"id":"t","input":[123456789012345678901234567890,1.10,1E+2,-0,0.1234567890123456789012],
        "output":null,"n\u0061me":"\u0000\u007f é 😀 \"}]\\","big":{"x":18446744073709551616,"y":null},
        "userId":"a","user_id":"b","observations":[{"id":"a","type":"trace_root"},{"id":"b","type":7}]}"#;
    import(&[text]).assert_exports(text);
}

#[test]
fn snake_case_fields_have_the_usual_places() {
    let row = r#"{"id":"a","trace_id":"t","start_time":"2026-05-19 13:18:53.751000+00:00","parent_observation_id":"p"}"#;
    let envelope = import(&[row]).envelopes.remove(1);
    assert_eq!(envelope["record"]["parent_observation_id"], "p".into());
    assert_eq!(envelope["subject"]["timestamp_utc"], "2026-05-19 13:18:53.751000+00:00".into());
    assert_eq!(envelope["subject"]["metadata"]["imported_extras"], json(r#"{"trace_id":"t"}"#));
}

#[test]
fn tables_are_read_in_both_dialects_and_with_tabs() {
    let plain = "id,traceId,type,input\n\"a\",\"t\",\"SPAN\",\"one\ntwo, \"\"three\"\"\"\n";
    let encoded = "id,traceId,type,input\n\"\"\"a\"\"\",\"\"\"t\"\"\",\"\"\"SPAN\"\"\",\"\"\"one\\ntwo, \\\"\"three\\\"\"\"\"\"\n";
    let tabs = "\u{feff}id\ttraceId\ttype\tinput\r\na\tt\tSPAN\t\"one\r\ntwo, \"\"three\"\"\"\r\n";
    for table in [plain, encoded, tabs] {
        import(&[table])
            .assert_exports(r#"{"id":"a","traceId":"t","type":"SPAN","input":"one\ntwo, \"three\""}"#);
    }
}

#[test]
fn a_table_from_a_spreadsheet_keeps_its_tree_and_its_dates_are_not_guessed() {
    let imported =
        import(&["ID;Trace ID;Parent Observation Id;Start Time\na;t;;2026-01-02 03:04\nb;t;a;01/02/2026\n"]);
    assert_eq!(imported.order(), "t a b");
    assert_eq!(imported.envelopes[2]["record"]["parent_observation_id"], "a".into());
    assert_eq!(imported.summary.warnings[0], ImportWarning::UnreadableTimes { steps: vec!["b".into()] });
}

#[test]
fn a_trace_may_span_files_of_different_shapes() {
    let imported = import(&[
        "id,traceId,type,parentObservationId\nb,t,TOOL,a\n",
        r#"{"data":[{"id":"s","traceId":"t","dataType":"BOOLEAN","value":1}]}"#,
        r#"{"data":[{"id":"t","name":"chat","observations":["a","b"]}]}"#,
        "\u{feff}{\"id\":\"a\",\"traceId\":\"t\",\"input\":1,\"output\":2}\r\n",
    ]);
    assert_eq!((imported.order().as_str(), imported.summary.added_roots), ("t b a", 0));
    assert_eq!(imported.summary.warnings, []);
}

#[test]
fn what_an_export_lacks_is_reported() {
    let ids = |id: &str| vec![id.to_owned()];
    let bare = import(&[r#"{"id":"t","input":"q","output":"a","observations":[{"id":"a"}]}"#]);
    let expected =
        [ImportWarning::NoInputs { traces: ids("t") }, ImportWarning::NoOutputs { traces: ids("t") }];
    assert_eq!(bare.summary.warnings, expected);

    let listed = import(&[r#"{"id":"t","input":"q","output":"a","observations":["a"]}"#]);
    let expected =
        [ImportWarning::MissingSteps { steps: ids("a") }, ImportWarning::NoSteps { traces: ids("t") }];
    assert_eq!(listed.summary.warnings, expected);

    let with_empty = import(&[r#"{"id":"r","inputs":1,"outputs":2}"#, "\n"]);
    assert!(
        matches!(&with_empty.summary.warnings[..], [ImportWarning::EmptyFile { file }] if file.ends_with("file-2"))
    );
}

#[test]
fn further_pages_are_reported_until_all_are_given() {
    let pairs = [
        (r#"{"data":[A],"meta":{"cursor":"x"}}"#, r#"{"data":[],"meta":{}}"#),
        (r#"{"runs":[A],"cursors":{"next":"x"}}"#, r#"{"runs":[B],"cursors":{"next":null}}"#),
        (r#"{"items":[A],"next_cursor":"x"}"#, r#"{"items":[B]}"#),
        (
            r#"{"data":[A],"meta":{"page":1,"totalItems":2}}"#,
            r#"{"data":[B],"meta":{"page":2,"totalItems":2}}"#,
        ),
    ];
    let page =
        |text: &str| text.replace('A', r#"{"id":"a","inputs":1}"#).replace('B', r#"{"id":"b","inputs":1}"#);
    let about_pages = |warning: &ImportWarning| warning.to_string().contains("further pages");
    for (first, last) in pairs {
        assert!(import(&[page(first), page(first)]).warns(about_pages).is_some(), "{first}");
        assert_eq!(import(&[page(last), page(first)]).warns(about_pages), None, "{first}");
    }
}

#[test]
fn bad_input_is_refused_with_its_cause_and_line() {
    let run = r#"{"id":"r","run_type":"llm"}"#;
    let deep = format!(r#"{{"id":"r","inputs":1,"x":{}{}}}"#, "[".repeat(254), "]".repeat(254));
    let inputs: [(&[u8], &str); 21] = [
        (br#"{"resourceSpans":[]}"#, "OTLP"),
        (br#"[{"batches":[]}]"#, "OTLP"),
        (b"\x0a\xff\x01\x0a\x30\x0a\x16\x0a\x0cservice.name\x12\x06", "OTLP"),
        (b"PAR1\x15\x04", "Parquet is not supported"),
        (b"\x1f\x8b\x08", "gzip"),
        (b"{\"id\":\"caf\xe9\"}", "not UTF-8"),
        (b"", "no traces, observations or runs"),
        (br#"{"data":[],"meta":{}}"#, "no traces, observations or runs"),
        (b"just some words", "neither JSON nor a CSV"),
        (br#"{"message":"Unauthorized"}"#, "It has: message"),
        (br#"{"id":"1","claim":"a","evidence":"b"}"#, "not a Langfuse trace"),
        (br#"{"schema":"x","subject":{},"integrity":{}}"#, "a chain already"),
        (b"{\"runs\":[\n{\"name\":\"x\"}]}", "file-1:2: this run has no `id`"),
        (b"id,traceId,input\na,t,\"x\ny\"\n,t,z\n", "file-1:4: this observation has no `id`"),
        (
            b"{\"runs\":[{\"id\":\"a\"},\n7]}",
            "file-1:2: expected a trace, an observation or a run, and found 7",
        ),
        (b"{\"id\":\"a\",\"inputs\":1}\n{\"id\":\"b\",\"inputs\":\"cut", "file-1:2: the JSON ends"),
        (b"{\"id\":\"a\",\n\"inputs\":{\"x\":NaN}}", "file-1:2: NaN and Infinity are not JSON"),
        (br#"{"runs":[{"id":"a"} {"id":"b"}]}"#, "expected `,` or `]`"),
        (br#"{"id":"a","inputs":1,"inputs":2}"#, "duplicate JSON key"),
        (br#"{"runs":[{"id":"a"}],"runs":[]}"#, "duplicate JSON key"),
        (deep.as_bytes(), "nested past the limit"),
    ];
    for (input, cause) in inputs {
        let message = refusal(&[input]);
        assert!(message.contains(cause), "expected {cause:?} in: {message}");
    }
    assert!(refusal(&[run, r#"{"id":"t","observations":[]}"#]).contains("a chain of their own"));
}
