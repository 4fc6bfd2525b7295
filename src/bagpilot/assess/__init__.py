"""Whether a policy will work: its trials, its rollouts in models, and the verdict."""

import sys
from types import ModuleType
from typing import Any


class _Callable(ModuleType):
    """`bagpilot.assess` names both this package and the function that users call."""

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        from bagpilot.assess.verdict import assess

        return assess(*arguments, **options)


sys.modules[__name__].__class__ = _Callable
