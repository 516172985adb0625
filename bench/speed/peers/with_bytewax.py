"""Bytewax and a detector, with a model for each sensor in `stateful_map`. It is spared the cost of durable state."""

import json
import sys
from datetime import timedelta

import bytewax.operators as op
from bytewax.connectors.kafka import KafkaSink, KafkaSinkMessage, KafkaSource
from bytewax.dataflow import Dataflow
from bytewax.testing import run_main
from shared import DETECTORS, Detector, tally

name, servers, topic, _ = sys.argv[1:]
detector, threshold = DETECTORS[name]


def step(model: Detector | None, message: object) -> tuple[Detector, float]:
    model = model or detector()
    score = model(json.loads(message.value)["values"])
    tally()
    return model, score


flow = Dataflow("peer")
messages = op.input("in", flow, KafkaSource([servers], [topic]))
scores = op.stateful_map("score", op.key_on("sensor", messages, lambda message: message.key.decode()), step)
high = op.filter("high", scores, lambda scored: scored[1] > threshold)
alerts = op.map("alert", high, lambda scored: KafkaSinkMessage(scored[0], json.dumps({"score": scored[1]})))
op.output("out", alerts, KafkaSink([servers], f"{topic}-alerts"))
run_main(flow, epoch_interval=timedelta(days=1))  # the end of an epoch copies every model
