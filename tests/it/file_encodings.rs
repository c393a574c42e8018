//! Files as people really save them give the same result as clean ones.

use serde_json::json;

use crate::support::{Sandbox, requires, state};

#[test]
fn line_ends_marks_tabs_accents_and_odd_paths_change_nothing() {
    let utf16 = |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let pretty = |text: String| format!("{:#}\n", serde_json::from_str::<serde_json::Value>(&text).unwrap());
    let files = [
        ("main.tf", requires("own = \"~> 1.0\" # café")),
        ("more.tf.json", pretty(json!({"//": "café", "provider": {"ct": {"version": "0.6.1"}}}).to_string())),
        ("provup.toml", "# café\n[map]\n  own = \"corp.example/x/own\"\n".to_owned()),
        ("terraform.tfstate", pretty(state(&["own", "ct"]))),
    ];
    type Habit<'a> = &'a dyn Fn(&str, &str) -> Vec<u8>;
    let habits: [Habit; 7] = [
        &|_, text| text.into(),
        &|_, text| text.replace('\n', "\r\n").into(),
        &|_, text| text.replace("  ", "\t").into(),
        &|_, text| text.trim_end().into(),
        &|name, text| if name.ends_with(".json") { text.into() } else { format!("\u{feff}{text}").into() },
        &|name, text| if name.contains(".tf") && !name.ends_with("state") { text.into() } else { utf16(text) },
        &|name, text| if name.ends_with(".json") { text.into() } else { text.chars().map(|c| c as u8).collect() },
    ];
    let dir = "my 'größe\" dir";
    for (index, habit) in habits.iter().enumerate() {
        let sandbox = Sandbox::new();
        files.iter().for_each(|(name, text)| sandbox.write(&format!("{dir}/{name}"), habit(name, text)));
        let run = sandbox.upgrade(&shlex::try_quote(dir).unwrap()).exits(0);
        let expected = json!([
            {"name": "ct", "source": "poseidon/ct", "version": "0.6.1", "evidence": "catalogue"},
            {"name": "own", "source": "corp.example/x/own", "version": "~> 1.0", "evidence": "map"},
        ]);
        assert_eq!(run.list("modules")[0]["providers"], expected, "habit {index}");
        assert_eq!(run.replacements(), ["-/ct poseidon/ct", "-/own corp.example/x/own"], "habit {index}");
    }
}
