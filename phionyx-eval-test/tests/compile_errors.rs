//! Each misuse of `#[judged]` gives one error, at the right place, that says what to write.

#[test]
fn misuses_are_compile_errors() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}

#[test]
fn the_macro_knows_the_librarys_built_in_rubrics() {
    let listed = std::fs::read_to_string("tests/ui/rubric.stderr").unwrap();
    for rubric in phionyx_eval_test::Rubric::all_built_in() {
        assert!(
            listed.contains(&format!(" {},", rubric.name())),
            "the macro does not list {}",
            rubric.name()
        );
    }
}
