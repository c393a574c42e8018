//! The rules of docs/architecture.md, held against the `use` declarations and paths of the source.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use syn::{Item, UseTree, visit::Visit};

/// Each uses only those before it.
const LAYERS: [&str; 12] =
    ["model", "os", "syntax", "registry", "tree", "meaning", "plan", "engine", "apply", "report", "workflow", "cli"];

type ModulePath = Vec<String>;

/// The paths that one file names outside its tests, from the crate's top if they are the crate's own.
struct Named {
    module: ModulePath,
    paths: BTreeSet<ModulePath>,
}

impl Named {
    fn add(&mut self, path: &[String]) {
        let ups = path.iter().take_while(|part| *part == "super").count();
        self.paths.insert(match path[0].as_str() {
            "crate" => path[1..].to_vec(),
            "self" => [&self.module, &path[1..]].concat(),
            "super" => [&self.module[..self.module.len() - ups], &path[ups..]].concat(),
            _ => path.to_vec(),
        });
    }

    fn add_tree(&mut self, prefix: &[String], tree: &UseTree) {
        let with = |ident: &syn::Ident| [prefix, &[ident.to_string()]].concat();
        match tree {
            UseTree::Path(path) => self.add_tree(&with(&path.ident), &path.tree),
            UseTree::Group(group) => group.items.iter().for_each(|tree| self.add_tree(prefix, tree)),
            UseTree::Name(name) => self.add(&with(&name.ident)),
            UseTree::Rename(rename) => self.add(&with(&rename.ident)),
            UseTree::Glob(_) => self.add(prefix),
        }
    }
}

impl Visit<'_> for Named {
    fn visit_item(&mut self, item: &Item) {
        match item {
            Item::Mod(_) => {}
            // `pub use child::Item` in a mod.rs.
            Item::Use(used) if !matches!(used.vis, syn::Visibility::Inherited) => {
                self.add_tree(&["self".into()], &used.tree)
            }
            Item::Use(used) => self.add_tree(&[], &used.tree),
            other => syn::visit::visit_item(self, other),
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.add(&path.segments.iter().map(|part| part.ident.to_string()).collect::<Vec<_>>());
        }
        syn::visit::visit_path(self, path);
    }
}

fn read(dir: &Path, module: &[String], files: &mut BTreeMap<ModulePath, BTreeSet<ModulePath>>) {
    for path in dir.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let module = if name == "mod" { module.to_vec() } else { [module, &[name]].concat() };
        if path.is_dir() {
            read(&path, &module, files);
        } else if path.extension().is_some_and(|extension| extension == "rs") && module != ["main"] {
            let mut named = Named { module, paths: BTreeSet::new() };
            named.visit_file(&syn::parse_file(&std::fs::read_to_string(&path).unwrap()).unwrap());
            files.insert(named.module, named.paths);
        }
    }
}

fn source() -> BTreeMap<ModulePath, BTreeSet<ModulePath>> {
    let mut files = BTreeMap::new();
    read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &[], &mut files);
    assert!(files.len() > 100);
    files
}

#[test]
fn each_layer_uses_only_those_below_it_and_keeps_to_its_job() {
    let rank = |path: &ModulePath| LAYERS.iter().position(|layer| *layer == path[0]);
    for (file, paths) in source() {
        for path in &paths {
            let text = path.join("::");
            let is_allowed = match (file[0].as_str(), path[0].as_str()) {
                (layer, "reqwest") => layer == "registry",
                (layer, "indicatif") => layer == "cli",
                ("workflow", "clap") => false,
                ("meaning" | "plan", "std" | "os") => !["std::fs", "std::env", "std::process", "os::file_system::Disk"]
                    .iter()
                    .any(|io| text.starts_with(io)),
                _ => rank(path) <= Some(rank(&file).expect("every layer is listed")),
            };
            assert!(is_allowed, "{} uses {text}", file.join("::"));
        }
    }
}

#[test]
fn no_kind_of_upgrade_imports_another() {
    let kind = |path: &ModulePath| {
        let name = path.get(1).filter(|_| path[0] == "plan")?;
        ["breaking", "calls", "legacy"].into_iter().find(|kind| kind == name)
    };
    for (file, paths) in source().iter().filter(|(file, _)| kind(file).is_some()) {
        for path in paths.iter().filter(|path| kind(path).is_some()) {
            assert_eq!(kind(file), kind(path), "{} uses {}", file.join("::"), path.join("::"));
        }
    }
}

#[test]
fn no_two_files_import_each_other() {
    let files = source();
    let file_of = |path: &ModulePath| {
        (1..=path.len()).rev().map(|end| path[..end].to_vec()).find(|file| files.contains_key(file))
    };
    let imports: BTreeSet<_> = files
        .iter()
        .flat_map(|(file, paths)| paths.iter().filter_map(file_of).map(move |other| (file.clone(), other)))
        .collect();
    let mutual = imports.iter().filter(|(a, b)| a < b && imports.contains(&(b.clone(), a.clone())));
    assert_eq!(mutual.map(|(a, b)| format!("{} and {}", a.join("::"), b.join("::"))).collect::<Vec<_>>(), [""; 0]);
}
