"""Kept apart from `pictures`, which must be importable without Matplotlib."""

import io

from matplotlib.figure import Figure


class NotebookFigure(Figure):
    """Shows itself in a notebook, where a plain figure does so only once pyplot is in use."""

    def _repr_png_(self) -> bytes:
        file = io.BytesIO()
        self.savefig(file, format="png")
        return file.getvalue()
