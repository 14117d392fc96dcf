"""Bisecting histories with merges, whose first bad commit is known."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from canary.search.bisection import MOST_UNANSWERED
from canary.search.commit_graph import CommitGraph

pytestmark = pytest.mark.pure
BASE = "base"
widths = st.integers(1, 7)


@st.composite
def histories(draw):
    """Commits that all descend from BASE and lead to the first of them."""
    parents, heads = {}, []
    for number in range(draw(st.integers(1, 40))):
        earlier = st.sampled_from([*reversed(parents), BASE])
        parents[f"c{number}"] = chosen = draw(
            st.lists(earlier, min_size=1, max_size=3, unique=True)
        )
        heads = [*(head for head in heads if head not in chosen), f"c{number}"]
    return {"tip": heads, **dict(reversed(parents.items()))}


def descendants(parents, commit):
    found = {commit}
    for other in reversed(parents):
        found |= {other} if found.intersection(parents[other]) else set()
    return found


def bisect(parents, failing, unknown, width):
    """Return the candidates, and the commits that each round asked for."""
    rounds = []

    def pass_at(commits):
        rounds.append(commits)
        return [None if commit in unknown else commit not in failing for commit in commits]

    found = CommitGraph(parents).bisect(pass_at, width)
    asked = [commit for commits in rounds for commit in commits]
    assert len(asked) == len(set(asked))
    assert all(len(commits) <= width for commits in rounds)
    return found, rounds


def some(data, parents):
    return data.draw(st.sets(st.sampled_from([*parents, BASE]))) - {"tip"}


@settings(max_examples=200)
@given(histories(), widths, st.data())
def test_the_first_bad_commit_is_found_on_whichever_branch(parents, width, data):
    culprit = data.draw(st.sampled_from(list(parents)))

    found, rounds = bisect(parents, descendants(parents, culprit), (), width)

    assert found == [culprit]
    assert set(parents[culprit]) <= {commit for commits in rounds for commit in commits}


@settings(max_examples=200)
@given(histories(), widths, st.data())
def test_commits_without_an_answer_never_hide_the_culprit(parents, width, data):
    culprit, unknown = data.draw(st.sampled_from(list(parents))), some(data, parents)
    failing = descendants(parents, culprit)

    found, _ = bisect(parents, failing, unknown, width)

    assert culprit in found
    assert found[0] in failing - unknown
    if len(unknown) < MOST_UNANSWERED:
        assert set(found[1:]) <= unknown
        assert found == [culprit] or unknown & {culprit, *parents[culprit]}


@settings(max_examples=200)
@given(histories(), widths, st.data())
def test_among_breaks_and_fixes_a_named_commit_fails_and_its_parents_pass(parents, width, data):
    failing, unknown = some(data, parents) | {"tip"}, some(data, parents)

    (commit, *others), _ = bisect(parents, failing, unknown, width)

    assert commit in failing - unknown
    assert others or not (failing | unknown).intersection(parents.get(commit, ()))


@given(st.integers(1, 1000), widths, st.data())
def test_a_line_takes_logarithmic_rounds(size, width, data):
    parents = {str(number): [str(number - 1)] for number in range(size, 0, -1)}
    culprit = data.draw(st.integers(1, size))

    found, rounds = bisect(parents, set(map(str, range(culprit, size + 1))), (), width)

    assert found == [str(culprit)]
    assert len(rounds) <= math.log(size, width + 1) + 2


@pytest.mark.parametrize("culprit", [50, 950])
def test_a_long_stretch_that_does_not_build_is_got_around(culprit):
    parents = {str(number): [str(number - 1)] for number in range(1000, 0, -1)}
    failing, unknown = (set(map(str, range(*span))) for span in ((culprit, 1001), (100, 900)))

    assert bisect(parents, failing, unknown, 2)[0] == [str(culprit)]
