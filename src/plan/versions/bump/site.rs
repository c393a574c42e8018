//! The places where constraints are written.

use crate::{
    model::edit::Span,
    plan::facts::known::Facts,
    tree::{Bound, ModuleId, Origin, SourceFile},
};

pub type SiteId = usize;

/// A constraint as it stands in one file, however many modules link to that.
pub struct Site<'a> {
    pub module: ModuleId,
    pub bound: &'a Bound,
    pub literal: Option<(&'a SourceFile, Span)>,
    /// Why it cannot be changed, as the words that go before its module.
    pub frozen: Option<&'static str>,
}

impl<'a> Site<'a> {
    pub fn new(facts: Facts<'a>, module: ModuleId, bound: &'a Bound) -> Self {
        let file = facts.tree[module].text.files.iter().find(|file| file.path == bound.at.path);
        let span = file.and_then(|file| {
            let mut literals = file
                .config
                .entries()
                .filter_map(|entry| entry.version.as_ref())
                .chain(file.config.block_versions.iter().map(|block| &block.version));
            literals.find(|literal| Some(literal.region) == bound.at.region).map(|literal| literal.span)
        });
        let frozen = match file.map(|file| (file.origin, file.link.as_ref().is_some_and(|link| link.leaves_scope))) {
            None => Some("what Terragrunt generates in"),
            Some((Origin::Downloaded, _)) => Some("the downloaded module"),
            Some((Origin::Excluded, _)) => Some("the excluded module"),
            Some((Origin::Outside, _) | (_, true)) => Some("code from outside PATH and its repository in"),
            Some((Origin::Own, false)) => facts.tree[module].is_broken().then_some("the unreadable module"),
        };
        Self { module, bound, literal: file.zip(span), frozen }
    }
}
