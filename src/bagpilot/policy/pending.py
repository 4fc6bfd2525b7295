"""A policy's provenance while its verdict has not yet been asked for."""

from collections.abc import Callable, Mapping
from typing import Any

_KEYS = ("verdict", "because")


class PendingVerdict(dict[str, Any]):
    """Works the verdict out when it is first read, since that can take far longer than learning."""

    def __init__(self, notes: Mapping[str, Any], judge: Callable[[], Mapping[str, Any]]) -> None:
        super().__init__(notes)
        self.judge = judge

    def __missing__(self, key: str) -> Any:
        if key not in _KEYS:
            raise KeyError(key)
        self.update(judged := self.judge())
        return judged[key]

    def __contains__(self, key: object) -> bool:
        return key in _KEYS or super().__contains__(key)

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401
