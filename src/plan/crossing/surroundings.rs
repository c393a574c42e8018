//! The code around a call: what names something inside the release, and what turns the call off.

use std::collections::BTreeSet;

use super::{draft::Draft, job::Call, resources::Moves, review::Review, wording::NO_FIX};
use crate::{
    meaning::release::Case,
    model::{finding::Finding, location::Location, rule::Rule},
    syntax::{
        eval::ModuleCode,
        hcl::{
            expr::{Expr, Kind, StepKind},
            parsed::Parsed,
        },
    },
};

/// A place, and what completes "the module …".
type Mismatch = (Location, String);

pub fn check(review: &Review, draft: &Draft, moves: &Moves) -> Vec<Finding> {
    let mut mismatches = Vec::new();
    for (number, call) in review.job.calls.iter().enumerate() {
        mismatches.extend(in_state_blocks(review, call, moves, number).map(|what| (call.at.clone(), what)));
        match &call.name {
            Some(name) => mismatches.extend(unpassed_aliases(review, draft, number, name)),
            None => mismatches.extend(in_unit_files(review, draft, call)),
        }
    }
    let finding = |(at, what): Mismatch| review.wording().finding(Rule::ModuleInterface, at, &what, None, &Err(NO_FIX));
    let unrun = (0..review.job.calls.len()).filter_map(|number| turned_off(review, draft, number));
    mismatches.into_iter().map(finding).chain(unrun).collect()
}

/// For a call that has no instance with the inputs that were read, and has some with others.
fn turned_off(review: &Review, draft: &Draft, number: usize) -> Option<Finding> {
    let opened = &draft.calls[number];
    let values = || draft.values(draft.context.model, opened.call.caller, &opened.code);
    let is_run = review.pairs.iter().any(|pair| pair.call == number && pair.before.is_run);
    (!is_run && Case::is_ever_run(&values(), opened.call.name.as_ref()?)).then(|| {
        let message = format!(
            "{} was not compared, since this call is off with the variables that are set here",
            review.job.module
        );
        Finding::new(
            Rule::NeedsPlan,
            opened.call.at.clone(),
            message,
            "if it is on somewhere, pass those values with --var or --var-file",
        )
    })
}

fn in_state_blocks(review: &Review, call: &Call, moves: &Moves, number: usize) -> impl Iterator<Item = String> {
    let [old, new] = [review.job.today(), review.job.target()].map(|stage| stage.release);
    let prefix = call.name.as_ref().map(|name| format!("module.{name}.")).unwrap_or_default();
    let inside = |block: &str| block.strip_prefix(&prefix).map(String::from);
    let removed = moves.own[number].removed_blocks().filter_map(|it| inside(&it));
    let back = removed.filter(|it| new.declares(it) && !old.declares(it));
    let gone =
        moves.own[number].imported_blocks().filter_map(inside).filter(|it| old.declares(it) && !new.declares(it));
    let back = back.map(|block| format!("has `{block}`, which a `removed` block beside the call names"));
    let gone = gone.map(|block| format!("no longer has `{block}`, which an `import` block beside the call names"));
    back.chain(gone).collect::<Vec<_>>().into_iter()
}

fn unpassed_aliases(review: &Review, draft: &Draft, number: usize, name: &str) -> Vec<Mismatch> {
    let opened = &draft.calls[number];
    let keys = |file: &Parsed| {
        let block = file.items.iter().find(|it| it.name == "module" && it.labels == [name])?;
        let Kind::Object(parts) = file.expression(block.bodies.first()?.get("providers")?.node.value)?.kind else {
            return None;
        };
        Some(Vec::from_iter(parts.iter().step_by(2).map(|key| file.code(key.span).trim_matches('"').to_owned())))
    };
    let passed = draft.parsed(&opened.code).iter().rev().find_map(|file| keys(file)).unwrap_or_default();
    let [old, new] = [review.job.today(), review.job.target()].map(|stage| stage.release.aliases());
    let missing = new.iter().filter(|alias| !passed.contains(alias) && !old.contains(alias));
    missing.map(|alias| (opened.call.at.clone(), format!("needs `{alias}` among the call's `providers`"))).collect()
}

/// A unit's own and generated files become part of the release's module, and may name anything in it.
fn in_unit_files(review: &Review, draft: &Draft, call: &Call) -> Vec<Mismatch> {
    let [old, new] = [review.job.today(), review.job.target()].map(|stage| stage.release.code());
    let mut mismatches = Vec::new();
    for file in draft.shelf.code(draft.context.model, call.caller).iter().filter(|file| !file.is_in_module()) {
        let Ok(parsed) = Parsed::new(file.text.as_slice().into(), file.dialect) else { continue };
        let mut seen = BTreeSet::new();
        let blocks = parsed.items.iter().filter(|it| matches!(it.name.as_str(), "moved" | "removed" | "import"));
        let addresses: Vec<_> = blocks.flat_map(|it| &it.bodies).map(|body| body.braces).collect();
        for top in parsed.expressions_with(".").iter().filter(|it| !addresses.iter().any(|body| body.contains(it.span)))
        {
            for (expr, name) in top.descendants().filter_map(|expr| Some((expr, declaration(&parsed, expr)?))) {
                if declares(old, &name) && !declares(new, &name) && seen.insert(name.clone()) {
                    mismatches.push((
                        file.location(expr.span),
                        format!("no longer has `{name}`, which this file of its unit reads"),
                    ));
                }
            }
        }
    }
    mismatches
}

/// What a reference begins with, such as `var.name` or `data.aws_vpc.main`.
fn declaration(file: &Parsed, expr: &Expr) -> Option<String> {
    let Kind::Reference(first, steps) = &expr.kind else { return None };
    let mut name = file.code(*first).into_owned();
    for step in steps.get(..if name == "data" { 2 } else { 1 })? {
        let StepKind::Attribute(word) = step.kind else { return None };
        name = format!("{name}.{}", file.code(word));
    }
    Some(name)
}

fn declares(code: &ModuleCode, name: &str) -> bool {
    match name.split_once('.') {
        Some(("var", variable)) => code.has_variable(variable),
        Some(("local", local)) => code.has_local(local),
        _ => code.has_block(name),
    }
}
