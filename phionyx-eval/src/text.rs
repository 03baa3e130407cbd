//! Reading and showing text that came from an agent, a judge or a file.

use std::fmt::Write;
use std::path::Path;

use crate::{Error, Result};

pub(crate) const NOT_UTF8: &str =
    "the text is not UTF-8: save the file as UTF-8 (in a spreadsheet, \"CSV UTF-8\")";

/// The whole of a UTF-8 file, without any byte order mark.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    decode_text(path, std::fs::read(path).map_err(Error::io("read", path))?)
}

/// As [`read_text`], for the `bytes` that were read from `path`.
pub(crate) fn decode_text(path: &Path, bytes: Vec<u8>) -> Result<String> {
    let mut text = String::from_utf8(bytes).map_err(|error| {
        let before = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        Error::file(path, 1 + before.iter().filter(|&&byte| byte == b'\n').count() as u64, NOT_UTF8)
    })?;
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    Ok(text)
}

/// `text` with control and direction characters spelled out, so that it cannot steer a terminal.
/// Line breaks and tabs stay.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.replace("\r\n", "\n").chars() {
        let steers = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if steers || (character.is_control() && !matches!(character, '\n' | '\t')) {
            let _ = write!(shown, "\\u{{{:x}}}", u32::from(character));
        } else {
            shown.push(character);
        }
    }
    shown
}

/// `text` as one printable line of at most `width` characters.
pub fn one_line(text: &str, width: usize) -> String {
    let words = text.split_whitespace().take(width).collect::<Vec<_>>().join(" ");
    let line = printable(&words);
    match line.char_indices().nth(width.saturating_sub(1)) {
        Some((end, last)) if end + last.len_utf8() < line.len() => format!("{}…", &line[..end]),
        _ => line,
    }
}

/// The start and end of `text`, about `bytes` long in all, saying how much lies between.
pub fn shorten(text: &str, bytes: usize) -> String {
    if text.len() <= bytes + 80 {
        return text.to_owned();
    }
    let start = &text[..text.floor_char_boundary(bytes / 2)];
    let end = &text[text.ceil_char_boundary(text.len() - bytes / 2)..];
    let start = start.rsplit_once('\n').map_or(start, |(whole_lines, _)| whole_lines);
    let end = end.split_once('\n').map_or(end, |(_, whole_lines)| whole_lines);
    format!("{start}\n[… {} bytes not shown …]\n{end}", text.len() - start.len() - end.len())
}

/// `1 case`, `2 cases`.
pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The line, from 1, that holds byte `offset` of `text`.
pub(crate) fn line_of(text: &str, offset: usize) -> u64 {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count() as u64
}

/// What a caught panic said.
pub fn panic_message(panic: &(dyn std::any::Any + Send)) -> &str {
    let owned = panic.downcast_ref::<String>().map(String::as_str);
    owned.or_else(|| panic.downcast_ref::<&str>().copied()).unwrap_or("no message")
}
