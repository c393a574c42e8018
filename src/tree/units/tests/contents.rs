//! Placeholders in generated files, and edits that go back to where the text is written.

use super::support::{Estate, text_at};
use crate::{
    model::edit::Span,
    syntax::hcl::{document::Document, node::Dialect},
    tree::units::{Contents, Position, Written},
};

fn estate(path: &str, expression: &str, more: &str) -> Estate {
    Estate::new(&format!(
        "-- terragrunt.hcl\ngenerate \"g\" {{\npath = \"{path}\"\nif_exists = \"skip\"\ncontents = {expression}\n}}\n{more}"
    ))
}

fn contents(estate: &Estate) -> std::sync::Arc<Contents> {
    estate.unit("").generates.remove(0).contents
}

fn range_of(contents: &Contents, text: &str) -> Span {
    let start = contents.text.find(text).unwrap();
    Span::new(start, start + text.len())
}

#[test]
fn placeholders_keep_the_text_valid() {
    use Position::{Comment, Expression, Items, String};
    for (template, expected) in [
        ("a = \"x@\" # @", &[String, Comment][..]),
        ("a = [@]\nb = @\nc = 1 + @", &[Expression, Expression, Expression]),
        ("a = [\n  @\n  \"b\", @\n]", &[Expression, Expression]),
        ("@\nb \"@\" {\n  @\n  @ = 1\n}\n@@", &[Items, String, Items, Expression, Items, Items]),
        ("%{ if dependency.a ~}\nb {}\n%{ endif ~}\nc {}", &[Items]),
        ("a = { b = 1, @ }", &[Items]),
        ("a = <<X\n\" @\nX\n@", &[String, Items]),
        ("a = \"$${f(\"@\", @)}\"", &[String, Expression]),
    ] {
        let heredoc = format!("<<E\n{}\nE", template.replace('@', "${dependency.a}"));
        let contents = contents(&estate("g.tf", &heredoc, ""));
        let document = Document::parse(contents.text.as_bytes(), Dialect::Native);
        assert!(document.is_ok_and(|document| document.legacy.is_none()), "{}", contents.text);
        assert_eq!(contents.holes.iter().map(|hole| hole.position).collect::<Vec<_>>(), expected, "{template}");
        assert!(contents.holes.iter().all(|hole| text_at(&hole.blame.place) == "dependency.a"));
    }
}

#[test]
fn placeholders_keep_json_valid() {
    for (expression, expected) in
        [("jsonencode({ a = dependency.a, b = [dependency.a] })", r#"{"a":null,"b":[null]}"#), ("dependency.a", "{}")]
    {
        assert_eq!(contents(&estate("g.tf.json", expression, "")).text, expected);
    }
}

#[test]
fn an_edit_where_the_text_is_written_changes_just_that_text() {
    let new = "\"2\"\nb = \"${c}\"";
    for (expression, more) in [
        ("<<E\n${dependency.a}\na = \"1\"\nE", ""),
        ("<<-E\n    x {\n    a = \"1\"\n    }\n    E", ""),
        (r#""\u00e9 = 0\na = \"1\"\n""#, ""),
        ("file(\"v.tf\")", "-- v.tf\n# $${\na = \"1\""),
        ("templatefile(\"v.tftpl\", { x = 1 })", "-- v.tftpl\n%{ if x == 1 ~}\na = \"1\"\n%{ endif }"),
        ("trimspace(local.v)", "locals {\n v = <<-E\n\n  a = \"1\"\n  E\n}"),
        (
            "\"# x\\n${include.locals.v}\"",
            "include {\n path = \"r.hcl\"\n expose = true\n}\n-- r.hcl\nlocals {\n v = file(\"v.tf\")\n}\n-- v.tf\na = \"1\"",
        ),
    ] {
        let mut estate = estate("g.tf", expression, more);
        let before = contents(&estate);
        let Written::Literally { place, spelling } = before.locate(range_of(&before, "\"1\"")) else {
            panic!("{expression}")
        };
        let mut text = place.file.text().to_vec();
        text.splice(place.span.start..place.span.end, spelling.encode(new).into_bytes());
        estate.memory.write(place.path(), &text);
        assert_eq!(contents(&estate).text, before.text.replace("\"1\"", new));
    }
}

#[test]
fn computed_text_names_its_expression() {
    let contents =
        contents(&estate("g.tf", "<<E\na = \"${local.v}\"\nb = \"~> ${1 + 1}.0\"\nE", "locals {\n v = \"7.0\"\n}"));
    let written = |text| contents.locate(range_of(&contents, text));
    assert!(matches!(written("7.0"), Written::Literally { place, .. } if place.region().line == 10));
    assert!(matches!(written("~> 2.0"), Written::Computed(place) if text_at(&place) == "1 + 1"));
    assert_eq!(written("\"7.0\""), Written::Computed(contents.place.clone()));
}
