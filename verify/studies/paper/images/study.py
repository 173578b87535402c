"""The options of `verify paper` that concern images, and an item's record once it is trained."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from pathlib import Path

from msgspec.structs import replace

from asymptotics.errors import InputError
from verify.run.arguments import as_words, flag
from verify.schema.images import ImageOptions, ImageRecord, ImageSource
from verify.schema.options import Progress, check_writable, refuse_unknown
from verify.schema.studies import ItemRecord
from verify.studies.paper.images.checkpoints import SUBFOLDER
from verify.studies.paper.images.experiment import LEAST_IMAGES, Experiment, Scale
from verify.studies.paper.images.findings import evidence_of, grid_notes, run_record
from verify.studies.paper.images.readers import ImageFolder, NoImages
from verify.studies.paper.item import Item, item_record

INSTALL = 'It needs PyTorch: pip install "margin-asymptotics[images]".'


@dataclass(frozen=True)
class ImageJob:
    """An item's experiment, with its options checked and its images read."""

    experiment: Experiment
    scale: Scale
    folder: ImageFolder | None
    given: str
    """The folder, as it was typed."""
    journal: Path | None

    def _obstacles(self, item: Item) -> list[str]:
        give = (
            f"It needs your own copy of the images, as none is shipped or downloaded: give "
            f"verify paper {item.id} --images FOLDER, where the folder holds "
            f"{self.experiment.files.description}."
        )
        return ([give] if self.folder is None else []) + (
            [INSTALL] if find_spec("torch") is None else []
        )

    def run(self, item: Item, progress: Progress) -> ItemRecord:
        """An experiment that cannot be run has the reasons for its notes."""
        folder = self.folder
        if folder is None or find_spec("torch") is None:
            return replace(item_record(item, []), notes=self._obstacles(item))
        from verify.studies.paper.images.protocol import train_all

        size, finished = train_all(self.experiment, self.scale, folder, self.journal, progress)
        runs = {run: state for run, state in finished.items() if not run.is_search}
        counts = len(folder.train), len(folder.test)
        images = ImageRecord(
            dataset=self.experiment.name,
            source=ImageSource(folder.name, folder.files, *counts, folder.digest()),
            network=self.experiment.network,
            size=size,
            paper_size=self.experiment.paper,
            devices=sorted({device for state in finished.values() for device in state.devices}),
            search=[run_record(run, state) for run, state in finished.items() if run.is_search],
            runs=[run_record(run, state) for run, state in runs.items()],
        )
        record = item_record(item, [(evidence_of(runs), None)])
        title = item.title.replace(self.experiment.name, f"the images in “{folder.name}”")
        notes, command = (
            [*grid_notes(runs, size, self.experiment.paper), *item.notes],
            f"{record.command} {self._options()}",
        )
        return replace(record, title=title, notes=notes, command=command, images=images)

    def _options(self) -> str:
        usual = asdict(Scale.of(self.experiment.paper, {}))
        changed = {name: x for name, x in asdict(self.scale).items() if x != usual[name]}
        return shlex.join(as_words({"images": self.given, **changed}))


def image_jobs(items: Sequence[Item], options: ImageOptions) -> dict[str, ImageJob]:
    """By the item's id. All bad input is refused here, before any work is done."""
    refuse_unknown(options, ImageOptions)
    experiments = {item.id: item.experiment for item in items if item.experiment}
    asked = [name for name, value in options.items() if value is not None and name != "journal"]
    if asked and not experiments:
        raise InputError(f"{flag(asked[0])} is for the items mnist and cifar-10 only")
    given, kept = options.get("images"), options.get("journal")
    folders = {} if given is None else _folders(experiments, os.fspath(given))
    journal = Path(kept).expanduser() if kept is not None and folders else None
    if journal:
        check_writable(journal / SUBFOLDER)
    # The limits of an experiment that the folder is not meant for do not apply.
    scales = {
        name: Scale.of(experiment.paper, options if name in folders or not folders else {})
        for name, experiment in experiments.items()
    }
    return {
        name: ImageJob(experiment, scales[name], folders.get(name), str(given), journal)
        for name, experiment in experiments.items()
    }


def _folders(experiments: dict[str, Experiment], given: str) -> dict[str, ImageFolder]:
    """The folder must have the images of at least one experiment."""
    if not given:
        raise InputError("--images needs the name of a folder")
    found, absent = {}, []
    for name, experiment in experiments.items():
        try:
            found[name] = experiment.files.read(Path(os.path.expanduser(given)))
        except NoImages as error:
            absent.append(error.args[0])
    if not found:
        raise InputError("; and ".join(absent))
    if (fewest := min(len(folder.train) for folder in found.values())) < LEAST_IMAGES:
        raise InputError(f"--images: it takes {LEAST_IMAGES} training images or more, not {fewest}")
    return found
