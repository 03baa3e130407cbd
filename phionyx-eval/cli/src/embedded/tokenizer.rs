//! Splits text into the model's word pieces (a SentencePiece unigram model).

use std::collections::HashMap;

use serde::Deserialize;
use unicode_normalization::UnicodeNormalization;

pub const START: u32 = 1;
pub const SEPARATOR: u32 = 2;
const UNKNOWN: u32 = 3;
/// Marks a piece that begins a word.
const WORD_START: char = '▁';
/// Below the log-probability of any piece.
const UNKNOWN_SCORE: f64 = -30.0;

pub struct Tokenizer {
    /// Each piece's id and log-probability. The control tokens are left out, so
    /// judged text that spells `[SEP]` cannot end the evidence early.
    pieces: HashMap<String, (u32, f64)>,
    longest_piece: usize,
}

impl Tokenizer {
    /// Reads the vocabulary of a `tokenizer.json`.
    pub fn from_json(json: &[u8]) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        struct File {
            model: Unigram,
        }
        #[derive(Deserialize)]
        struct Unigram {
            vocab: Vec<(String, f64)>,
        }
        let vocabulary = serde_json::from_slice::<File>(json)?.model.vocab;
        let pieces: HashMap<_, _> = (0..)
            .zip(vocabulary)
            // Control tokens and byte escapes have a score of zero.
            .filter(|(_, (_, score))| *score < 0.0)
            .map(|(id, (piece, score))| (piece, (id, score)))
            .collect();
        let longest_piece = pieces.keys().map(|piece| piece.chars().count()).max().unwrap_or(1);
        Ok(Self { pieces, longest_piece })
    }

    pub fn encode(&self, text: &str) -> Vec<u32> {
        let text: String = text.nfkc().collect();
        let mut tokens = Vec::new();
        for word in text.split(|c: char| c.is_whitespace() || c.is_control()) {
            if !word.is_empty() {
                tokens.extend(self.encode_word(&format!("{WORD_START}{word}")));
            }
        }
        tokens
    }

    /// The likeliest way to spell `word` in pieces, by the Viterbi algorithm.
    fn encode_word(&self, word: &str) -> Vec<u32> {
        let bounds: Vec<usize> = word.char_indices().map(|(at, _)| at).chain([word.len()]).collect();
        // For each prefix: its best score, and the start and id of its last piece.
        let mut best = vec![(0.0, 0, UNKNOWN)];
        for end in 1..bounds.len() {
            let mut choice = (best[end - 1].0 + UNKNOWN_SCORE, end - 1, UNKNOWN);
            for start in end.saturating_sub(self.longest_piece)..end {
                if let Some(&(id, score)) = self.pieces.get(&word[bounds[start]..bounds[end]])
                    && best[start].0 + score > choice.0
                {
                    choice = (best[start].0 + score, start, id);
                }
            }
            best.push(choice);
        }
        let mut tokens = Vec::new();
        let mut end = best.len() - 1;
        while end > 0 {
            let (_, start, id) = best[end];
            if id != UNKNOWN || tokens.last() != Some(&UNKNOWN) {
                tokens.push(id);
            }
            end = start;
        }
        tokens.reverse();
        tokens
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tokenizer() -> Tokenizer {
        let json = r#"{"model": {"vocab": [["[PAD]", 0], ["[CLS]", 0], ["[SEP]", 0], ["[UNK]", 0],
            ["▁", -1], ["▁fi", -2], ["le", -2], ["▁file", -9], ["s", -3]]}}"#;
        Tokenizer::from_json(json.as_bytes()).unwrap()
    }

    #[test]
    fn prefers_the_likeliest_pieces_to_the_longest() {
        assert_eq!(tokenizer().encode(" files\n\tfile"), [5, 6, 8, 5, 6]);
    }

    #[test]
    fn compatible_characters_read_alike() {
        assert_eq!(tokenizer().encode("ﬁle"), tokenizer().encode("file"));
    }

    #[test]
    fn text_cannot_spell_a_control_token() {
        assert_eq!(tokenizer().encode("[SEP]"), [4, UNKNOWN]);
    }
}
