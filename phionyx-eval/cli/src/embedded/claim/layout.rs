//! Undoes a reply's Markdown, so that each sentence can be read by itself.

use super::super::text::{self, pattern};

/// The sentences of `claim`. A heading or lead-in is no sentence of its own: it is
/// put before each item, row or code block under it, or before the next sentence.
pub fn sentences(claim: &str) -> Vec<String> {
    let mut reader = Reader::default();
    let mut lines = claim.lines().map(str::trim).peekable();
    let is_fence = |line: &str| pattern!(r"^```[\w+-]*$").is_match(line);
    let is_rule = |line: &&str| pattern!(r"^[|:\s]*-[-|:\s]*$").is_match(line);
    while let Some(line) = lines.next() {
        if is_fence(line) {
            let code: Vec<&str> = lines.by_ref().take_while(|line| !is_fence(line)).collect();
            reader.add_item(&code.join(" "));
        } else if line.contains('|') && lines.next_if(is_rule).is_some() {
            let mut rows = std::iter::from_fn(|| lines.next_if(|row| row.contains('|'))).peekable();
            if rows.peek().is_none() {
                reader.add_item(line);
            }
            rows.for_each(|row| reader.add_item(&labelled_cells(line, row)));
        } else {
            reader.add_line(line);
        }
    }
    reader.end_lead();
    reader.sentences
}

#[derive(Default)]
struct Reader {
    sentences: Vec<String>,
    /// The headings and lead-ins in force, each ending in a colon and a space.
    lead: String,
    is_lead_used: bool,
}

impl Reader {
    fn add_line(&mut self, line: &str) {
        let marker = pattern!(r"^(?:[-*•>]|#+|\d{1,2}[.)])\s+").find(line).map_or("", |found| found.as_str());
        let rest = &line[marker.len()..];
        let is_heading =
            marker.starts_with('#') || marker.is_empty() && pattern!(r"^\*\*[^*.!]+\*\*$").is_match(rest);
        let plain = without_marks(rest);
        if text::words(&plain).next().is_none() {
            return;
        }
        if is_heading || plain.ends_with(':') {
            let mut sentences = text::sentences(&plain);
            let lead = sentences.pop().unwrap_or_default();
            self.add(&sentences);
            if self.is_lead_used {
                self.end_lead();
            }
            self.lead += &format!("{}: ", lead.trim_end_matches(':'));
        } else if marker.is_empty() {
            if self.is_lead_used {
                self.end_lead();
            }
            self.add(&text::sentences(&plain));
            self.end_lead();
        } else {
            self.add_item(rest);
        }
    }

    fn add_item(&mut self, item: &str) {
        self.add(&text::sentences(&without_marks(item)));
    }

    fn add(&mut self, sentences: &[&str]) {
        let Some((first, rest)) = sentences.split_first() else { return };
        // Cutting again bounds what a long run of headings can add.
        self.sentences.extend(text::pieces(&format!("{}{first}", self.lead)).into_iter().map(String::from));
        self.sentences.extend(rest.iter().map(|sentence| sentence.to_string()));
        self.is_lead_used = true;
    }

    /// A lead with nothing under it may be a statement, so it is kept.
    fn end_lead(&mut self) {
        let lead = std::mem::take(&mut self.lead);
        if !std::mem::take(&mut self.is_lead_used) {
            self.sentences
                .extend(text::pieces(lead.trim_end_matches([':', ' '])).into_iter().map(String::from));
        }
    }
}

fn without_marks(text: &str) -> String {
    let text = pattern!(r"\[([^\[\]]+)\]\(([^()\s]+)\)").replace_all(text, "$1 ($2)");
    text.replace("**", "").replace('`', "").replace('’', "'").trim().to_owned()
}

/// A table's row, with each cell after its column's name.
fn labelled_cells(header: &str, row: &str) -> String {
    let [names, cells] = [header, row].map(|line| line.trim_matches('|').split('|').collect::<Vec<_>>());
    let at = |parts: &[&str], column: usize| parts.get(column).map_or("", |part| part.trim()).to_owned();
    let columns = (0..names.len().max(cells.len()))
        .map(|column| format!("{} {}", at(&names, column), at(&cells, column)).trim().to_owned());
    columns.collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lead_is_read_with_each_thing_under_it() {
        assert_eq!(
            sentences("## Result\nIt ran. These **still fail**:\n\n- `a`\n- b. It is slow.\nThat is all."),
            ["Result: It ran.", "These still fail: a", "These still fail: b.", "It is slow.", "That is all."]
        );
        assert_eq!(
            sentences(
                "Sales:\n| Genre | Sum |\n|:--|--:|\n| Rock | 8 |\n| Jazz | 2 |\n```sql\nSELECT 1\nFROM t\n```"
            ),
            ["Sales: Genre Rock, Sum 8", "Sales: Genre Jazz, Sum 2", "Sales: SELECT 1 FROM t"]
        );
    }

    proptest::proptest! {
        #[test]
        fn no_layout_hides_a_word(lines in proptest::collection::vec(LAYOUTS, 0..10)) {
            let claim: String =
                lines.iter().enumerate().map(|(n, line)| line.replace('w', &format!("w{n}")) + "\n").collect();
            let read = sentences(&claim).join(" ");
            for word in pattern!(r"w\d").find_iter(&claim) {
                proptest::prop_assert!(read.contains(word.as_str()), "{claim:?} became {read:?}");
            }
        }
    }

    const LAYOUTS: &str = r"|w\.|w:|# w|\*\*w\*\*|- w|- w:|```|\|w\||\|a\|w\||\|---\||---|a\. w:";
}
