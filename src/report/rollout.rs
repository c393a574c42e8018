//! The groups of roots that move together, and the roots that `bump --staged` keeps.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use serde_json::json;

use super::{
    markdown, shell,
    text::{DIM, PLAIN, Page},
};
use crate::{
    model::{
        version::Version,
        words::{count, listed, listed_briefly},
    },
    plan::{
        breaking::impact::Tally,
        versions::bump::{Bump, Staying, ties::Tie},
    },
    tree::Tree,
};

/// How many ties of a group are named, unless all are asked for.
const TIES: usize = 3;

pub struct Group {
    pub source: String,
    /// `None` if each root goes to its next major version.
    pub to: Option<Version>,
    pub members: Vec<Member>,
    /// What names the members on a command line.
    pub paths: Vec<Arc<str>>,
    /// Each with how many roots it ties.
    pub ties: Vec<(Tie, usize)>,
    pub tally: Tally,
    pub blockers: usize,
    pub incomplete: usize,
}

pub struct Member {
    pub path: Arc<str>,
    pub dir: PathBuf,
    /// Whether it is outside PATH or excluded.
    pub is_outside: bool,
    pub is_excluded: bool,
}

/// The options of this run that a command which it suggests needs too, as they were typed.
#[derive(Default)]
pub struct Carried {
    pub options: Vec<String>,
    pub excludes: Vec<String>,
    /// Whether the options already say what to fix, as those of a `bump` do.
    pub names_fixes: bool,
}

pub struct Rollout {
    pub groups: Vec<Group>,
    pub carried: Carried,
}

impl Group {
    pub fn target(&self) -> String {
        self.to.as_ref().map_or("next".to_owned(), Version::to_string)
    }

    pub(super) fn work(&self) -> String {
        let Tally { safe, not_safe, need_a_person, .. } = self.tally;
        let parts = [
            (safe, format!("{} with a safe fix", count(safe, "place"))),
            (not_safe, format!("{} with an unsafe fix", count(not_safe, "place"))),
            (need_a_person, format!("{} for a person", count(need_a_person, "place"))),
            (self.blockers, format!("{} in the way", count(self.blockers, "remote module"))),
            (self.incomplete, format!("{} not read in full", count(self.incomplete, "root"))),
        ];
        let work = listed(parts.into_iter().filter(|(number, _)| *number > 0).map(|(_, text)| text));
        if work.is_empty() { "no code to change".to_owned() } else { work }
    }

    pub(super) fn roots(&self, limit: usize) -> String {
        listed_briefly(&self.members.iter().map(|member| &member.path).collect::<Vec<_>>(), limit)
    }

    pub(super) fn tied_by(&self, limit: usize) -> String {
        listed_briefly(&self.ties.iter().map(|(tie, _)| tie).collect::<Vec<_>>(), limit)
    }

    fn outside(&self) -> Vec<&Arc<str>> {
        self.members.iter().filter(|member| member.is_outside).map(|member| &member.path).collect()
    }
}

impl Rollout {
    /// The command that moves a group.
    pub fn command(&self, group: &Group) -> String {
        let Carried { options, excludes, names_fixes } = &self.carried;
        let target = group.target();
        let mut words = vec!["provup", "bump", "--provider", &group.source, "--to", &target];
        if !names_fixes {
            words.push("--fix");
            words.extend((group.tally.not_safe > 0).then_some("--unsafe-fixes"));
            words.extend((group.blockers > 0).then_some("--modules"));
        }
        words.extend(options.iter().map(String::as_str));
        if !group.members.iter().any(|member| member.is_excluded) {
            words.extend(excludes.iter().map(String::as_str));
        }
        let paths = group.paths.iter().map(|path| shell::directory(path));
        words.into_iter().map(shell::quote).chain(paths).collect::<Vec<_>>().join(" ")
    }

    fn details(&self, page: &mut Page, group: &Group, indent: &str) {
        if !group.ties.is_empty() {
            page.hanging(DIM, &format!("{indent}tied by "), &group.tied_by(page.limit(TIES)), indent.len() + 2);
        }
        page.line(PLAIN, &format!("{indent}{}", self.command(group)));
    }

    /// For `impact`.
    pub fn steps(&self, page: &mut Page) {
        match self.groups.len() {
            0 => return,
            1 => page.heading("To move:"),
            groups => page.heading(&format!("{groups} groups can move one at a time, easiest first:")),
        }
        let limit = page.limit(10);
        for (number, group) in (1..).zip(self.groups.iter().take(limit)) {
            let outside = match group.outside().len() {
                0 => String::new(),
                outside => format!(" ({outside} outside PATH or excluded)"),
            };
            let text = format!("{}{outside}: {}", group.roots(page.limit(20)), group.work());
            page.hanging(PLAIN, &format!("{number:>3}. "), &text, 5);
            self.details(page, group, "     ");
        }
        if self.groups.len() > limit {
            page.line(DIM, &format!("  and {} (-v lists them)", count(self.groups.len() - limit, "more group")));
        }
        if self.groups.iter().any(|group| group.members.len() > 1) {
            page.gap();
            page.paragraph("To move only some roots of a group, name those and add --staged.");
        }
    }

    /// For a `bump` that was held back.
    pub fn held(&self, page: &mut Page, is_staged: bool) {
        for group in &self.groups {
            let roots = count(group.members.len(), "root");
            page.heading(&format!("These {roots} move to {} {} together:", group.source, group.target()));
            page.hanging(PLAIN, "  ", &group.roots(usize::MAX), 2);
            self.details(page, group, "  ");
        }
        if !self.groups.is_empty() && !is_staged {
            page.gap();
            page.paragraph("To move only the roots under PATH, and keep the others as they are, add --staged.");
        }
    }

    pub fn markdown(&self, out: &mut String) {
        let row = |(number, group): (usize, &Group)| {
            vec![number.to_string(), group.roots(20), group.work(), group.tied_by(TIES), self.command(group)]
        };
        if !self.groups.is_empty() {
            let rows: Vec<_> = (1..).zip(&self.groups).map(row).collect();
            markdown::table(out, &["step", "roots that move together", "work", "tied by", "command"], &rows);
        }
    }

    pub fn json(&self) -> serde_json::Value {
        let tie = |(tie, roots): &(Tie, usize)| {
            let (kind, path, region) = match tie {
                Tie::Constraint { at, .. } => ("constraint", &at.path, at.region),
                Tie::Code(path) => ("code", path, None),
                Tie::Call { at, .. } => ("call", &at.path, at.region),
                Tie::LockFile(path) => ("lock-file", path, None),
            };
            let line = region.map(|region| region.line);
            json!({"kind": kind, "path": path, "line": line, "message": tie.to_string(), "root_count": roots})
        };
        let group = |group: &Group| {
            let Tally { places, safe, not_safe, need_a_person, .. } = group.tally;
            json!({
                "source": group.source,
                "to": group.to,
                "roots": group.members.iter().map(|member| &member.path).collect::<Vec<_>>(),
                "outside": group.outside(),
                "ties": group.ties.iter().map(tie).collect::<Vec<_>>(),
                "places": places,
                "safe": safe,
                "unsafe": not_safe,
                "need_a_person": need_a_person,
                "blocking_modules": group.blockers,
                "incomplete_roots": group.incomplete,
                "command": self.command(group),
            })
        };
        self.groups.iter().map(group).collect()
    }
}

pub const WHILE_STAGED: &str = "Commit those lock files, and run no `init -upgrade` there. A later `provup bump` of these roots finishes the move.";

/// The roots that only a lock file keeps on their version, by that provider and version.
pub fn kept_by_locks<'b>(tree: &Tree, bump: &'b Bump) -> BTreeMap<(String, &'b Version), Vec<String>> {
    let mut by_version = BTreeMap::<_, Vec<_>>::new();
    for Staying { root, address, version, .. } in bump.staying.iter().filter(|it| it.relies_on_lock) {
        let root = &tree[*root];
        by_version.entry((address.source(root.engine).to_string(), version)).or_default().push(root.path.to_string());
    }
    by_version
}

pub fn staying(page: &mut Page, tree: &Tree, bump: &Bump) {
    let by_version = kept_by_locks(tree, bump);
    for ((source, version), roots) in &by_version {
        page.heading(&format!("A lock file keeps {} at {source} {version}:", count(roots.len(), "root")));
        page.list(roots);
    }
    if !by_version.is_empty() {
        page.gap();
        page.paragraph(WHILE_STAGED);
    }
}

pub fn staying_json(tree: &Tree, bump: &Bump) -> serde_json::Value {
    let record = |Staying { root, address, version, relies_on_lock }: &Staying| {
        let root = &tree[*root];
        json!({"root": root.path, "source": address.source(root.engine), "version": version, "relies_on_lock": relies_on_lock})
    };
    bump.staying.iter().map(record).collect()
}
