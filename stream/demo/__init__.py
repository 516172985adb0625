"""A generated plant and ledger with announced faults, for `offbeat demo` and `python -m stream.demo`."""
