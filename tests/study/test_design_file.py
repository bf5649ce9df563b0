import pytest

import mimext as mx
from mimext.methods.pmm import Pmm
from mimext.study import load_design
from mimext.study.design import PAPER_METHODS
from mimext.study.design_file import shipped_designs


def test_the_default_is_the_text_of_the_paper():
    design = load_design({})
    assert [(s.contamination, s.p_ext, s.analysis) for s in design.scenarios] == [
        ("none", 0, "ols"),
        ("three_sigma", 0.1, "elastic_net"),
    ]
    assert design.labels == ("full_data", "complete_cases", *PAPER_METHODS)
    assert not design.match_r


def test_grids_are_crossed_and_joined_and_equal_scenarios_run_once():
    first = {"n": [50, 100], "contamination": ["none", "vertical"], "p_ext": [0.1, 0.2]}
    design = load_design({"grid": [first, {"n": 50.0, "contamination": ["none", "heavy_tails"]}]})
    assert len(design.scenarios) == 2 * 3 + 1


def test_methods_take_options_and_labels():
    methods = [{"name": "pmm", "donors": 3}, {"name": "rf", "label": "forest"}, Pmm(donors=9)]
    first, second, third = load_design({"methods": methods}).methods
    assert (first.label, second.label, third.options["donors"]) == ("pmm(donors=3)", "forest", 9)


@pytest.mark.parametrize("name", shipped_designs())
def test_shipped_designs_load_by_name(name):
    assert load_design(name, replicates=7).scenarios[0].replicates == 7


@pytest.mark.parametrize(
    ("design", "message"),
    [
        ({"replicate": 5}, "'replicate'.*Did you mean 'replicates'.*'seed'"),
        ({"n": 50}, "n belongs under \\[grid\\]"),
        ({"grid": {"replicates": 5}}, "replicates belongs .*above \\[grid\\]"),
        ({"grid": {"pmiss": 0.1}}, "key in grid: 'pmiss'.*Did you mean 'p_miss'"),
        ({"grid": 5}, "grid must be a table"),
        ({"grid": {"p_miss": 30}}, "p_miss must be a number above 0 and below 1, not 30"),
        ({"grid": {"rho": float("nan")}}, "rho must be a number"),
        ({"grid": {"n": "20"}}, "n must be a whole number from 15"),
        ({"grid": {"n": []}}, "n is an empty list"),
        ({"grid": {"m": 1}}, "m must be a whole number from 2"),
        ({"grid": {"mechanism": "mar"}}, "mechanism.*'MCAR', 'MAR', 'MNAR'"),
        ({"grid": {"contamination": "leverage"}}, "contamination.*'leverage_complete'"),
        ({"grid": {"analysis": "lm"}}, "analysis.*'ols', 'elastic_net'"),
        ({"grid": {"n": 20, "p_miss": 0.01}}, "masks 0 of n = 20"),
        ({"grid": {"n": 20, "p_miss": 0.9}}, "masks 18 of n = 20"),
        ({"grid": {"n": 20, "p_ext": 0.01}}, "spoils none"),
        ({"grid": {"n": range(15, 200), "m": range(2, 50)}}, "over 5,000 scenarios"),
        ({"replicates": 10**9}, "limit"),
        ({"replicates": True}, "replicates must be a whole number"),
        ({"methods": ["ppm"]}, "Did you mean 'pmm'"),
        ({"methods": ["logreg"]}, "'x2' is numeric, but logreg"),
        ({"methods": [{"name": "pmm", "donor": 3}]}, "Did you mean 'donors'"),
        ({"methods": [{"name": "pmm", "donors": 0}]}, "donors must be"),
        ({"methods": [{"donors": 3}]}, "Each entry of methods"),
        ({"methods": ["pmm", "pmm"]}, "'pmm' is listed twice"),
        ({"methods": [{"name": "pmm", "label": "full_data"}], "baselines": []}, "baseline's"),
        ({"baselines": ["full"]}, "baselines.*'full_data', 'complete_cases'"),
        ({"incomplete": "x3"}, "incomplete.*'y', 'x1', 'x2'"),
        ({"incomplete": "y", "grid": {"contamination": "leverage_incomplete"}}, "needs a numeric"),
        ({"incomplete": ["y", "x1", "x2"], "grid": {"mechanism": "MAR"}}, "complete column"),
        ({"imputer": "R"}, "imputer.*'native', 'r'"),
        ({"match_r": "no"}, "match_r must be"),
        ({"seed": 1.5}, "seed must be"),
    ],
)
def test_a_wrong_design_names_the_key_and_what_it_allows(design, message):
    with pytest.raises(mx.InputError, match=message):
        load_design(design)


def test_an_unreadable_file_is_refused(tmp_path):
    with pytest.raises(mx.InputError, match=r"Cannot read.*'paper'"):
        load_design(tmp_path / "absent.toml")
    (tmp_path / "design.toml").write_text("methods = [pmm]")
    with pytest.raises(mx.InputError, match=r"not valid TOML.*line 1"):
        load_design(tmp_path / "design.toml")
