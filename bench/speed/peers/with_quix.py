"""Quix Streams and a detector. The models stay in memory, which spares this peer the cost of durable state."""

import sys
from collections import defaultdict

from quixstreams import Application
from shared import DETECTORS, tally

name, servers, topic, _ = sys.argv[1:]
detector, threshold = DETECTORS[name]
models = defaultdict(detector)


def step(reading: dict) -> dict:
    score = models[reading["sensor"]](reading["values"])
    tally()
    return {"sensor": reading["sensor"], "score": score}


app = Application(broker_address=servers, consumer_group=topic, auto_offset_reset="earliest", loglevel="WARNING")
scores = app.dataframe(app.topic(topic)).apply(step)
scores.filter(lambda scored: scored["score"] > threshold).to_topic(app.topic(f"{topic}-alerts"))
app.run()
