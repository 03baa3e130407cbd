//! The annotated function: its signature, and the attributes that follow ours.

use proc_macro2::{Span, TokenStream, TokenTree};
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Error, FnArg, Result, ReturnType, Signature, Visibility};

use crate::arguments::Arguments;

pub struct Function {
    pub attributes: Vec<Attribute>,
    pub visibility: Visibility,
    pub signature: Signature,
    /// Left unparsed, so that a half-typed statement does not stop the editor's completion.
    pub body: TokenStream,
}

impl Parse for Function {
    fn parse(input: ParseStream) -> Result<Self> {
        let (attributes, visibility) = (input.call(Attribute::parse_outer)?, input.parse()?);
        let misplaced = |_| {
            Error::new(
                Span::call_site(),
                "`#[judged]` goes on a function that returns a claim and its evidence",
            )
        };
        Ok(Self {
            attributes,
            visibility,
            signature: input.parse().map_err(misplaced)?,
            body: input.parse()?,
        })
    }
}

fn is_named(attribute: &Attribute, names: &[&str]) -> bool {
    attribute.path().segments.last().is_some_and(|last| names.iter().any(|name| last.ident == name))
}

/// `#[should_panic]`, or test-case's `=> panics`, which becomes one.
fn expects_panic(attribute: &Attribute) -> bool {
    let arguments =
        attribute.meta.require_list().ok().filter(|_| is_named(attribute, &["test_case", "test_matrix"]));
    let mut tokens = arguments.into_iter().flat_map(|list| list.tokens.clone());
    is_named(attribute, &["should_panic"])
        || tokens.any(|token| matches!(token, TokenTree::Ident(word) if word == "panics"))
}

impl Function {
    fn attribute(&self, names: &[&str]) -> Option<&Attribute> {
        self.attributes.iter().find(|attribute| is_named(attribute, names))
    }

    /// Whether an attribute that follows will make this a test.
    pub fn has_test_attribute(&self) -> bool {
        self.attribute(&["test", "rstest", "test_case", "test_matrix"]).is_some()
    }

    /// Whether an attribute such as `#[tokio::test]` will run this as an async function.
    pub fn has_runtime(&self) -> bool {
        self.attributes.iter().any(|attribute| {
            let segments = &attribute.path().segments;
            is_named(attribute, &["test"])
                && segments.len() > 1
                && segments[0].ident != "core"
                && segments[0].ident != "std"
        })
    }

    /// The place of the parameter that takes a row of `cases`: the first that has no attribute.
    pub fn row_parameter(&self) -> Option<usize> {
        self.signature
            .inputs
            .iter()
            .position(|input| matches!(input, FnArg::Typed(typed) if typed.attrs.is_empty()))
    }

    pub fn check(&self, arguments: &Arguments) -> Result<()> {
        let Signature { ident, inputs, output, .. } = &self.signature;
        if let Some(attribute) = self.attributes.iter().find(|attribute| expects_panic(attribute)) {
            let problem = "expecting a panic would also pass when the judge is down; remove it and write `expect = \"fail\"`";
            return Err(Error::new_spanned(attribute, problem));
        }
        if let Some(attribute) = self.attribute(&["judged"]) {
            return Err(Error::new_spanned(
                attribute,
                "`#[judged]` is given twice; write one function for each rubric",
            ));
        }
        // Below `#[rstest]` we are handed one generated `case_N`, and the other cases would pass unjudged.
        let name = ident.to_string();
        let generated = name
            .strip_prefix("case_")
            .is_some_and(|rest| rest.starts_with(|first: char| first.is_ascii_digit()));
        if generated
            && self.attribute(&["test"]).is_some()
            && ident.span().source_text().is_none_or(|written| written != name)
        {
            return Err(Error::new(
                Span::call_site(),
                "`#[judged]` must be the first attribute; move it above `#[rstest]`",
            ));
        }
        if let Some(receiver) = self.signature.receiver() {
            return Err(Error::new_spanned(receiver, "a test takes no `self`; make it a free function"));
        }
        let cases = arguments.get("cases");
        if let (Some(cases), None) = (cases, self.row_parameter()) {
            let problem = format!(
                "`cases` gives the function one row at a time; write `fn {ident}(row: Row)`, where `Row` is `Deserialize`"
            );
            return Err(Error::new_spanned(&cases.key, problem));
        }
        let supplied = self.attribute(&["rstest", "test_case", "test_matrix"]).is_some();
        if let Some(extra) = inputs.iter().nth(usize::from(cases.is_some())).filter(|_| !supplied) {
            let problem = match cases {
                Some(_) => "`cases` fills only one parameter; put the columns in one `Deserialize` struct",
                None => {
                    "nothing fills this parameter; add `cases = \"...\"`, or put `#[rstest]` or `#[test_case]` below `#[judged]`"
                }
            };
            return Err(Error::new_spanned(extra, problem));
        }
        if matches!(output, ReturnType::Default) {
            return Err(Error::new_spanned(
                ident,
                "a judged test returns what is judged; write `-> (String, String)` for the claim and the evidence, or `-> Case`",
            ));
        }
        Ok(())
    }
}
