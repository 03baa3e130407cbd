//! Parsing and checking the attribute's arguments. A literal is checked here; any other expression is
//! checked when the test runs.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::{Error, Expr, ExprLit, Ident, Lit, LitStr, Path, Result, Token, UnOp};

use crate::rubric;

const KEYS: [&str; 16] = [
    "rubric",
    "threshold",
    "expect",
    "allow_uncertain",
    "cases",
    "concurrency",
    "min_pass_rate",
    "repeat",
    "min_passes",
    "samples",
    "judge",
    "client",
    "include_transcript",
    "snapshot",
    "live",
    "crate",
];

pub struct Arguments {
    /// The path of `phionyx_eval_test`.
    pub runtime: TokenStream,
    pub settings: Vec<Setting>,
}

/// One argument. It becomes a call of the runtime's method of the same name.
pub struct Setting {
    pub key: Ident,
    pub value: Value,
}

pub enum Value {
    /// Passed on as it is.
    Tokens(TokenStream),
    /// A literal count, kept so that two can be compared.
    Count(u32, Span),
    /// `snapshot`, and whether it keeps only verdicts.
    Snapshot { verdicts_only: bool },
}

impl Arguments {
    pub fn parse(tokens: TokenStream) -> Result<Self> {
        let mut arguments = Self { runtime: quote!(::phionyx_eval_test), settings: Vec::new() };
        (|input: ParseStream| arguments.read(input)).parse2(tokens)?;
        arguments.check_together()?;
        Ok(arguments)
    }

    pub fn get(&self, key: &str) -> Option<&Setting> {
        self.settings.iter().find(|setting| setting.key == key)
    }

    fn read(&mut self, input: ParseStream) -> Result<()> {
        let mut seen = Vec::new();
        while !input.is_empty() {
            let unnamed =
                |error: Error| Error::new(error.span(), "arguments are named; write `rubric = \"...\"`");
            let key = Ident::parse_any(input).map_err(unnamed)?;
            let value = input.parse::<Option<Token![=]>>()?.map(|_| input.parse::<Expr>()).transpose()?;
            if seen.contains(&key) {
                return Err(Error::new_spanned(&key, format!("`{key}` is given twice; remove one")));
            }
            seen.push(key.clone());
            if key == "crate" {
                let problem = "write `crate = \"path::to::phionyx_eval_test\"`";
                let path = value.as_ref().and_then(text).ok_or_else(|| Error::new_spanned(&key, problem))?;
                self.runtime = path.parse::<Path>()?.into_token_stream();
            } else if let Some(value) = read_value(&key, value)? {
                self.settings.push(Setting { key, value });
            }
            if !input.is_empty() {
                input
                    .parse::<Token![,]>()
                    .map_err(|error| Error::new(error.span(), "expected `=` and a value, or `,`"))?;
            }
        }
        Ok(())
    }

    fn check_together(&self) -> Result<()> {
        let refuse = |setting: &Setting, problem: &str| Err(Error::new_spanned(&setting.key, problem));
        if self.get("rubric").is_none() {
            return Err(Error::new(
                Span::call_site(),
                "a rubric is required; write `#[judged(rubric = \"grounded\")]`",
            ));
        }
        if let (Some(client), Some(_)) = (self.get("client"), self.get("judge")) {
            return refuse(client, "`client` and `judge` both say who judges; keep one");
        }
        if let (Some(concurrency), None, None) =
            (self.get("concurrency"), self.get("cases"), self.get("repeat"))
        {
            return refuse(
                concurrency,
                "`concurrency` limits bodies running at once; add `cases` or `repeat`, or remove it",
            );
        }
        match (self.get("min_passes"), self.get("repeat").map(|repeat| &repeat.value)) {
            (Some(min_passes), None) => {
                refuse(min_passes, "`min_passes` counts repeats; add `repeat = 5`, or use `min_pass_rate`")
            }
            (Some(Setting { value: Value::Count(passes, span), .. }), Some(Value::Count(repeat, _)))
                if passes > repeat =>
            {
                Err(Error::new(
                    *span,
                    format!("{passes} passes cannot come from {repeat} runs; write at most {repeat}"),
                ))
            }
            _ => Ok(()),
        }
    }
}

/// The argument's value; `None` for a flag that is turned off.
fn read_value(key: &Ident, value: Option<Expr>) -> Result<Option<Value>> {
    let name = key.to_string();
    let wrong = |example: &str| {
        let place = value.as_ref().map_or_else(|| key.to_token_stream(), ToTokens::to_token_stream);
        Error::new_spanned(place, format!("`{name}` takes {example}"))
    };
    let tokens = |tokens: TokenStream| Ok(Some(Value::Tokens(tokens)));
    let flag = match value.as_ref().map(literal) {
        None => Some(true),
        Some(Some(Lit::Bool(flag))) => Some(flag.value),
        Some(_) => None,
    };
    let word = value.as_ref().and_then(text).map(LitStr::value);
    let expression = value.as_ref().filter(|value| literal(value).is_none());
    match name.as_str() {
        "allow_uncertain" | "include_transcript" | "live" => {
            Ok(flag.ok_or_else(|| wrong("no value; write it alone"))?.then(|| Value::Tokens(quote!())))
        }
        "snapshot" => match (flag, word.as_deref()) {
            (Some(on), _) => Ok(on.then_some(Value::Snapshot { verdicts_only: false })),
            (_, Some("verdict")) => Ok(Some(Value::Snapshot { verdicts_only: true })),
            _ => Err(wrong("no value, or \"verdict\"")),
        },
        "expect" => match word.as_deref() {
            Some("pass") => Ok(None),
            Some("fail") => tokens(quote!()),
            _ => Err(wrong("\"pass\" or \"fail\"")),
        },
        "rubric" => match (value.as_ref().and_then(text), expression) {
            (Some(spec), _) => rubric::check(spec).and(tokens(quote!(#spec))),
            (_, Some(expression)) => tokens(quote!(#expression)),
            _ => Err(wrong(
                "a name such as \"grounded\", a .toml path, a sentence, or an expression giving a `Rubric`",
            )),
        },
        "cases" if expression.is_some() || word.is_some_and(|path| !path.trim().is_empty()) => {
            tokens(quote!(#value))
        }
        "cases" => Err(wrong("a path from the package, such as \"tests/cases.jsonl\"")),
        "client" if expression.is_some() => tokens(quote!(#value)),
        "client" => {
            Err(wrong("an expression giving an `LlmClient`; for a configured judge write `judge = \"name\"`"))
        }
        "judge" => match &value {
            Some(Expr::Array(list))
                if !list.elems.is_empty() && list.elems.iter().all(|name| text(name).is_some()) =>
            {
                tokens(quote!(&#list))
            }
            Some(name) if text(name).is_some() => tokens(quote!(&[#name])),
            _ => Err(wrong("a name from phionyx-eval.toml, or a list such as [\"fast\", \"strict\"]")),
        },
        "threshold" | "min_pass_rate" => match value.as_ref().and_then(number) {
            Some(share) if (0.0..=1.0).contains(&share) && (share > 0.0 || name == "threshold") => {
                tokens(quote!(#share))
            }
            None if expression.is_some() => tokens(quote!(#value)),
            _ if name == "threshold" => Err(wrong("a number from 0 to 1, such as 0.8")),
            _ => Err(wrong("a number above 0 and at most 1, such as 0.9")),
        },
        "concurrency" | "repeat" | "min_passes" | "samples" => match value.as_ref().and_then(number) {
            Some(count) if (1.0..=1e6).contains(&count) && count.fract() == 0.0 => {
                Ok(Some(Value::Count(count as u32, syn::spanned::Spanned::span(&value))))
            }
            None if expression.is_some() => tokens(quote!(#value)),
            _ => Err(wrong("a whole number from 1 to 1000000")),
        },
        _ => {
            let hint = rubric::nearest(&name, &KEYS)
                .map(|key| format!("did you mean `{key}`? "))
                .unwrap_or_default();
            Err(Error::new_spanned(
                key,
                format!("unknown argument `{name}`; {hint}the arguments are {}", KEYS.join(", ")),
            ))
        }
    }
}

fn literal(expression: &Expr) -> Option<&Lit> {
    match expression {
        Expr::Lit(ExprLit { lit, .. }) => Some(lit),
        // What a `macro_rules!` passes in arrives in an invisible group.
        Expr::Group(group) => literal(&group.expr),
        _ => None,
    }
}

fn text(expression: &Expr) -> Option<&LitStr> {
    if let Lit::Str(text) = literal(expression)? { Some(text) } else { None }
}

fn number(expression: &Expr) -> Option<f64> {
    match (expression, literal(expression)) {
        (_, Some(Lit::Int(whole))) => whole.base10_parse().ok(),
        (_, Some(Lit::Float(float))) => float.base10_parse().ok(),
        (Expr::Unary(unary), _) if matches!(unary.op, UnOp::Neg(_)) => {
            number(&unary.expr).map(|value| -value)
        }
        _ => None,
    }
}
