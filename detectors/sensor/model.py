"""A trained reconstructor as plain arrays, so that using one needs no torch."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError

Kind = Literal["tst-lite", "pca", "autoencoder"]
KINDS: tuple[Kind, ...] = get_args(Kind)
FORMAT = 1


@dataclass(frozen=True, eq=False)
class Model:
    kind: Kind
    weights: dict[str, NDArray[np.float32]]

    @cached_property
    def version(self) -> str:
        """A hash of the content: the same weights have the same version everywhere."""
        return hashlib.sha256(self.to_bytes()).hexdigest()[:12]

    def to_bytes(self) -> bytes:
        # One metadata key: safetensors writes several in no fixed order.
        return safetensors.numpy.save(self.weights, {"offbeat": json.dumps({"format": FORMAT, "kind": self.kind})})

    @classmethod
    def from_bytes(cls, data: bytes) -> "Model":
        try:
            weights = safetensors.numpy.load(data)
            header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
            about = json.loads(header["__metadata__"]["offbeat"])
            version, kind = about["format"], about["kind"]
        except (SafetensorError, KeyError, ValueError, TypeError) as error:
            raise ValueError("not a sensor model: make one with `offbeat train`") from error
        if version != FORMAT or kind not in KINDS:
            raise ValueError(
                f"a {kind} model of format {version} is unknown (expected format {FORMAT}): train it again"
            )
        return cls(kind, weights)
