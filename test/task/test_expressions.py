import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bagpilot import BagpilotError
from bagpilot.task.expressions import Expression, wrap

formulas = st.recursive(
    st.sampled_from(["x", "y", "prev.x", "0", "1", "2.5", "pi"]),
    lambda inner: (
        st.builds(
            "({} {} {})".format,
            inner,
            st.sampled_from(["+", "-", "*", "/", "<", ">=", "==", "and", "or"]),
            inner,
        )
        | st.builds("({} if {} else {})".format, inner, inner, inner)
        | st.builds("{}({})".format, st.sampled_from(["abs", "-", "sign", "floor", "wrap"]), inner)
        | st.builds("(not {})".format, inner)
    ),
    max_leaves=10,
)
numbers = st.integers(-12, 12).map(lambda whole: whole / 4)


@given(formulas, st.lists(st.tuples(numbers, numbers, numbers), min_size=1, max_size=5))
def test_one_step_and_a_whole_recording_agree(text, rows):
    expression, (x, y, before) = Expression(text), np.array(rows).T
    one_by_one = [expression.scalar({"x": a, "y": b}, {"x": c}) for a, b, c in rows]
    together = expression.array({"x": x, "y": y}, {"x": before}, len(rows))
    np.testing.assert_allclose(together, one_by_one)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("-1 if x > 1 and not y > 0 else 0", -1),
        ("(x > 0) + (x > 1)", 2),
        ("0 < x <= 2", 1),
        ("x - prev.x", 1.5),
        ("max(x, y, 7) + min(x, y) + clip(y, -1, 1)", 3),
        ("hypot(3, 4) * 1e-3", 0.005),
        ("1 / (x - 2)", math.inf),
        ("9 ** 9 ** 9 ** 9", math.inf),
    ],
)
def test_values(text, value):
    expression = pickle.loads(pickle.dumps(Expression(text)))
    assert expression.scalar({"x": 2.0, "y": -3.0}, {"x": 0.5}) == pytest.approx(value)


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os').getcwd()",
        "x.__class__",
        "prev.x.real",
        "(lambda: 1)()",
        "[x for x in y]",
        "'text'",
        "x[0]",
        "x ^ 2",
        "sin(x, y)",
        "sin(*x)",
        "x >",
        "1" + "0" * 400,
        "-" * 3000 + "x",
        "(" * 1000 + "x" + ")" * 1000,
        "x + " * 5000 + "x",
        "0 < (" * 25 + "x" + ") < 1" * 25,
    ],
    ids=lambda text: text[:20],
)
def test_all_but_arithmetic_of_a_sane_size_is_refused(text):
    with pytest.raises(BagpilotError, match="expression"):
        Expression(text)


@given(st.text("xy01.+-*/()<>=, ifelsnotadprv_'[]\0é", max_size=30))
def test_any_text_compiles_or_is_refused(text):
    try:
        expression = Expression(text)
    except BagpilotError:
        return
    values = dict.fromkeys(expression.names | expression.previous_names, 0.5)
    assert isinstance(expression.scalar(values, values), float)


@given(st.floats(-100, 100))
def test_wrapping_keeps_the_direction(angle):
    assert abs(wrap(angle)) <= math.pi + 1e-12
    assert (math.sin(wrap(angle)), math.cos(wrap(angle))) == pytest.approx(
        (math.sin(angle), math.cos(angle)), abs=1e-9
    )
