//! No input panics, and where hcl-edit's full parser also reads a file, both see the same outline.
#![no_main]

use hcl::edit::structure::{Body, Structure};
use provup_fuzz::syntax::{
    config::Config,
    hcl::{
        align,
        document::{self, Document},
        node::Dialect,
    },
};

fn theirs(body: &Body) -> Vec<String> {
    let describe = |item: &Structure| match item {
        Structure::Attribute(attribute) => attribute.key.to_string(),
        Structure::Block(block) => {
            let labels: Vec<_> = block.labels.iter().take(2).map(|label| label.as_str()).collect();
            format!("{} {labels:?} {:?}", block.ident.as_str(), theirs(&block.body))
        }
    };
    body.iter().map(describe).collect()
}

fn ours(body: document::Body) -> Vec<String> {
    let describe = |item: document::Element| match item.node.is_block {
        true => format!(
            "{} {:?} {:?}",
            item.name(),
            (0..2).filter_map(|index| item.label(index)).collect::<Vec<_>>(),
            ours(item.body)
        ),
        false => item.name().into_owned(),
    };
    body.map(describe).collect()
}

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let _ = Config::parse(text, Dialect::Json);
    let _ = Config::parse(text, Dialect::Native);
    let Ok(document) = Document::parse(text, Dialect::Native) else { return };
    if let Some(aligned) = align::preserve(b"", text).filter(|_| document.legacy.is_none()) {
        assert_eq!(ours(Document::parse(&aligned, Dialect::Native).unwrap().root()), ours(document.root()));
    }
    // hcl-edit ends heredocs elsewhere than the engines do (see tests/data/parser-traps), and reads
    // `${` in a label as text.
    let has_template_label =
        document.nodes().iter().flat_map(|node| node.labels).flatten().any(|label| text[label].contains(&b'{'));
    if let Ok(source) = str::from_utf8(text)
        && !source.contains("<<")
        && !has_template_label
        && let Ok(body) = hcl::edit::parser::parse_body(source)
    {
        assert_eq!(ours(document.root()), theirs(&body));
    }
});
