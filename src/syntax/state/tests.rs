use super::*;

fn sample(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/data/states/{name}.tfstate", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn providers(bytes: &[u8]) -> Vec<String> {
    let State::Plain(summary) = parse(bytes).unwrap() else { panic!("encrypted") };
    let show = |(stored, count): (&StateProvider, &usize)| match stored {
        StateProvider::Bare(name) => format!("{name} {count}"),
        StateProvider::Full(address) => format!("{address} {count}"),
    };
    summary.providers.iter().map(show).collect()
}

#[test]
fn reads_every_format() {
    assert_eq!(providers(&sample("v3-terraform-0.11.14")), ["null 3", "random 2"]);
    assert_eq!(providers(&sample("v4-terraform-0.12.31")), ["null 3", "random 2"]);
    assert_eq!(providers(&sample("v4-half-migrated-0.13.7"))[0], "registry.terraform.io/-/random 2");
    assert_eq!(providers(&sample("v4-terraform-1.15.5"))[0], "registry.terraform.io/hashicorp/null 3");
    assert_eq!(providers(&sample("v4-tofu-1.11.5"))[0], "registry.opentofu.org/hashicorp/null 3");
    assert_eq!(parse(&sample("encrypted-tofu-1.11.5")[..]), Ok(State::Encrypted));
}

#[test]
fn the_same_resources_have_one_digest_in_every_format() {
    let digest = |bytes: &[u8]| if let Ok(State::Plain(summary)) = parse(bytes) { summary.resources } else { panic!() };
    let old = sample("v3-terraform-0.11.14");
    assert_eq!(digest(&old), digest(&sample("v4-terraform-1.15.5")));
    assert_ne!(
        digest(&old),
        digest(String::from_utf8(old).unwrap().replace("null_resource.a\"", "null_resource.z\"").as_bytes())
    );
}

#[test]
fn a_backend_stub_is_not_an_empty_state() {
    for name in ["backend-stub-0.12.31", "backend-stub-1.15.5"] {
        assert!(parse(&sample(name)[..]).is_err());
        assert_eq!(BackendRecord::parse(&sample(name)[..]).unwrap().backend(), Backend::Remote("http".into()));
    }
}

#[test]
fn reads_utf16_and_a_byte_order_mark() {
    let text = format!("\u{feff}{}", String::from_utf8(sample("v4-terraform-0.12.31")).unwrap());
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(providers(&utf16), ["null 3", "random 2"]);
    assert_eq!(providers(text.as_bytes()), ["null 3", "random 2"]);
}

#[test]
fn a_module_or_alias_called_provider_is_no_provider() {
    assert_eq!(StateProvider::parse("module.provider.provider.aws.provider"), Some(StateProvider::Bare("aws".into())));
    assert_eq!(StateProvider::parse("null.alt"), Some(StateProvider::Bare("null".into())));
}

#[test]
fn errors_never_quote_a_value() {
    let error = parse(&br#"{"version": 4, "resources": "hunter2"}"#[..]).unwrap_err();
    assert_eq!(error.message, "it is not a Terraform state");
}

#[test]
fn a_provider_with_for_each_is_read_from_the_instances() {
    let instance = |key| format!(r#"{{"provider": "provider[\"registry.opentofu.org/a/b\"].each[\"{key}\"]"}}"#);
    let instances = [instance("east"), instance("west")].join(",");
    let state = format!(r#"{{"version": 4, "resources": [{{"type": "null_resource", "instances": [{instances}]}}]}}"#);
    assert_eq!(providers(state.as_bytes()), ["registry.opentofu.org/a/b 1"]);
}

#[test]
fn the_content_follows_the_values_and_not_the_providers() {
    let text = String::from_utf8(sample("v4-terraform-0.12.31")).unwrap();
    let content = |bytes: &[u8]| summarise_with_content(bytes).unwrap().content.unwrap();
    assert_eq!(content(text.as_bytes()), content(&sample("v4-half-migrated-0.13.7")));
    assert_ne!(content(text.as_bytes()), content(text.replace("2295970096833974967", "1").as_bytes()));
}
