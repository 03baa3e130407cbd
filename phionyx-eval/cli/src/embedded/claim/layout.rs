//! Undoes a reply's Markdown, so that each sentence can be read by itself.

use super::super::Error;
use super::super::text::{self, pattern};

/// Leads and a table's header are repeated, so a short claim can make a great many.
const MOST_SENTENCES: usize = 1000;

/// The sentences of `claim`. A heading or lead-in is no sentence of its own: it is
/// put before each item, row or code block under it, or before the next sentence.
pub fn sentences(claim: &str) -> Result<Vec<String>, Error> {
    let mut reader = Reader::default();
    let mut lines = claim.lines().peekable();
    let is_fence = |line: &str| pattern!(r"^\s*(?:```|~~~)[\w+-]*\s*$").is_match(line);
    let is_rule = |line: &&str| pattern!(r"^[|:\s]*-[-|:\s]*$").is_match(line);
    while let Some(line) = lines.next() {
        if is_fence(line) {
            let code: Vec<&str> = lines.by_ref().take_while(|line| !is_fence(line)).map(str::trim).collect();
            reader.add_item(&code.join(" "))?;
        } else if line.contains('|') && lines.next_if(is_rule).is_some() {
            let mut rows = std::iter::from_fn(|| lines.next_if(|row| row.contains('|'))).peekable();
            if rows.peek().is_none() {
                reader.add_item(line)?;
            }
            rows.try_for_each(|row| reader.add_item(&labelled_cells(line.trim(), row.trim())))?;
        } else {
            reader.add_line(line)?;
        }
    }
    reader.end_leads(Level::Heading(0))?;
    Ok(reader.sentences)
}

/// A line ends the leads of its own level and of deeper ones.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    /// With its number of `#`.
    Heading(usize),
    BoldLine,
    Paragraph,
    /// With its indentation.
    Item(usize),
}

struct Lead {
    text: String,
    level: Level,
    is_used: bool,
}

#[derive(Default)]
struct Reader {
    sentences: Vec<String>,
    /// The headings and lead-ins in force, the outermost first.
    leads: Vec<Lead>,
    /// Whether the last line was an item with no marker.
    in_bare_list: bool,
}

impl Reader {
    fn add_line(&mut self, line: &str) -> Result<(), Error> {
        let marker = pattern!(r"^\s*(?:[-+*•>]|#+|\d{1,2}[.)]|[a-z]\))\s+").find(line);
        let (marker, rest) = line.split_at(marker.map_or(0, |found| found.end()));
        let level = match marker.matches('#').count() {
            0 if !marker.is_empty() => Level::Item(marker.len() - marker.trim_start().len()),
            0 if pattern!(r"^\s*\*\*[^*.!]+\*\*\s*$").is_match(rest) => Level::BoldLine,
            0 => Level::Paragraph,
            depth => Level::Heading(depth),
        };
        let plain = without_marks(rest);
        let in_bare_list = std::mem::take(&mut self.in_bare_list);
        if text::words(&plain).next().is_none() {
            return Ok(());
        }
        let mut sentences = text::sentences(&plain);
        let is_lead = level < Level::Paragraph || plain.ends_with(':');
        let lead = if is_lead { sentences.pop() } else { None };
        let follows_lead = in_bare_list || self.leads.last().is_some_and(|lead| !lead.is_used);
        if level == Level::Paragraph && follows_lead && !is_lead {
            self.in_bare_list = true;
            return self.add_under_leads(&sentences);
        }
        self.end_leads(level)?;
        match level {
            Level::Item(_) => self.add_under_leads(&sentences)?,
            _ => self.add(sentences)?,
        }
        self.leads.extend(lead.map(|lead| Lead {
            text: lead.trim_end_matches(':').into(),
            level,
            is_used: false,
        }));
        Ok(())
    }

    fn add_item(&mut self, item: &str) -> Result<(), Error> {
        self.add_under_leads(&text::sentences(&without_marks(item)))
    }

    fn add_under_leads(&mut self, sentences: &[&str]) -> Result<(), Error> {
        let Some((first, rest)) = sentences.split_first() else { return Ok(()) };
        self.leads.iter_mut().for_each(|lead| lead.is_used = true);
        let parts: Vec<&str> = self.leads.iter().map(|lead| &*lead.text).chain([*first]).collect();
        let first = parts.join(": ");
        self.add(text::pieces(&first).into_iter().chain(rest.iter().copied()))
    }

    fn add<'a>(&mut self, sentences: impl IntoIterator<Item = &'a str>) -> Result<(), Error> {
        self.sentences.extend(sentences.into_iter().map(String::from));
        if self.sentences.len() > MOST_SENTENCES {
            return Err(Error::TooLarge { what: "the claim", limit: MOST_SENTENCES, unit: "sentences" });
        }
        Ok(())
    }

    /// A lead with nothing under it may be a statement, so it is kept.
    fn end_leads(&mut self, level: Level) -> Result<(), Error> {
        while let Some(lead) = self.leads.pop_if(|lead| lead.level >= level) {
            if !lead.is_used {
                self.add_under_leads(&[&lead.text])?;
            }
        }
        Ok(())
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

    fn read(claim: &str) -> Vec<String> {
        sentences(claim).unwrap()
    }

    #[test]
    fn an_outer_lead_outlasts_the_inner_ones() {
        for claim in [
            "Vegan:\n- Starter:\n  - soup\n- Main:\n  + stew",
            "## Vegan\r\n### Starter\r\na) soup\r\n### Main\r\n~~~\r\nstew\r\n~~~",
            "**Vegan**\nStarter:\nsoup\n\nMain:\nstew",
        ] {
            assert_eq!(read(claim), ["Vegan: Starter: soup", "Vegan: Main: stew"], "{claim}");
        }
        assert_eq!(read("Vegan:\nsoup\nstew\n\nEnjoy."), ["Vegan: soup", "Vegan: stew", "Enjoy."]);
    }

    #[test]
    fn a_long_header_over_many_rows_is_refused() {
        let table = format!("|{}|\n|-|\n{}", "Ab c. ".repeat(2700), "|\n".repeat(8000));
        assert!(sentences(&table).unwrap_err().to_string().contains("1000 sentences"));
    }

    #[test]
    fn a_lead_is_read_with_each_thing_under_it() {
        assert_eq!(
            read("## Result\nIt ran. These **still fail**:\n\n- `a`\n- b. It is slow.\nThat is all."),
            [
                "It ran.",
                "Result: These still fail: a",
                "Result: These still fail: b.",
                "It is slow.",
                "That is all."
            ]
        );
        assert_eq!(
            read(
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
            let found = read(&claim).join(" ");
            for word in pattern!(r"w\d").find_iter(&claim) {
                proptest::prop_assert!(found.contains(word.as_str()), "{claim:?} became {found:?}");
            }
        }
    }

    const LAYOUTS: &str = r"|w\.|w:|# w|\*\*w\*\*|- w|- w:|  - w:|## w|```|\|w\||\|a\|w\||\|---\||---|a\. w:";
}
