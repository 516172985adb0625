"""The whole service against its peers, on Apache Kafka and Redis: `python -m bench.speed --help`."""
