import pytest

from bagpilot import BagpilotError
from bagpilot.task.yaml_text import parse_yaml


@pytest.mark.parametrize(
    ("text", "cause"),
    [("a:\n\tb: 1", "line 2.*not tabs"), ("a:\xa01\nb: 2".encode(), "no-break spaces")],
)
def test_white_space_that_breaks_a_file_is_named(text, cause):
    with pytest.raises(BagpilotError, match=cause):
        parse_yaml(text)
