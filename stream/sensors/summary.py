"""A shard's sensors at a glance: what `status`, the console and the gauges show. Rewritten every second or two."""

from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from state.store import Tables
from stream.sensors.roster import RECORD

STATES = ("learning", "watching", "firing", "silent")


@dataclass(frozen=True)
class Summary:
    names: list[str]
    records: NDArray[Any]  # of RECORD
    needed: NDArray[np.int64]  # readings still to learn from
    firing: NDArray[np.bool_]
    scores: NDArray[np.float32]

    @property
    def states(self) -> NDArray[np.int64]:
        """Indices into STATES."""
        return np.select([self.records["silent"], self.firing, self.needed == 0], [3, 2, 1], 0)

    def encode(self) -> bytes:
        columns = self.records, self.needed, self.firing, self.scores
        return msgspec.msgpack.encode((self.names, *(column.tobytes() for column in columns)))

    @staticmethod
    def read(tables: Tables) -> "Summary | None":
        if (data := tables.get("head", "summary")) is None:
            return None
        names, records, needed, firing, scores = msgspec.msgpack.decode(data)
        status = np.frombuffer(needed, np.int64), np.frombuffer(firing, np.bool_), np.frombuffer(scores, np.float32)
        return Summary(names, np.frombuffer(records, RECORD), *status)
