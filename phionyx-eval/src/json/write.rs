//! JSON as text: as it came, indented, or in the canonical form that is hashed.

use std::fmt::{self, Write};

use super::{Json, Number, Object};

#[derive(Clone, Copy)]
enum Layout {
    Verbatim,
    Canonical,
    Indented(usize),
}

impl Json {
    /// The text that Python's `json.dumps(value, sort_keys=True, separators=(",", ":"))` gives.
    pub fn canonical(&self) -> String {
        self.laid_out(Layout::Canonical)
    }

    /// Indented text with sorted keys.
    pub fn pretty(&self) -> String {
        self.laid_out(Layout::Indented(0))
    }

    fn laid_out(&self, layout: Layout) -> String {
        let mut out = String::with_capacity(256);
        self.write(&mut out, layout);
        out
    }

    fn write(&self, out: &mut String, layout: Layout) {
        match self {
            Self::Null => out.push_str("null"),
            Self::Bool(value) => out.push_str(if *value { "true" } else { "false" }),
            Self::Number(number) if matches!(layout, Layout::Canonical) => write_python_number(out, number),
            Self::Number(number) => out.push_str(number.as_str()),
            Self::String(text) => write_string(out, text, matches!(layout, Layout::Canonical)),
            Self::Array(items) => {
                out.push('[');
                for (at, item) in items.iter().enumerate() {
                    let inner = layout.start_item(out, at);
                    item.write(out, inner);
                }
                layout.close(out, items.is_empty(), ']');
            }
            Self::Object(object) => object.write(out, layout),
        }
    }
}

impl Object {
    /// As [`Json::canonical`].
    pub fn canonical(&self) -> String {
        self.laid_out(Layout::Canonical)
    }

    /// What `Display` writes, without a copy.
    pub(crate) fn verbatim(&self) -> String {
        self.laid_out(Layout::Verbatim)
    }

    fn laid_out(&self, layout: Layout) -> String {
        let mut out = String::with_capacity(1024);
        self.write(&mut out, layout);
        out
    }

    fn write(&self, out: &mut String, layout: Layout) {
        let mut fields: Vec<_> = self.0.iter().collect();
        if !matches!(layout, Layout::Verbatim) {
            fields.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        }
        out.push('{');
        for (at, (key, value)) in fields.into_iter().enumerate() {
            let inner = layout.start_item(out, at);
            write_string(out, key, matches!(layout, Layout::Canonical));
            out.push_str(if matches!(layout, Layout::Indented(_)) { ": " } else { ":" });
            value.write(out, inner);
        }
        layout.close(out, self.is_empty(), '}');
    }
}

impl Layout {
    fn start_item(self, out: &mut String, at: usize) -> Self {
        if at > 0 {
            out.push(',');
        }
        let Self::Indented(depth) = self else { return self };
        new_line(out, depth + 1);
        Self::Indented(depth + 1)
    }

    fn close(self, out: &mut String, empty: bool, bracket: char) {
        if let (Self::Indented(depth), false) = (self, empty) {
            new_line(out, depth);
        }
        out.push(bracket);
    }
}

fn new_line(out: &mut String, depth: usize) {
    out.push('\n');
    out.extend(std::iter::repeat_n("  ", depth));
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.laid_out(Layout::Verbatim))
    }
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.verbatim())
    }
}

/// For each byte, whether a JSON string holds it without an escape.
pub(super) static PLAIN: [bool; 256] = plain_up_to(u8::MAX);
static PLAIN_ASCII: [bool; 256] = plain_up_to(b'~');

const fn plain_up_to(highest: u8) -> [bool; 256] {
    let (mut plain, mut byte) = ([false; 256], highest);
    while byte >= b' ' {
        plain[byte as usize] = byte != b'"' && byte != b'\\';
        byte -= 1;
    }
    plain
}

/// Writes `text` in quotes. With `ascii`, everything above `~` is escaped too.
pub(crate) fn write_string(out: &mut String, text: &str, ascii: bool) {
    let plain = if ascii { &PLAIN_ASCII } else { &PLAIN };
    out.push('"');
    let mut rest = text;
    loop {
        let (bytes, end, mut at) = (rest.as_bytes(), rest.len(), 0);
        while at < end && plain[bytes[at] as usize] {
            at += 1;
        }
        if at == end {
            out.push_str(rest);
            return out.push('"');
        }
        let (before, special) = rest.split_at(at);
        out.push_str(before);
        let mut characters = special.chars();
        match characters.next().unwrap_or_default() {
            '"' => out.push_str("\\\""),
            '\\' => out.push_str("\\\\"),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            '\u{8}' => out.push_str("\\b"),
            '\u{c}' => out.push_str("\\f"),
            other => {
                for unit in other.encode_utf16(&mut [0; 2]) {
                    out.push_str("\\u");
                    out.extend(
                        [12, 8, 4, 0]
                            .into_iter()
                            .filter_map(|shift| char::from_digit(u32::from(*unit >> shift & 15), 16)),
                    );
                }
            }
        }
        rest = characters.as_str();
    }
}

/// Integers keep their digits. Floats get the shortest digits, laid out as Python's `repr` does.
fn write_python_number(out: &mut String, number: &Number) {
    if number.is_integer() {
        return out.push_str(if number.as_str() == "-0" { "0" } else { number.as_str() });
    }
    let value = number.to_f64();
    if value.is_sign_negative() {
        out.push('-');
    }
    // serde_json breaks ties between equally short digits as Python does; `{:e}` does not.
    let printed = serde_json::to_string(&value.abs()).unwrap_or_default();
    let (mantissa, exponent) = printed.split_once('e').unwrap_or((&printed, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let padded = format!("{whole}{fraction}");
    let digits = padded.trim_matches('0');
    if digits.is_empty() {
        return out.push_str("0.0");
    }
    let leading_zeros = padded.len() - padded.trim_start_matches('0').len();
    let power = exponent.parse().unwrap_or(0) + whole.len() as isize - leading_zeros as isize - 1;
    let before_point = (power + 1).unsigned_abs();
    let _ = match power {
        -4..=-1 => write!(out, "0.{}{digits}", "0".repeat(before_point)),
        0..=15 if digits.len() <= before_point => write!(out, "{digits:0<before_point$}.0"),
        0..=15 => write!(out, "{}.{}", &digits[..before_point], &digits[before_point..]),
        _ if digits.len() == 1 => write!(out, "{digits}e{power:+03}"),
        _ => write!(out, "{}.{}e{power:+03}", &digits[..1], &digits[1..]),
    };
}
