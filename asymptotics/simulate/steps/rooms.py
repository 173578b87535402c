"""A model's scores and its gradient as machine code, with the room that the loop gives them."""

import numpy as np

from asymptotics.formula.arrays import graph
from asymptotics.formula.arrays.derivative import gradients
from asymptotics.formula.arrays.native import NativeProgram
from asymptotics.problem.models import Model
from asymptotics.simulate.steps.loop import ModelRoom
from asymptotics.simulate.steps.weights import aligned


class ModelProgram:
    """For so many points at a time. Its first stage ends at the scores."""

    def __init__(self, model: Model, count: int) -> None:
        self._columns, self._scores = model.scoring(count)
        self._weights = graph.outside("weights", [self._scores], self._scores.shape)
        descent = gradients(self._scores, self._weights, model.inputs)
        self._native = NativeProgram(descent, [self._columns, *model.inputs], first=[self._weights])
        self._size = model.size

    def room(self) -> ModelRoom:
        native = self._native
        room = native.fill(aligned(1, native.size)[0])
        theta, descent = (
            room[k : k + self._size] for k in (self._columns.size, native.outputs_start)
        )
        columns, scores, weights = (
            native.view(room, x) for x in (self._columns, self._scores, self._weights)
        )
        forward, backward = native.addresses
        return ModelRoom(forward, backward, room, theta, columns, scores, weights, descent)

    @staticmethod
    def no_room(size: int) -> ModelRoom:
        """For anchored steps, which need a place for the gradient only."""
        vector, matrix = np.zeros(0), np.zeros((0, 0))
        return ModelRoom(0, 0, vector, vector, matrix, matrix, matrix, aligned(1, size)[0])
