import pytest

from streamvos.core.classes import CORAL
from streamvos.core.errors import InputError
from streamvos.formats.datasets.dataset import Dataset, ImageGroup
from streamvos.learn.split import choose_split
from streamvos.models.card import ModelCard


def photos(count, **fields):
    groups = [ImageGroup(str(index), 1, lambda _: iter(())) for index in range(count)]
    return Dataset("photos", CORAL, groups, **fields)


def names(groups):
    return [group.name for group in groups]


@pytest.mark.parametrize(("count", "validation_count"), [(1, 0), (2, 1), (10, 2)])
def test_a_random_split_leaves_something_to_train_on(count, validation_count):
    dataset = photos(count)
    split = choose_split(dataset, (), None)
    assert split.is_random
    assert not split.has_leakage
    assert len(split.validation) == validation_count
    assert sorted(names(split.training + split.validation)) == names(dataset.groups)


def test_the_users_names_come_before_the_data_sets_own_validation_set():
    dataset = photos(3, validation=["0"])
    assert names(choose_split(dataset, (), None).validation) == ["0"]
    assert names(choose_split(dataset, ["2"], None).validation) == ["2"]


def test_a_named_group_that_the_starting_model_saw_is_neither_scored_nor_trained_on():
    card = ModelCard.for_classes(CORAL, name="start", credit="A public data set.")
    split = choose_split(photos(3, credit=card.credit), ["1"], card)
    assert split.has_leakage
    assert (names(split.training), split.validation) == (["0", "2"], [])


@pytest.mark.parametrize(("given", "message"), [(["7"], "no video or image"), (["0", "1"], "nothing to train on")])
def test_impossible_names_are_refused(given, message):
    with pytest.raises(InputError, match=message):
        choose_split(photos(2), given, None)
