"""Modules of `torch.nn` as models, against PyTorch's own training of them."""

# ruff: noqa: E402

import copy

import numpy as np
import pytest

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.optional

from torch import nn

import verify

X = np.random.default_rng(0).normal(size=(8, 6)).round(2)
Y = np.sign(X[:, 0] + 0.5 * X[:, 1])


class Diagonal(nn.Module):
    def __init__(self):
        super().__init__()
        self.u, self.v = nn.Parameter(torch.ones(6)), nn.Parameter(torch.ones(6))
        self.register_buffer("factor", torch.tensor(2.0))

    def forward(self, x):
        return self.factor * x @ (self.u**2 - self.v**2)


def layers():
    yield nn.Linear(6, 3, bias=False), nn.Linear(3, 1, bias=False)
    yield nn.Linear(6, 4), nn.ReLU(inplace=True), nn.Linear(4, 1)
    circular = nn.Conv1d(1, 2, 3, padding=1, padding_mode="circular")
    yield nn.Unflatten(1, (1, 6)), circular, nn.Flatten(), nn.Linear(12, 1)
    strided = nn.Conv2d(1, 2, 2, padding=1, stride=2)
    yield nn.Unflatten(1, (1, 2, 3)), strided, nn.Tanh(), nn.Flatten(), nn.Linear(8, 1)
    yield (Diagonal(),)
    smooth = nn.ELU(0.7), nn.SELU(), nn.CELU(2), nn.Softplus(2, 1), nn.Mish(), nn.GELU("tanh")
    for activation in (*smooth, nn.ReLU6(), nn.Hardtanh(-0.2, 0.3), nn.PReLU(), nn.PReLU(4)):
        yield nn.Linear(6, 4), activation, nn.Linear(4, 1)


def simulated(module):
    return verify.simulate(loss="logistic", data=(X, Y), model=module, step=0.01, until=200)


torch.manual_seed(0)


@pytest.mark.parametrize("module", [nn.Sequential(*each) for each in layers()])
def test_a_module_is_trained_as_pytorch_trains_it(module):
    theirs, before = copy.deepcopy(module).double(), copy.deepcopy(module.state_dict())
    ours = simulated(module)["runs"][0]["final"]["parameters"]
    rule = torch.optim.SGD(theirs.parameters(), 0.01)
    for _ in range(200):
        rule.zero_grad()
        margins = torch.tensor(Y) * theirs(torch.tensor(X)).ravel()
        nn.functional.softplus(-margins, threshold=99).sum().backward()
        rule.step()
    for name, values in theirs.named_parameters():
        assert np.array(ours[name], float) == pytest.approx(values.detach().numpy(), abs=1e-10)
    assert all(torch.equal(value, before[name]) for name, value in module.state_dict().items())


def test_a_module_has_the_laws_of_its_formula():
    ours, named = (
        verify.check_loss("logistic", data=(X, Y), model=model)["runs"][0]["limit"]
        for model in (Diagonal(), "diagonal")
    )
    assert float(ours["gamma"]) == pytest.approx(2 * float(named["gamma"]))
    assert float(ours["eigenvalue"]) == pytest.approx(float(named["eigenvalue"]))


class Scored(nn.Module):
    def __init__(self, score):
        super().__init__()
        self.a, self.b, self.score = (
            nn.Parameter(torch.zeros(6)),
            nn.Parameter(torch.ones(6)),
            score,
        )

    def forward(self, x):
        return self.score(x, self.a, self.b)


@pytest.mark.parametrize(
    ("score", "words"),
    [
        (lambda x, a, b: x @ (a * b.detach()), "not that of its score"),
        (lambda x, a, b: x @ (a + (a.abs() * b - a).detach()), "not that of its score"),
        (lambda x, a, b: x / x.norm() @ (a * b), "rest of its batch"),
        (lambda x, a, b: (x - x.mean(0)) @ (a * b), "rest of its batch"),
    ],
)
def test_a_module_that_pytorch_would_train_otherwise_is_refused(score, words):
    with pytest.raises(verify.InputError, match=words):
        simulated(Scored(score))


def test_a_hook_on_a_gradient_is_not_dropped():
    module = Diagonal()
    module.u.register_hook(lambda gradient: 0 * gradient)
    with pytest.raises(verify.InputError, match="hook"):
        simulated(module)


def clamped(params):
    rule = torch.optim.SGD(params, lr=0.1)
    schedule = torch.optim.lr_scheduler.ExponentialLR(rule, 0.9)

    def after(*_):
        rule.param_groups[0]["params"][0].data.clamp_(-0.5, 0.5)
        schedule.step()

    rule.register_step_post_hook(after)
    return rule


@pytest.mark.filterwarnings("ignore:Detected call of")
def test_an_optimizer_keeps_its_hooks_or_is_refused():
    w = torch.zeros(6, dtype=torch.float64, requires_grad=True)
    rule = clamped([w])
    for _ in range(20):
        rule.zero_grad()
        nn.functional.softplus(-torch.tensor(Y[:, None] * X) @ w).sum().backward()
        rule.step()
    options = {"loss": "logistic", "data": (X, Y), "until": 20}
    ours = verify.simulate(**options, optimizer=clamped)["runs"][0]["final"]["w"]
    assert np.array(ours, float) == pytest.approx(w.detach().numpy(), abs=1e-10)
    with pytest.raises(verify.InputError, match="lose its hooks"):
        verify.simulate(**options, optimizer=rule)
    with pytest.raises(verify.InputError, match="name its argument params"):
        verify.simulate(**options, optimizer=lambda p: clamped(p))


def test_an_optimizer_of_some_parameters_does_not_train_them_all():
    module = Diagonal()
    with pytest.raises(verify.InputError, match="leaves out v"):
        verify.simulate("u", data=(X, Y), model=module, optimizer=torch.optim.SGD([module.u], 0.1))


@pytest.mark.parametrize(
    "rule", [lambda params: torch.optim.SGD(params[:1]), torch.optim.Adafactor]
)
def test_an_optimizer_that_tells_tensors_apart_is_refused(rule):
    with pytest.raises(verify.InputError, match="tensors apart"):
        verify.simulate("u", data=(X, Y), model=Diagonal(), optimizer=rule)


def test_a_maker_that_changes_the_weights_is_refused():
    def halving(params):
        params[0].data /= 2
        return torch.optim.SGD(params, 0.1)

    with pytest.raises(verify.InputError, match="changes w"):
        verify.simulate("u", data=(X, Y), optimizer=halving)


def test_an_operation_that_is_lacking_is_refused_by_name():
    with pytest.raises(verify.InputError, match="layer_norm"):
        simulated(nn.Sequential(nn.Linear(6, 4), nn.LayerNorm(4), nn.Linear(4, 1)))
