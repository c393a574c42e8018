//! A file that Terragrunt generates, and the way back from its text to the files that it is written in.

use std::{fmt, path::Path, sync::Arc};

use super::{
    origin::Origin,
    units::{Contents, Written},
};
use crate::{
    model::{
        edit::{FileId, Span},
        location::{Location, Region},
    },
    os::paths,
    syntax::{
        eval::{File, Place},
        hcl::{layout::next_line, literal::Spelling},
    },
};

/// A file in which generated text is written.
#[derive(Clone)]
pub struct HostFile {
    pub id: FileId,
    pub path: Arc<str>,
    pub origin: Origin,
    pub file: Arc<File>,
}

/// The bytes of a host that spell a stretch of generated text.
pub struct HostSpan<'a> {
    pub host: &'a HostFile,
    pub span: Span,
    pub spelling: Spelling,
}

pub struct Generation {
    /// The label of the `generate` block.
    pub block: String,
    pub at: Location,
    /// Whether something in it that concerns providers is unknown, so that it is not edited.
    pub is_partial: bool,
    pub hosts: Vec<HostFile>,
    pub(super) contents: Arc<Contents>,
    pub(super) cwd: Arc<Path>,
}

/// Leaves out the text, which may hold secrets.
impl fmt::Debug for Generation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "generate {:?} at {}", self.block, self.at)
    }
}

pub(super) fn location(place: &Place, cwd: &Path) -> Location {
    Location::new(&paths::relative(place.path(), cwd), place.region())
}

impl Generation {
    /// Where a region of the text is written. For a string, that is where its value is.
    pub fn location(&self, region: Region) -> Location {
        let span = self.span(region);
        let inside = match &self.contents.text.as_bytes()[span] {
            [b'"', _, .., b'"'] => Span::new(span.start + 1, span.end - 1),
            _ => span,
        };
        let written = match self.contents.locate(span) {
            Written::Computed(_) => self.contents.locate(inside),
            whole => whole,
        };
        let (Written::Literally { place, .. } | Written::Computed(place)) = written;
        location(&place, &self.cwd)
    }

    fn span(&self, region: Region) -> Span {
        let text = &self.contents.text;
        let line = (1..region.line).fold(0, |start, _| next_line(text.as_bytes(), start));
        let advance = |from: usize, characters: u32| {
            text[from..].char_indices().nth(characters as usize).map_or(text.len(), |(offset, _)| from + offset)
        };
        let start = advance(line, region.column - 1);
        Span::new(start, advance(start, region.width))
    }

    /// Where an edit of `range` goes, or else the place that a person has to change. A value that is written apart,
    /// as in a local, may serve other ends too, and so may text that a loop repeats.
    pub fn spot(&self, range: Span) -> Result<HostSpan<'_>, Location> {
        let (place, spelling) = match self.contents.locate(range) {
            Written::Literally { place, spelling } => (place, spelling),
            Written::Computed(place) => return Err(location(&place, &self.cwd)),
        };
        let is_code = !matches!(spelling, Spelling::Quoted | Spelling::Json) || contains(&self.contents.place, &place);
        let is_once = || self.contents.written().filter(|part| contains(part, &place)).count() == 1;
        match self.hosts.iter().find(|host| host.id.path() == place.path()) {
            Some(host) if is_code && is_once() => Ok(HostSpan { host, span: place.span, spelling }),
            _ => Err(location(&place, &self.cwd)),
        }
    }

    /// Whether an edit of `span` in a host would change this file.
    pub fn draws_on(&self, host: &FileId, span: Span) -> bool {
        let touches = |part: &Place| part.span.start <= span.end && span.start <= part.span.end;
        self.contents.written().any(|part| part.path() == host.path() && touches(&part))
    }
}

fn contains(outer: &Place, inner: &Place) -> bool {
    outer.path() == inner.path() && outer.span.contains(inner.span)
}
