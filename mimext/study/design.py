"""What a study consists of. `design_file` makes one from what the user wrote."""

import hashlib
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from mimext.errors import LimitError
from mimext.kernels.rstream import RStream

if TYPE_CHECKING:
    from mimext.study.populations import Population

PAPER_SEED = 241103414
PAPER_METHODS = ("norm.predict", "lasso.select.norm", "norm.boot", "pmm", "rf", "midastouch")
FULL_DATA, COMPLETE_CASES = BASELINES = ("full_data", "complete_cases")
NATIVE = "native"
FOLDS = 5
FEWEST_ROWS = 15
MOST_ANALYSES = 2_000_000  # whose records take about 3 GB while they are summarised
_SEEDS = 2**31 - 1


@dataclass(frozen=True)
class Scenario:
    """One cell of the grid."""

    n: int
    predictors: int
    rho: float
    contamination: str
    p_ext: float
    size: float
    mechanism: str
    p_miss: float
    m: int
    analysis: str
    replicates: int

    # Each step's substream is named by the factors up to that step alone, so that scenarios
    # which differ only in later steps share it and can be compared in pairs.
    @property
    def sample_key(self) -> tuple[object, ...]:
        return self.n, self.predictors, self.rho

    @property
    def data_key(self) -> tuple[object, ...]:
        return *self.sample_key, self.contamination, self.p_ext, self.size

    @property
    def mask_key(self) -> tuple[object, ...]:
        return *self.data_key, self.mechanism, self.p_miss


@dataclass(frozen=True)
class Contender:
    """An imputation method with its options, under the label that the results give it."""

    label: str
    name: str
    options: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Design:
    """A study in full. Scenarios and replicates are numbered from 1."""

    title: str
    population: "Population"
    scenarios: tuple[Scenario, ...]
    methods: tuple[Contender, ...]
    baselines: tuple[str, ...]
    incomplete: tuple[str, ...]
    seed: int
    maxit: int
    match_r: bool
    imputer: str

    def __post_init__(self) -> None:
        analyses = len(self.labels) * sum(scenario.replicates for scenario in self.scenarios)
        if analyses > MOST_ANALYSES:
            raise LimitError(
                f"Scenarios times replicates times methods make {analyses:,} analyses, and the "
                f"limit is {MOST_ANALYSES:,}. Lower replicates, or split the study."
            )

    @property
    def labels(self) -> tuple[str, ...]:
        return *self.baselines, *(method.label for method in self.methods)

    def seed_for(self, task: str, replicate: int, *key: object) -> int:
        """The seed of one task's substream. It is also a valid argument of R's `set.seed`."""
        name = repr((self.seed, task, replicate, *key)).encode()
        return int.from_bytes(hashlib.sha256(name).digest()[:8]) % _SEEDS

    def stream(self, task: str, replicate: int, key: tuple[object, ...]) -> RStream:
        return RStream(self.seed_for(task, replicate, *key))

    def data_streams(self, scenario: Scenario, replicate: int) -> tuple[RStream, RStream]:
        """Those that draw the sample and that contaminate it."""
        return (
            self.stream("sample", replicate, scenario.sample_key),
            self.stream("contamination", replicate, scenario.data_key),
        )

    def identity(self) -> dict[str, Any]:
        """All that the numbers depend on, as plain data."""
        return {
            "population": self.population.identity(),
            "scenarios": [asdict(scenario) for scenario in self.scenarios],
            "methods": [asdict(method) for method in self.methods],
            "baselines": self.baselines,
            "incomplete": self.incomplete,
            "seed": self.seed,
            "maxit": self.maxit,
            "match_r": self.match_r,
            "imputer": self.imputer,
        }
