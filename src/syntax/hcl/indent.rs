//! Lays new text out as `terraform fmt` would: a line is one level deeper for each line before it that left brackets open.

use super::{align::align, layout::Style, scanner::Scanner};

/// `text` with each line after the first indented from `base`. Heredocs and block comments stay as they are.
pub fn lay_out(text: &str, base: &str, style: &Style) -> String {
    let mut out = String::new();
    let mut open: Vec<usize> = Vec::new();
    for (number, (line, net)) in lines(text).into_iter().enumerate() {
        let mut closed = net.min(0).unsigned_abs();
        while let Some(last) = open.last_mut().filter(|_| closed > 0) {
            let taken = closed.min(*last);
            (*last, closed) = (*last - taken, closed - taken);
            open.pop_if(|last| *last == 0);
        }
        if number > 0 {
            out += style.newline;
        }
        if !line.is_empty() {
            out.extend([base, &style.step.repeat(open.len()), line]);
        }
        if net > 0 {
            open.push(net.unsigned_abs());
        }
    }
    let aligned = align(out.as_bytes()).and_then(|bytes| String::from_utf8(bytes).ok()).unwrap_or(out);
    aligned.strip_prefix(base).unwrap_or(&aligned).to_owned()
}

/// Each line without the blanks around it, and how many more brackets it opens than it closes.
fn lines(text: &str) -> Vec<(&str, isize)> {
    let mut scanner = Scanner::new(text.as_bytes(), 0);
    let mut lines = Vec::new();
    loop {
        let start = scanner.at;
        let mut net = 0;
        while !scanner.at_end() && scanner.peek() != b'\n' {
            net += isize::from(b"([{".contains(&scanner.peek())) - isize::from(b")]}".contains(&scanner.peek()));
            if !scanner.comment().unwrap_or(false) {
                scanner.pass_token();
            }
        }
        lines.push((text[start..scanner.at].trim_ascii(), net));
        if !scanner.eat("\n") {
            return lines;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_decide_the_depth_and_heredocs_are_left_alone() {
        let text = "a = concat([{\n      b = <<X\n {\nX\n\n # (\nlong = 1\nc = 2\n}], [\n1,\n])";
        let expected =
            "a = concat([{\n    b = <<X\n {\nX\n\n    # (\n    long = 1\n    c    = 2\n    }], [\n    1,\n  ])";
        assert_eq!(lay_out(text, "  ", &Style::default()), expected);
    }
}
