import threading

import pytest

from streamvos.core.threads import prefetch


def test_prefetch_is_bounded_raises_in_order_and_stops_its_thread():
    made = []
    threads_before = threading.active_count()

    def items():
        for item in range(1, 20):
            made.append(item)
            yield item
        raise ValueError("broken")

    prefetched = prefetch(items(), depth=3)
    for item in range(1, 20):
        assert next(prefetched) == item
        assert len(made) <= item + 3
    with pytest.raises(ValueError, match="broken"):
        next(prefetched)
    assert threading.active_count() <= threads_before
