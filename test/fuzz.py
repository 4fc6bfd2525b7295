"""Coverage-guided fuzzing of a reader: fuzz.py expression|task|header|policy [libFuzzer options].

It needs `pip install atheris`, and is no part of `make test`. Anything but a result or a
BagpilotError is a failure, as is an input that takes seconds or a gigabyte.
"""

import io
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import atheris
import numpy as np

with atheris.instrument_imports(include=["bagpilot", "yaml"], enable_loader_override=False):
    import bagpilot
    from bagpilot.policy.base import read_policy
    from bagpilot.task.episode import Episode
    from bagpilot.task.expressions import Expression
    from bagpilot.task.loading import built_in_tasks


def expression(data):
    compiled = Expression(data.decode(errors="replace"))
    values = dict.fromkeys(compiled.names | compiled.previous_names, -0.5)
    compiled.scalar(values, values)
    compiled.array(values, values, 2)


def task(data):
    file = folder / "task.yaml"
    file.write_bytes(data)
    loaded = bagpilot.load_task(file)
    if loaded.spec.behaviour is None:
        episode, signals = Episode(loaded), dict.fromkeys(loaded.sensed, 0.5)
        episode.reset(signals)
        episode.begin(0)
        episode.tick(signals, loaded.period)
        episode.succeeded()


def policy(data):
    loaded = read_policy(io.BytesIO(data), "policy")
    loaded.start().act([0.5] * len(loaded.info.contract.observations))


def header(data):
    """A policy file's JSON, which changes to the whole file seldom reach past its checksum."""
    file = io.BytesIO()
    which = (len(data) - len(data.lstrip(b" "))) % len(arrays)  # by its leading spaces
    np.savez(file, **{**arrays[which], "json": np.array(data.decode(errors="replace"))})
    policy(file.getvalue())


def attempt(data):
    with suppress(bagpilot.BagpilotError), np.errstate(all="ignore"):
        reader(data)


if __name__ == "__main__":
    reader = {f.__name__: f for f in (expression, task, policy, header)}[sys.argv[1]]
    stored = [file.read_bytes() for file in sorted(Path(__file__).parent.glob("formats/1/*.npz"))]
    arrays = [dict(np.load(io.BytesIO(content))) for content in stored]
    examples = {
        expression: [b"-1 if abs(x) > pi / 2 and not 0 < prev.y <= 1 else max(x, 1e-3) ** 2 % 3"],
        task: [file.read_bytes() for file in built_in_tasks().values()],
        policy: stored,
        header: [b" " * index + one["json"].item().encode() for index, one in enumerate(arrays)],
    }
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "corpus").mkdir()
        for index, example in enumerate(examples[reader]):
            (folder / "corpus" / str(index)).write_bytes(example)
        limits = ["-timeout=5", "-rss_limit_mb=1000", "-max_total_time=60"]
        atheris.Setup([sys.argv[0], *limits, *sys.argv[2:], str(folder / "corpus")], attempt)
        atheris.Fuzz()
