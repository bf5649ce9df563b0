"""`validate`: run the grid."""

import shlex
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from tqdm import tqdm

import mimext_rbridge as rb
from mimext.engine.settings import known_name
from mimext.errors import CouldNotCheckError, InputError, MimextError
from mimext.files import PathLike
from mimext_validation.cases import NOT_IN_MICE, cases, grid_methods
from mimext_validation.controls import CONTROLS, check_control
from mimext_validation.different_seeds import Reference
from mimext_validation.equivalence import Evidence
from mimext_validation.figures import overlays
from mimext_validation.findings import Findings
from mimext_validation.opinions import OPINIONS
from mimext_validation.problems import SMALL, designs_for, problem_for
from mimext_validation.recorded import SHIPPED, Recording, r_versions
from mimext_validation.report import Report
from mimext_validation.same_seed import check_case
from mimext_validation.theory import check_theory
from mimext_validation.verdicts import Outcome


def validate(
    *,
    full: bool = False,
    methods: str | Iterable[str] | None = None,
    recorded: bool = False,
    answers: PathLike | None = None,
    progress: bool | None = False,
) -> Report:
    """Run the native methods and R's mice on the same masked data, and compare them.

    Args:
        full: Every data set, 20 seeds, and levels 2 and 3 for every method.
        methods: Only these methods. By default all.
        recorded: Only what needs no R: level 1 of the quick grid, against recorded answers.
        answers: A file from `record`, in place of the shipped one. It implies `recorded`.
        progress: Whether to show a bar. With None, in a terminal.
    """
    named = [methods] if isinstance(methods, str) else list(methods or ())
    chosen = [known_name("method", name, grid_methods()) for name in dict.fromkeys(named)]
    recorded = recorded or answers is not None
    if full and recorded:
        raise InputError("Only the quick grid has recorded answers. The full one needs R.")
    run, quiet = _Run(full), None if progress is None else not progress
    run.connect(recorded, answers or SHIPPED)
    with warnings.catch_warnings(action="ignore"):
        for method in tqdm(chosen or grid_methods(), unit="method", disable=quiet):
            run.check_method(method)
        run.ask_opinions()
    words = ["mimext", "validate", "-o", "validation-report", *["--full"] * full]
    words += ["--answers", str(answers)] if answers else ["--recorded"] * recorded
    words += [word for name in chosen for word in ("--method", name)]
    return run.findings.report(run.full, shlex.join(words))


@dataclass
class _Run:
    full: bool
    recording: Recording | None = None
    findings: Findings = field(default_factory=Findings)

    def connect(self, recorded: bool, answers: PathLike) -> None:
        if not recorded:
            try:
                self.findings.r_side = {"R ran live": True, **r_versions()}
                return
            except rb.RUnavailableError as error:
                self.findings.skip("", "levels 2 and 3, the controls and the full grid", error)
        self.recording, self.full = Recording(answers), False
        self.findings.r_side = {"R ran live": False, **self.recording.versions}

    @contextmanager
    def attempt(self, method: str, check: str, optional: bool = False) -> Iterator[None]:
        """A check that cannot be made is reported, and the others go on."""
        try:
            yield
        except MimextError as error:
            self.findings.skip(method, check, error, optional)

    def check_method(self, method: str) -> None:
        if method in NOT_IN_MICE:
            with self.attempt(method, "level 3, against theory"):
                self.findings.theory += check_theory(method)
            return
        suited = list(cases(method, self.full))
        if not suited:
            self.findings.skip(method, "level 1", CouldNotCheckError("No data set suits it."))
        for case in suited:
            with self.attempt(method, f"level 1 on {case.data_set.name}"):
                tally = check_case(case, self.full, self.recording)
                self.findings.tallies.append(tally)
                if tally.fallback:
                    self._add(method, case.data_set.name, tally.fallback)
        for design in () if self.recording else designs_for(method, self.full):
            with self.attempt(method, f"levels 2 and 3 on {design.name}"):
                reference = Reference(problem_for(method, design))
                evidence, example = reference.test()
                self._add(method, design.name, evidence)
                if design is SMALL:
                    prefix = f"{method}, on different seeds: "
                    self.findings.overlays += overlays(example, reference.example, ["x1"], prefix)
                    self.findings.controls += [
                        check_control(c, reference) for c in CONTROLS if c.imitates == method
                    ]

    def _add(self, method: str, data: str, evidence: Evidence) -> None:
        case = {"method": method, "data": data}
        self.findings.tests += [case | row for row in evidence.rows()]
        levels = {f"level {level}": evidence.outcome(level) for level in (2, 3)}
        self.findings.comparisons.append(case | levels | {"false alarms": evidence.false_alarms()})

    def ask_opinions(self) -> None:
        for opinion in OPINIONS:
            if not (opinion.needs_r and self.recording):
                with self.attempt("", opinion.name, opinion.optional):
                    gap = opinion.gap()
                    outcome = Outcome.EQUAL if gap <= opinion.tolerance else Outcome.DIFFERENT
                    self.findings.opinions.append(
                        {"check": opinion.name, "largest relative gap": gap, "outcome": outcome}
                    )
