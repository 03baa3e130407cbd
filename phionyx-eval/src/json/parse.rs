//! A strict RFC 8259 parser. Its loops are plain because users run it unoptimised.

use super::write::PLAIN;
use super::{Json, Number, Object};
use crate::limits::JSON_DEPTH;

/// Why text is not JSON.
#[derive(Debug, thiserror::Error)]
#[error("{problem}")]
pub struct ParseError {
    /// The byte at which reading stopped.
    pub offset: usize,
    problem: String,
}

impl ParseError {
    /// The line, from 1, of the `text` that was parsed.
    pub fn line_in(&self, text: &str) -> u64 {
        crate::text::line_of(text, self.offset)
    }
}

impl Json {
    /// Parses one value. Repeated keys, lone surrogates and infinite numbers are refused.
    pub fn parse(text: &str) -> Result<Self, ParseError> {
        Self::parse_within(text, 0)
    }

    /// Parses a value that will be stored `depth` levels down in another.
    pub(crate) fn parse_within(text: &str, depth: usize) -> Result<Self, ParseError> {
        let mut parser = Parser { text, bytes: text.as_bytes(), at: 0 };
        let value = parser.value(depth)?;
        match parser.peek() {
            None => Ok(value),
            Some(_) => parser.fail("more text follows the JSON value"),
        }
    }

    /// Parses the value that starts at byte `start`, and says where it ends.
    pub(crate) fn parse_at(text: &str, start: usize) -> Result<(Self, usize), ParseError> {
        let mut parser = Parser { text, bytes: text.as_bytes(), at: start };
        Ok((parser.value(0)?, parser.at))
    }
}

struct Parser<'a> {
    text: &'a str,
    bytes: &'a [u8],
    at: usize,
}

impl Parser<'_> {
    fn fail<T>(&self, problem: impl Into<String>) -> Result<T, ParseError> {
        Err(ParseError { offset: self.at, problem: problem.into() })
    }

    fn expected<T>(&self, what: &str) -> Result<T, ParseError> {
        if self.at >= self.bytes.len() {
            return self.fail(format!("the JSON ends where {what} should follow"));
        }
        self.fail(format!("expected {what} in the JSON"))
    }

    /// The next byte after any white space.
    fn peek(&mut self) -> Option<u8> {
        while self.at < self.bytes.len() {
            match self.bytes[self.at] {
                b' ' | b'\n' | b'\r' | b'\t' => self.at += 1,
                byte => return Some(byte),
            }
        }
        None
    }

    fn eat(&mut self, wanted: u8) -> bool {
        let found = matches!(self.peek(), Some(byte) if byte == wanted);
        self.at += found as usize;
        found
    }

    fn value(&mut self, depth: usize) -> Result<Json, ParseError> {
        match self.peek() {
            Some(b'"') => Ok(Json::String(self.string()?)),
            Some(b'{' | b'[') if depth == JSON_DEPTH => {
                self.fail(format!("the JSON is nested past the limit of {JSON_DEPTH} levels"))
            }
            Some(b'{') => self.object(depth + 1),
            Some(b'[') => self.array(depth + 1),
            Some(b'-' | b'0'..=b'9') => self.number(),
            Some(b't') => self.word("true", Json::Bool(true)),
            Some(b'f') => self.word("false", Json::Bool(false)),
            Some(b'N' | b'I')
                if ["NaN", "Infinity"].iter().any(|word| self.text[self.at..].starts_with(word)) =>
            {
                self.fail("NaN and Infinity are not JSON: write null or a string")
            }
            _ => self.word("null", Json::Null),
        }
    }

    fn word(&mut self, word: &str, value: Json) -> Result<Json, ParseError> {
        if !self.bytes[self.at..].starts_with(word.as_bytes()) {
            return self.expected("a value");
        }
        self.at += word.len();
        Ok(value)
    }

    fn array(&mut self, depth: usize) -> Result<Json, ParseError> {
        self.at += 1;
        let mut items = Vec::new();
        while !self.eat(b']') {
            if !items.is_empty() && !self.eat(b',') {
                return self.expected("`,` or `]`");
            }
            items.push(self.value(depth)?);
        }
        Ok(Json::Array(items))
    }

    fn object(&mut self, depth: usize) -> Result<Json, ParseError> {
        self.at += 1;
        let mut fields = Vec::new();
        while !self.eat(b'}') {
            if !fields.is_empty() && !self.eat(b',') {
                return self.expected("`,` or `}`");
            }
            if !matches!(self.peek(), Some(b'"')) {
                return self.expected("a key in double quotes");
            }
            let key = self.string()?;
            if !self.eat(b':') {
                return self.expected("`:`");
            }
            fields.push((key, self.value(depth)?));
        }
        match repeated_key(&fields) {
            Some(key) => self.fail(format!("duplicate JSON key {:?}", crate::text::one_line(key, 60))),
            None => Ok(Json::Object(Object(fields))),
        }
    }

    fn string(&mut self) -> Result<String, ParseError> {
        self.at += 1;
        let (bytes, mut decoded) = (self.bytes, String::new());
        loop {
            let (start, mut at, end) = (self.at, self.at, bytes.len());
            while at < end && PLAIN[bytes[at] as usize] {
                at += 1;
            }
            self.at = at;
            if at == end {
                return self.expected("a closing quote");
            }
            let plain = self.text.split_at(at).0.split_at(start).1;
            self.at += 1;
            match bytes[at] {
                b'"' if decoded.is_empty() => return Ok(plain.to_owned()),
                b'"' => return Ok(decoded + plain),
                b'\\' => {
                    if decoded.is_empty() {
                        decoded.reserve(plain.len() + 128);
                    }
                    decoded.push_str(plain);
                    decoded.push(self.escape()?);
                }
                _ => return self.fail("a JSON string holds a raw line break or control character"),
            }
        }
    }

    fn escape(&mut self) -> Result<char, ParseError> {
        let Some(&letter) = self.bytes.get(self.at) else { return self.expected("an escape") };
        self.at += 1;
        Ok(match letter {
            b'"' | b'\\' | b'/' => letter as char,
            b'n' => '\n',
            b'r' => '\r',
            b't' => '\t',
            b'b' => '\u{8}',
            b'f' => '\u{c}',
            b'u' => {
                let first = self.code_unit()?;
                let mut second = None;
                if (0xd800..0xdc00).contains(&first) && self.bytes[self.at..].starts_with(b"\\u") {
                    self.at += 2;
                    second = Some(self.code_unit()?);
                }
                match char::decode_utf16([first].into_iter().chain(second)).next() {
                    Some(Ok(character)) => character,
                    _ => return self.fail(format!("\\u{first:04x} is a lone surrogate, which is not text")),
                }
            }
            _ => return self.fail("a JSON string holds an unknown escape"),
        })
    }

    fn code_unit(&mut self) -> Result<u16, ParseError> {
        let digits = self.text.get(self.at..self.at + 4).filter(|digits| !digits.starts_with('+'));
        let Some(Ok(unit)) = digits.map(|digits| u16::from_str_radix(digits, 16)) else {
            return self.expected("four hex digits");
        };
        self.at += 4;
        Ok(unit)
    }

    fn number(&mut self) -> Result<Json, ParseError> {
        let start = self.at;
        self.skip_one(b"-");
        if !self.skip_one(b"0") {
            self.digits()?;
        }
        let fraction = self.skip_one(b".");
        if fraction {
            self.digits()?;
        }
        let exponent = self.skip_one(b"eE");
        if exponent {
            self.skip_one(b"+-");
            self.digits()?;
        }
        let number = Number(self.text[start..self.at].into());
        if (exponent || (fraction && self.at - start > 300)) && !number.to_f64().is_finite() {
            return self.fail("a JSON number is too large for a float");
        }
        Ok(Json::Number(number))
    }

    fn skip_one(&mut self, allowed: &[u8]) -> bool {
        let found = self.at < self.bytes.len() && allowed.contains(&self.bytes[self.at]);
        self.at += found as usize;
        found
    }

    fn digits(&mut self) -> Result<(), ParseError> {
        let start = self.at;
        while self.at < self.bytes.len() && self.bytes[self.at].is_ascii_digit() {
            self.at += 1;
        }
        if self.at == start { self.expected("a digit") } else { Ok(()) }
    }
}

fn repeated_key(fields: &[(String, Json)]) -> Option<&str> {
    if fields.len() > 64 {
        let mut seen = std::collections::HashSet::with_capacity(fields.len());
        return fields.iter().map(|(key, _)| key.as_str()).find(|key| !seen.insert(*key));
    }
    let repeats = |at: &usize| fields[..*at].iter().any(|(earlier, _)| *earlier == fields[*at].0);
    (1..fields.len()).find(repeats).map(|at| fields[at].0.as_str())
}
