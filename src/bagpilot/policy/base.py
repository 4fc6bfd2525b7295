"""What every policy has, and the policy file: an `.npz` of arrays and JSON, without pickle."""

import json
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from io import BytesIO
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any, ClassVar

import numpy as np
from pydantic import JsonValue

import bagpilot
from bagpilot import plugins
from bagpilot.errors import BagpilotError
from bagpilot.files import POLICY, PathLike
from bagpilot.policy.agents import Agent
from bagpilot.policy.pending import PendingVerdict
from bagpilot.samples.transitions import Samples
from bagpilot.task.actions import Action
from bagpilot.task.contract import Contract
from bagpilot.task.settings.base import Model, parse
from bagpilot.task.task import Task

POLICY_FORMATS = (1, 2)
MAX_UNPACKED_BYTES = 128 * 2**20
MAX_JSON_BYTES = 16 * 2**20
MAX_ARRAYS = 256

Arrays = Mapping[str, Any]


class PolicyInfo(Model):
    """What a policy is for, and what it was learned from."""

    algorithm: str
    contract: Contract
    data_range: dict[str, tuple[float, float]]
    # Where it came from, and what its learner had to say.
    provenance: dict[str, JsonValue] = {}

    @property
    def sources(self) -> list[str]:
        """The recordings that it was learned from."""
        sources = self.provenance.get("sources")
        return list(map(str, sources)) if isinstance(sources, list) else []

    @classmethod
    def of(
        cls, task: Task, samples: Samples, algorithm: str, mirrored: bool = False
    ) -> "PolicyInfo":
        low, high = samples.bounds()
        mirrored = mirrored and task.mirror is not None
        if mirrored and task.mirror is not None:
            ends = np.array([low, high, low * task.mirror.signs, high * task.mirror.signs])
            low, high = ends.min(axis=0), ends.max(axis=0)
        ranges = zip(low.tolist(), high.tolist(), strict=True)
        return cls(
            algorithm=algorithm,
            contract=Contract.of(task),
            data_range=dict(zip(task.observation_names, ranges, strict=True)),
            provenance={
                "bagpilot": bagpilot.__version__,
                "sources": list(samples.sources),
                "transitions": len(samples),
                "mirrored": mirrored,
            },
        )


class Policy(ABC):
    """A learned controller. `kind` is its name among the `bagpilot.policy` entry points."""

    kind: ClassVar[str]
    format: ClassVar[int] = 1  # the earliest that has this kind
    info: PolicyInfo

    @abstractmethod
    def start(self) -> Agent:
        """The agent for one episode."""

    @abstractmethod
    def parts(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """What to store: JSON values, and numeric arrays."""

    @classmethod
    @abstractmethod
    def from_parts(cls, info: PolicyInfo, settings: Mapping[str, Any], arrays: Arrays) -> "Policy":
        """Rebuild from `parts`; raise ValueError or KeyError where they do not fit together."""

    def act(self, observation: Sequence[float]) -> Action:
        """An index, or a real-valued command's values. A policy with memory needs `start`."""
        return self.start().act(observation)

    def note(self, **facts: Any) -> None:
        """Add JSON values to the provenance that the file keeps."""
        earlier = self.info.provenance
        provenance = {**earlier, **facts}
        if isinstance(earlier, PendingVerdict) and "verdict" not in provenance:
            provenance = PendingVerdict(provenance, earlier.judge)
        self.info = self.info.model_copy(update={"provenance": provenance})

    def defer_verdict(self, judge: Callable[[], Mapping[str, Any]]) -> None:
        """Have `judge` give the notes of the verdict, when that is first read or saved."""
        provenance = PendingVerdict(self.info.provenance, judge)
        self.info = self.info.model_copy(update={"provenance": provenance})

    def check(self, task: Task) -> None:
        """Refuse a task in which observations or actions mean something else."""
        if differences := self.info.contract.differences(task):
            raise BagpilotError(
                f"the policy was learned for task {self.info.contract.task} and does not fit task "
                f"{task.name}: {'; '.join(differences)}. Give its own task, or train again"
            )

    def to_bytes(self) -> bytes:
        self.info.provenance.get("verdict")  # which may be pending
        settings, arrays = self.parts()
        header = {
            "format": max(self.format, self.info.contract.format),
            "kind": self.kind,
            "settings": settings,
            **self.info.model_dump(mode="json"),
            "contract": self.info.contract.stored(),
        }
        content = BytesIO()
        np.savez_compressed(content, json=np.array(json.dumps(header)), **arrays)
        try:
            _check_limits(zipfile.ZipFile(content))
        except ValueError as error:
            raise BagpilotError(f"the policy is too large to be read back: {error}") from None
        return content.getvalue()

    def save(self, path: PathLike) -> Path:
        return POLICY.write(path, self.to_bytes())


def load_policy(path: PathLike, task: Task | None = None) -> Policy:
    """Read a policy file; given a task, refuse one that does not fit it."""
    try:
        with Path(path).open("rb") as file:
            policy = read_policy(file, str(path))
    except OSError as error:
        raise BagpilotError(f"cannot read policy {path}: {error.strerror}") from None
    if task is not None:
        policy.check(task)
    return policy


def read_policy(file: IO[bytes], name: str) -> Policy:
    """Read the content of a policy file, which need not be trusted."""
    try:
        arrays = _read_arrays(file)
        header = json.loads(arrays.pop("json").item())
        if (version := header.pop("format")) not in POLICY_FORMATS:
            raise ValueError(f"its format is {version!r:.20}; a later bagpilot may read it")
        for key, array in arrays.items():
            if array.dtype.kind not in "fiub" or not np.isfinite(array).all():
                raise ValueError(f"'{key}' holds more than finite numbers")
        kind, settings = plugins.find("policy", header.pop("kind")), header.pop("settings")
        info = parse(PolicyInfo, header)
        if list(info.data_range) != info.contract.observations:
            raise ValueError("its data range is not that of its observations")
        policy: Policy = kind.from_parts(info, settings, arrays)
        return policy
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        ArithmeticError,
        EOFError,
        OSError,
        MemoryError,
        RuntimeError,
        SyntaxError,
        TokenError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise BagpilotError(f"{name} is not a usable policy file: {cause:.300}") from None


def _check_limits(archive: zipfile.ZipFile) -> None:
    members = archive.infolist()
    if len(members) > MAX_ARRAYS or sum(m.file_size for m in members) > MAX_UNPACKED_BYTES:
        raise ValueError(
            f"it unpacks to over {MAX_UNPACKED_BYTES >> 20} MiB or {MAX_ARRAYS} arrays"
        )
    # Other methods unpack without regard to the declared size.
    if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
        raise ValueError("it is not compressed as NumPy does it")
    if archive.getinfo("json.npy").file_size > MAX_JSON_BYTES:
        raise ValueError(f"its description is over {MAX_JSON_BYTES >> 20} MiB")


def _read_arrays(file: IO[bytes]) -> dict[str, Any]:
    with zipfile.ZipFile(file) as archive:
        _check_limits(archive)
        arrays = {}
        for member in archive.infolist():
            with archive.open(member) as stream:
                array = np.lib.format.read_array(stream, allow_pickle=False)
            if not array.itemsize:  # any number of those fit in a small file
                raise ValueError(f"'{member.filename}' holds no numbers")
            arrays[member.filename.removesuffix(".npy")] = array
        return arrays
