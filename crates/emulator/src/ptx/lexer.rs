//! Splits PTX into tokens: names, numbers, `.directives`, strings and single punctuation marks.

use super::Result;

#[derive(Clone)]
pub(super) struct Lexer<'a> {
    text: &'a str,
    position: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str, position: usize) -> Self {
        Self { text, position }
    }

    /// The offset just after the last token taken.
    pub fn position(&self) -> usize {
        self.position
    }

    /// Takes a token. It is empty at the end of the text.
    pub fn next(&mut self) -> &'a str {
        loop {
            let rest = self.text[self.position..].trim_ascii_start();
            self.position = self.text.len() - rest.len();
            let until = |end: &str| rest.find(end).map_or(rest.len(), |at| at + end.len());
            let token = &rest[..token_length(rest)];
            // Line information ends with its line, not with a semicolon.
            if rest.starts_with("//") || token == ".loc" || token == ".file" {
                self.position += until("\n");
            } else if rest.starts_with("/*") {
                self.position += until("*/");
            } else {
                self.position += token.len();
                return token;
            }
        }
    }

    pub fn peek(&self) -> &'a str {
        self.clone().next()
    }

    /// Takes the next token if it is `token`.
    pub fn eat(&mut self, token: &str) -> bool {
        let mut ahead = self.clone();
        let found = ahead.next() == token;
        if found {
            *self = ahead;
        }
        found
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        match self.next() {
            found if found == token => Ok(()),
            found => Err(format!("expected `{token}`, found `{found}`")),
        }
    }

    /// Takes a literal, perhaps negated, as 64 bits.
    pub fn number(&mut self) -> Result<u64> {
        if self.eat("-") {
            return Ok(self.number()?.wrapping_neg());
        }
        let token = self.next();
        let digits = token.trim_end_matches('U');
        let parsed = match digits.as_bytes() {
            [b'0', b'x' | b'X' | b'f' | b'F' | b'd' | b'D', ..] => {
                u64::from_str_radix(&digits[2..], 16)
            }
            [b'0', b'b' | b'B', ..] => u64::from_str_radix(&digits[2..], 2),
            [b'0', ..] => u64::from_str_radix(digits, 8),
            _ => digits.parse(),
        };
        parsed.map_err(|_| format!("expected a number, found `{token}`"))
    }

    /// Skips everything up to and including `token`.
    pub fn skip_past(&mut self, token: &str) -> Result<()> {
        loop {
            match self.next() {
                "" => return Err(format!("expected `{token}` before the end of the text")),
                found if found == token => return Ok(()),
                _ => {}
            }
        }
    }

    /// Skips to the end of a block whose `{` has been taken.
    pub fn skip_block(&mut self) -> Result<()> {
        let mut depth = 1;
        while depth > 0 {
            match self.next() {
                "{" => depth += 1,
                "}" => depth -= 1,
                "" => return Err("a `{` is never closed".into()),
                _ => {}
            }
        }
        Ok(())
    }
}

fn token_length(text: &str) -> usize {
    let in_word = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$');
    let bytes = text.as_bytes();
    match bytes.first() {
        None => 0,
        Some(b'"') => text[1..].find('"').map_or(text.len(), |at| at + 2),
        Some(&first) if in_word(first) || matches!(first, b'%' | b'.') => {
            let mut length = 1;
            loop {
                match bytes[length..] {
                    [byte, ..] if in_word(byte) => length += 1,
                    [b':', b':', ..] => length += 2,
                    _ => return length,
                }
            }
        }
        Some(_) => text.chars().next().map_or(0, char::len_utf8),
    }
}
