//! Reads a recipe file, and refuses a row that could not mean anything.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use toml::Spanned;

use super::{
    for_modules,
    for_modules::ModuleRecipes,
    path::{Destination, PathPattern, TypePattern},
    row::{Becomes, Only, ResourceFix, ResourceRow, Retype, Row, Set, Split, Verb},
    value_rule::ValueRule,
};
use crate::{
    model::{edit::Safety, rule::Rule, schema::Shape, version::Version},
    syntax::{error::SyntaxError, hcl::snippet::Snippet},
};

const FORMAT: u32 = 1;

#[derive(Deserialize)]
struct Head {
    format: u32,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    format: u32,
    guide: Option<String>,
    lowest: Option<Spanned<Version>>,
    breaking: Vec<Spanned<RawRow>>,
    default: Vec<Spanned<RawRow>>,
    deprecated: Vec<Spanned<RawRow>>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a string or a list of strings")]
enum Strings {
    One(String),
    Many(Vec<String>),
}

fn list(strings: Option<Strings>) -> Vec<String> {
    match strings {
        Some(Strings::One(only)) => vec![only],
        Some(Strings::Many(all)) => all,
        None => Vec::new(),
    }
}

type Table<T> = BTreeMap<Spanned<String>, T>;

/// In the order of the file.
fn entries<T>(table: Table<T>) -> impl Iterator<Item = (String, T)> {
    let mut entries = Vec::from_iter(table);
    entries.sort_by_key(|(key, _)| key.span().start);
    entries.into_iter().map(|(key, value)| (key.into_inner(), value))
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct RawRow {
    #[serde(rename = "in")]
    types: Option<Strings>,
    path: Option<Strings>,
    why: Option<String>,
    guide: Option<String>,
    safety: Option<Safety>,
    only: Option<Only>,
    missing: bool,
    computed: bool,
    now: Option<Value>,
    beside: Vec<TypePattern>,
    listed: bool,
    given: Option<Shape>,
    when: Option<String>,
    with: Vec<String>,
    without: Vec<String>,
    replaces: bool,
    since: Option<Version>,
    /// For whoever holds the rows against schemas.
    added: Option<Version>,
    unrecorded: bool,
    delete: bool,
    harmless: Vec<Value>,
    rename: Table<String>,
    set: Table<String>,
    nulls: bool,
    each: bool,
    append: bool,
    drop: Vec<String>,
    was: Table<Value>,
    values: Table<Value>,
    spellings: Vec<Value>,
    accepts: Vec<Value>,
    rejects: Vec<Value>,
    becomes: Option<Becomes>,
    hoist: bool,
    retype: Option<String>,
    moved: bool,
    import: Option<String>,
    then: Vec<RawRow>,
    split: Option<RawSplit>,
    read: Option<String>,
    except: Option<Strings>,
    // Only for modules.
    fold: Option<String>,
    keep_null: bool,
    resource: Option<Strings>,
    move_to: Option<String>,
    forget: bool,
    same: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RawSplit {
    #[serde(rename = "type")]
    kind: String,
    link: Table<String>,
    import: Option<String>,
    #[serde(default)]
    then: Vec<RawRow>,
}

/// The rows of the file for version `major` of a provider, in its order.
pub fn parse(bytes: &[u8], major: u64) -> Result<Vec<Row>, SyntaxError> {
    Ok(read(bytes, major, false)?.rows)
}

/// The file for version `major` of a module.
pub fn parse_for_module(bytes: &[u8], major: u64) -> Result<ModuleRecipes, SyntaxError> {
    read(bytes, major, true)
}

fn read(bytes: &[u8], major: u64, is_for_module: bool) -> Result<ModuleRecipes, SyntaxError> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    let at = |offset, message: &str| SyntaxError::at(text.as_bytes(), offset, message);
    let invalid = |error: toml::de::Error| at(error.span().map_or(0, |span| span.start), error.message());
    let file = toml::from_str::<File>(&text);
    // A later format may have keys that this one lacks.
    let format =
        file.as_ref().map(|file| file.format).or_else(|_| toml::from_str::<Head>(&text).map(|head| head.format));
    if format.is_ok_and(|format| format != FORMAT) {
        return Err(at(0, "this provup reads only files with `format = 1`"));
    }
    let file = file.map_err(invalid)?;
    if let Some(lowest) = file.lowest.as_ref().filter(|it| !is_for_module || it.get_ref().major() != major) {
        return Err(at(lowest.span().start, "`lowest` has to be a release of a module, in this file's major version"));
    }
    let tables = [
        (Rule::BreakingChange, file.breaking),
        (Rule::ChangedDefault, file.default),
        (Rule::DeprecatedUse, file.deprecated),
    ];
    let mut rows = Vec::new();
    for (rule, table) in tables {
        let reader = Reader { rule, major, guide: file.guide.as_deref(), is_for_module };
        for raw in table {
            let start = raw.span().start;
            rows.extend(reader.checked_rows(raw.into_inner()).map_err(|message| at(start, &message))?);
        }
    }
    Ok(ModuleRecipes { rows, lowest: Vec::from_iter(file.lowest.map(Spanned::into_inner)) })
}

struct Reader<'a> {
    rule: Rule,
    major: u64,
    guide: Option<&'a str>,
    is_for_module: bool,
}

fn type_name(text: String) -> Result<String, String> {
    let name = text.strip_prefix("data.").unwrap_or(&text);
    Snippet::parse(name).filter(Snippet::is_name).map(|_| name.to_owned()).ok_or(format!("`{text}` is not a type"))
}

fn require(holds: bool, otherwise: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise.to_owned()) }
}

impl Reader<'_> {
    fn template(&self, text: &str) -> Result<Snippet, String> {
        let snippet = Snippet::parse(text.trim()).ok_or_else(|| format!("`{text}` is not an HCL expression"))?;
        let names: &[&str] = match self.is_for_module {
            true => &["value", "old", "call", "self"],
            false => &["value", "key", "old", "resource", "data", "self"],
        };
        match snippet.free().iter().find(|free| !names.contains(&free.name)) {
            Some(free) => Err(format!("a template knows `{}`, and not `{}`", names.join("`, `"), free.name)),
            None => Ok(snippet.clone()),
        }
    }

    fn optional(&self, text: Option<String>) -> Result<Option<Snippet>, String> {
        text.map(|text| self.template(&text)).transpose()
    }

    fn checked_rows(&self, mut raw: RawRow) -> Result<Vec<Row>, String> {
        let resource = self.resource(&mut raw)?;
        if self.is_for_module {
            raw.types.get_or_insert(Strings::One(".".to_owned()));
        }
        let mut rows = Vec::new();
        for row in self.rows(raw)? {
            let row = Row { resource: resource.clone(), ..row };
            rows.push(if self.is_for_module { for_modules::checked(row)? } else { for_modules::without_them(row)? });
        }
        Ok(rows)
    }

    /// Takes out the keys that say what becomes of a resource in a module.
    fn resource(&self, raw: &mut RawRow) -> Result<Option<ResourceRow>, String> {
        let addresses = list(raw.resource.take());
        if addresses.is_empty() {
            let has_verb = raw.move_to.is_some() || raw.forget || raw.same;
            return require(!has_verb, "`move_to`, `forget` and `same` need a `resource`").map(|()| None);
        }
        let import = self.optional(raw.import.take())?;
        require(import.is_none() || raw.move_to.is_some(), "`import` goes with `move_to`")?;
        let mut fixes = Vec::from_iter(raw.move_to.take().map(|to| ResourceFix::Move { to, import }));
        fixes.extend(raw.forget.then_some(ResourceFix::Forget));
        fixes.extend(std::mem::take(&mut raw.delete).then_some(ResourceFix::Destroy));
        fixes.extend(raw.same.then_some(ResourceFix::Same));
        require(fixes.len() < 2, "a row has at most one verb")?;
        if !fixes.is_empty() {
            raw.why.get_or_insert_default();
        }
        Ok(Some(ResourceRow { addresses, fix: fixes.pop() }))
    }

    /// `rename` and `was` give a row for each of their keys.
    fn rows(&self, mut raw: RawRow) -> Result<Vec<Row>, String> {
        let mut keyed = Vec::new();
        for (path, to) in entries(std::mem::take(&mut raw.rename)) {
            keyed.push((path.parse::<PathPattern>()?, Verb::Rename(to.parse()?)));
        }
        for (path, value) in entries(std::mem::take(&mut raw.was)) {
            keyed.push((path.parse()?, Verb::Was(value)));
        }
        let row = self.row(raw)?;
        if keyed.is_empty() {
            let is_about_type =
                matches!(row.verb, None | Some(Verb::Retype(_))) && row.read.is_none() && row.value_rule.is_none();
            require(!row.paths.is_empty() || (is_about_type && !row.is_about_missing), "this row needs a `path`")?;
            let says_something = row.verb.is_some()
                || row.read.is_some()
                || row.value_rule.is_some()
                || row.why.is_some()
                || row.was_computed
                || row.only == Some(Only::Shown);
            return require(says_something, "a row with no verb needs a `why`").map(|()| vec![row]);
        }
        require(
            row.verb.is_none() && row.paths.is_empty() && !row.was_computed,
            "`rename` and `was` go with no `path` and no other verb",
        )?;
        let one = |(path, verb)| Row {
            is_about_missing: matches!(verb, Verb::Was(_)),
            paths: vec![path],
            verb: Some(verb),
            ..row.clone()
        };
        Ok(keyed.into_iter().map(one).collect())
    }

    fn row(&self, mut raw: RawRow) -> Result<Row, String> {
        let types: Vec<_> = list(raw.types.take()).into_iter().map(TypePattern).collect();
        require(!types.is_empty(), "this row needs `in`")?;
        require(!raw.delete || raw.safety.is_some(), "`delete` needs a `safety`")?;
        require(
            raw.since.as_ref().is_none_or(|since| since.major() == self.major),
            "`since` is of another major version than this file",
        )?;
        let moves_state = !self.is_for_module && raw.retype.is_some() && types.iter().any(|kind| !kind.0.contains('.'));
        require(
            !moves_state || raw.moved != raw.import.is_some(),
            "`retype` of a resource needs either `moved` or `import`",
        )?;
        let is_unsafe = moves_state || raw.split.is_some();
        let verb = self.verb(&mut raw, &types[0])?;
        require(raw.then.is_empty(), "`then` goes with `retype`")?;
        let mut value_rules = [
            (!raw.values.is_empty()).then(|| ValueRule::Changed(entries(raw.values).collect())),
            (!raw.spellings.is_empty()).then_some(ValueRule::Spellings(raw.spellings)),
            (!raw.accepts.is_empty()).then_some(ValueRule::Accepts(raw.accepts)),
            (!raw.rejects.is_empty()).then_some(ValueRule::Rejects(raw.rejects)),
        ]
        .into_iter()
        .flatten();
        let value_rule = value_rules.next();
        require(value_rules.next().is_none(), "a row has only one of `values`, `spellings`, `accepts` and `rejects`")?;
        let goes_together = matches!(
            (&value_rule, &verb),
            (None, _) | (_, None) | (Some(ValueRule::Rejects(_)), Some(Verb::Delete(_) | Verb::Set(_)))
        );
        require(goes_together, "only `rejects` goes with a verb, and only with `delete` or `set`")?;
        require(!raw.missing || matches!(verb, None | Some(Verb::Set(_))), "`missing` goes with no verb but `set`")?;
        require(
            !raw.computed || (self.rule == Rule::ChangedDefault && verb.is_none() && value_rule.is_none()),
            "`computed` goes only in `[[default]]`, and with no verb",
        )?;
        let neighbours = raw.with.iter().map(|path| (path, true)).chain(raw.without.iter().map(|path| (path, false)));
        Ok(Row {
            rule: self.rule,
            since: raw.since.unwrap_or(Version::new(self.major, 0, 0)),
            types,
            paths: list(raw.path).iter().map(|path| path.parse()).collect::<Result<_, _>>()?,
            only: raw.only,
            is_about_missing: raw.missing || raw.computed,
            was_computed: raw.computed,
            now: raw.now,
            beside: raw.beside,
            is_listed: raw.listed || raw.only == Some(Only::Shown),
            given: raw.given,
            when: self.optional(raw.when)?,
            neighbours: neighbours
                .map(|(path, is_written)| path.parse().map(|path| (path, is_written)))
                .collect::<Result<_, _>>()?,
            value_rule,
            verb,
            #[cfg(test)]
            is_added_late: raw.added.is_some(),
            #[cfg(test)]
            is_unrecorded: raw.unrecorded,
            drop: raw.drop,
            except: list(raw.except).iter().map(|argument| argument.parse()).collect::<Result<_, _>>()?,
            keeps_null: raw.keep_null,
            resource: None,
            read: self.optional(raw.read)?,
            safety: if is_unsafe { Safety::Unsafe } else { raw.safety.unwrap_or(Safety::Safe) },
            replaces: raw.replaces,
            why: raw.why,
            guide: match raw.guide {
                Some(anchor) if anchor.starts_with('#') => self.guide.map(|page| format!("{page}{anchor}")),
                own => own.or(self.guide.map(String::from)),
            },
        })
    }

    fn then_rows(&self, raw: Vec<RawRow>, kind: &str) -> Result<Vec<Row>, String> {
        let mut rows = Vec::new();
        for inner in raw {
            require(inner.split.is_none() && inner.retype.is_none(), "a `then` row cannot split or retype")?;
            rows.extend(self.rows(RawRow { types: Some(Strings::One(kind.to_owned())), ..inner })?);
        }
        Ok(rows)
    }

    fn verb(&self, raw: &mut RawRow, old_type: &TypePattern) -> Result<Option<Verb>, String> {
        let mut verbs = Vec::from_iter(raw.becomes.map(Verb::Becomes));
        verbs.extend(raw.fold.take().map(Verb::Fold));
        verbs.extend(raw.hoist.then_some(Verb::Hoist));
        verbs.extend(raw.delete.then(|| Verb::Delete(raw.harmless.clone())));
        if !raw.set.is_empty() {
            let assignment = |(to, text): (String, String)| Ok((to.parse::<Destination>()?, self.template(&text)?));
            verbs.push(Verb::Set(Set {
                to: entries(std::mem::take(&mut raw.set)).map(assignment).collect::<Result<_, String>>()?,
                takes_null: raw.nulls,
                is_for_each: raw.each,
                appends: raw.append,
            }));
        }
        if let Some(to) = raw.retype.take() {
            let to = if self.is_for_module { to } else { type_name(to)? };
            let kind = old_type.0.split_once('.').map_or(to.clone(), |(mode, _)| format!("{mode}.{to}"));
            let then = self.then_rows(std::mem::take(&mut raw.then), &kind)?;
            verbs.push(Verb::Retype(Retype { to, import: self.optional(raw.import.take())?, then }));
        }
        if let Some(split) = raw.split.take() {
            let then = self.then_rows(split.then, &split.kind)?;
            let link = entries(split.link)
                .map(|(name, text)| Ok((name, self.template(&text)?)))
                .collect::<Result<_, String>>()?;
            verbs.push(Verb::Split(Split {
                to: type_name(split.kind)?,
                link,
                import: self.optional(split.import)?,
                then,
            }));
        }
        require(verbs.len() < 2, "a row has at most one verb").map(|()| verbs.pop())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_that_means_nothing_is_refused_at_its_line() {
        for (row, cause) in [
            ("path = 'a'\ndelete = true", "needs a `safety`"),
            ("path = 'a'", "needs a `why`"),
            ("hoist = true", "needs a `path`"),
            ("path = 'a'\nhoist = true\nbecomes = 'list'", "at most one verb"),
            ("path = 'a'\nset = { b = 'valeu' }", "and not `valeu`"),
            ("path = 'a'\nset = { b = '[value' }", "not an HCL expression"),
            ("rename = { a = 'b c' }", "not a path"),
            ("path = 'a'\ncomputed = true", "only in `[[default]]`"),
            ("retype = 'x_b'", "either `moved` or `import`"),
        ] {
            let error = parse(format!("format = 1\n\n[[breaking]]\nin = 'x_a'\n{row}\n").as_bytes(), 2).unwrap_err();
            assert!(error.message.contains(cause) && error.region.line == 3, "{row}: {error:?}");
        }
        assert!(parse(b"format = 2\nnew = 1\n", 2).unwrap_err().message.contains("format = 1"));
        assert_eq!(
            parse(b"\xef\xbb\xbfformat = 1\r\n[[default]]\r\nin = 'x'\r\nwas = { a = 1, b = 2 }\r\n", 2).unwrap().len(),
            2
        );
    }
}
