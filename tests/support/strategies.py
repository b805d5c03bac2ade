"""What the property tests share."""

from hypothesis import settings
from hypothesis import strategies as st

seeded = settings(derandomize=True, deadline=None, max_examples=40, database=None)
SHAPES = st.tuples(st.integers(1, 24), st.integers(1, 24))
BOXES = st.tuples(*[st.integers(0, 50)] * 2, *[st.integers(51, 99)] * 2)
