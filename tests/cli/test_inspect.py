import re
from pathlib import Path

AWKWARD = Path(__file__).parents[1] / "data" / "awkward"


def cells(result, name):
    line = next(line for line in result.stdout.splitlines() if line.startswith(name + " "))
    return re.split(r"  +", line)[1:]


def test_types_levels_missing_cells_and_methods(run):
    result = run("inspect example:nhanes2 --method chl=norm --predictors chl=age")
    assert result.stdout.startswith("25 rows, 13 of them complete; 4 columns; 27 missing cells")
    assert cells(result, "age") == ["category", "0", "'20-39', '40-59', '60-99'"]
    assert cells(result, "hyp") == ["category", "8 (32%)", "logreg", "3", "'no', 'yes'"]
    assert cells(result, "chl") == ["number", "10 (40%)", "norm", "1", "113 to 284"]
    assert "No correction fired" in result.stdout


def test_a_correction_is_shown_once(run):
    result = run(f"inspect '{AWKWARD / 'small_target.csv'}'")
    assert "Correction: Column 'y'" in result.stdout
    assert "No correction" not in result.stdout
    assert "Warning" not in result.stderr
    assert "Fault: Column 'y'" in run(f"inspect '{AWKWARD / 'small_target.csv'}' --match-r").stdout


def test_a_refused_table_still_shows_its_columns(run):
    result = run(f"inspect '{AWKWARD / 'inf_predictor.csv'}'", code=2)
    assert cells(result, "y")[0] == "number"
    assert "inf in row" in result.stderr


def test_an_unreadable_column_does_not_hide_the_others(run):
    Path("in.csv").write_text("day,x,y,z\n2024-01-31,1,a,1\n2024-03-01,2,b,\n,oops,a,2\n")
    result = run("inspect in.csv --exclude y", code=2)
    assert cells(result, "day") == ["date", "1 (33%)", "2024-01-31 to 2024-03-01"]
    assert cells(result, "x") + cells(result, "y") == ["unreadable", "excluded"]
    assert cells(result, "z") == ["number", "1 (33%)", "1, 2"]
    assert "'oops' in line 4" in result.stderr
