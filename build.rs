//! Lists the built-in recipes, so that adding one takes no change to the code.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
};

const TOP: &str = "registry-cache/upgrades";

fn children(dir: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(dir)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

fn list(dir: &Path, shown: &str, out: &mut String) -> io::Result<()> {
    for path in children(dir)? {
        let shown = format!("{shown}/{}", path.file_name().unwrap_or_default().display());
        if path.is_dir() {
            list(&path, &shown, out)?;
        } else if shown.ends_with(".toml") {
            *out += &format!(
                "({:?}, include_bytes!(concat!(env!(\"CARGO_MANIFEST_DIR\"), {:?}))),\n",
                &shown[1..],
                format!("/{TOP}{shown}")
            );
        }
    }
    Ok(())
}

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={TOP}");
    let mut entries = String::new();
    list(Path::new(TOP), "", &mut entries)?;
    let out = env::var_os("OUT_DIR").ok_or_else(|| io::Error::other("OUT_DIR is not set"))?;
    fs::write(Path::new(&out).join("recipes.rs"), format!("&[\n{entries}]\n"))
}
