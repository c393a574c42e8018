//! The text that names another release, in its author's style.

use percent_encoding::utf8_percent_encode;

use crate::{
    model::{
        module_constraint::ModuleConstraint, module_release::ModuleRelease, source_url::IN_ARGUMENT, version::Version,
    },
    plan::versions::bump::raise::{Eagerness, raise},
};

/// The text that names `release` and no other.
pub fn exactly(release: &ModuleRelease) -> String {
    release.tag().map_or(release.version.to_string(), |tag| utf8_percent_encode(tag, IN_ARGUMENT).to_string())
}

/// `old` raised to `target`, with its operators and precision. `None` if they cannot admit that.
pub fn raised(old: &str, target: &Version, eagerness: Eagerness) -> Option<ModuleConstraint> {
    // A module's constraint may have a `v` before a version, and a provider's may not.
    let raise_term = |term: &str| match term.split_once('v').filter(|(before, _)| !before.contains(char::is_numeric)) {
        Some((operator, version)) => {
            let new = raise(&format!("{operator}{version}"), target, target, eagerness);
            new.strip_prefix(operator).map_or(new.clone(), |version| format!("{operator}v{version}"))
        }
        None => raise(term, target, target, eagerness),
    };
    let new: ModuleConstraint = old.split(',').map(raise_term).collect::<Vec<_>>().join(",").parse().ok()?;
    new.allows(target).then_some(new)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_constraint_keeps_its_style() {
        for (old, new) in [
            ("3.19.0", Some("5.1.2")),
            ("v3.19.0", Some("v5.1.2")),
            ("~> v3.0", Some("~> v5.1")),
            ("~>3.19.0", Some("~>5.1.2")),
            (">= 3.0, < 4.0", Some(">= 5.1, < 6.0")),
            (">= 3.0, != 5.1.2", None),
        ] {
            let raised = raised(old, &Version::new(5, 1, 2), Eagerness::All);
            assert_eq!(raised.map(|constraint| constraint.to_string()).as_deref(), new);
        }
    }

    #[test]
    fn a_tag_stays_one_argument_of_one_string() {
        assert_eq!(exactly(&ModuleRelease::of_tag("a&\"${b}/v1.0.0+c").unwrap()), "a%26%22%24%7Bb%7D/v1.0.0%2Bc");
    }
}
