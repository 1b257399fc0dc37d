import os
import time

import numpy as np
import pytest

import tvmops
from tvmops import Tensor
from tvmops import dataset as ds
from tvmops.dataset import transforms

pytestmark = pytest.mark.filterwarnings("ignore:.*fork")  # JAX's and Python's, if other tests have left threads


@pytest.fixture(autouse=True)
def seeded():
    tvmops.set_seed(3)


def numbers(count=10, **settings):
    return ds.NumpySlicesDataset(np.arange(count), "n", **{"shuffle": False, **settings})


def column(dataset, at=0):
    return [row[at].tolist() for row in dataset.create_tuple_iterator(num_epochs=1, output_numpy=True)]


@pytest.mark.parametrize(
    ("made", "wanted"),
    [
        (lambda: numbers(5).batch(2), [[0, 1], [2, 3], [4]]),
        (lambda: numbers(5).batch(2, drop_remainder=True), [[0, 1], [2, 3]]),
        (lambda: numbers(2).repeat(3), [0, 1] * 3),
        (lambda: numbers(2).repeat().take(5), [0, 1, 0, 1, 0]),
        (lambda: numbers().skip(6).take(3), [6, 7, 8]),
        (lambda: numbers().filter(lambda n: n % 4 == 0), [0, 4, 8]),
        (lambda: numbers(2) + numbers(3), [0, 1, 0, 1, 2]),
        (lambda: numbers(3).map([lambda n: n * 2, transforms.OneHot(5)]), np.eye(5)[::2].tolist()),
        (lambda: ds.zip([numbers(2), numbers(3).skip(1).rename("n", "m")]).project("m"), [1, 2]),
        (lambda: numbers(3).map(np.arange).padded_batch(3, pad_info={"n": (None, 9)}), [[[9, 9], [0, 9], [0, 1]]]),
        (lambda: numbers(4).batch(2, per_batch_map=lambda n, _: (n[::-1],), input_columns=["n"]), [[1, 0], [3, 2]]),
        (
            lambda: numbers(4).skip(1).map(np.arange).bucket_batch_by_length(["n"], [2], [1, 2]),
            [[[0]], [[0, 1, 0], [0, 1, 2]]],
        ),
        (lambda: numbers(5, num_shards=2, shard_id=1), [1, 3, 0]),
        (lambda: numbers(sampler=ds.SequentialSampler(7, 2)), [7, 8]),
        (lambda: numbers(sampler=[4, 1]), [4, 1]),
        (lambda: numbers(3, sampler=ds.WeightedRandomSampler([0, 1, 0], 2)), [1, 1]),
        (lambda: ds.GeneratorDataset(lambda: ((n, -n) for n in range(3)), ["a", "b"]), [0, 1, 2]),
        (lambda: ds.GeneratorDataset((n for n in range(3)), "a"), [0, 1, 2]),
    ],
)
def test_rows_and_their_count(made, wanted):
    dataset = made()
    assert column(dataset) == column(dataset) == wanted and len(dataset) == len(wanted)


def test_iterators_give_tensors_by_name():
    dataset = ds.NumpySlicesDataset({"x": np.ones((4, 3), "float32"), "y": np.arange(4)}, shuffle=False).batch(2)
    row = next(dataset.create_dict_iterator())
    assert isinstance(row["x"], Tensor) and row["y"].tolist() == [0, 1]
    assert (dataset.output_shapes(), dataset.get_batch_size()) == ([[2, 3], [2]], 2)


def test_a_seed_repeats_the_order_and_each_epoch_has_another():
    def two_epochs():
        epochs = numbers(50, shuffle=True).shuffle(9).create_tuple_iterator(output_numpy=True)
        return [[int(n) for (n,) in epochs] for _ in range(2)]

    first, second = two_epochs()
    assert sorted(first) == sorted(second) == list(range(50)) and first != second
    assert two_epochs() == [first, second]
    tvmops.set_seed(4)
    assert two_epochs()[0] != first


def test_shards_and_splits_do_not_overlap():
    shards = [column(numbers(shuffle=True, num_shards=2, shard_id=rank)) for rank in range(2)]
    parts = [column(part) for part in numbers(shuffle=True).split([0.7, 0.3])]
    assert sorted(shards[0] + shards[1]) == sorted(parts[0] + parts[1]) == list(range(10)) and len(parts[0]) == 7


def test_workers_give_the_same_rows_and_draws():
    def noisy(workers):
        return numbers(shuffle=True).map(lambda n: (n + np.random.rand(), os.getpid()), "n", ["n", "pid"], workers)

    assert column(noisy(2)) == column(noisy(1)) and len({round(n % 1, 9) for n in column(noisy(2))}) == 10
    assert os.getpid() not in column(noisy(2), 1)


@pytest.mark.parametrize("workers", [1, 2])
def test_an_exception_names_its_row(workers):
    with pytest.raises(RuntimeError, match=r"map failed on row 7: ZeroDivisionError.*\n  at .*test_pipeline.py"):
        column(numbers().map(lambda n: 1 // int(n - 7), num_parallel_workers=workers).batch(2))


def test_a_worker_that_dies_ends_the_epoch():
    with pytest.raises(RuntimeError, match="a worker process died"):
        column(numbers().map(lambda n: os._exit(1) if n == 7 else n, num_parallel_workers=2))


def test_leaving_early_does_not_wait_for_the_workers():
    rows = iter(numbers().map(lambda n: time.sleep(10_000 * int(n)) or n, num_parallel_workers=2))
    assert next(rows)[0] == 0
    del rows


@pytest.mark.parametrize(
    ("made", "message"),
    [
        (lambda: numbers().map(abs, "m"), r"map: there is no column 'm'. Pass some of \['n'\]"),
        (lambda: numbers().split([0.5, 0.2]), "do not divide 10 rows"),
        (lambda: numbers().batch(0), "batch_size"),
        (lambda: numbers(num_shards=2, shard_id=2), "shard"),
        (lambda: column(numbers().map(np.arange).batch(3)), "Resize its rows, or use `padded_batch`"),
        (lambda: column(ds.GeneratorDataset([(1, 2)], "a")), r"got 2 values for the columns \['a'\]"),
    ],
)
def test_refusals(made, message):
    with pytest.raises((ValueError, RuntimeError), match=message):
        made()
