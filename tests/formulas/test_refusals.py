"""A formula is data: what is not understood gets a clear error, and nothing is run."""

import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mimext as mx
from mimext.columns import Column
from mimext.formulas import parse_formula, parse_passive
from mimext.frames.encoding import encode
from tests.tables import mixed_table

TABLE = encode(mixed_table(30))
VALUES = dict(zip(TABLE.names, TABLE.values, strict=True))


def design(text):
    return parse_formula(text, TABLE.columns, VALUES).predictors(VALUES)


@pytest.mark.parametrize(
    "code",
    [
        "open('{path}', 'w')",
        "__import__('pathlib').Path('{path}').touch()",
        "{{open('{path}', 'w')}}",
        "file.create('{path}')",
        "base::file.create('{path}')",
        "eval(parse(text = 'file.create(\"{path}\")'))",
        "`open`('{path}', 'w')",
        "a.tofile('{path}')",
    ],
)
def test_code_is_not_run(code, tmp_path):
    code = code.format(path=tmp_path / "made")
    with pytest.raises(mx.InputError):
        design(f"b ~ I({code})")
    with pytest.raises(mx.InputError):
        parse_passive(f"~ I({code})", TABLE.columns[1], TABLE.columns)(VALUES)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("b ~ gruop", "Did you mean 'group'"),
        ("b ~ . - gruop", "Did you mean 'group'"),
        ("b ~ sqr(a)", "Did you mean 'sqrt'"),
        ("b ~ poly(a, degre = 2)", "Here it takes: x, degree, raw"),
        ("b ~ log(a, base = 2, base = 3)", "given twice"),
        ("a + b", "needs two sides"),
        ("~ a", "needs two sides"),
        ("", "ends too early"),
        ("b ~ a +", "ends too early"),
        ("b ~ (a", "parentheses"),
        ("b ~ a)", "parentheses"),
        ("b ~ body mass", "'mass' is out of place at character 10"),
        ("b ~ I(a<-1)", "out of place"),
        ("b ~ I((a = 1))", "use '=='"),
        ("b ~ a/100", "inside I"),
        ("b ~ a^0.5", r"write I\(x\^0.5\)"),
        ("b ~ a + (1 | group)", "mixed model"),
        ("b ~ log(group)", "Cannot calculate log.group.: categories"),
        ("b ~ I(group > 'p')", "no order"),
        ("b ~ I(grade > 'V')", "only with its levels"),
        ("b ~ relevel(group, 'z')", "not among the levels"),
        ("b ~ relevel(grade, 'II')", "unordered"),
        ("b ~ ifelse(a > 0, group, 'p')", "as.character"),
        ("b ~ I(a + c(1, 2))", "list of constants"),
        ("b ~ I(poly(a, 2) + poly(a, 3))", "Cannot calculate"),
        ("b ~ I(2)", "is a constant"),
        ("b ~ poly(as.numeric(flag), 2)", "distinct values"),
        ("b ~ ns(a, knots = 99)", "between two"),
        ("b ~ a:offset(b)", "interaction"),
        (None, "A formula is text"),
    ],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(mx.InputError, match=message):
        design(text)


@pytest.mark.parametrize(
    "right",
    [
        "a + " * 30_000 + "a",
        "(" * 5_000 + "a" + ")" * 5_000,
        "I(" + "-" * 5_000 + "a)",
        "I(a" + "^a" * 5_000 + ")",
        "*".join(f"I(a + {j})" for j in range(40)),
        "(" + "+".join(f"I(a + {j})" for j in range(2_000)) + ")^2",
        "poly(a, 25):poly(b, 25):bs(a, 25)",
        "I(a %in% 1:1e12)",
        "interaction(" + "grade, " * 30 + "flag)",
        "poly(a, 1e9)",
        "ns(a, 1e9)",
        "cut(a, 1e9)",
    ],
    ids=lambda text: text[:20],
)
def test_absurd_sizes_are_refused(right):
    with pytest.raises(mx.InputError, match=r"the limit|not a whole number from"):
        design(f"b ~ {right}")


def test_large_but_sensible_formulas_work():
    columns = [Column(f"x{j}") for j in range(2_001)]
    total = " + ".join(column.name for column in columns[1:])
    assert len(parse_formula(f"x0 ~ {total}", columns).predicting("x0").predictor_names) == 2_000
    ones = {column.name: np.ones(1) for column in columns}
    assert parse_passive(f"~ I({total})", columns[0], columns)(ones) == 2_000
    assert len(design("b ~ (a + flag)^1000000000")) == 3


LEAVES = "a group grade 0 2 NA Inf TRUE 'p' c(1,2) c(NA,'p') cbind(a,b)"
OPERATORS = "+ ^ : < == & %in% %% , ~"
FUNCTIONS = """- ! log round pmin ifelse is.na as.numeric as.character factor relevel cut poly
    scale ns bs quantile mean rowSums cbind interaction strata Surv c offset"""
ARGUMENTS = st.recursive(
    st.sampled_from(LEAVES.split()),
    lambda parts: (
        st.tuples(parts, st.sampled_from(OPERATORS.split()), parts).map(" ".join)
        | st.builds(
            lambda name, arguments: f"{name}({', '.join(arguments)})",
            st.sampled_from(FUNCTIONS.split()),
            st.lists(parts, min_size=1, max_size=3),
        )
    ),
    max_leaves=4,
)


@settings(max_examples=500, derandomize=True, deadline=None, database=None)
@given(ARGUMENTS)
def test_any_expression_gives_a_design_or_our_own_error(right):
    with contextlib.suppress(mx.InputError):
        assert design(f"b ~ {right}").shape[1] == TABLE.n_rows
