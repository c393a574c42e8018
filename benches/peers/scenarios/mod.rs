//! Each scenario prints its figures and whether they meet its target. Any miss fails the run.

mod code;
mod crossing;
mod impact;
mod legacy;
mod measure;
mod modules;
mod providers;
mod scale;
mod terragrunt;

/// A file for each subject.
const SUBJECTS: &[&[measure::Scenario]] = &[
    // In the order of docs/performance.md.
    legacy::SCENARIOS,
    providers::SCENARIOS,
    modules::SCENARIOS,
    terragrunt::SCENARIOS,
    scale::SCENARIOS,
    impact::SCENARIOS,
    crossing::SCENARIOS,
];

pub fn run(wanted: &[String]) {
    let mut scenarios = SUBJECTS.concat();
    if let Some(unknown) = wanted.iter().find(|word| scenarios.iter().all(|(name, _)| name != word)) {
        panic!("there is no scenario `{unknown}`");
    }
    scenarios.retain(|(name, _)| wanted.is_empty() || wanted.iter().any(|word| word == name));
    let mut misses = 0;
    for (name, scenario) in scenarios {
        let (figures, is_met) = scenario();
        println!("{name:14} {:4} {figures}", if is_met { "ok" } else { "MISS" });
        misses += usize::from(!is_met);
    }
    assert_eq!(misses, 0, "a target was missed");
}
