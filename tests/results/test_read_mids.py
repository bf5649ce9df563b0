from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import mimext as mx
from mimext.engine.sampler import impute
from mimext.frames.origin import Unrunnable
from mimext.policy import Policy
from tests.oracle import assert_same_imputations
from tests.results.in_r import made_in_r, quietly, run_r

QUIET = "m = 2, maxit = 2, seed = 7, printFlag = FALSE"
AIR = "datasets::airquality"
SCRIPTS = {
    "defaults": f"mice(nhanes, {QUIET})",
    "factors": f"mice(nhanes2, method = 'pmm', {QUIET})",
    "options": f"mice({AIR}, donors = 3L, exclude = c(-1, 18), remove.collinear = F, {QUIET})",
    "matrix": f"mice({AIR}, predictorMatrix = quickpred({AIR}, 0.3), visitSequence = 2:1, {QUIET})",
    "where": f"mice(nhanes, where = is.na(nhanes) | row(nhanes) == 2, ignore = 1:25 > 21, {QUIET})",
    "blocks": f"mice(nhanes, blocks = list(c('bmi', 'chl'), 'hyp'), method = 'norm', {QUIET})",
    "blots": f"mice({AIR}, blots = list(Ozone = list(donors = 2)), {QUIET})",
    "formulas": f"""mice({AIR}, method = 'norm', {QUIET}, formulas = list(
        Ozone ~ log(Wind) * Temp + I((Day - 15)^2 / -2), Solar.R ~ . - Day))""",
    "passive and squeeze": f"""
        data <- boys[seq(1, 748, 5), c('age', 'hgt', 'wgt', 'bmi', 'tv')]
        method <- c('', 'pmm', 'pmm', '~ I(wgt / (hgt / 100)^2)', 'norm')
        post <- make.post(data)
        post['tv'] <- 'imp[[j]][, i] <- squeeze(imp[[j]][, i], c(1, 25))'
        mice(data, method = method, post = post, {QUIET})""",
    "do.call": f"do.call(mice, list(nhanes, donors = 1 + 1, {QUIET}))",
    "constant": f"mice(cbind(nhanes, k = c(NA, rep(1, 24)), id = letters[1:25]), {QUIET})",
}


@pytest.mark.parametrize("script", SCRIPTS.values(), ids=SCRIPTS)
def test_the_settings_repeat_the_run_from_its_seed(tmp_path, script):
    theirs = made_in_r(tmp_path, script)
    assert theirs.origin.caveats == ()
    stream = mx.RStream(theirs.seed)
    _, chains = impute(theirs.table, theirs.settings, 2, theirs.iteration, stream, Policy(True))
    assert_same_imputations(
        replace(theirs, chains=chains, last_seed_value=stream.random_seed), theirs
    )
    np.testing.assert_allclose(chains.mean, theirs.chains.mean, rtol=1e-8)
    np.testing.assert_allclose(chains.variance, theirs.chains.variance, rtol=1e-7, atol=1e-12)


@pytest.mark.parametrize("script", SCRIPTS.values(), ids=SCRIPTS)
def test_continued_here_and_read_back_it_is_what_r_continues(tmp_path, script):
    quietly(made_in_r(tmp_path, script).resume, 2, match_r=True).save(tmp_path / "ours.rds")
    differences = run_r(
        """ours <- readRDS(b); theirs <- mice.mids(readRDS(a), maxit = 2, printFlag = FALSE)
        parts <- c("data", "imp", "m", "where", "blocks", "nmis", "method", "predictorMatrix",
            "visitSequence", "calltype", "post", "blots", "ignore", "iteration",
            "lastSeedValue", "version")
        for (part in c("chainMean", "chainVar"))
            if (nrow(theirs[[part]]) == ncol(theirs$data)) parts <- c(parts, part)
        filled <- vapply(theirs$imp, NROW, 0) > 0
        same <- function(x) { x$imp <- x$imp[filled]; x$post <- x$post[names(x$data)]
            x$imp <- rapply(x$imp, unclass, "AsIs", how = "replace"); rownames(x$where) <- NULL
            x$blots <- Filter(length, x$blots)
            x$visitSequence <- unname(x$visitSequence); unclass(x)[parts] }
        again <- function(x) complete(mice.mids(x, printFlag = FALSE), "long")
        c(identical(names(ours), names(theirs)), all.equal(same(ours), same(theirs)),
          all.equal(again(ours), again(theirs)), "end")""",
        str(tmp_path / "made.rds"),
        str(tmp_path / "ours.rds"),
    )
    assert differences == ["TRUE", "TRUE", "TRUE", "end"]


def test_tables_events_and_version_are_rs(tmp_path):
    imp = made_in_r(
        tmp_path,
        f"mice(cbind(boys[seq(1, 748, 9), -6:-7], k = 1, f = c(TRUE, NA, FALSE, TRUE)), {QUIET})",
    )
    theirs = run_r(
        "x <- readRDS(a); list(complete(x, 2), x$loggedEvents, x$chainMean['reg', , ])",
        str(tmp_path / "made.rds"),
    )
    ours = imp.complete(2)
    assert ours.f.dtype == "boolean"
    pd.testing.assert_frame_equal(
        ours.astype({"f": float}).reset_index(drop=True),
        theirs[0].astype({"f": float}).reset_index(drop=True),
        check_dtype=False,
    )
    assert imp.logged_events.out.tolist() == theirs[1].out.tolist() != []
    np.testing.assert_allclose(imp.chain_mean.reg.unstack(), theirs[2])
    assert (imp.seed, imp.origin.mice_version, imp.origin.made_by) == (7, "3.19.0", "mice")


@pytest.mark.parametrize(
    ("script", "caveat"),
    [
        (f"k <- 3; mice(nhanes, donors = k + 1, {QUIET})", "donors = k + 1 is not a literal"),
        (f"z <- complete(mice(nhanes, {QUIET})); mice(nhanes, data.init = z, {QUIET})", "init = z"),
        (f"mice(nhanes, speed = 500, {QUIET})", "takes the option speed = 500"),
        (f"mice.mids(mice(nhanes, {QUIET}), printFlag = FALSE)", "continued by mice.mids"),
        (f"x <- mice(nhanes, {QUIET}); ibind(x, x)", "made by ibind"),
        (f"x <- mice(nhanes, {QUIET}); x$version <- package_version('3.9.0'); x", "mice 3.9.0"),
        (f"filter.mids(mice(nhanes, {QUIET}), age > 1)", "rows were changed"),
        (
            f"RNGkind('Wich'); x <- mice(nhanes, {QUIET}); RNGkind('default'); x",
            "default random generators",
        ),
    ],
)
def test_what_a_rerun_cannot_know_is_recorded_and_survives_saving(tmp_path, script, caveat):
    imp = made_in_r(tmp_path, script)
    for name in ("again.rds", "again.mids"):
        imp.save(tmp_path / name)
        assert caveat in " ".join(mx.load(tmp_path / name).origin.caveats)


def test_an_option_that_is_not_a_literal_must_be_given_to_continue(tmp_path):
    imp = made_in_r(tmp_path, f"k <- 3; mice({AIR}, donors = k, {QUIET})")
    with pytest.raises(mx.InputError, match=r"resume\(donors="):
        imp.resume()
    longer = made_in_r(tmp_path, f"mice({AIR}, donors = 3, m = 2, maxit = 3, seed = 7, print = F)")
    assert_same_imputations(imp.resume(donors=3), longer)


def test_code_in_the_file_is_kept_as_text_and_never_run(tmp_path):
    marker = tmp_path / "ran"
    command = f"file.create('{marker}')"
    imp = made_in_r(tmp_path, f"x <- mice(nhanes, {QUIET}); x$post['bmi'] <- a; x", command)
    assert imp.settings.post == {"bmi": Unrunnable(command)}
    with pytest.raises(mx.InputError, match="post-processing of column 'bmi'"):
        imp.resume()
    with pytest.raises(mx.InputError, match="does not run"):
        impute(imp.table, imp.settings, 1, 1, mx.RStream(1), Policy())
    passive = made_in_r(
        tmp_path, f"x <- mice(nhanes, {QUIET}); x$method[2] <- a; x", f"~ {command}"
    )
    with pytest.raises(mx.InputError, match=r"file\.create"):
        passive.resume()
    assert not marker.exists()


def test_a_method_with_no_native_version_fails_only_when_run(tmp_path):
    imp = made_in_r(tmp_path, f"mice(nhanes2, method = c('', 'pmm', 'lda', 'pmm'), {QUIET})")
    assert imp.method["hyp"] == "lda"
    assert imp.complete(1).notna().all(axis=None)
    with pytest.raises(mx.InputError, match="no native version"):
        imp.resume()


def test_no_seed_a_dry_run_and_an_older_layout(tmp_path):
    imp = made_in_r(
        tmp_path,
        """x <- mice(nhanes, maxit = 0, formulas = list(bmi ~ age))
        attr(x$blocks, 'calltype') <- x$calltype; x$calltype <- NULL; x$ignore <- NULL; x""",
    )
    assert (imp.seed, imp.iteration, imp.settings.formulas) == (None, 0, {"bmi": "bmi ~ age"})


def test_the_word_of_the_stream_that_r_shows_as_na(tmp_path):
    imp = made_in_r(tmp_path, f"x <- mice(nhanes, {QUIET}); x$lastSeedValue[9] <- NA; x")
    assert imp.last_seed_value[8] == -(2**31)
    imp.save(tmp_path / "back.rds")
    assert run_r("which(is.na(readRDS(a)$lastSeedValue))", str(tmp_path / "back.rds")) == 9


def test_a_wide_table(tmp_path):
    imp = made_in_r(
        tmp_path,
        """x <- mice(as.data.frame(matrix(c(NA, rnorm(1049)), 10)), m = 1, maxit = 0)
        x$formulas <- list(V1 = reformulate(rep("V2", 1500), "V1")); x""",
    )
    imp.save(tmp_path / "back.rds")
    assert run_r("dim(complete(readRDS(a)))", str(tmp_path / "back.rds")).tolist() == [10, 105]


def test_a_workspace(tmp_path):
    path = tmp_path / "all.RData"
    run_r(f"x <- mice(nhanes, {QUIET}); n <- 1; save(n, x, file = a)", str(path))
    assert mx.read_mids(path).m == 2
    run_r(f"x <- mice(nhanes, {QUIET}); y <- ibind(x, x); save(x, y, file = a)", str(path))
    assert mx.read_mids(path, "y").m == 4
    with pytest.raises(mx.InputError, match="'x', 'y'"):
        mx.read_mids(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("x <- nhanes", "a data.frame, and no mids"),
        ("x$where <- NULL", "lacks 'where'"),
        ("x$imp$bmi <- x$imp$bmi[-1, ]", "9 cells for column 'bmi'"),
        ("x$m <- 3", "3 imputations"),
        ("x$iteration <- 1e15", "GB of memory"),
        ("x$where <- x$where[-1, ]", "do not fit together"),
        ("x$imp$hyp[[1]] <- rep('maybe', 8)", "no level 'maybe'"),
    ],
)
def test_other_and_broken_objects_are_refused(tmp_path, change, message):
    with pytest.raises(mx.InputError, match=message):
        made_in_r(tmp_path, f"x <- mice(nhanes2, {QUIET}); {change}; x")
