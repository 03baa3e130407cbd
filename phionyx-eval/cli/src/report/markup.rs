//! Keeping users' text as text inside XML, HTML and Markdown.

use std::fmt::Write;

use phionyx_eval::text::{one_line, printable};

/// `text` for an element or a quoted attribute of XML or HTML. What XML forbids is spelled out.
pub fn xml(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in printable(text).chars() {
        match character {
            '&' => escaped += "&amp;",
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '"' => escaped += "&quot;",
            '\u{fffe}' | '\u{ffff}' => escaped.extend(character.escape_unicode()),
            _ => escaped.push(character),
        }
    }
    escaped
}

/// `text` as one line of Markdown, of at most `width` characters, that makes no markup, link or mention.
pub fn markdown(text: &str, width: usize) -> String {
    let line = one_line(text, width);
    let mut escaped = String::with_capacity(line.len());
    for (at, character) in line.char_indices() {
        let (before, after) = (&line[..at], &line[at + character.len_utf8()..]);
        match character {
            '_' if before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric) => {
                escaped.push('_');
            }
            // Forges find links and mentions after unescaping, so a word joiner breaks them up.
            '@' | '#' => escaped.extend([&line[at..=at], "&#8288;"]),
            ':' if after.starts_with("//") => escaped += ":&#8288;",
            '.' if before.to_ascii_lowercase().ends_with("www") => escaped += "&#8288;.",
            '&' | '<' | '>' => escaped += &xml(&line[at..=at]),
            '\\' | '|' | '`' | '*' | '_' | '~' | '[' | ']' | '$' => {
                let _ = write!(escaped, "&#{};", u32::from(character));
            }
            _ => escaped.push(character),
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn xml_has_no_markup_and_no_forbidden_character() {
        assert_eq!(
            xml("<a b=\"&\">]]>\0\x1b\u{ffff}"),
            r"&lt;a b=&quot;&amp;&quot;&gt;]]&gt;\u{0}\u{1b}\u{ffff}"
        );
    }

    #[test]
    fn markdown_keeps_names_readable_and_defuses_the_rest() {
        assert_eq!(markdown("refunds::is_paid (2)", 80), "refunds::is_paid (2)");
        assert_eq!(markdown("a|b\n_c_ <i>", 80), "a&#124;b &#95;c&#95; &lt;i&gt;");
        assert_eq!(markdown("@all ![x](http://h)", 80), "@&#8288;all !&#91;x&#93;(http:&#8288;//h)");
    }
}
