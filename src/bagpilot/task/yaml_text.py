"""YAML as people mean it: `1e-3` is a number, `on` is a name, a repeated key is an error."""

import re
from typing import Any

import yaml

from bagpilot.errors import BagpilotError

MAX_BYTES = 256_000
MAX_DEPTH = 20
MAX_VALUES = 10_000


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers: dict[Any, Any] = {}
    _depth = 0
    _values = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self._depth += 1
        self._values += 1
        _check_size(self._depth, self._values)
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                continue
            if key.value in seen:
                raise BagpilotError(
                    f"line {key.start_mark.line + 1}: key '{key.value}' is given twice; keep one"
                )
            seen.add(key.value)
            if not key.tag.endswith("merge"):
                key.tag = "tag:yaml.org,2002:str"  # an action may be called `0` or `null`
        return super().construct_mapping(node, deep)


for _tag, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?[0-9]{1,18}",
    "float": r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?|[-+]?\.(inf|Inf|INF)",
    "merge": r"<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"^({_pattern})$"), None)
_Loader.add_constructor("tag:yaml.org,2002:int", lambda _, node: int(node.value))  # 010 is ten


def _check_size(depth: int, values: int) -> None:
    if depth > MAX_DEPTH or values > MAX_VALUES:
        raise BagpilotError(f"too large: at most {MAX_VALUES} values, {MAX_DEPTH} levels deep")


def _check_expanded(root: yaml.Node) -> None:
    """Aliases can make a short text stand for an enormous or endless tree."""
    pending, values = [(root, 1)], 0
    while pending:
        node, depth = pending.pop()
        values += 1
        _check_size(depth, values + len(pending))
        if isinstance(node, yaml.MappingNode):
            pending += [(child, depth + 1) for pair in node.value for child in pair]
        elif isinstance(node, yaml.SequenceNode):
            pending += [(child, depth + 1) for child in node.value]


def _syntax_error(error: yaml.MarkedYAMLError, text: str | bytes) -> str:
    """Name the line, and what an editor does not show."""
    line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
    hint = ""
    if "'\\t'" in str(error.problem):
        hint = ". Indent with spaces, not tabs"
    elif b"\xc2\xa0" in (text if isinstance(text, bytes) else text.encode(errors="replace")):
        hint = ". The text has no-break spaces, as pasting leaves them: use plain ones"
    return f"{line}not valid YAML: {error.problem}{hint}"


def parse_yaml(text: str | bytes) -> Any:
    """Read one document into plain values."""
    if len(text) > MAX_BYTES:
        raise BagpilotError(f"too large: a task file may have at most {MAX_BYTES} bytes")
    try:
        loader = _Loader(text)
        root = loader.get_single_node()
        if root is None:
            return None
        _check_expanded(root)
        return loader.construct_document(root)
    except BagpilotError:
        raise
    except yaml.MarkedYAMLError as error:
        raise BagpilotError(_syntax_error(error, text)) from None
    except (yaml.YAMLError, ValueError, TypeError, LookupError, AttributeError) as error:
        # PyYAML's constructors raise the latter kinds on a tag that does not fit its value.
        raise BagpilotError(f"not valid YAML: {str(error).splitlines()[0]}") from None
