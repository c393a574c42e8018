"""Takes a step's fixtures through the old release, provup and the new release, in as few runs as it can."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path

from planning.batch import Outcome, State, plan_all, validate_all
from planning.provup import Finding, Provup

from .fixture import Fixture
from .repair import Repairer
from .rows import Case
from .schema import PROVIDER, Schema

ROUNDS_OF_REPAIR = 4


@dataclass(eq=False)
class Trial:
    fixture: Fixture
    root: Path
    before: Outcome = field(default_factory=Outcome)
    findings: list[Finding] = field(default_factory=list)
    is_changed: bool = False
    after: Outcome | None = None

    def findings_of(self, case: Case) -> list[Finding]:
        return [finding for finding in self.findings if case.row.marker in finding.help]


@dataclass(frozen=True)
class Bench:
    provup: Provup
    old: Schema
    new: Schema
    scratch: Path

    def valid_trials(self, fixtures: list[Fixture]) -> list[Trial]:
        """Each fixture as the old release takes it, or with the errors that could not be mended."""
        trials: list[Trial] = []
        repairer, count = Repairer(self.old, self.new), 0
        for rounds_left in reversed(range(ROUNDS_OF_REPAIR)):
            pending = {}
            for count, fixture in enumerate(fixtures, count + 1):
                root = fixture.write(self.scratch / "old" / str(count), self.provup.old, self.old, self.new)
                if fixture.subject.kind == PROVIDER:
                    (root / "user.tf").write_text(self.user_of_the_provider())
                pending[root.name] = Trial(fixture, root)
            fixtures = []
            for name, outcome in validate_all(self.provup.old, {name: trial.root for name, trial in pending.items()}).items():
                mended = repairer.mended(pending[name].fixture, outcome.errors) if outcome.errors and rounds_left else []
                fixtures += mended
                if not mended:
                    pending[name].before = outcome
                    trials.append(pending[name])
        return trials

    def user_of_the_provider(self) -> str:
        """The engine passes over a provider block that nothing uses."""
        kinds = [kind for kind in self.old.types if kind.startswith("data.") and kind in self.new.types]
        kind = min(kinds, key=lambda kind: (sum(child.is_required for child in self.new.types[kind].children.values()), len(self.new.types[kind].children)))
        arguments = "".join(f"  {name} = var.later\n" for name, child in self.new.types[kind].children.items() if child.is_required)
        return f'data "{kind.removeprefix("data.")}" "user" {{\n{arguments}}}\n'

    def fix(self, trials: list[Trial]) -> None:
        """Deprecated uses are fixed only where a row about one is under test."""
        for is_deprecated in (False, True):
            tree = self.scratch / ("new-deprecated" if is_deprecated else "new")
            chosen = [trial for trial in trials if any(case.row.table == "deprecated" for case in trial.fixture.cases) == is_deprecated]
            if not chosen:
                continue
            copies = [shutil.copytree(trial.root, tree / trial.root.name) for trial in chosen]
            findings = self.provup.run("impact", tree)
            self.provup.run("bump", tree, "--fix", "--unsafe-fixes", "--force", *["--deprecated"] * is_deprecated)
            for trial, copy in zip(chosen, copies):
                trial.findings = [each for each in findings[copy.name] if is_deprecated or each.rule != "deprecated-use"]
                trial.is_changed = (copy / "main.tf").read_text() != (trial.root / "main.tf").read_text()

    def fixed_root(self, trial: Trial) -> Path:
        return next(self.scratch.glob(f"new*/{trial.root.name}"))

    def plan_old(self, trials: list[Trial]) -> None:
        planned = [trial for trial in trials if trial.fixture.subject.kind != PROVIDER]
        outcomes = plan_all(self.provup.old, {trial.root.name: trial.root for trial in planned})
        for trial in planned:
            trial.before = outcomes[trial.root.name]

    def plan_new(self, trials: list[Trial], probes: dict[str, tuple[Path, State]]) -> dict[str, Outcome]:
        """Returns the outcomes of the probes, which are roots with a state."""
        settings = {trial.root.name: self.fixed_root(trial) for trial in trials if trial.fixture.subject.kind == PROVIDER}
        roots = {trial.root.name: self.fixed_root(trial) for trial in trials if trial.root.name not in settings}
        roots |= {name: root for name, (root, _) in probes.items()}
        outcomes = validate_all(self.provup.new, settings)
        outcomes |= plan_all(self.provup.new, roots, states={name: state for name, (_, state) in probes.items()})
        for trial in trials:
            trial.after = outcomes[trial.root.name]
        return {name: outcomes[name] for name in probes}
