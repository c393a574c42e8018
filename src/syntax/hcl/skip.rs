//! Checks and passes over native HCL expressions without building them.
//! Chains of operators are loops, so only brackets and templates use the stack.

use super::{
    node::Item,
    scanner::{Fault, Scan, Scanner, starts_name},
};
use crate::model::edit::Span;

impl Scanner<'_> {
    /// Passes one expression and the blanks after it. Inside brackets, line ends are blanks.
    pub fn expression(&mut self, newlines: bool) -> Scan<Span> {
        self.skip(newlines)?;
        let start = self.at;
        let mut open_conditions = 0_usize;
        loop {
            self.skip(newlines)?;
            if matches!(self.peek(), b'-' | b'!') {
                self.take(1);
                continue;
            }
            self.operand(newlines)?;
            self.traversal(newlines)?;
            match (self.peek(), self.peek_at(1)) {
                (b'&', b'&') | (b'|', b'|') | (b'=' | b'!' | b'<' | b'>', b'=') => self.take(2),
                (b'+' | b'-' | b'*' | b'/' | b'%' | b'<' | b'>', _) => self.take(1),
                (b'?', _) => {
                    open_conditions += 1;
                    self.take(1);
                }
                (b':', _) if open_conditions > 0 => {
                    open_conditions -= 1;
                    self.take(1);
                }
                _ if open_conditions > 0 => return Err(self.fault("this conditional lacks its `:`")),
                _ => return Ok(Span::new(start, self.token_end)),
            }
        }
    }

    fn operand(&mut self, newlines: bool) -> Scan {
        match self.peek() {
            b'"' => self.string().map(drop),
            b'0'..=b'9' => {
                self.number();
                Ok(())
            }
            b'(' => self.enclosed(")"),
            b'[' => self.nested(|s| s.list("]", &mut drop)),
            b'{' => self.nested(|s| s.object(&mut drop)),
            b'<' if self.peek_at(1) == b'<' => self.heredoc(),
            byte if starts_name(byte) => self.reference(newlines),
            _ => Err(self.fault("a value was expected here")),
        }
    }

    pub fn enclosed(&mut self, closer: &str) -> Scan {
        self.take(1);
        self.skip(true)?;
        if closer == "]" && self.eat("*") {
            self.skip(true)?;
        } else {
            self.nested(|s| s.expression(true))?;
        }
        self.expect(closer, "a closing bracket was expected here")
    }

    fn reference(&mut self, newlines: bool) -> Scan {
        let first = self.name()?;
        let mut is_provider_call = &self.text[first] == b"provider";
        self.skip(newlines)?;
        while self.eat("::") {
            self.skip(newlines)?;
            let part = self.name()?;
            if std::mem::take(&mut is_provider_call) {
                self.provider_calls.push(part);
            }
            self.skip(newlines)?;
        }
        if self.peek() == b'(' { self.nested(|s| s.list(")", &mut drop)) } else { Ok(()) }
    }

    fn traversal(&mut self, newlines: bool) -> Scan {
        loop {
            self.skip(newlines)?;
            match self.peek() {
                b'[' => self.enclosed("]")?,
                b'.' if self.peek_at(1) != b'.' => {
                    self.take(1);
                    self.skip(newlines)?;
                    if self.peek().is_ascii_digit() {
                        self.number();
                    } else if !self.eat("*") {
                        self.name()?;
                    }
                }
                _ => return Ok(()),
            }
        }
    }

    /// A tuple, or the arguments of a call.
    pub fn list(&mut self, closer: &str, found: &mut dyn FnMut(Span)) -> Scan {
        let unclosed = self.fault("this bracket is never closed");
        self.take(1);
        self.skip(true)?;
        if closer == "]" && self.keyword("for") {
            return self.for_expression(closer);
        }
        while !self.eat(closer) {
            self.refuse_end(unclosed)?;
            found(self.expression(true)?);
            if closer == ")" && self.eat("...") {
                self.skip(true)?;
            }
            if !self.eat(",") {
                return self.expect(closer, "a comma or a closing bracket was expected here");
            }
            self.skip(true)?;
        }
        Ok(())
    }

    pub fn object(&mut self, found: &mut dyn FnMut(Item)) -> Scan {
        let unclosed = self.fault("this brace is never closed");
        self.take(1);
        self.skip(true)?;
        if self.keyword("for") {
            return self.for_expression("}");
        }
        while !self.eat("}") {
            self.refuse_end(unclosed)?;
            let key = self.expression(false)?;
            if !self.eat("=") && !self.eat(":") {
                if self.peek() != b'{' {
                    return Err(self.fault("`=` was expected here"));
                }
                self.note_legacy("a key with no `=` after it");
            }
            found(Item { key, value: self.expression(false)? });
            if !self.eat(",") && !self.at_line_end() && self.peek() != b'}' {
                self.note_legacy("two keys on one line with no comma between them");
            }
            self.skip(true)?;
        }
        Ok(())
    }

    pub fn refuse_end(&self, unclosed: Fault) -> Scan {
        if self.at_end() { Err(unclosed) } else { Ok(()) }
    }

    /// `NAME[, NAME] in COLLECTION`, after a `for`.
    fn for_head(&mut self) -> Scan {
        for second in [false, true] {
            if !second || self.eat(",") {
                self.skip(true)?;
                self.name()?;
                self.skip(true)?;
            }
        }
        if !self.keyword("in") {
            return Err(self.fault("`in` was expected here"));
        }
        self.expression(true).map(drop)
    }

    fn for_expression(&mut self, closer: &str) -> Scan {
        self.for_head()?;
        self.expect(":", "`:` was expected here")?;
        self.expression(true)?;
        if self.eat("=>") {
            self.expression(true)?;
            self.eat("...");
            self.skip(true)?;
        }
        if self.keyword("if") {
            self.expression(true)?;
        }
        self.expect(closer, "a closing bracket was expected here")
    }

    /// `${ … }` or `%{ … }`.
    pub fn template_sequence(&mut self, directive: bool) -> Scan {
        self.take(2);
        self.eat("~");
        self.skip(true)?;
        if !directive || self.keyword("if") {
            self.expression(true)?;
        } else if self.keyword("for") {
            self.for_head()?;
        } else if ["else", "endif", "endfor"].iter().any(|word| self.keyword(word)) {
            self.skip(true)?;
        } else {
            return Err(self.fault("a template directive was expected here"));
        }
        self.eat("~");
        self.expect("}", "the `}` that ends this interpolation was expected here")
    }
}
