//! The `#[judged]` attribute. Depend on `phionyx-eval-test`, which re-exports it and holds all that
//! the expansion calls.

mod arguments;
mod expand;
mod function;
mod rubric;

use proc_macro::TokenStream;

/// Makes a function that returns a claim and its evidence into a test that a judge decides.
///
/// It goes first, on a sync or async function, and adds `#[test]` unless a test attribute follows. The
/// body returns `(claim, evidence)`, a `Case`, a `String` under a free-text rubric, a `Vec` of one of
/// these, or a `Result` of any.
///
/// | Argument | Meaning | Default |
/// |---|---|---|
/// | `rubric` | A built-in name, a `.toml` file, a sentence, or an expression giving a `Rubric` | required |
/// | `threshold` | Replaces the rubric's | |
/// | `expect` | `"pass"` or `"fail"`: the verdict that makes the test green | `"pass"` |
/// | `allow_uncertain` | A near miss counts as expected | off |
/// | `cases` | A JSONL, JSON or CSV file; the function takes one `Deserialize` row | |
/// | `concurrency` | Bodies running at once | 8 |
/// | `min_pass_rate` | The share of cases that must be as expected | 1.0 |
/// | `repeat`, `min_passes` | Runs of the body for each case, and how many must be as expected | 1, all |
/// | `samples` | Votes asked of each judge; the median decides | 1 |
/// | `judge` | A name from the configuration, or a list of names | the default judge |
/// | `client` | An expression giving an `LlmClient` | |
/// | `include_transcript` | Show the judge the case's transcript | off |
/// | `snapshot` | An insta snapshot; `snapshot = "verdict"` keeps only verdicts | off |
/// | `live` | Always call the judge, and record nothing | off |
/// | `crate` | The path of `phionyx_eval_test`, if it is renamed | |
#[proc_macro_attribute]
pub fn judged(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let function = match syn::parse::<function::Function>(item.clone()) {
        Ok(function) => function,
        Err(error) => return TokenStream::from_iter([error.into_compile_error().into(), item]),
    };
    let checked = arguments::Arguments::parse(arguments.into())
        .and_then(|arguments| function.check(&arguments).map(|()| arguments));
    match checked {
        Ok(arguments) => expand::test(&arguments, function),
        Err(error) => expand::fallback(error, function),
    }
    .into()
}
