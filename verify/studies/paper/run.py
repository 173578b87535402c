"""A run of the catalogue. The same fields make the run and the command that repeats it."""

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from asymptotics.data.dataset import Dataset
from asymptotics.data.loading import load_dataset
from asymptotics.numerics.precision import ball, decimal, precision
from asymptotics.predict.references.geometry import solve_geometry
from verify.run.arguments import Subject
from verify.run.execute import Outcome, execute
from verify.run.plan import RUN_OPTIONS, Scope, read_plan
from verify.run.records import run_record
from verify.run.spec import run_spec
from verify.schema.studies import DataDigest, ItemRun
from verify.studies.paper.datasets import DataFile

IRIS_CLASSES = "setosa,versicolor"


@dataclass(frozen=True)
class Run:
    """`formula` is a tail, or the name of a loss. `None` leaves an option at its default."""

    formula: str
    data: str | DataFile
    judged: bool = True
    """False for a plain `verify simulate`."""
    values: tuple[tuple[str, str], ...] = ()
    claims: tuple[str, ...] = ()
    optimizer: str | None = None
    norm: str | None = None
    model: str | None = None
    depth: int | None = None
    width: int | None = None
    seed: int | None = None
    init_scale: str | None = None
    step: str | None = None
    schedule: str | None = None
    momentum: str | None = None
    eps: str | None = None
    weight_decay: str | None = None
    polar: str | None = None
    order: str | None = None
    w0: str | None = None
    until: str | None = None
    log_until: str | None = None
    digits: int | None = None
    arithmetic: str | None = None
    bias: bool = False
    mean: bool = False
    nonseparable: bool = False

    @property
    def label(self) -> str:
        subject = " ".join(f"{name} = {value}" for name, value in self.values) or self.formula
        data = self.data if isinstance(self.data, str) else self.data.name
        method = self.optimizer if self.optimizer != "flow" else None
        depth = f"depth {self.depth}" if self.depth else None
        scale = f"start {self.init_scale}" if self.init_scale else None
        momentum = f"momentum {self.momentum}" if self.momentum else None
        parts = [subject, data, self.model, depth, scale, self.norm or method, momentum, self.order]
        return ", ".join(filter(None, parts))

    def perform(self) -> Outcome:
        """A plain simulation is still derived, since an item may test a clause of its own on it."""
        options: dict[str, Any] = {name: vars(self).get(name) for name in RUN_OPTIONS}
        options |= {"values": dict(self.values), "claims": self.claims}
        scope = Scope.EVERYTHING if self.judged else Scope.OWN_CLAIMS
        plan = read_plan(Subject.named_or_tail(self.formula), options, scope)
        return execute(run_spec(plan, self._dataset()))

    def record(self, outcome: Outcome) -> ItemRun:
        """Its command is to be given in the report's folder, where the data files are."""
        plan = outcome.spec.plan if self.judged else replace(outcome.spec.plan, scope=Scope.NOTHING)
        file = self.data if isinstance(self.data, str) else self.data.file
        command = plan.command(file, self._file_options | self._switches)
        run, verdict = run_record(outcome), outcome.verdict if self.judged else None
        digest = DataDigest(*(getattr(run.data, key) for key in DataDigest.__struct_fields__))
        return ItemRun(self.label, command, verdict, digest, run.training, run.timed_out, run.final)

    @property
    def _file_options(self) -> dict[str, Any]:
        if isinstance(self.data, DataFile):
            return {"classes": self.data.classes, "folded": self.data.is_folded}
        return {"classes": IRIS_CLASSES if self.data == "iris" else None}

    @property
    def _switches(self) -> dict[str, Any]:
        return {"bias": self.bias, "mean": self.mean, "nonseparable": self.nonseparable}

    def _dataset(self) -> Dataset:
        if isinstance(self.data, DataFile):
            return load_dataset(self.data.dataset(), **self._switches)
        return load_dataset(self.data, **self._file_options, **self._switches)


EXPONENTIAL = Run("u", "two-point")
LOGISTIC_ON_IRIS = Run("logistic", "iris")
SQUARE, ROOT, LOG_CUBED = (Run(f, "generic") for f in ("u**2", "sqrt(u)", "log(u)**3"))
POLYNOMIAL = Run("2*log(u)", "two-point")


def gap_law(data: str, nu: str = "1") -> str:
    """gap ~ γκ/(ν log t) on a built-in dataset, as `--claim` takes it."""
    geometry = solve_geometry(load_dataset(data))
    with precision(64):
        constant = geometry.gamma() * geometry.kappa() / ball(Fraction(nu))
    return f"margin_gap ~ {decimal(constant, 7)}/log(t)"
