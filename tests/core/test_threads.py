import threading

import pytest

from streamvos.core.threads import prefetch


def test_read_ahead_is_bounded_raises_in_order_and_stops_its_thread():
    made, threads = [], threading.active_count()

    def items():
        for item in range(1, 20):
            made.append(item)
            yield item
        raise ValueError("broken")

    ahead = prefetch(items(), depth=3)
    for item in range(1, 20):
        assert next(ahead) == item
        assert len(made) <= item + 3
    with pytest.raises(ValueError, match="broken"):
        next(ahead)
    assert threading.active_count() <= threads
