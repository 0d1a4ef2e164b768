"""What a summary says of each cluster, for every kind of data."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import agglo

PEOPLE = pd.DataFrame(
    {
        "age": [20.0, 22, 24, 26, 60, 62, 70, 72],
        "income": [10.0, 12, 11, 13, 50, 52, 90, 92],
        "town": ["Ely", "Ely", "Ely", "Rye", "Rye", "Rye", None, "Rye"],
        "visits": [1, 2, 3, None, 5, 5, 5, 5],
    }
)
FEATURES = PEOPLE[["age", "income"]]


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.from_pandas, pa.table])
def test_traits_and_the_columns_that_were_not_clustered(kind):
    young, old = agglo.cluster(FEATURES).summary(kind(PEOPLE), 2)
    assert young.categories == {"town": {"Ely": 0.75, "Rye": 0.25}}
    assert (old.categories, young.other_means) == ({"town": {"Rye": 1}}, {"visits": 2})
    effects = (PEOPLE[:4].mean(numeric_only=True) - PEOPLE.mean(numeric_only=True)) / PEOPLE.std(
        numeric_only=True, ddof=0
    )
    assert {t.column: t.effect for t in young.traits} == pytest.approx(effects.to_dict())
    assert young.description.startswith("low visits (2 vs 3.71); low age (23 vs 44.5)")


def test_describe_takes_names_or_a_table_that_is_matched_by_name():
    named = PEOPLE.set_axis(list("abcdefgh"))
    tree = agglo.cluster(named[["age"]])
    for describe in (["town"], named["town"][::-1], {"town": list(PEOPLE["town"])}):
        young = tree.summary(named, 2, describe=describe)[0]
        assert young.description == "low age (23 vs 44.5); town Ely (75% vs 43%)"
    with pytest.raises(agglo.InputError, match="has 2 values, not 8"):
        tree.summary(named, 2, describe={"town": ["a", "b"]})


def test_weights_count_as_repeated_rows():
    weights = np.array([1, 2, 3, 4, 1, 1, 2, 1])
    repeated = PEOPLE.loc[PEOPLE.index.repeat(weights)].reset_index(drop=True)
    ours = agglo.cluster(FEATURES, weights=weights).summary(PEOPLE, 2)
    theirs = agglo.cluster(repeated[["age", "income"]]).summary(repeated, 2)
    assert [each.description for each in ours] == [each.description for each in theirs]


def test_several_cuts_give_parents():
    summary = agglo.cluster(FEATURES).summary(FEATURES, [3, 1, 2])
    assert [(each.cut, each.label, each.parent) for each in summary] == [
        *((0, 0, 0), (0, 1, 1), (0, 2, 1)),
        *((1, 0, None), (2, 0, 0), (2, 1, 0)),
    ]
    assert summary[3].description == "close to the whole table"


def test_gaps_and_categories_among_the_features():
    young, _ = agglo.cluster(PEOPLE, metric="gower").summary(PEOPLE, labels=[0] * 4 + [1] * 4)
    np.testing.assert_allclose(young.centre, [23, 11.5, np.nan, 2])
    assert young.categories == {"town": {"Ely": 0.75, "Rye": 0.25}}
    numbers = PEOPLE.drop(columns="town")
    tree = agglo.cluster(numbers, "average", missing="pairwise")
    assert tree.summary(numbers, 2)[0].centre.tolist() == [23, 11.5, 2]
    assert tree.scores(numbers, 2)[0].calinski_harabasz is None


def test_sparse_rows_are_described_as_dense_ones():
    dense = FEATURES.to_numpy() * (FEATURES.to_numpy() > 12)
    ours, theirs = (agglo.cluster(x).summary(x, 3) for x in (sparse.csr_array(dense), dense))
    assert [(c.description, c.typical_row) for c in ours[:1]] == [
        (c.description, c.typical_row) for c in theirs[:1]
    ]
    np.testing.assert_allclose([c.centre for c in ours], [c.centre for c in theirs])


def test_a_sparse_list_of_distances_has_sizes_and_gaps_but_no_table(tmp_path):
    distances = sparse.coo_array(([1.0, 2, 3], ([0, 2, 3], [1, 3, 4])), shape=(5, 5))
    tree = agglo.cluster(distances, "single", "precomputed")
    assert [(c.size, c.typical_row) for c in tree.summary(distances, 2)] == [(2, None), (3, None)]
    assert tree.scores(distances, 3)[0][:3] == (3, 1, None)
    with pytest.raises(agglo.InputError, match="sparse list"):
        tree.heatmap(distances, tmp_path / "h.png")
