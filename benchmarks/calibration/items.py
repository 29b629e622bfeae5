"""Item and person fit under the true model, and their power against one item whose curve dips."""

from dataclasses import replace

import numpy as np
from scipy.special import chdtrc, expit

import ogive
from benchmarks.calibration.harness import (
    CONDITIONS,
    Condition,
    answer,
    draw_items,
    generator,
    rejects,
    sample,
    tabulate,
)

MORE = (
    Condition(300, 60, effort=0.25),
    Condition(50_000, 8, missing=0.3, effort=0.25),
    Condition(300, 30, categories=5, effort=0.25),
)
BOOKLET_BLOCKS = 4


def rates(fit):
    items, persons = ogive.item_fit(fit), ogive.person_fit(fit)
    return {
        "Item test": rejects(items.p),
        "At `df`": rejects(chdtrc(items.df, items.s_x2)),
        "Any item, adjusted": float((items.p_adjusted < 0.05).any()),
        "lz\\*": rejects(persons.p),
        "Item infit": items.infit.mean(),
        "Item outfit": items.outfit.mean(),
        "Person infit": persons.infit.mean(),
        "Person outfit": persons.outfit.mean(),
    }


def true_model(condition, seed):
    return rates(ogive.fit(sample(condition, seed)))


def other_model(model, slope=None, **changes):
    def study(condition, seed):
        random = generator(condition, seed)
        truth = replace(draw_items(condition, random), **changes)
        truth = replace(truth, a=np.full(condition.items, slope)) if slope else truth
        return rates(
            ogive.fit(answer(truth, random.normal(size=condition.persons), random, condition.missing), model)
        )

    return study


def booklets(condition, seed):
    """Each person answers two neighbouring blocks of items."""
    responses = sample(condition, seed)
    persons, items = np.indices(responses.shape)
    responses[(items - persons) % BOOKLET_BLOCKS > 1] = np.nan
    return rates(ogive.fit(responses))


def dipping(condition, seed):
    """The first item's logit loses a bump of height 2.5 at half an SD above the mean."""
    random = generator(condition, seed)
    theta = random.normal(size=condition.persons)
    responses = answer(draw_items(condition, random), theta, random, condition.missing)
    right = random.random(len(theta)) < expit(1.2 * theta + 1 - 2.5 * np.exp(-2 * (theta - 0.5) ** 2))
    responses[:, 0] = np.where(np.isnan(responses[:, 0]), np.nan, right)
    items = ogive.item_fit(ogive.fit(responses))
    first = items.iloc[0]
    return {
        "Found, adjusted": float(first.p_adjusted < 0.05),
        "Its RMSD": first.rmsd,
        "Corrected": first.rmsd_corrected,
    }


def rmsd_sizes(replications):
    print(
        "\n| Condition | Mean RMSD | 95th percentile | Corrected: mean | 95th percentile |\n| --- |"
        + " --: |" * 4
    )
    sizes = [Condition(n, 20) for n in (100, 300, 1_000, 2_000, 5_000, 50_000)]
    for condition in (*sizes, Condition(300, 8), Condition(300, 60), *CONDITIONS[1::5]):
        tables = [ogive.item_fit(ogive.fit(sample(condition, seed))) for seed in range(replications)]
        columns = np.vstack([table[["rmsd", "rmsd_corrected"]] for table in tables]).T
        cells = [f"{np.nanmean(each):.3f} | {np.nanquantile(each, 0.95):.3f}" for each in columns]
        print(f"| {condition} | {' | '.join(cells)} |", flush=True)


def main(replications=500):
    tabulate(true_model, replications, (*CONDITIONS, *MORE))
    short, usual = Condition(1_000, 8), Condition(2_000, 20, effort=0.5)
    tabulate(other_model("rasch", slope=1.3), replications, [short], "Rasch")
    tabulate(other_model("3pl", c=0.2), replications, [usual, replace(usual, missing=0.3)], "3PL")
    tabulate(booklets, replications, [usual], "Four booklets")
    tabulate(dipping, replications, [usual, replace(usual, missing=0.3)], "One dipping item")
    rmsd_sizes(replications // 10)
