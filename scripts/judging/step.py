"""Judges the rows of one recipe file."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from planning.batch import Error, State
from planning.provup import Provup

from . import coverage, probes
from .agreement import Agreement, changes, is_announced, planned
from .fixture import Fixture, Purpose
from .proposals import Proposer
from .rows import Case, Row, cases_of, read_rows, write_marked
from .schema import PROVIDER, Schema
from .trial import Bench, Trial


@dataclass
class Report:
    """By the name that the list of exceptions has for each, with what was seen."""

    judged: set[str] = field(default_factory=set)
    unjudged: dict[str, str] = field(default_factory=dict)
    without_release: set[str] = field(default_factory=set)  # Their rows say so, and they need no exception.
    gaps: dict[str, str] = field(default_factory=dict)


def shown(errors: list[Error]) -> str:
    return str(errors[0])[:300]


def merged_provider_blocks(fixtures: list[Fixture]) -> list[Fixture]:
    """Each provider block starts the provider once more, so fixtures that do not get in each other's way share one."""
    merged: list[Fixture] = []
    for fixture in fixtures:
        own = fixture.subject
        for other in merged if fixture.path != ("access_token",) else ():  # It conflicts with the other ways to log in.
            shared = own.settings.keys() & other.subject.settings.keys()
            is_free = all(map(own.allows, other.subject.settings)) and all(map(other.subject.allows, own.settings))
            if is_free and other.path != ("access_token",) and fixture.path not in shared and all(own.settings[path] == other.subject.settings[path] for path in shared):
                other.cases = other.cases + fixture.cases
                other.subject.settings |= own.settings
                other.subject.forbidden |= own.forbidden
                break
        else:
            merged.append(fixture)
    return merged


def has_a_fix_or_none(case: Case, old: Schema) -> bool:
    """False for what cannot be written, in a row that only edits what is written: a reference to it is left to a person."""
    paths = list(old.types[case.kind].matching(case.path)) if case.kind in old.types else []
    is_read_only = bool(paths) and not any(old.is_settable(case.kind, path) for path in paths)
    return not (is_read_only and case.row.verb in ("delete", "set") and "read" not in case.row.keys)


def lacks_a_release(case: Case, provup: Provup, old: Schema) -> bool:
    """Whether the row is about releases other than the two that are at hand."""
    keys = case.row.keys
    is_too_new = [*map(int, keys.get("since", "0").split("."))] > [*map(int, provup.new.version.split("."))]
    is_absent = case.kind not in old.types or next(old.types[case.kind].matching(case.path), None) is None
    return "unrecorded" in keys or is_too_new or ("added" in keys and is_absent)


def is_probed(case: Case) -> bool:
    return case.row.table == "default" and case.row.is_about_missing


def is_tried_on_twins(case: Case) -> bool:
    return case.row.table != "deprecated" and (case.row.verb in ("was", "values", "spellings", "accepts") or "rejects" in case.row.keys)


def propose(cases: list[Case], rows: list[Row], proposer: Proposer) -> list[Fixture]:
    fixtures = [each for case in cases if case.row.verb or is_probed(case) for each in proposer.fixtures(case, case.kind, Purpose.CASE)]
    holders = {(each.subject.kind, each.path[:-1]) for each in fixtures if not each.reads and each.cases[0].row.verb}
    for case in filter(is_tried_on_twins, cases):
        for twin in coverage.unlisted_twins(case, rows, proposer.old, proposer.new):
            fixtures += list(proposer.fixtures(case, twin, Purpose.TWIN))[:2]
    settings = merged_provider_blocks([each for each in fixtures if each.subject.kind == PROVIDER and each.cases[0].row.verb])
    controls = [proposer.control(kind, holder) for kind, holder in sorted(holders) if kind != PROVIDER]
    return [*map(proposer.with_what_it_refers_to, [*(each for each in fixtures if each.subject.kind != PROVIDER), *controls]), *settings]


def is_fixed(case: Case, trial: Trial) -> bool:
    """What is fixed in a resource that gets a new type is part of the finding about the type."""
    own = trial.findings_of(case)
    if not own and trial.is_changed and case.path:
        own = [finding for finding in trial.findings if f"`{case.kind}`" in finding.message and "rows.invalid" in finding.help]
    return trial.is_changed and bool(own) and all(finding.fix for finding in own)


def obstacle(case: Case, trials: list[Trial]) -> str | None:
    """Why none of its fixtures got as far as the new release."""
    taken = [trial for trial in trials if not trial.before.errors]
    if not trials:
        return "the old release does not have it"
    if any(is_fixed(case, trial) for trial in taken):
        return None
    if rejected := [trial for trial in trials if trial.before.errors and (not taken or is_fixed(case, trial))]:
        return f"the old release rejects the fixture: {shown(rejected[0].before.errors)} [{rejected[0].root.name}]"
    left = next((finding.help for trial in taken for finding in trial.findings_of(case)), None)
    return f"provup does not make the fix: {left[-200:]} [{taken[0].root.name}]" if left else f"the row applies to no fixture [{taken[0].root.name}]"


def objection(case: Case, trials: list[Trial], agreement: Agreement) -> str | None:
    """A fixture with an error that some other finding announces proves nothing either way."""
    passed, announced = False, None
    for trial in trials:
        if trial.after is None or not is_fixed(case, trial):
            continue
        if trial.after.errors:
            message = f"the new release rejects the fixed code: {shown(trial.after.errors)} [{trial.root.name}]"
            if not any(finding.fix is None and finding.rule == "breaking-change" for finding in trial.findings):
                return message
            announced = message
            continue
        is_safe = bool(trial.findings_of(case)) and all(finding.fix == "safe" for finding in trial.findings_of(case))
        if is_safe and case.kind != PROVIDER and (first := next(agreement.objections(case, trial), None)):
            return f"{first} [{trial.root.name}]"
        passed = True
    return None if passed else announced


def twin_gaps(trials: list[Trial]) -> Iterator[tuple[str, str]]:
    for trial in trials:
        fixture = trial.fixture
        if fixture.purpose is Purpose.TWIN and trial.after and not is_announced(trial, fixture.path[-1]):
            seen = [str(error)[:200] for error in trial.after.errors if fixture.path[-1] in f"{error} {error.code}"]
            seen += [str(change) for change in changes(planned(trial.before), planned(trial.after)) if change.path == fixture.path]
            if seen:
                yield f"twin {fixture.subject.kind}.{fixture.cases[0].path}", f"it changes as {fixture.cases[0].kind} does, and has no row: {seen[0]}"


def judge_step(file: Path, provup: Provup, scratch: Path, is_wanted: Callable[[str], object]) -> Report:
    old, new = Schema(provup.old), Schema(provup.new)
    rows = read_rows(file)
    write_marked(rows, scratch / "recipes/hashicorp" / provup.new.provider / file.name)
    bench = Bench(replace(provup, recipes=scratch / "recipes"), old, new, scratch)
    all_cases = cases_of(rows, old, new)
    cases = [case for case in all_cases if is_wanted(case.name) and has_a_fix_or_none(case, old)]
    without_release = {case.name for case in cases if case.row.verb and lacks_a_release(case, provup, old)}
    cases = [case for case in cases if not lacks_a_release(case, provup, old)]

    trials = bench.valid_trials(propose(cases, rows, Proposer(provup.old.provider, old, new)))
    valid = [trial for trial in trials if not trial.before.errors]
    bench.fix(valid)
    useful = [trial for trial in valid if trial.fixture.purpose is not Purpose.CASE or any(is_fixed(case, trial) for case in trial.fixture.cases)]
    bench.plan_old(useful)
    by_case: dict[Case, list[Trial]] = {case: [] for case in cases}
    for trial in trials:
        for case in trial.fixture.cases if trial.fixture.purpose is Purpose.CASE else ():
            by_case[case].append(trial)
    probed: dict[str, tuple[Case, Trial, State]] = {}
    for case in filter(is_probed, cases):
        trial = next((trial for trial in by_case[case] if not trial.before.errors and trial.findings_of(case)), None)
        if trial and (state := probes.state_for(case, trial, new)):
            probed[case.name] = (case, trial, state)
    outcomes = bench.plan_new([trial for trial in useful if not trial.before.errors], {name: (trial.root, state) for name, (_, trial, state) in probed.items()})

    report, agreement = Report(without_release=without_release), Agreement(trials, all_cases)
    for case in (case for case in cases if case.row.verb):
        if problem := obstacle(case, by_case[case]) or objection(case, by_case[case], agreement):
            report.unjudged[case.name] = problem
        else:
            report.judged.add(case.name)
    for name, (case, trial, _) in probed.items():
        report.gaps |= {f"state {name}": f"{each} [{trial.root.name}]" for each in probes.objections(case, trial, outcomes[name])}
    report.gaps |= twin_gaps(trials)
    report.gaps |= {f"computed {place}": "left out, it kept the cloud's value, and no longer does" for place in coverage.no_longer_computed(rows, old, new)}
    report.gaps |= {f"sensitive {place}": "it has become sensitive" for place in coverage.newly_sensitive(rows, old, new)}
    report.gaps |= {f"id {kind}": "it is retyped, and no row says what becomes of its `id`" for kind in coverage.retyped_lookups(all_cases)}
    report.gaps = {name: seen for name, seen in report.gaps.items() if is_wanted(name)}
    return report
