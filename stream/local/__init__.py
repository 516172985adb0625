"""Real servers on loopback, for the demo, the tests and `make services`. They stop with whatever started them."""
