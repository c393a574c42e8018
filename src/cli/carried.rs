//! Picks from the command line the options that a suggested `bump` needs to see the same tree and packages.

use std::env;

use crate::report::rollout::Carried;

/// `--var` is left out, since its value may be a secret.
const WITH_VALUE: [&str; 13] = [
    "--engine",
    "--engine-path",
    "--map",
    "--test-directory",
    "--var-file",
    "--cache-dir",
    "--config",
    "--from",
    "--plugin-dir",
    "--plugin",
    "--plugin-version",
    "--platform",
    "--module",
];
const SWITCHES: [&str; 7] =
    ["--offline", "--fetch-modules", "--modules", "--fix", "--unsafe-fixes", "--deprecated", "--force"];

pub fn options(names_fixes: bool) -> Carried {
    let mut carried = Carried { names_fixes, ..Carried::default() };
    let mut words = env::args_os().map(|word| word.to_string_lossy().into_owned()).take_while(|word| word != "--");
    while let Some(word) = words.next() {
        let name = word.split('=').next().unwrap_or_default();
        let (list, has_value) = match name {
            "--exclude" => (&mut carried.excludes, true),
            _ if WITH_VALUE.contains(&name) => (&mut carried.options, true),
            _ if SWITCHES.contains(&name) => (&mut carried.options, false),
            _ => continue,
        };
        let value = (has_value && name == word).then(|| words.next()).flatten();
        list.extend([word].into_iter().chain(value));
    }
    carried
}
