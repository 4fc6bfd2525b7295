"""Seeds times settings: each run explores, trains and evaluates. Finished runs are kept."""

import hashlib
import json
import math
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import bagpilot
from bagpilot.errors import BagpilotError
from bagpilot.files import PathLike, check_folder, write_atomically
from bagpilot.learn.training import train
from bagpilot.parallel import Progress, run_all, silent
from bagpilot.samples.loading import load_samples
from bagpilot.samples.transitions import Samples
from bagpilot.task.loading import load_task
from bagpilot.task.task import Task
from bagpilot.threads import serial_blas
from bagpilot.worlds.rollouts import collect, evaluate
from bagpilot.worlds.simulation import Simulation

MAX_RUNS = 100_000
_SHORT_KEYS = {"episodes": "explore.episodes", "algorithm": "learner.algorithm"}

Run = dict[str, Any]


def sweep(
    task_name: PathLike,
    varied: Mapping[str, Sequence[Any]],
    seeds: Sequence[int],
    folder: PathLike,
    *,
    overrides: Sequence[str] = (),
    recordings: Sequence[PathLike] = (),
    tests: int = 10,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> list[Run]:
    """One run for each seed and each combination of the varied keys' values.

    With `recordings`, every run trains on those instead of exploring. A run is looked up in
    `folder` by all that decides its result, so calling again does only what is missing.
    """
    if len(seeds) * math.prod(map(len, varied.values())) > MAX_RUNS:
        raise BagpilotError(f"a sweep may have at most {MAX_RUNS} runs")
    check_folder(Path(folder, "runs"))
    planned = []
    loaded: dict[str, tuple[Samples, str]] = {}
    for values in product(*varied.values()):
        settings = dict(zip(varied, values, strict=True))
        changes = [f"{_SHORT_KEYS.get(key, key)}={json.dumps(v)}" for key, v in settings.items()]
        task = load_task(task_name, [*overrides, *changes])
        Simulation(task).world.close()  # a wrong world is a mistake, not a result
        labelling = task.spec.model_dump_json(exclude={"learner", "explore"})
        if recordings and labelling not in loaded:
            read = load_samples(task, *recordings)
            loaded[labelling] = read, read.digest()
        samples, data = loaded.get(labelling, (None, ""))
        digest = _digest(task, data, tests)
        planned += [
            (Path(folder, "runs", f"{digest}-{seed}.json"), settings, (task, samples, seed, tests))
            for seed in seeds
        ]
    missing = {file: job for file, _, job in planned if not file.exists()}
    results = run_all(_run, missing.values(), workers, scheduler)
    for done, (file, result) in enumerate(zip(missing, results, strict=True), 1):
        write_atomically(file, json.dumps(result).encode())
        progress("sweeping", done, len(missing))
    return [
        {"settings": settings, **json.loads(file.read_bytes())} for file, settings, _ in planned
    ]


def _digest(task: Task, data: str, tests: int) -> str:
    digest = hashlib.sha256(
        f"{bagpilot.__version__} {tests} {data} {task.spec.model_dump_json()}".encode()
    )
    for key in task.spec.world.file_keys if task.spec.world else ():
        if (file := Path(getattr(task.spec.world, key) or "")).is_file():
            digest.update(file.read_bytes())
    return digest.hexdigest()[:16]


def _run(task: Task, samples: Samples | None, seed: int, tests: int) -> Run:
    samples = collect(task, seed=seed) if samples is None else samples
    run: Run = {"seed": seed, "transitions": len(samples)}
    try:
        with serial_blas():  # as in a worker, so that sums are the same wherever this runs
            result = train(task, samples, seed=seed)
    except BagpilotError as error:  # too little data is a result
        return {**run, "success_rate": 0.0, "error": str(error)}
    outcome = evaluate(task, result.policy, tests, seed).summary()
    del outcome["episodes"]
    for name, use in outcome.pop("commands", {}).items():
        outcome[f"{name}_travel"] = use["travel"]
    return {**run, **outcome, "stopped": result.stopped, "seconds": result.details["seconds"]}
