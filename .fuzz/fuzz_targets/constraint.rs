//! A constraint's normal form means the same, mending gives a valid one, and satisfiability misses no version.
#![no_main]

use provup_fuzz::model::{
    constraint::{Constraint, mend},
    core_constraint::CoreConstraint,
    version::Version,
};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (text, version) = input.split_once('\t').unwrap_or((input, "1.2.3"));
    let version = version.parse().unwrap_or(Version::new(1, 2, 3));
    if let Ok(mended) = mend(text) {
        let constraint: Constraint = mended.parse().unwrap();
        assert_eq!(constraint.to_string().parse().as_ref(), Ok(&constraint));
        assert!(!constraint.allows(&version) || constraint.allows_any_from(&Version::new(0, 0, 0)));
    }
    if let Some(widened) = text.parse::<CoreConstraint>().ok().and_then(|core| core.widened(&version.release())) {
        assert!(widened.parse::<CoreConstraint>().unwrap().allows(&version.release()));
    }
});
