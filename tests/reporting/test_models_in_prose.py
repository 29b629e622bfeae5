"""Each family is described in its own terms, with the numbers of its own fit."""

import numpy as np
import pandas as pd
import pytest
from reporting.test_prose import Report, ascii_like, says
from scipy.special import ndtr

import ogive
from ogive.cli import main
from ogive.reporting.summary import Summary

pytestmark = pytest.mark.filterwarnings("ignore::ogive.OgiveWarning")
ITEMS = [f"q{j}" for j in range(1, 7)]


def chosen(slopes, intercepts, n=500):
    """Simulated choices among options with these slopes and, shifted by item, these intercepts."""
    random = np.random.default_rng(1)
    theta = random.normal(size=(n, 1, 1)) + np.linspace(-0.6, 0.6, len(ITEMS))[:, None]
    logits = theta * np.array(slopes) + intercepts
    return pd.DataFrame((logits + random.gumbel(size=logits.shape)).argmax(axis=2), columns=ITEMS)


RATINGS = chosen([0, 1, 2, 3], [0, 1, 1, 0])
LETTERS = chosen([0, 1.5, -1, 0.5], [0, 0.5, -0.5, 0]).map("ABCD".__getitem__)
BINARY = (RATINGS > 1).astype(int)


def test_disordered_steps_are_explained_and_keep_their_estimates():
    fit = ogive.fit(chosen([0, 1, 2], [0, -1, 0]), "gpcm")
    report, steps = Report(fit), fit.items[["b1", "b2"]]
    assert (steps["b1"] > steps["b2"]).all()
    ends = f"from # ({steps['b2'].idxmin()}) to # ({steps['b1'].idxmax()})"
    says(report.text, ends, steps["b2"].min(), steps["b1"].max())
    assert "Steps were out of order in all six items" in report.text
    assert "Muraki, E. (1992)" in report.text
    assert "probability of .50" not in report.text


def test_the_rating_scale_gives_its_thresholds_once():
    fit = ogive.fit(RATINGS, "rsm")
    steps = fit.items.loc["q4", ["b1", "b2", "b3"]].to_numpy(float)
    covariance = fit.covariance().loc["q4", "q4"].loc["b1":"b3", "b1":"b3"].to_numpy()
    centre = np.eye(3) - 1 / 3
    figures = np.column_stack([centre @ steps, np.sqrt(np.diag(centre @ covariance @ centre))])
    text = ogive.apa(fit)
    says(text, "four categories) were # (SE = #), # (SE = #), and # (SE = #).", *figures.ravel())
    assert "Andrich, D. (1978)" in text


def test_keyed_options_count_right_answers_in_totals_and_classical_statistics():
    data = ogive.read(LETTERS, key=["B"] * 6)
    report = Report(ogive.fit(data, "nominal"))
    says(report.text, "The total score has a mean of #,", (LETTERS == "B").sum(axis=1).mean())
    assert "the key has the highest slope in all six items." in report.text
    assert "where option D (slope" in report.text
    assert "than option C (" in report.text
    assert "scored 1 if they matched" not in report.text


def test_options_without_a_key_have_no_totals():
    fit = ogive.fit(LETTERS, "nominal")
    text = Report(fit).text
    assert "each with four options" in text
    assert "There is no table of total scores." in text
    assert "Coefficient alpha" not in text
    assert list(Summary(fit).tables) == ["items.csv", "scores.csv", "options.csv"]


def test_a_mixed_test_keeps_steps_apart_from_thresholds():
    data = RATINGS.assign(q1=BINARY["q1"])
    fit = ogive.fit(data, {"q1": "lpe", "q2": "gpcm", "q3": "gpcm"})
    text, places = ogive.apa(fit), fit.items[["b1", "b2", "b3"]]
    says(
        text,
        "Steps (b), in standard deviations of the trait, ranged from # (",
        places["q2":"q3"].min(axis=None),
    )
    says(text, "Thresholds (b) ranged from # (", places["q4":].min(axis=None))
    says(text, "The difficulty (b50) of q1 was #.", fit.items.loc["q1", "b50"])
    assert "(Muraki, 1992) to q2 and q3" in text
    assert "Samejima, F. (2000)" in text


def test_a_shared_asymptote_is_stated_once():
    fit = ogive.fit(BINARY, "3pl", tied="c")
    says(
        ogive.apa(fit), "The common lower asymptote (c) was # (SE = #).", *fit.items.loc["q1", ["c", "se_c"]]
    )


def test_testlets_are_named_and_cited():
    text = ogive.apa(ogive.fit(ogive.testlets(BINARY, {"story": ["q1", "q2"]})))
    assert "story (q1 and q2)" in text
    assert "Wainer, H., & Kiely, G. L. (1987)" in text


def test_a_users_family_is_not_called_logistic():
    fit = ogive.fit(BINARY, ogive.custom_family("probit", lambda theta, a, b: ndtr(a * (theta - b))))
    text = Report(fit).text + str(Summary(fit))
    assert "We fitted the probit model" in text
    assert not any(words in text for words in ("logistic metric", "metric is logistic", "odds", "Baker"))


def test_cuts_are_reported_with_the_figures_of_classification():
    fit = ogive.fit(RATINGS, "pcm")
    result = ogive.classification(fit, 0.5)
    figures = 100 * result.accuracy, 100 * result.consistency
    says(ogive.apa(fit, cuts=0.5), "accuracy was #%, and that of consistency was #%", *figures)
    assert "classification" not in ogive.apa(fit).lower()


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (RATINGS.assign(q2=3 - RATINGS["q2"]), "Scores on q2 run against the rest"),
        (RATINGS.mask(np.add.outer(np.arange(500), np.arange(6)) % 3 == 0), "only a part of the items"),
    ],
)
def test_a_misleading_table_of_totals_is_left_out_with_its_reason(data, reason):
    assert reason in ascii_like(Summary(ogive.fit(data)).score_table)


def test_analyze_writes_the_options_and_the_score_table(tmp_path):
    LETTERS.to_csv(tmp_path / "a.csv", index=False)
    options = ["--model", "nominal", "--key", "BBBBBB", "--reports", "none", "--out", str(tmp_path / "out")]
    assert main(["analyze", str(tmp_path / "a.csv"), *options]) == 0
    fit = ogive.fit(ogive.read(LETTERS, key=["B"] * 6), "nominal")
    for name, table in {"options": fit.options, "score_table": ogive.score_table(fit)}.items():
        pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "out" / f"{name}.csv"), table.reset_index())
