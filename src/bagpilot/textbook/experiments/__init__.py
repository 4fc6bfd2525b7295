"""The papers' experiments. Each module's `run` takes a `Bench` and gives an `Outcome`."""
