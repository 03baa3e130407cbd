//! The expansion: a description of the test, and one call into `phionyx-eval-test`.

use proc_macro2::{Literal, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, FnArg, Pat, PatType, ReturnType, Type};

use crate::arguments::{Arguments, Setting, Value};
use crate::function::Function;

pub fn test(arguments: &Arguments, mut function: Function) -> TokenStream {
    let runtime = &arguments.runtime;
    let own_attribute = (!function.has_test_attribute()).then(|| quote!(#[::core::prelude::v1::test]));
    let has_runtime = function.has_runtime();
    let row = arguments.get("cases").and(function.row_parameter()).map(|at| {
        let mut inputs: Vec<FnArg> = std::mem::take(&mut function.signature.inputs).into_iter().collect();
        let row = inputs.remove(at);
        function.signature.inputs = inputs.into_iter().collect();
        row
    });
    let Function { attributes, visibility, mut signature, mut body } = function;
    let asyncness = signature.asyncness;
    signature.asyncness = asyncness.filter(|_| has_runtime);

    // Type errors in what the body returns point at its return type.
    let output = std::mem::replace(&mut signature.output, ReturnType::Default);
    let span = match &output {
        ReturnType::Type(_, returned) => returned.span(),
        ReturnType::Default => signature.ident.span(),
    };
    let output = Some(output)
        .filter(|output| !matches!(output, ReturnType::Type(_, ty) if matches!(**ty, Type::ImplTrait(_))));
    let many = row.is_some() || arguments.get("repeat").is_some();
    let call = if many {
        // A body that runs many times gets its own copy of each parameter that rstest or test_case fills.
        let copies: Vec<_> = signature.inputs.iter_mut().filter_map(copy_of).collect();
        if !copies.is_empty() {
            body = quote!({ #(#copies)* #[allow(unused_braces)] #body });
        }
        let row = row.map_or_else(|| quote!((): ()), |row| quote!(#row));
        let method =
            if asyncness.is_some() { quote_spanned!(span=> each_async) } else { quote_spanned!(span=> each) };
        quote_spanned!(span=> #method(#asyncness |#row| #output #body))
    } else if asyncness.is_some() {
        quote_spanned!(span=> once_async(async move || #output #body))
    } else if signature.inputs.is_empty() {
        quote_spanned!(span=> plain(|| #output #body))
    } else {
        quote_spanned!(span=> once(move || #output #body))
    };

    let name = signature.ident.to_string();
    let settings = arguments.settings.iter().map(|setting| setting_call(setting, runtime));
    let run = quote!(#runtime::__private::Test::new(#runtime::__site!(#name)) #(#settings)* .#call);
    let result = match asyncness {
        Some(_) if has_runtime => quote!(#run.await),
        Some(_) => quote!(#runtime::__private::block_on(#run)),
        None => run,
    };
    quote! {
        #(#attributes)*
        #own_attribute
        #visibility #signature {
            #runtime::__private::conclude(#result)
        }
    }
}

fn copy_of(input: &mut FnArg) -> Option<TokenStream> {
    let FnArg::Typed(PatType { pat, .. }) = input else { return None };
    let Pat::Ident(binding) = &mut **pat else { return None };
    let (mutability, name) = (binding.mutability.take(), &binding.ident);
    Some(quote_spanned!(name.span()=> let #mutability #name = ::core::clone::Clone::clone(&#name);))
}

fn setting_call(Setting { key, value }: &Setting, runtime: &TokenStream) -> TokenStream {
    match value {
        Value::Tokens(_) if key == "expect" => quote!(.expect_fail()),
        Value::Tokens(tokens) => quote!(.#key(#tokens)),
        Value::Count(count, _) => {
            let count = Literal::u32_unsuffixed(*count);
            quote!(.#key(#count))
        }
        // Called from here, insta puts the file beside the user's test rather than beside our source.
        Value::Snapshot { verdicts_only } => quote! {
            .snapshot(#verdicts_only, |name, text| #runtime::__private::insta::assert_snapshot!(name, text, "judgment"))
        },
    }
}

/// The error, and the function as plain code, so that one mistake gives one error and the editor can
/// still read the body.
pub fn fallback(error: Error, function: Function) -> TokenStream {
    let Function { visibility, mut signature, body, .. } = function;
    for input in &mut signature.inputs {
        if let FnArg::Typed(typed) = input {
            typed.attrs.clear();
        }
    }
    let error = error.into_compile_error();
    if matches!(signature.output, ReturnType::Default) {
        // The body's last value would be a second error.
        return quote!(#error #[allow(unused)] #visibility #signature { let _ = #body; });
    }
    quote!(#error #[allow(unused)] #visibility #signature #body)
}
