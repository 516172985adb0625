"""`offbeat run`"""

import os

from stream.cli.options import Config


def run(config: Config = None) -> None:
    """Run a worker. Start more, with the same settings, to share the load."""
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # a worker is one core's work; idle BLAS threads only spin
    from stream import logs
    from stream.settings import load

    settings = load(config)
    logs.configure(settings.log)

    from stream.service.worker import main

    main(settings)
