"""Figures 2 and 5 to 7: GD against normalized GD on linear and ReLU networks."""

import math
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from functools import partial

import numpy as np
from flint import arb

from asymptotics.catalogue.models import LINEAR
from asymptotics.data.dataset import Dataset
from asymptotics.numerics.arithmetic import floats
from asymptotics.numerics.precision import Floats, balls, decimal, precision
from asymptotics.predict.references.geometry import solve_geometry
from asymptotics.problem.architecture import Architecture
from asymptotics.problem.models import Model
from verify.run.arguments import Subject
from verify.run.execute import execute
from verify.run.plan import Scope, read_plan
from verify.run.spec import run_spec
from verify.studies.paper.datasets import DataFile
from verify.studies.paper.evidence import Evidence, Panel, curve, observation
from verify.studies.paper.item import Item

POINTS, MEAN, DEVIATION = 600, (2.0, 1.0), 0.5
WIDTH, STEP, STEPS, SEED = 10, 0.05, 5000, 0
LEAST_DRAWN = 1e-12
FIGURES = {1: "figure-5", 2: "figure-6", 3: "figure-7"}
FIXED_LENGTH = "w = w - eta*grad/norm(grad)"
SHOWN = sorted({int(t) for t in np.geomspace(1, STEPS, 36).round()})


def items() -> Iterator[Item]:
    data = _gaussians()
    networks = [(depth, False) for depth in FIGURES] + [(depth, True) for depth in (2, 3)]
    yield Item(
        "figure-2",
        "GD against normalized GD on linear and ReLU networks, with Figures 5 to 7",
        "4.1",
        "an experiment",
        "On two Gaussians, normalized GD closes the margin gap faster than GD, for networks of one "
        "to three layers, with or without ReLU.",
        ["The gradients of all layers are normalized together."],
        [
            data.scatter,
            *(
                partial(_trained, data, *network, normalized)
                for network in networks
                for normalized in (True, False)
            ),
        ],
        [
            "The paper's means, widths and steps were not recovered. Chosen here: "
            f"{POINTS} points with means ±{MEAN} and standard deviation {DEVIATION}; the mean "
            f"logistic loss; {WIDTH} units a hidden layer, with no bias; Gaussian weights of "
            f"variance 1/(2·inputs), with seed {SEED}; and {STEPS} steps with a fixed η = {STEP} "
            "for both methods.",
            "As in the paper, the angle and the margin are those of the product of the layers, "
            "even with ReLU, where that product is not the network's predictor. Each class then "
            "has hidden units of its own, so the product need not tend to ŵ, and its gap can be "
            "larger under normalized GD even though the loss is far lower.",
            "A dip in the angle is the direction swinging past ŵ. The loss is drawn down to "
            f"{LEAST_DRAWN:g}.",
            "Late in the run the normalized steps oscillate, and their figures depend on rounding.",
            "No theorem covers ReLU, or normalized steps of fixed length, so there is no verdict.",
        ],
        rank=1,
        files=[data],
        aliases=list(FIGURES.values()),
    )


def _gaussians() -> DataFile:
    labels = np.repeat([1, -1], POINTS // 2)
    centres = np.outer(labels, MEAN)
    return DataFile.of("gaussians", np.random.default_rng(SEED).normal(centres, DEVIATION), labels)


def _path(
    dataset: Dataset, layers: Model, relu: bool, normalized: bool
) -> Iterator[tuple[Floats, arb]]:
    """θ and the loss of the network that has these layers, at the times that are shown. A formula's
    parameters lie in θ in the order in which it names them, so it names the first layer first."""
    *hidden, last = layers.shapes
    signals = "".join(f"h = {'relu' if relu else ''}({name} @ h); " for name in hidden)
    start = layers.parameters(layers.random_start(SEED, 0.5**0.5))
    options = {"model": f"h = x; {signals}{last} @ h", "start": start, "step": STEP, "digits": 6}
    options |= {"optimizer": FIXED_LENGTH if normalized else "gd", "until": STEPS, "at": SHOWN}
    plan = read_plan(Subject("logistic", is_loss=True), options, Scope.NOTHING)
    mean = replace(dataset, divisor=Fraction(POINTS))
    samples = execute(spec := run_spec(plan, mean)).trajectory.samples
    for k in plan.stops.among([sample.log_t for sample in samples]):
        margins = balls(spec.problem.margins_at(theta := floats(samples[k].theta)))
        yield theta, sum((-u).exp().log1p() for u in margins) / arb(POINTS)


def _trained(data: DataFile, depth: int, relu: bool, normalized: bool) -> Evidence:
    dataset = data.dataset()
    geometry = solve_geometry(dataset)
    with precision(64):
        gamma, w_hat = float(geometry.gamma()), geometry.w_hat().astype(float)
    layers = Model(Architecture(LINEAR, depth, WIDTH), dataset)
    series: dict[str, list[tuple[float, arb]]] = {"loss": [], "angle": [], "margin gap": []}
    for t, (theta, loss) in zip(SHOWN, _path(dataset, layers, relu, normalized), strict=True):
        product = layers.predictor(theta)
        unit = product / np.linalg.norm(product)
        angle = abs(np.angle(complex(*unit) / complex(*w_hat)))
        gap = gamma - (dataset.floats @ unit).min()
        for name, value in zip(series, (loss.mid(), angle, gap), strict=True):
            series[name].append((math.log(t), arb(value)))

    kind, style = "ReLU" if relu else "linear", "-" if normalized else "--"
    methods = " (dashed: GD; solid: normalized)"
    drawn = {**series, "loss": [point for point in series["loss"] if point[1] > LEAST_DRAWN]}
    curves = [
        curve(Panel(name + methods, picture=FIGURES[depth]), kind, points, style)
        for name, points in drawn.items()
    ]
    if not relu:
        panel = Panel("margin gap" + methods)
        curves.append(curve(panel, f"depth {depth}", series["margin gap"], style))
    last = {name: decimal(points[-1][1], 3) for name, points in series.items()}
    label = f"{kind}, depth {depth}, {'normalized GD' if normalized else 'GD'}"
    reason = ", ".join(f"{name} {value}" for name, value in last.items())
    figures = {name.replace(" ", "_"): value for name, value in last.items()}
    return Evidence([observation(label, f"after {STEPS} steps", reason, **figures)], curves)
