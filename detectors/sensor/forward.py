"""The compiled twin of network.py: one channel's window through the network, without torch."""

import numpy as np
from numpy.typing import NDArray

from detectors.sensor.lanes import (
    WIDTH,
    Lanes,
    compiled,
    dense,
    dense_each,
    exp,
    load,
    magnitude,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    sum_fours,
    total,
)
from detectors.sensor.model import (
    ATTENTION_LIMIT,
    HEAD,
    KINDS,
    LEAK,
    PATCH,
    SHARE,
    SQUASH,
    STEPS,
    WINDOW,
    Kind,
    Model,
    positions,
)
from detectors.sensor.records import Record, record

TST_LITE, AUTOENCODER = KINDS.index("tst-lite"), KINDS.index("autoencoder")

# Each kind's layers by their names in torch, with the number of 16 × 16 tiles that each is cut into.
DECODER = {"decoder.0": 2, "decoder.2": 2}
LAYERS: dict[Kind, dict[str, int]] = {
    "tst-lite": dict.fromkeys(("embed", "skip", "query", "key", "value", "mix", "squeeze"), 1)
    | {"mlp.0": 2, "mlp.2": 2}
    | DECODER,
    "autoencoder": {"encoder.0": 2 * STEPS, "encoder.2": 2} | DECODER,
    "pca": {"project": STEPS, "decoder": 1},
}
_TILES = {name: count for layers in LAYERS.values() for name, count in layers.items()}
NETWORK = record(
    *((name.replace(".", ""), "f4", (count, WIDTH + 1, WIDTH)) for name, count in _TILES.items()),
    ("position", "f4", (STEPS, WIDTH)),
    *((scratch, "f4", (STEPS, WIDTH)) for scratch in ("patches", "tokens", "keys", "values")),
    ("kind", "i8"),
)


def pack(model: Model) -> NDArray[np.void]:
    """A model's weights as one record."""
    packed = np.zeros(1, NETWORK)
    packed["kind"], packed["position"] = KINDS.index(model.kind), positions(STEPS, WIDTH)
    for name, count in LAYERS[model.kind].items():
        try:
            tiles = _tiles(model.weights[f"{name}.weight"], model.weights[f"{name}.bias"])
        except (KeyError, ValueError):
            tiles = []
        if len(tiles) != count or not np.isfinite(tiles).all():
            raise ValueError(f"layer {name} of model {model.version} is missing or damaged: train the model again")
        packed[name.replace(".", "")] = tiles
    return packed


def _tiles(weight: NDArray[np.float32], bias: NDArray[np.float32]) -> list[NDArray[np.float32]]:
    """For each 16 outputs, a tile for each 16 inputs. The first of them carries the bias."""
    outputs, inputs = weight.shape
    matrix, bias = np.pad(weight.T, ((0, -inputs % WIDTH), (0, -outputs % WIDTH))), np.pad(bias, (0, -outputs % WIDTH))
    return [
        np.vstack([matrix[row : row + WIDTH, column : column + WIDTH], bias[column : column + WIDTH] * (row == 0)])
        for column in range(0, outputs, WIDTH)
        for row in range(0, inputs, WIDTH)
    ]


@compiled
def slide(window: NDArray[np.float32], newest: float) -> None:
    for start in range(0, WINDOW, WIDTH):
        store(window, start, load(window, start + 1))  # the window has a spare place at its end
    window[WINDOW - 1] = newest


@compiled
def forward(network: Record, window: NDArray[np.float32], typical: float) -> tuple[Lanes, Lanes, float]:
    """The code, the decoder's outputs, and the scale in which those are given."""
    squares = splat(0)
    for start in range(0, WINDOW, WIDTH):
        squares = squares + load(window, start) * load(window, start)
    scale = np.sqrt(typical * typical + SHARE / WINDOW * total(squares))
    gain = 1 / scale
    if network.kind == TST_LITE:
        code = _attend(network, window, gain)
    elif network.kind == AUTOENCODER:
        low, high = _project(network.encoder0, 0, window, gain), _project(network.encoder0, STEPS, window, gain)
        code = _narrow(network.encoder2, low, high)
    else:
        code = _project(network.project, 0, window, gain)
        return code, dense(code, network.decoder, 0), scale
    return code, _perceptron(network.decoder0, network.decoder2, code), scale


@compiled
def _attend(network: Record, window: NDArray[np.float32], gain: float) -> Lanes:
    for step in range(STEPS):
        store(network.patches, step * WIDTH, _patch(window, step, gain))
    dense_each(network.patches, network.embed, network.tokens)
    for start in range(0, WINDOW, WIDTH):
        store(network.tokens, start, magnitude(load(network.tokens, start)) + load(network.position, start))
    state = load(network.tokens, WINDOW - WIDTH) + dense(load(network.patches, WINDOW - WIDTH), network.skip, 0)
    query = dense(state, network.query, 0) * HEAD**-0.5
    dense_each(network.tokens, network.key, network.keys)
    dense_each(network.tokens, network.value, network.values)
    weights = values = splat(0)  # a head's four lanes all hold its weight
    for start in range(0, WINDOW, WIDTH):
        match = sum_fours(query * load(network.keys, start))
        weight = exp(minimum(maximum(match, -ATTENTION_LIMIT), ATTENTION_LIMIT))
        weights, values = weights + weight, values + weight * load(network.values, start)
    state = state + dense(values / weights, network.mix, 0)
    return dense(state + _perceptron(network.mlp0, network.mlp2, state), network.squeeze, 0)


@compiled
def _patch(window: NDArray[np.float32], step: int, gain: float) -> Lanes:
    patch = load(window, step * PATCH) * gain
    return patch / sqrt(patch * patch * SQUASH**-2 + 1)


@compiled
def _project(tiles: NDArray[np.float32], first: int, window: NDArray[np.float32], gain: float) -> Lanes:
    result = splat(0)
    for step in range(STEPS):
        result = result + dense(_patch(window, step, gain), tiles, first + step)
    return result


@compiled
def _perceptron(widen: NDArray[np.float32], narrow: NDArray[np.float32], lanes: Lanes) -> Lanes:
    return _narrow(narrow, dense(lanes, widen, 0), dense(lanes, widen, 1))


@compiled
def _narrow(tiles: NDArray[np.float32], low: Lanes, high: Lanes) -> Lanes:
    return dense(maximum(low, low * LEAK), tiles, 0) + dense(maximum(high, high * LEAK), tiles, 1)
