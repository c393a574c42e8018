//! Finds the files that an expression may name, so that their text can be judged.

use std::{collections::HashMap, io, path::Path};

use crate::{
    os::paths,
    plan::edit::patch::Obstacle,
    syntax::hcl::{expr::Kind, snippet::Snippet},
    tree::{ModuleId, Root, Tree},
};

/// Locals that name each other are followed this far.
const MAX_DEPTH: usize = 8;
const MAX_PATHS: usize = 64;
/// Stands for `path.module`. No path has this character.
const MODULE: char = '\0';

/// `None` if there is no such file.
pub type ReadFile<'a> = dyn Fn(&Path) -> io::Result<Option<Vec<u8>>> + Sync + 'a;

pub struct Files<'a> {
    pub tree: &'a Tree,
    pub id: ModuleId,
    /// Those that run the module.
    pub roots: &'a [&'a Root],
    pub read: &'a ReadFile<'a>,
}

/// The module's local values, by name.
pub type Locals = HashMap<String, Snippet>;

impl Files<'_> {
    /// The text of every file that `path` may be, in any root.
    pub fn texts(&self, path: &Snippet, locals: &Locals) -> Result<Vec<String>, Obstacle> {
        let mut texts = Vec::new();
        for path in values(path, locals, 0).ok_or("the path of its template is computed")? {
            let (modules, relative) = match path.strip_prefix([MODULE]) {
                Some(rest) => (vec![self.id], format!(".{rest}")),
                None => (self.roots.iter().map(|root| root.module).collect(), path),
            };
            // Terragrunt lays a unit's files over those of its module.
            let modules = modules.into_iter().map(|id| &self.tree[id]);
            let dirs = modules.flat_map(|module| module.unit.iter().map(|unit| &unit.dir).chain([&module.dir]));
            let known = texts.len();
            for dir in dirs {
                let bytes = (self.read)(&paths::joined(dir, &relative))
                    .map_err(|cause| format!("its template cannot be read: {cause}"))?;
                texts.extend(bytes.map(String::from_utf8).transpose().map_err(|_| "its template is not UTF-8")?);
            }
            if texts.len() == known {
                return Err("its template file was not found".into());
            }
        }
        Ok(texts)
    }
}

/// Every string that `expr` may be.
fn values(expr: &Snippet, locals: &Locals, depth: usize) -> Option<Vec<String>> {
    let expr = expr.bare();
    let of = |part| values(&expr.part(part), locals, depth);
    let found = match &expr.tree.kind {
        Kind::Reference(..) => match expr.text().split_once('.')? {
            ("path", "module") => vec![MODULE.to_string()],
            ("path", "root" | "cwd") => vec![".".to_owned()],
            ("local", name) if depth < MAX_DEPTH => values(locals.get(name)?, locals, depth + 1)?,
            _ => return None,
        },
        Kind::Choice(parts) => {
            let results = parts.iter().skip(1).step_by(2).chain(parts.last());
            results.map(of).collect::<Option<Vec<_>>>()?.concat()
        }
        Kind::Template(_) if expr.text().starts_with('"') && !expr.text().contains("%{") => {
            let source = expr.text();
            let (start, mut at) = (expr.tree.span.start, 1);
            let mut pieces = Vec::new();
            for part in expr.tree.children() {
                pieces.push(plain(source[at..part.span.start - start].trim_end().strip_suffix("${")?)?);
                pieces.push(of(part)?);
                at = part.span.end - start + source[part.span.end - start..].find('}')? + 1;
            }
            pieces.push(plain(&source[at..source.len() - 1])?);
            joined(pieces)?
        }
        Kind::Call(name, arguments) if expr.at(*name) == "format" => {
            let (pattern, arguments) = arguments.split_first()?;
            let [pattern] = <[String; 1]>::try_from(of(pattern)?).ok()?;
            let around: Vec<_> = pattern.split("%s").collect();
            let mut pieces = vec![vec![around[0].to_owned()]];
            for (argument, after) in arguments.iter().zip(&around[1..]) {
                pieces.extend([of(argument)?, vec![(*after).to_owned()]]);
            }
            joined(pieces).filter(|_| around.len() == arguments.len() + 1 && !around.concat().contains('%'))?
        }
        _ => return None,
    };
    (found.len() <= MAX_PATHS).then_some(found)
}

fn plain(text: &str) -> Option<Vec<String>> {
    (!text.contains(['\\', '$'])).then(|| vec![text.to_owned()])
}

/// Each way to take one string of every piece.
fn joined(pieces: Vec<Vec<String>>) -> Option<Vec<String>> {
    pieces.into_iter().try_fold(vec![String::new()], |starts, piece| {
        let longer = starts.iter().flat_map(|start| piece.iter().map(move |end| format!("{start}{end}")));
        (starts.len() * piece.len() <= MAX_PATHS).then(|| longer.collect())
    })
}
