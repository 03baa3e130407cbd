//! Finding the parts of a JSON text without building them. An export is skimmed once to learn its
//! structure, and each record is parsed, and so validated, only when its envelope is made.

use std::borrow::Cow;
use std::ops::Range;

use crate::json::Json;

/// Where a value lies in its text.
pub(super) type Span = Range<usize>;

/// What is wrong with a text, and at which byte.
pub(super) struct Flaw {
    pub offset: usize,
    pub problem: String,
}

/// A text with its brackets matched, so that stepping over a value costs the same at any depth.
pub(super) struct Outline<'a> {
    text: &'a str,
    /// Every object and array, by where it starts.
    nests: Vec<Span>,
    /// Those at the top level: one for JSON, many for JSONL.
    pub documents: Vec<Span>,
}

/// A field of an object, or an item of an array.
pub(super) struct Member<'a> {
    /// Empty for an item.
    pub key: Cow<'a, str>,
    pub value: Span,
    /// The key, the colon and the value.
    whole: &'a str,
}

impl<'a> Outline<'a> {
    pub fn of(text: &'a str) -> Result<Self, Flaw> {
        let mut outline = Self { text, nests: Vec::new(), documents: Vec::new() };
        let mut at = 0;
        loop {
            // Files that were joined end to end keep their byte order marks.
            at = text.len() - text[at..].trim_start_matches([' ', '\t', '\r', '\n', '\u{feff}']).len();
            if at == text.len() {
                return Ok(outline);
            }
            let end = outline.match_brackets(at).ok_or_else(|| outline.flaw_in(at))?;
            outline.documents.push(at..end);
            at = end;
        }
    }

    /// Notes every nest in the one at `start`, and says where that one ends.
    fn match_brackets(&mut self, start: usize) -> Option<usize> {
        let (bytes, mut open, mut at) = (self.text.as_bytes(), Vec::new(), start);
        loop {
            match *bytes.get(at)? {
                b'{' | b'[' => {
                    open.push(self.nests.len());
                    self.nests.push(at..at);
                }
                closer @ (b'}' | b']') => {
                    let nest = &mut self.nests[open.pop()?];
                    nest.end = at + 1;
                    if (bytes[nest.start] == b'{') != (closer == b'}') {
                        return None;
                    }
                    if open.is_empty() {
                        return Some(nest.end);
                    }
                }
                _ if open.is_empty() => return None,
                b'"' => at = string_end(bytes, at)? - 1,
                _ => {}
            }
            at += 1;
        }
    }

    /// What the full parser says of the value at `start`, which skimming found to be wrong.
    fn flaw_in(&self, start: usize) -> Flaw {
        match Json::parse_at(self.text, start) {
            Err(error) => Flaw { offset: error.offset, problem: error.to_string() },
            Ok(_) => Flaw { offset: start, problem: "expected a JSON object or array".into() },
        }
    }

    pub fn is_object(&self, span: &Span) -> bool {
        self.text.as_bytes()[span.start] == b'{'
    }

    pub fn is_array(&self, span: &Span) -> bool {
        self.text.as_bytes()[span.start] == b'['
    }

    /// The fields of the object at `span`.
    pub fn fields(&self, span: &Span) -> Result<Fields<'a>, Flaw> {
        Ok(Fields { text: self.text, members: self.members(span)? })
    }

    /// The members of the object or array at `span`.
    pub fn members(&self, span: &Span) -> Result<Vec<Member<'a>>, Flaw> {
        self.split(span).ok_or_else(|| self.flaw_in(span.start))
    }

    fn split(&self, span: &Span) -> Option<Vec<Member<'a>>> {
        let (mut members, mut at) = (Vec::new(), self.after_space(span.start + 1));
        while at < span.end - 1 {
            if !members.is_empty() {
                at = self.after_mark(at, b',')?;
            }
            let (start, mut key) = (at, Cow::Borrowed(""));
            if self.is_object(span) {
                let end = self.value_end(at)?;
                key = unquote(&self.text[at..end])?;
                at = self.after_mark(self.after_space(end), b':')?;
            }
            let end = self.value_end(at)?;
            members.push(Member { key, value: at..end, whole: &self.text[start..end] });
            at = self.after_space(end);
        }
        Some(members)
    }

    fn value_end(&self, start: usize) -> Option<usize> {
        let bytes = self.text.as_bytes();
        match bytes.get(start)? {
            b'"' => string_end(bytes, start),
            b'{' | b'[' => {
                Some(self.nests[self.nests.binary_search_by_key(&start, |nest| nest.start).ok()?].end)
            }
            _ => {
                let in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
                Some(start + bytes[start..].iter().take_while(in_word).count()).filter(|end| *end > start)
            }
        }
    }

    fn after_space(&self, at: usize) -> usize {
        let is_space = |byte: &&u8| matches!(byte, b' ' | b'\t' | b'\r' | b'\n');
        at + self.text.as_bytes()[at..].iter().take_while(is_space).count()
    }

    fn after_mark(&self, at: usize, mark: u8) -> Option<usize> {
        (self.text.as_bytes().get(at) == Some(&mark)).then(|| self.after_space(at + 1))
    }
}

/// The byte after the string that opens at `start`.
fn string_end(bytes: &[u8], start: usize) -> Option<usize> {
    let mut at = start + 1;
    loop {
        at += bytes.get(at..)?.iter().position(|byte| matches!(byte, b'"' | b'\\' | b'\n'))?;
        match bytes[at] {
            b'"' => return Some(at + 1),
            b'\\' => at += 2,
            _ => return None,
        }
    }
}

fn unquote(quoted: &str) -> Option<Cow<'_, str>> {
    if quoted.contains('\\') {
        return Some(Json::parse(quoted).ok()?.as_str()?.to_owned().into());
    }
    Some(quoted.strip_prefix('"')?.strip_suffix('"')?.into())
}

/// An object whose values are parsed only when asked for.
pub(super) struct Fields<'a> {
    text: &'a str,
    pub members: Vec<Member<'a>>,
}

impl Fields<'_> {
    pub fn find(&self, key: &str) -> Option<&Span> {
        self.members.iter().find(|member| member.key == key).map(|member| &member.value)
    }

    pub fn has(&self, key: &str) -> bool {
        self.find(key).is_some()
    }

    /// The text of the first of `keys` that holds something. Exports spell nothing in several ways.
    pub fn filled(&self, keys: &[&str]) -> Option<&str> {
        let mut values = keys.iter().filter_map(|key| Some(&self.text[self.find(key)?.clone()]));
        values.find(|value| !matches!(*value, "null" | "\"\"" | "\"None\"" | "{}" | "[]"))
    }

    /// The value of the first of `keys` that holds something, else `null`.
    pub fn get(&self, keys: &[&str]) -> Json {
        self.filled(keys).and_then(|value| Json::parse(value).ok()).unwrap_or_default()
    }

    /// The object's text without the fields named `keys`.
    pub fn text_without(&self, keys: &[&str]) -> String {
        let kept = self.members.iter().filter(|member| !keys.contains(&&*member.key));
        format!("{{{}}}", kept.map(|member| member.whole).collect::<Vec<_>>().join(","))
    }
}
