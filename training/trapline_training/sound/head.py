"""The trained part of a sound model: is it a call, and if so whose, and if not what else?"""

from dataclasses import dataclass

import numpy as np

from trapline_training.network.graft import Graft, Tensor


@dataclass(frozen=True)
class Head:
    """Each matrix has a row for each output, and its last column is the bias."""

    hidden: np.ndarray
    presence: np.ndarray
    calls: np.ndarray
    noises: np.ndarray

    def onto(self, graft: Graft) -> bytes:
        """The finished graph, whose output has the calls' labels first and then the noises'."""
        features = graft.outputs[0]

        def layer(x: Tensor, matrix: np.ndarray, *, relu: bool = False) -> Tensor:
            return graft.dense(x, matrix[:, :-1], matrix[:, -1], relu=relu)

        units = layer(features, self.hidden, relu=True)
        parts = (
            graft.binary(
                "MUL",
                graft.softmax(layer(features, matrix)),
                graft.unary("LOGISTIC", layer(units, sign * self.presence)),
            )
            for sign, matrix in ((1, self.calls), (-1, self.noises))
        )
        return graft.finish(graft.join(*parts))
