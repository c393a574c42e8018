//! The text of a generated file, and the way back from each part of it to where it is written.

use std::sync::Arc;

use super::placeholder::{Placeholders, Position};
use crate::{
    model::edit::Span,
    syntax::{
        eval::{Blame, Origin, Place, Text},
        hcl::{literal::Spelling, node::Dialect},
    },
};

/// Where a placeholder stands for text that is unknown.
#[derive(Clone, Debug)]
pub struct Hole {
    pub range: Span,
    pub position: Position,
    pub blame: Arc<Blame>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Written {
    /// Putting `spelling.encode(new)` in `place` turns the range into `new`, for every unit that uses that place.
    Literally { place: Place, spelling: Spelling },
    /// This expression makes some or all of it.
    Computed(Place),
}

pub struct Contents {
    /// Without the signature line that Terragrunt puts first, and not formatted.
    pub text: String,
    pub holes: Vec<Hole>,
    /// The `contents` expression.
    pub place: Place,
    parts: Vec<(Span, Origin)>,
}

impl Contents {
    pub(super) fn new(text: Result<Text, Arc<Blame>>, dialect: Dialect, place: Place) -> Self {
        let mut contents = Self { text: String::new(), holes: Vec::new(), place, parts: Vec::new() };
        let text = match text {
            Ok(text) => text,
            Err(blame) => {
                contents.push_hole(Placeholders::new("", dialect).at(0), &blame);
                return contents;
            }
        };
        let known = text.known_parts();
        let mut placeholders = Placeholders::new(known, dialect);
        let mut done = 0;
        for part in text.parts() {
            contents.text.push_str(&known[done..part.range.start]);
            match &part.origin {
                Origin::Unknown(blame) => contents.push_hole(placeholders.at(part.range.start), blame),
                origin => contents.push(&known[part.range.start..part.range.end], origin.clone()),
            }
            done = part.range.end;
        }
        contents.text.push_str(&known[done..]);
        contents
    }

    fn push(&mut self, text: &str, origin: Origin) {
        self.parts.push((Span::new(self.text.len(), self.text.len() + text.len()), origin));
        self.text.push_str(text);
    }

    fn push_hole(&mut self, (position, placeholder): (Position, &str), blame: &Arc<Blame>) {
        let range = Span::new(self.text.len(), self.text.len() + placeholder.len());
        self.holes.push(Hole { range, position, blame: blame.clone() });
        self.push(placeholder, Origin::Unknown(blame.clone()));
    }

    /// The stretches of files that are part of the text as they stand.
    pub fn written(&self) -> impl Iterator<Item = Place> {
        self.parts.iter().filter_map(|(part, origin)| match origin {
            Origin::Written { file, literal, offset } => {
                Some(file.place(literal.spelled_at(Span::new(*offset, offset + part.end - part.start))))
            }
            Origin::Computed(_) | Origin::Unknown(_) => None,
        })
    }

    /// Where `range` of the text comes from. An empty range is a place to insert at.
    /// Ask for the narrowest range: in `"${local.v}"` the version is written in one place, and its quotes in another.
    pub fn locate(&self, range: Span) -> Written {
        let first = self.parts.partition_point(|(part, _)| part.end < range.start);
        let touching = self.parts[first..].iter().take_while(|(part, _)| part.start <= range.end);
        let mut computed = None;
        for (part, origin) in touching {
            let overlaps = part.start < range.end && range.start < part.end;
            match origin {
                Origin::Written { file, literal, offset } if part.start <= range.start && range.end <= part.end => {
                    let inside = Span::new(offset + range.start - part.start, offset + range.end - part.start);
                    let place = file.place(literal.spelled_at(inside));
                    return Written::Literally { place, spelling: literal.spelling.clone() };
                }
                Origin::Computed(place) if overlaps => computed = computed.or(Some(place)),
                Origin::Unknown(blame) if overlaps => computed = computed.or(Some(&blame.place)),
                _ => {}
            }
        }
        Written::Computed(computed.unwrap_or(&self.place).clone())
    }
}
