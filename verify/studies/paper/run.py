"""A run of the catalogue. The same fields make the experiment and the command that repeats it."""

import shlex
from dataclasses import dataclass
from typing import Any, cast

from asymptotics.predict.derivation import derive
from asymptotics.problem.numeric.tail import NumericTail
from asymptotics.problem.tail import read_loss, read_tail
from verify.report.blocks import Json
from verify.run.execute import Experiment, Outcome
from verify.run.plan import make_plan
from verify.run.records import record
from verify.schema.options import CheckOptions
from verify.studies.check import datasets_of, user_claims
from verify.studies.paper.datasets import DataFile

IRIS_CLASSES = "setosa,versicolor"
_PLAIN = ("optimizer", "norm", "depth", "step", "w0", "until", "log_until", "digits")
_DATA_KEPT = ("name", "n", "d", "supports", "gamma", "kappa", "digest")


@dataclass(frozen=True)
class Run:
    """`None` leaves an option at the command's default."""

    formula: str
    data: str | DataFile
    is_loss: bool = False
    judged: bool = True
    """False for a plain `verify simulate`."""
    values: tuple[tuple[str, str], ...] = ()
    claims: tuple[str, ...] = ()
    optimizer: str | None = None
    norm: str | None = None
    depth: int | None = None
    step: str | None = None
    w0: str | None = None
    until: str | None = None
    log_until: str | None = None
    digits: int | None = None

    @property
    def label(self) -> str:
        subject = " ".join(f"{name} = {value}" for name, value in self.values) or self.formula
        data = self.data if isinstance(self.data, str) else self.data.name
        method = self.optimizer if self.optimizer != "flow" else None
        depth = f"depth {self.depth}" if self.depth else None
        return ", ".join(filter(None, [subject, data, depth, self.norm or method]))

    def command(self) -> str:
        """To be run in the report's folder, where the data files are."""
        name = ("loss" if self.is_loss else "tail") if self.judged else "simulate"
        words = ["verify", name, *["--loss"] * (self.is_loss and not self.judged), self.formula]
        words += [word for pair in self.values for word in ("--set", "=".join(pair))]
        words += ["--data", self.data if isinstance(self.data, str) else self.data.file]
        for option, value in self._plain_options().items():
            words += [f"--{option.replace('_', '-')}", str(value)]
        return shlex.join([*words, *(word for text in self.claims for word in ("--claim", text))])

    def perform(self) -> Outcome:
        data = self.data if isinstance(self.data, str) else self.data.dataset()
        given = {"data": data, "values": dict(self.values), "claims": self.claims}
        options = cast(CheckOptions, given | self._plain_options())
        tail = (read_loss if self.is_loss else read_tail)(self.formula, dict(self.values))
        plan, (dataset,) = make_plan(options), datasets_of(options)
        derivation = derive(tail, depth=plan.training.depth)
        experiment = Experiment(NumericTail(tail), derivation, dataset, plan)
        return experiment.check(user_claims(options)) if self.judged else experiment.simulate()

    def to_json(self, outcome: Outcome) -> Json:
        """An entry of `runs` as `verify tail` gives it, without the trajectory and the claims."""
        run = record(outcome)
        return {
            "label": self.label,
            "command": self.command(),
            "verdict": outcome.verdict.value if self.judged else None,
            "data": {key: run["data"][key] for key in _DATA_KEPT},
            **{key: run[key] for key in ("training", "timed_out", "final")},
        }

    def _plain_options(self) -> dict[str, Any]:
        options = {"classes": IRIS_CLASSES} if self.data == "iris" else {}
        return options | {name: vars(self)[name] for name in _PLAIN if vars(self)[name] is not None}
