"""The method's rules, on made-up tokens."""

from collections import Counter

import numpy as np
import pytest
import sklearn.cluster  # noqa: F401 (its import draws random numbers, which Hypothesis forbids later)
from hypothesis import given, settings
from hypothesis import strategies as st

from kcc.method.arrays import ABSENT, unit
from kcc.method.bank import Rules, bank_fitter
from kcc.method.decide import count, decide
from kcc.method.doubt import calibrate, judge
from kcc.method.foreground import foreground, salience
from kcc.method.keypoints import Features, describe
from kcc.method.leave_out import leave_out
from kcc.method.tokens import Tokens

SIDE, CHANNELS = 8, 24
quick = settings(max_examples=25, deadline=None, derandomize=True, database=None)


def made_up(classes, seed, noise=0.4):
    """Photos of a square object whose patches are its part plus its class plus noise."""
    world, random = np.random.default_rng(0), np.random.default_rng(seed)
    parts, looks = world.normal(size=(SIDE**2, CHANNELS)), world.normal(size=(16, CHANNELS))
    on_object = np.pad(np.ones((4, 4), bool), 2).ravel()
    patches = np.where(on_object[:, None], parts + 1 + looks[classes, None], -2.0)
    patches = patches + noise * random.normal(size=patches.shape)
    patches += noise * random.normal(size=(len(classes), 1, CHANNELS))
    attention = on_object + 0.05 * random.random(patches.shape[:2])
    whole = patches[:, on_object].mean(axis=1)
    return Tokens(*(array.astype(np.float32) for array in (whole, patches, attention))), on_object


@st.composite
def problems(draw, published=None):
    sizes = draw(st.lists(st.integers(1, 7), min_size=2, max_size=5))
    published = draw(st.booleans()) if published is None else published
    rules = Rules(
        published, draw(st.integers(1, 8)), 2 * draw(st.integers(1, 4)), draw(st.integers(1, 8)), 0
    )
    classes, seed = np.repeat(np.arange(len(sizes)), sizes), draw(st.integers(0, 999))
    keypoints, noise = draw(st.sampled_from([1, 4, 20])), draw(st.sampled_from([0.0, 0.4, 3.0]))
    known = describe(made_up(classes, seed, noise)[0], keypoints, published=published).packed()
    new = describe(made_up(classes[::2], seed + 1, 2.0)[0], keypoints, published=published)
    fit = bank_fitter(known, classes, rules)
    return new, fit(np.ones(len(classes), bool)), rules, fit


@quick
@given(problems())
def test_the_count_decides_and_probabilities_follow_it(problem):
    new, bank, rules, fit = problem
    decision = decide(new, bank, rules)
    calibration = calibrate(leave_out(fit, bank.classes, rules), bank.classes)
    probabilities, verdicts = judge(decision, bank.classes, calibration)
    assert np.allclose(probabilities.sum(axis=1), 1)
    for row, winner in enumerate(count(decision, bank.classes)[1]):
        listed = [bank.classes[one] for one in decision.prototypes[row] if one != ABSENT]
        votes = Counter(listed[slot] for slot in decision.slots[row] if slot != ABSENT)
        assert winner == max(listed, key=lambda label: votes[label])
        assert probabilities[row].argmax() == winner
        tie = sum(votes[label] == votes[winner] for label in set(listed)) > 1
        assert not (tie and verdicts[row] == 0)


@quick
@given(problems(published=False))
def test_a_rival_always_stands_and_matches_are_mutual(problem):
    new, bank, rules, _ = problem
    decision = decide(new, bank, rules)
    for row, listed in enumerate(decision.prototypes):
        sizes = Counter(bank.classes[listed[listed != ABSENT]])
        assert len(sizes) == 2
        for label, size in sizes.items():
            assert size == min(rules.shortlist // 2, (bank.members[label] != ABSENT).sum())
        voting = np.flatnonzero(decision.slots[row] != ABSENT)
        assert len(voting) <= rules.votes
        for keypoint in voting:
            known = bank.features.take(listed[decision.slots[row, keypoint]])
            partner = decision.partners[row, keypoint]
            cosine = new.descriptors[row] @ unit(known.descriptors).T
            assert cosine[keypoint, partner] >= cosine[keypoint, known.present].max() - 1e-5
            assert cosine[keypoint, partner] >= cosine[new.present[row], partner].max() - 1e-5


@pytest.mark.parametrize("published", [False, True])
def test_batch_size_does_not_matter(published):
    classes, rules = np.repeat(np.arange(4), 5), Rules(published, 3, 4, 6, 0)
    known = describe(made_up(classes, 0)[0], 6, published=published).packed()
    bank = bank_fitter(known, classes, rules)(classes >= 0)
    tokens = made_up(classes, 1)[0]
    together = decide(describe(tokens, 6, published=published), bank, rules)
    assert (count(together, classes)[1] == classes).all()
    for row in range(len(classes)):
        one = Tokens(*(array[row : row + 1] for array in tokens))
        alone = decide(describe(one, 6, published=published), bank, rules)
        assert (alone.prototypes[0] == together.prototypes[row]).all()
        assert (alone.slots[0] == together.slots[row]).all()


def test_only_local_evidence_votes():
    """A photo whose summary says class 0 and whose keypoints say class 1 is of class 1."""
    classes, rules = np.repeat([0, 1], 6), Rules(False, 64, 4, 6, 0)
    known = describe(made_up(classes, 0)[0], 8).packed()
    bank = bank_fitter(known, classes, rules)(classes >= 0)
    new = describe(made_up(np.array([0, 1]), 1)[0], 8)
    mixed = Features(new.summary[:1], *new.take([1])[1:])
    decision = decide(mixed, bank, rules)
    votes, winners = count(decision, classes)
    assert classes[decision.prototypes[0, 0]] == 0
    assert (winners[0], votes[0, 0]) == (1, 0)


def test_with_one_photo_a_class_its_class_token_says_what_to_look_for():
    """Both known photos have a pose in their patches, larger than what tells the classes apart."""
    classes, rules = np.array([0, 1]), Rules(False, 64, 4, 6, 0)
    tokens = made_up(classes, 0, noise=0.05)[0]
    mark = tokens.whole[1] - tokens.whole[0]
    pose = np.random.default_rng(2).normal(size=CHANNELS).astype(np.float32)
    pose -= mark * (pose @ mark) / (mark @ mark)
    pose *= 0.8 * np.linalg.norm(mark) / np.linalg.norm(pose)
    poses = np.stack([-pose, pose])[:, None]
    known = describe(tokens._replace(patches=tokens.patches + poses), 8).packed()
    bank = bank_fitter(known, classes, rules)(classes >= 0)

    tokens = made_up(classes, 1, noise=0.05)[0]
    new = describe(tokens._replace(patches=tokens.patches - poses / 2), 8)  # each other's pose
    votes = count(decide(new, bank, rules), classes)[0]
    assert votes[0, 0] > votes[0, 1] and votes[1, 1] > votes[1, 0]


@pytest.mark.parametrize("published", [False, True])
def test_keypoints_lie_on_the_object(published):
    tokens, on_object = made_up(np.arange(4), 0)
    assert (foreground(unit(tokens.patches), salience(tokens.attention)) == on_object).all()
    ring = on_object & ~np.pad(np.ones((2, 2), bool), 3).ravel()
    features = describe(tokens, 3, published=published, mask=np.tile(ring, (4, 1)))
    columns, rows = (features.points[features.present] * SIDE).astype(int).T
    assert len(rows) >= 8
    assert ring[rows * SIDE + columns].all()


def test_probabilities_are_calibrated():
    classes, rules = np.repeat(np.arange(6), 60), Rules(False, 64, 4, 6, 0)
    known, new = (describe(made_up(classes, seed, 2.2)[0], 6) for seed in (0, 1))
    fit = bank_fitter(known.packed(), classes, rules)
    calibration = calibrate(leave_out(fit, classes, rules), classes)
    probabilities, _ = judge(decide(new, fit(classes >= 0), rules), classes, calibration)
    accuracy = (probabilities.argmax(axis=1) == classes).mean()
    assert 0.3 < accuracy < 0.9
    assert probabilities.max(axis=1).mean() == pytest.approx(accuracy, abs=0.07)
