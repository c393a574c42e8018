//! Holds the built-in recipes of modules against what `scripts/record-interface` has recorded of their releases.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::File,
    io::BufReader,
    path::Path,
};

use serde::Deserialize;
use serde_json::Value;

use super::{BUILT_IN, major_of};
use crate::{
    model::version::Version,
    syntax::recipe::{Only, ResourceFix, Row, Verb, parse_for_module},
};

#[derive(Deserialize)]
struct Input {
    #[serde(rename = "type")]
    kind: String,
    /// Empty if it has none.
    #[serde(default)]
    default: Vec<Value>,
}

#[derive(Deserialize)]
struct Interface {
    inputs: BTreeMap<String, Input>,
    outputs: BTreeSet<String>,
    resources: BTreeSet<String>,
    moved: BTreeSet<String>,
    keys: BTreeSet<String>,
}

/// By directory.
type Package = BTreeMap<String, Interface>;

/// One module from the last release of a major version to some of the next, oldest first.
struct Step<'s> {
    name: String,
    old: &'s Interface,
    new: Vec<&'s Interface>,
    rows: Vec<&'s Row>,
}

impl Interface {
    /// Below a place of any type, all that is known is which keys the code reads.
    fn takes(&self, path: &[String]) -> bool {
        let Some(length) = (1..=path.len()).rfind(|&end| self.inputs.contains_key(&path[..end].join("."))) else {
            return false;
        };
        let kind = &self.inputs[&path[..length].join(".")].kind;
        match path.get(length) {
            None => true,
            Some(_) if kind == "any" => {
                path.last().is_some_and(|key| self.keys.contains(key) || self.inputs.contains_key(key))
            }
            // A map may be given any key.
            Some(key) if kind == "map" && key != "*" => {
                self.takes(&[&path[..length], &["*".into()], &path[length + 1..]].concat())
            }
            Some(_) => false,
        }
    }
}

fn each_step(mut check: impl FnMut(&Step, &mut dyn FnMut(String))) {
    let (mut faults, mut steps) = (Vec::new(), 0);
    for (file, bytes) in BUILT_IN.iter().filter(|(path, _)| path.matches('/').count() == 3) {
        let major = major_of(Path::new(file)).unwrap();
        let rows = parse_for_module(bytes, major).unwrap().rows;
        let dir = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/interfaces").join(file).with_file_name("");
        let mut releases = BTreeMap::<Version, Package>::new();
        for path in dir.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            let version: Version =
                path.file_name().unwrap().to_str().unwrap().trim_end_matches(".json.xz").parse().unwrap();
            if [major - 1, major].contains(&version.major()) {
                let text = std::io::read_to_string(lzma_rust2::XzReader::new(
                    BufReader::new(File::open(&path).unwrap()),
                    false,
                ));
                releases.insert(version, serde_json::from_str(&text.unwrap()).unwrap());
            }
        }
        let later = releases.split_off(&Version::new(major, 0, 0));
        let old = releases.values().next_back().unwrap();
        let unknown = rows.iter().flat_map(|row| &row.types).filter(|kind| !old.keys().any(|dir| kind.matches(dir)));
        faults.extend(unknown.map(|kind| format!("{file}: there was no `{}`", kind.0)));
        for (dir, old) in old {
            let rows: Vec<_> = rows.iter().filter(|row| row.is_about(dir)).collect();
            let moved =
                rows.iter().find_map(|row| if let Some(Verb::Retype(it)) = &row.verb { Some(&it.to) } else { None });
            let new: Vec<_> = later.values().filter_map(|package| package.get(moved.unwrap_or(dir))).collect();
            let step = Step { name: format!("{file} {dir}"), old, new, rows };
            if step.new.is_empty()
                && (moved.is_some() || !step.rows.iter().any(|it| it.paths.is_empty() && it.resource.is_none()))
            {
                faults.push(format!("{}: it is gone, with no successor and no reason", step.name));
            } else if !step.new.is_empty() {
                check(&step, &mut |fault| faults.push(format!("{}: {fault}", step.name)));
                steps += 1;
            }
        }
    }
    assert!(faults.is_empty() && steps > 40, "{steps} steps\n{}", faults.join("\n"));
}

fn is_for_inputs(row: &Row) -> bool {
    row.resource.is_none() && row.only != Some(Only::Read)
}

impl Step<'_> {
    fn any_new(&self, holds: impl Fn(&Interface) -> bool) -> bool {
        self.new.iter().any(|new| holds(new))
    }

    /// Rows work on the names that earlier rows have given, so a path is tried with each name of its input.
    fn spellings(&self, path: &[String]) -> Vec<Vec<String>> {
        let mut names = vec![&path[0]];
        for row in self.rows.iter().filter(|row| is_for_inputs(row)) {
            if let (Some(Verb::Rename(to)), [from]) = (&row.verb, &row.paths.first().map_or(&[][..], |it| &it.names)) {
                names.extend(
                    [(from, &to.name), (&to.name, from)].into_iter().filter(|it| *it.0 == path[0]).map(|it| it.1),
                );
            }
        }
        names.into_iter().map(|name| [std::slice::from_ref(name), &path[1..]].concat()).collect()
    }

    fn has_row_for(&self, path: &[String]) -> bool {
        let covers = |names: &[String]| self.spellings(path).iter().any(|it| it.starts_with(names));
        let mut rows = self.rows.iter().filter(|row| is_for_inputs(row));
        rows.any(|row| row.paths.iter().any(|it| covers(&it.names)) || row.drop.contains(&path[0]))
    }
}

#[test]
fn each_row_names_what_was_there_and_writes_what_is_there_now() {
    each_step(|step, fault| {
        for row in &step.rows {
            // A row that is about several modules need not be true of each.
            let is_alone = row.types.len() == 1;
            if let Some(resource) = &row.resource {
                let is_there =
                    |it: &String| step.old.resources.contains(it) || step.any_new(|new| new.resources.contains(it));
                let target = if let Some(ResourceFix::Move { to, .. }) = &resource.fix { Some(to) } else { None };
                resource
                    .addresses
                    .iter()
                    .chain(target)
                    .filter(|it| is_alone && !is_there(it))
                    .for_each(|it| fault(format!("there is no {it}")));
                continue;
            }
            for path in row.paths.iter().map(|path| &path.names) {
                let name = path.join(".");
                if !is_for_inputs(row) {
                    let gone =
                        row.destinations().into_iter().filter(|to| !step.any_new(|new| new.outputs.contains(&to.name)));
                    match step.old.outputs.contains(&name) {
                        true => gone.for_each(|to| fault(format!("there is no output {to}"))),
                        false if is_alone => fault(format!("there was no output {name}")),
                        false => {}
                    }
                    continue;
                }
                let is_taken = |it: &Interface, path: &[String]| step.spellings(path).iter().any(|path| it.takes(path));
                let is_known = if row.is_about_missing { step.any_new(|it| is_taken(it, path)) } else { false }
                    || is_taken(step.old, path);
                if !is_known && is_alone {
                    fault(format!("no release takes {name}"));
                }
                // Where later rows move an input into another, its keys are checked there.
                let is_around =
                    |row: &Row| row.paths.iter().any(|it| it.names.len() < path.len() && path.starts_with(&it.names));
                let moves_on = step.rows.iter().any(|it| {
                    is_around(it)
                        && match &it.verb {
                            Some(Verb::Rename(to)) => !to.is_in_same_block(),
                            Some(Verb::Set(_)) => !it.keeps_name(""),
                            _ => false,
                        }
                });
                for to in row.destinations().into_iter().filter(|to| is_known && !moves_on && !to.name.is_empty()) {
                    let whole: Vec<_> =
                        path[..path.len() - 1].iter().chain(&to.blocks).chain([&to.name]).cloned().collect();
                    if !step.any_new(|new| is_taken(new, &whole)) {
                        fault(format!("{name} goes to {}, which is not there", whole.join(".")));
                    }
                }
                let declared = step
                    .spellings(path)
                    .iter()
                    .rev()
                    .find_map(|it| step.old.inputs.get(&it.join("."))?.default.first());
                if let (Some(Verb::Was(was)), Some(declared)) = (&row.verb, declared.filter(|it| !it.is_null()))
                    && was.as_object().map_or(was != declared, |some| some.iter().any(|(key, it)| declared[key] != *it))
                {
                    fault(format!("{name} was {declared}, and not {was}"));
                }
            }
        }
    });
}

#[test]
fn each_input_output_and_resource_that_goes_has_a_fix_or_a_reason() {
    let family = |kind: &'_ str| match kind {
        "list" | "set" | "tuple" => Some("list"),
        "map" | "object" => Some("map"),
        "any" => None,
        _ => Some("single"),
    };
    each_step(|step, fault| {
        for (name, old) in &step.old.inputs {
            let path: Vec<_> = name.split('.').map(String::from).collect();
            let now =
                step.new.iter().map(|new| step.spellings(&path).iter().find_map(|it| new.inputs.get(&it.join("."))));
            let is_free = step.new.iter().all(|new| {
                (1..path.len()).any(|end| new.inputs.get(&path[..end].join(".")).is_some_and(|it| it.kind == "any"))
            });
            let has_changed = |new: Option<&Input>| {
                new.is_none_or(|new| family(&old.kind).zip(family(&new.kind)).is_some_and(|(a, b)| a != b))
            };
            if !is_free && !name.ends_with('*') && now.into_iter().any(has_changed) && !step.has_row_for(&path) {
                fault(format!("the input {name} is gone, or has another type"));
            }
        }
        let is_read = |name: &String| {
            step.rows.iter().any(|it| it.only == Some(Only::Read) && it.paths.iter().any(|path| path.last() == name))
        };
        for name in step.old.outputs.iter().filter(|it| step.any_new(|new| !new.outputs.contains(*it)) && !is_read(it))
        {
            fault(format!("the output {name} is gone"));
        }
        let is_named =
            |name: &String| step.rows.iter().flat_map(|row| &row.resource).any(|it| it.addresses.contains(name));
        let is_gone = |name: &String| step.any_new(|new| !new.resources.contains(name) && !new.moved.contains(name));
        step.old
            .resources
            .iter()
            .filter(|it| is_gone(it) && !is_named(it))
            .for_each(|it| fault(format!("the resource {it} is gone")));
    });
}
