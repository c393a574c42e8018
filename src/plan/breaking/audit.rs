//! Holds a module, as the recipes have left it, against the target's schema.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    conform,
    conform::{Flaw, Schemas},
    ledger::Wording,
    provider_upgrade::ProviderUpgrade,
    site::{Evaluate, Site},
    wording,
};
use crate::{
    meaning::{index::Index, mention::Mention},
    model::{edit::Span, rule::Rule},
};

pub struct SchemaFinding {
    pub file: usize,
    pub span: Span,
    /// The name of what is missing from the block at `span`, if it is about that.
    pub missing_name: String,
    pub rule: Rule,
    pub wording: Wording,
    /// The body that it is in or about.
    pub body: Span,
    /// For a reference, the attributes before the one that it is about.
    pub earlier_hops: Vec<Span>,
    /// False for what the old version did not have either. Unless a fix wrote it, it is meant for something else.
    pub is_news: bool,
}

pub fn audit(
    index: &Index,
    mentions: &[Mention],
    values: &dyn Evaluate,
    upgrade: &ProviderUpgrade,
) -> Vec<SchemaFinding> {
    let Some(schemas) = upgrade.schemas() else { return Vec::new() };
    let mut findings = Vec::new();
    for subject in index.subjects.iter().filter(|subject| upgrade.provides(subject)) {
        let checked = schemas.check(subject, values);
        let partners = partners(&checked, schemas);
        let is_partner: BTreeSet<_> = partners.values().collect();
        for (number, (site, flaw)) in checked.iter().enumerate().filter(|(number, _)| !is_partner.contains(number)) {
            let partner = partners.get(&number).map(|&missing| checked[missing].0.name);
            findings.extend(of_site(site, *flaw, partner, schemas, upgrade));
        }
    }
    let ours = mentions.iter().filter(|mention| upgrade.provides_what_is_read(mention));
    findings.extend(ours.filter_map(|mention| of_reference(mention, schemas, upgrade)));
    findings
}

fn of_site(
    site: &Site,
    flaw: Option<Flaw>,
    partner: Option<&str>,
    schemas: Schemas,
    upgrade: &ProviderUpgrade,
) -> Vec<SchemaFinding> {
    let kind = &site.subject.kind;
    let deprecation = schemas.field(site).and_then(|field| field.deprecated.as_ref());
    let (rule, wording) = match (flaw, deprecation) {
        (Some(flaw), _) => (Rule::BreakingChange, wording::of_flaw(upgrade, kind, &site.path(), flaw, partner)),
        (None, Some(advice)) if site.value().is_none_or(|value| !value.is_null()) => {
            (Rule::DeprecatedUse, wording::of_deprecation(upgrade, kind, &site.path(), advice))
        }
        (None, _) => return Vec::new(),
    };
    let allowed_blocks = if let Some(Flaw::TooMany(most)) = flaw { most.min(site.items.len() - 1) } else { 0 };
    let finding = |span| SchemaFinding {
        file: site.part.number,
        span,
        missing_name: site.missing_name().to_owned(),
        rule,
        wording: wording.clone(),
        body: site.body().braces,
        earlier_hops: Vec::new(),
        is_news: true,
    };
    site.spans().into_iter().skip(allowed_blocks).map(finding).collect()
}

/// Where a body has one name that is gone and lacks one that is new and required, they are most likely one cause.
/// Returns the number of the second by that of the first.
fn partners(found: &[(Site, Option<Flaw>)], schemas: Schemas) -> BTreeMap<usize, usize> {
    let mut by_body = BTreeMap::<_, (Vec<usize>, Vec<usize>)>::new();
    for (number, (site, flaw)) in found.iter().enumerate().filter(|(_, (_, flaw))| flaw.is_some()) {
        let (gone, missing) = by_body.entry((site.part.number, site.body().braces)).or_default();
        let is_new = schemas.old.is_none_or(|old| old.field(&site.subject.kind, &site.path()).is_none());
        match flaw {
            Some(Flaw::Gone) => gone.push(number),
            Some(Flaw::Missing) if is_new => missing.push(number),
            _ => {}
        }
    }
    by_body
        .into_values()
        .filter_map(|(gone, missing)| (gone.len() == 1 && missing.len() == 1).then(|| (gone[0], missing[0])))
        .collect()
}

fn of_reference(mention: &Mention, schemas: Schemas, upgrade: &ProviderUpgrade) -> Option<SchemaFinding> {
    let kind = &mention.resource.kind;
    // References to a type that is gone belong to the finding at the resource.
    schemas.new.types.get(kind)?;
    let breaks =
        |hop: usize, flaw| (hop, Rule::BreakingChange, wording::of_flaw(upgrade, kind, &mention.path(hop), flaw, None));
    let mut is_news = true;
    let (hop, rule, wording) = if let Some((hop, flaw)) = conform::first_flawed_hop(schemas.new, kind, mention) {
        let old = schemas.old.filter(|old| old.types.contains_key(kind));
        is_news = match old {
            Some(old) => {
                let mut earlier_kinds = upgrade.kinds_retyped_to(kind).chain([kind.as_str()]);
                earlier_kinds.any(|kind| conform::first_flawed_hop(old, kind, mention) != Some((hop, flaw)))
            }
            None => mention.is_certain,
        };
        breaks(hop, flaw)
    } else if mention.is_ignored() {
        return None;
    } else if let Some(shape) = schemas.reshaped(kind, mention) {
        breaks(mention.hops.len() - 1, Flaw::Shape(shape))
    } else {
        let deprecated = |hop| Some((hop, schemas.new.field(kind, &mention.path(hop))?.deprecated.as_ref()?));
        let (hop, advice) = (0..mention.hops.len()).find_map(deprecated)?;
        (hop, Rule::DeprecatedUse, wording::of_deprecation(upgrade, kind, &mention.path(hop), advice))
    };
    Some(SchemaFinding {
        file: mention.file,
        span: mention.hops[hop].key,
        missing_name: String::new(),
        rule,
        wording,
        body: mention.whole,
        earlier_hops: mention.hops[..hop].iter().map(|hop| hop.key).collect(),
        is_news,
    })
}
