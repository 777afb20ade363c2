import os

from mmsr.threads import cores, in_threads


def test_only_the_cores_that_the_process_may_use_count(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: {3, 5, 7}, raising=False)
    assert (cores(), cores(2), cores(8)) == (3, 2, 3)
    monkeypatch.delattr(os, "sched_getaffinity")
    assert cores() == 64


def test_results_come_in_order_and_few_are_begun_ahead():
    items = iter(range(100))
    results = in_threads(lambda item: item**2, items, 2)
    assert [next(results) for _ in range(4)] == [0, 1, 4, 9]
    results.close()
    assert next(items) <= 8
