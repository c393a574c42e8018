//! Seeded property tests of `upgrade` on generated trees.

use proptest::{
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};

use crate::support::Sandbox;

const NAMES: [&str; 5] = ["aws", "ct", "github", "null", "mystery"];

/// Text that no edit may touch. `@` becomes a number, so each piece is unique.
const BYSTANDERS: [&[u8]; 7] = [
    b"# note @ caf\xe9\n",
    "/* @ größe\n   provider \"decoy\" { version = \"1\" } */\n".as_bytes(),
    b"locals {\n  v@ = <<-EOT\n    required_providers {\n  EOT\n}\n",
    b"variable   \"v@\"   {\n\tdefault={a:1,   b:\"}\"}\n}\n",
    b"output \"o@\" { value = \"${\"}\"}\" }\n",
    b"// @\n\n\n",
    b"resource \"random_id\" \"r@\" {\n  version = \"9\"\n}\n",
];

#[derive(Clone, Debug)]
enum Piece {
    Bystander(&'static [u8]),
    Code(String),
}

fn entry() -> impl Strategy<Value = &'static str> {
    select(vec![
        "\"~> 1.@\" # c@c",
        "/* c@c */ \">= v1.@\"",
        "{ version = \"!= 1.@\" }",
        "{\n      # c@c\n      version = \"< 9.@\"\n    }",
        "{}",
        "{ source = \"acme/NAME\" }",
    ])
}

fn piece() -> impl Strategy<Value = Piece> {
    let name = || select(NAMES.to_vec());
    let block = proptest::collection::btree_map(name(), entry(), 0..3).prop_map(|entries| {
        let lines: String =
            entries.iter().map(|(name, value)| format!("    {name} = {}\n", value.replace("NAME", name))).collect();
        format!("terraform {{\n  required_providers {{ # c@c\n{lines}  }} # c@c\n}}\n")
    });
    prop_oneof![
        3 => select(BYSTANDERS.to_vec()).prop_map(Piece::Bystander),
        2 => block.prop_map(Piece::Code),
        1 => name().prop_map(|name| Piece::Code(format!("data \"{name}_x\" \"d@\" {{}}\n"))),
        1 => name().prop_map(|name| Piece::Code(format!("provider \"{name}\" {{\n  alias = \"a@\"\n  version = \"> 0.@\" # c@c\n}}\n"))),
        1 => name().prop_map(|name| Piece::Code(format!("provider \"{name}\" {{ version = \"!= 0.@\" }}\n"))),
        1 => (0..3).prop_map(|callee| Piece::Code(format!("module \"m@\" {{\n  source = \"../m{callee}\"\n}}\n"))),
    ]
}

fn position(text: &[u8], part: &[u8]) -> Option<usize> {
    memchr::memmem::find(text, part)
}

/// Writes one file, and returns the bystanders and comments in it.
fn write(
    sandbox: &Sandbox,
    path: &str,
    pieces: &[Piece],
    [crlf, bom, bare_end]: [bool; 3],
    counter: &mut u32,
) -> (Vec<Vec<u8>>, Vec<String>) {
    let (mut text, mut bystanders, mut comments) =
        (if bom { "\u{feff}".into() } else { Vec::new() }, Vec::new(), Vec::new());
    for piece in pieces {
        let template = match piece {
            Piece::Bystander(bytes) => bytes,
            // Calls only go to later modules, so there is no cycle.
            Piece::Code(code) if code.split_once("../").is_some_and(|(_, callee)| callee[..2] <= path[..2]) => continue,
            Piece::Code(code) => code.as_bytes(),
        };
        let start = text.len();
        for (index, &byte) in template.iter().enumerate() {
            match byte {
                b'@' => {
                    *counter += 1;
                    text.extend(counter.to_string().bytes());
                    comments.extend((template[index - 1] == b'c').then(|| format!("c{counter}c")));
                }
                b'\n' if crlf => text.extend(b"\r\n"),
                other => text.push(other),
            }
        }
        bystanders.extend(matches!(piece, Piece::Bystander(_)).then(|| text[start..].trim_ascii_end().to_vec()));
    }
    sandbox.write(path, if bare_end { text.trim_ascii_end() } else { &text });
    (bystanders, comments)
}

fn constraints(sandbox: &Sandbox) -> std::collections::BTreeSet<String> {
    let mut terms = std::collections::BTreeSet::new();
    for module in sandbox.run("scan --offline --format json").list("modules") {
        for provider in module["providers"].as_array().unwrap() {
            let versions = provider["version"].as_str().into_iter().flat_map(|text| text.split(','));
            terms.extend(versions.map(|term| format!("{} {} {}", module["path"], provider["name"], term.trim())));
        }
    }
    terms
}

proptest! {
    #![proptest_config(Config { cases: 150, rng_seed: RngSeed::Fixed(13), failure_persistence: None, ..Config::default() })]

    /// `Sandbox::upgrade` also checks that a second run changes nothing.
    #[test]
    fn bytes_outside_the_edits_survive_and_a_second_run_changes_nothing(
        files in proptest::collection::btree_map(
            (0..3, select(vec!["main.tf", "versions.tf", "other.tf"])),
            (proptest::collection::vec(piece(), 0..5), any::<[bool; 3]>()),
            1..7,
        )
    ) {
        let (sandbox, mut counter) = (Sandbox::new(), 0);
        let written: Vec<_> = files.iter().map(|((module, name), (pieces, habits))| {
            let path = format!("m{module}/{name}");
            (write(&sandbox, &path, pieces, *habits, &mut counter), path, *habits)
        }).collect();
        let (before, terms) = (sandbox.snapshot(), constraints(&sandbox));
        let run = sandbox.upgrade("");
        prop_assert!(!run.rules().iter().any(|rule| rule == "cannot-rewrite" || rule == "unreadable-file"), "{}", run.out);
        prop_assert_eq!(constraints(&sandbox), terms);

        let after = sandbox.snapshot();
        for ((bystanders, comments), path, [crlf, bom, _]) in written {
            let mut rest = &after[&path][..];
            for bystander in bystanders {
                let found = position(rest, &bystander);
                prop_assert!(found.is_some(), "{path} lost {}", String::from_utf8_lossy(&bystander));
                rest = &rest[found.unwrap() + bystander.len()..];
            }
            let module = || after.iter().filter(|(other, _)| other[..2] == path[..2]);
            for comment in comments {
                prop_assert_eq!(module().filter(|(_, text)| position(text, comment.as_bytes()).is_some()).count(), 1, "{}", comment);
            }
            prop_assert_eq!(after[&path].starts_with("\u{feff}".as_bytes()), bom);
            if before[&path].contains(&b'\n') {
                let text = sandbox.read(&path);
                prop_assert_eq!(text.matches("\r\n").count(), if crlf { text.matches('\n').count() } else { 0 }, "{}", path);
            }
        }
    }
}
