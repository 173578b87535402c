"""Training on images, against NumPy and PyTorch's own loss, on tiny synthetic files."""

# ruff: noqa: E402

import math
import struct
from dataclasses import replace

import numpy as np
import pytest

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.optional

import verify
from asymptotics.errors import InputError
from verify.cli import main
from verify.studies.paper.images import protocol
from verify.studies.paper.images.checkpoints import Checkpoints, RunState
from verify.studies.paper.images.experiment import CIFAR_10, MNIST, Descent
from verify.studies.paper.images.findings import evidence_of
from verify.studies.paper.images.networks import flipped_and_cropped, network_for
from verify.studies.paper.images.readers import Images
from verify.studies.paper.images.training import Trainer, full_gradient, parameter_count

SMALL = {"width": 6, "iterations": 8, "seeds": 2}


def synthetic(count, shape, seed=0):
    """Noise, with a bright row that gives the class."""
    pixels = np.random.default_rng(seed).integers(100, size=(count, *shape), dtype=np.uint8)
    labels = (np.arange(count) % 10).astype(np.uint8)
    pixels[np.arange(count), :, 2 * labels] = 255
    return Images(pixels, labels)


def idx_folder(folder, seed=0):
    folder.mkdir(exist_ok=True)
    for part, count in (("train", 36), ("t10k", 20)):
        images = synthetic(count, (1, 28, 28), seed + count)
        pixels = struct.pack(">4I", 2051, count, 28, 28) + images.pixels.tobytes()
        labels = struct.pack(">2I", 2049, count) + images.labels.tobytes()
        (folder / f"{part}-images-idx3-ubyte").write_bytes(pixels)
        (folder / f"{part}-labels-idx1-ubyte").write_bytes(labels)
    return folder


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return idx_folder(tmp_path_factory.mktemp("images") / "my *rows*")


@pytest.fixture(scope="module")
def result(folder):
    return verify.check_paper("mnist", images=folder, **SMALL)


def by_hand(parameters, images):
    """The two-layer network's loss, its gradients and its error, in float64."""
    w1, b1, w2, b2 = parameters
    x, true = images.pixels.reshape(len(images), -1) / 255, np.eye(10)[images.labels]
    hidden = np.maximum(x @ w1.T + b1, 0)
    z = hidden @ w2.T + b2
    odds = np.exp(z - (z * true).sum(1, keepdims=True)) * (1 - true)
    wrong = odds / (1 + odds.sum(1, keepdims=True))
    dz = (wrong - true * wrong.sum(1, keepdims=True)) / len(x)
    dh = dz @ w2 * (hidden > 0)
    gradients = [dh.T @ x, dh.sum(0), dz.T @ hidden, dz.sum(0)]
    return np.log1p(odds.sum(1)).mean(), gradients, np.mean(z.argmax(1) != images.labels)


def arrays(network):
    return [each.detach().double().numpy() for each in network.parameters()]


def flat(parts):
    return np.concatenate([np.ravel(part) for part in parts])


def test_the_networks_have_the_papers_sizes():
    count = parameter_count(CIFAR_10, 4)
    assert round(count / 1e6, 1) == 5.8 and count == CIFAR_10.paper.parameters
    assert parameter_count(MNIST, 5000) == 785 * 5000 + 5001 * 10 == MNIST.paper.parameters
    convolutions = [m for m in network_for(CIFAR_10, 4, 0).modules() if type(m) is torch.nn.Conv2d]
    assert len(convolutions) == 28


@pytest.mark.parametrize("method", ["GD", "normalized GD"])
def test_a_whole_run_is_the_one_written_out_in_numpy(method):
    train, test = synthetic(23, (1, 28, 28)), synthetic(30, (1, 28, 28), 1)
    trainer = Trainer(replace(MNIST, chunk=7), 5, train, test)
    *steps, last = trainer.states(Descent(method, 0.3, 4, 8, False), RunState())
    w = arrays(network_for(MNIST, 5, 4))
    for step in 0.3 / 5 ** np.array([0, 0, 0, 0, 1, 1, 2, 3]):
        gradients = by_hand(w, train)[1]
        length = 1 if method == "GD" else np.linalg.norm(flat(gradients))
        w = [old - step * gradient / length for old, gradient in zip(w, gradients, strict=True)]
    assert steps[-1].weights == pytest.approx(flat(w), abs=1e-5)
    expected = [8, math.log(by_hand(w, train)[0]), by_hand(w, test)[2]]
    assert last.history[-1, :3] == pytest.approx(expected, abs=1e-5)


def test_the_gradient_is_right_where_the_loss_is_below_the_range_of_float32():
    network, pixels = network_for(MNIST, 10, 0), np.zeros((10, 1, 28, 28), np.uint8)
    pixels[range(10), 0, 0, range(10)] = 255
    with torch.no_grad():
        network[1].weight += 10 * torch.eye(10, 784)
        network[3].weight += 20 * torch.eye(10)
    images, labels = torch.tensor(pixels / 255).float(), torch.arange(10)
    log_loss, gradient = full_gradient(network, zip(images.split(3), labels.split(3), strict=True))
    loss, gradients, _ = by_hand(arrays(network), Images(pixels, np.arange(10)))
    assert loss < 1e-70 and log_loss.item() == pytest.approx(math.log(loss), abs=1e-3)
    assert gradient.numpy() == pytest.approx(flat(gradients) / loss, abs=2e-3)


def test_the_accumulated_gradient_is_that_of_the_whole_loss_with_each_chunks_statistics():
    network = network_for(CIFAR_10, 1, 0).double()
    images, labels = torch.tensor(synthetic(7, (3, 32, 32)).pixels / 255), torch.arange(7)
    logits = torch.cat([network(chunk) for chunk in images.split(4)])
    loss = torch.nn.functional.cross_entropy(logits, labels)
    whole = flat(torch.autograd.grad(loss, list(network.parameters())))
    network(100 * images)  # statistics that must be forgotten
    log_loss, gradient = full_gradient(network, zip(images.split(4), labels.split(4), strict=True))
    assert log_loss.exp().item() == pytest.approx(loss.item())
    assert (log_loss.exp() * gradient).numpy() == pytest.approx(whole, abs=1e-10)
    means = [network[0](chunk).mean((0, 2, 3)).detach().numpy() for chunk in images.split(4)]
    assert network[1].activation[0].running_mean.numpy() == pytest.approx(np.mean(means, axis=0))


def test_every_crop_and_flip_occurs_and_nothing_else():
    image = np.arange(3 * 32 * 32, dtype=np.float32).reshape(3, 32, 32)
    padded = np.pad(image, [(0, 0), (4, 4), (4, 4)], "reflect")
    crops = [padded[:, i : i + 32, j : j + 32] for i in range(9) for j in range(9)]
    expected = {crop[:, :, ::way].tobytes() for crop in crops for way in (1, -1)}
    found = flipped_and_cropped(
        torch.tensor(image).expand(2000, 3, 32, 32), np.random.default_rng(0)
    )
    assert {each.tobytes() for each in found.numpy()} == expected


def test_channels_are_normalized_so_their_brightness_and_contrast_do_not_matter():
    images = synthetic(4, (3, 32, 32))
    dim = Images(images.pixels // 4, images.labels)
    scale, shift = np.array([[1, 2, 3], [50, 0, 9]], np.uint8)[..., None, None]
    ends = [
        list(Trainer(CIFAR_10, 1, each, each).states(Descent("GD", 0.01, 0, 1, False), RunState()))
        for each in (dim, Images(dim.pixels * scale + shift, dim.labels))
    ]
    assert ends[0][-1].history == pytest.approx(ends[1][-1].history, abs=1e-3)


def test_a_wide_resnet_goes_on_from_its_file_as_if_never_stopped(tmp_path):
    images, run = synthetic(4, (3, 32, 32)), Descent("normalized GD", 1.0, 1, 3, False)
    trainer, kept = Trainer(CIFAR_10, 1, images, images), Checkpoints(tmp_path, "")
    _, second, _, last = trainer.states(run, RunState())
    kept.save(run, second)
    _, resumed = trainer.states(run, kept.load(run))
    assert np.array_equal(resumed.history, last.history)


@pytest.mark.parametrize("stop", [40, 112])
def test_an_interrupt_loses_no_step_and_changes_no_result(folder, result, tmp_path, stop):
    shown = []

    def progress(label, share):
        shown.extend([share] * label.endswith(" left"))
        if len(shown) == stop and label.endswith(" left"):
            raise KeyboardInterrupt

    options = {"images": folder, "journal": tmp_path, "progress": progress, **SMALL}
    with pytest.raises(KeyboardInterrupt):
        verify.check_paper("mnist", **options)
    assert verify.check_paper("mnist", **options) == result
    passes = 2 * (6 + 2) * 9
    assert shown == pytest.approx(np.arange(1, passes + 1) / passes)


def test_checkpoints_serve_only_their_own_images_and_options(folder, result, tmp_path):
    other = idx_folder(tmp_path / "other", seed=1)
    for change in ({"images": other}, {"width": 5}, {"image_count": 24}, {"iterations": 4}):
        verify.check_paper("mnist", journal=tmp_path, **{"images": folder, **SMALL, **change})
    assert verify.check_paper("mnist", images=folder, journal=tmp_path, **SMALL) == result


def test_a_checkpoint_with_a_pickle_in_it_is_refused(tmp_path):
    kept = Checkpoints(tmp_path, "")
    kept.save("run", RunState(1, np.array([{}], object)))
    (file,) = (tmp_path / "checkpoints").iterdir()
    with pytest.raises(InputError, match=f"delete .*{file.name}"):
        kept.load("run")


def test_the_step_with_the_least_validation_error_is_used(result):
    images = result["items"][0]["images"]
    for run in images["runs"]:
        tried = {
            r["step"]: float(r["error"]) for r in images["search"] if r["method"] == run["method"]
        }
        assert tried[run["step"]] == min(tried.values())
    assert [run["seed"] for run in images["runs"]] == [0, 0, 1, 1]


@pytest.mark.parametrize("grid", [(0.1, 1e30), (1e30,)])
def test_divergence_is_a_result(folder, monkeypatch, tmp_path, grid):
    monkeypatch.setattr(protocol, "STEPS", grid)
    verify.check_paper("mnist", images=folder, **SMALL).save(tmp_path)
    (item,) = verify.load_result(tmp_path)["items"]
    assert item["verdict"] == "observed"
    assert item["images"]["search"][len(grid) - 1]["diverged_at"] >= 1
    plain = {run["step"] for run in item["images"]["runs"] if run["method"] == "GD"}
    assert plain == {"0.1"} if 0.1 in grid else not plain
    assert "diverged at t = " in (tmp_path / "mnist.md").read_text()


def test_the_comparison_is_reported_whichever_way_it_falls():
    ends = {
        "GD": [(-1, 0.1), (-2, 0.2), (-3, 0.3)],
        "normalized GD": [(-2000, 0.2), (-1, 0.2), (math.nan, math.nan)],
    }
    runs = {
        Descent(method, 1, seed, 9, False): RunState(
            9, history=np.array([[9, *end, 0]]), ended=True
        )
        for method in ends
        for seed, end in enumerate(ends[method])
    }
    loss, error = evidence_of(runs).checks
    assert loss.figures == {"seeds_lower": "1", "seeds_equal": "0", "seeds_higher": "2"}
    assert "(2.58e-869 to 0.368) and diverged in 1" in loss.reason
    assert error.reason.startswith("equal in 1, higher in 2 of 3 seeds; GD has median 20%")


def test_the_report_says_which_images_were_read_and_at_what_size(folder, tmp_path, capsys):
    sizes = ["--width", "6", "--image-count", "24", "--iterations", "4", "--seeds", "1"]
    assert main(["paper", "mnist", "--images", str(folder), *sizes, "--out", str(tmp_path)]) == 0
    stored, page = verify.load_result(tmp_path), (tmp_path / "mnist.md").read_text()
    for text in (capsys.readouterr().out, page, stored.latex()):
        assert "cannot tell" in text and "GD on MNIST" not in text
    assert "36 training and 20 test images from the folder `my *rows*`" in page
    for row in ("Hidden units | 6 | 5,000", "images | 24 | 60,000", "validation | 2 | 5,000"):
        assert row in page
    assert stored["items"][0]["command"].endswith(" ".join(sizes))
    assert len(list((tmp_path / "checkpoints").iterdir())) == 2 * (6 + 1)
    labels = [axes.get_ylabel() for axes in stored.figures()["mnist"].axes]
    assert labels == ["training loss", "test error in %"]
