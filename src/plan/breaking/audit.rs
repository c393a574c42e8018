//! Holds a module, as the recipes have left it, against the target's schema.

use std::collections::BTreeMap;

use super::{
    conform,
    conform::{Flaw, Schemas},
    ledger::Wording,
    provider_upgrade::ProviderUpgrade,
    site::Site,
    values::Values,
    wording,
};
use crate::{
    meaning::{
        index::{Index, Subject},
        mention::Mention,
    },
    model::{edit::Span, rule::Rule},
};

pub struct SchemaFinding {
    pub file: usize,
    pub span: Span,
    pub lacks: String,
    pub rule: Rule,
    pub words: Wording,
    /// The body that it is in or about.
    pub body: Span,
    /// For a reference, the attributes on the way.
    pub way: Vec<Span>,
}

pub fn audit(index: &Index, mentions: &[Mention], values: &Values, upgrade: &ProviderUpgrade) -> Vec<SchemaFinding> {
    let Some(schemas) = upgrade.schemas() else { return Vec::new() };
    let is_ours = |subject: &&Subject| upgrade.names.contains(&subject.provider.as_str());
    let mut remarks = Vec::new();
    for subject in index.subjects.iter().filter(is_ours) {
        let top = Site::top(subject, &subject.parts[0]);
        let mut found = vec![(top.clone(), schemas.flaw(&top, values))];
        for part in &subject.parts {
            schemas.walk(&Site::top(subject, part), values, &mut |site, flaw| found.push((site.clone(), flaw)));
        }
        let partners = partners(&found, schemas);
        for (number, (site, flaw)) in found.iter().enumerate() {
            let deprecation = || {
                schemas.field(site)?.deprecated.as_ref().filter(|_| site.value().is_none_or(|value| !value.is_null()))
            };
            let (rule, words) = match *flaw {
                Some(Flaw::Missing) if partners.values().any(|&missing| missing == number) => continue,
                Some(flaw) => {
                    let partner = partners.get(&number).map(|&missing| found[missing].0.name);
                    (Rule::BreakingChange, wording::of_flaw(upgrade, &subject.kind, &site.path(), flaw, partner))
                }
                None => match deprecation() {
                    Some(advice) => {
                        (Rule::DeprecatedUse, wording::of_deprecation(upgrade, &subject.kind, &site.path(), advice))
                    }
                    None => continue,
                },
            };
            let lacks = if site.items.is_empty() { site.name } else { "" };
            let spared = if let Some(Flaw::TooMany(most)) = flaw { (*most).min(site.items.len() - 1) } else { 0 };
            let (file, body) = (site.part.number, site.body().braces);
            let remark = |span| SchemaFinding {
                file,
                span,
                lacks: lacks.to_owned(),
                rule,
                words: words.clone(),
                body,
                way: Vec::new(),
            };
            remarks.extend(site.places().into_iter().skip(spared).map(remark));
        }
    }
    for mention in mentions {
        let subject =
            mention.subject.filter(|_| mention.is_certain).map(|number| &index.subjects[number]).filter(is_ours);
        remarks.extend(subject.and_then(|subject| of_reference(&subject.kind, mention, schemas, upgrade)));
    }
    remarks
}

/// Where a body has one name that is gone and lacks one that is new and required, they are most likely one cause.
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

fn of_reference(kind: &str, mention: &Mention, schemas: Schemas, upgrade: &ProviderUpgrade) -> Option<SchemaFinding> {
    // References to a type that is gone belong to the finding at the resource.
    schemas.new.types.get(kind)?;
    let (hop, rule, words) = match conform::misread(schemas.new, kind, mention) {
        // What the old version did not have either is no news: it is most likely in a `try()` for the sake of others.
        Some(same)
            if schemas.old.is_some_and(|old| {
                old.types.contains_key(kind) && conform::misread(old, kind, mention) == Some(same)
            }) =>
        {
            return None;
        }
        Some((hop, flaw)) => {
            (hop, Rule::BreakingChange, wording::of_flaw(upgrade, kind, &mention.path(hop), flaw, None))
        }
        None if mention.is_ignored() => return None,
        None if let Some(shape) = schemas.reshaped(kind, mention) => {
            let hop = mention.hops.len() - 1;
            (hop, Rule::BreakingChange, wording::of_flaw(upgrade, kind, &mention.path(hop), Flaw::Shape(shape), None))
        }
        None => {
            let deprecated = |hop| Some((hop, schemas.new.field(kind, &mention.path(hop))?.deprecated.as_ref()?));
            let (hop, advice) = (0..mention.hops.len()).find_map(deprecated)?;
            (hop, Rule::DeprecatedUse, wording::of_deprecation(upgrade, kind, &mention.path(hop), advice))
        }
    };
    Some(SchemaFinding {
        file: mention.file,
        span: mention.hops[hop].key,
        lacks: String::new(),
        rule,
        words,
        body: mention.whole,
        way: mention.hops[..hop].iter().map(|hop| hop.key).collect(),
    })
}
