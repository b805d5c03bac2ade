"""A seeded random session in the editor, beside a simple model of what must be saved after it."""

import random
from collections import Counter, defaultdict

import numpy as np
from editor_tab import EditorTab, saved_labels, with_box
from playwright.sync_api import expect

CLASSES = '{"classes": ["hard coral", "bleached coral", "fire coral"]}'
FRAMES = 3
WEIGHTS = {
    "draw": 6,
    "clear": 1,
    "remove": 1,
    "undo": 4,
    "redo": 2,
    "step": 3,
    "step_in_a_stroke": 1,
    "reload": 1,
    "change_tab": 2,
    "kill": 1,
}


class FrameModel:
    """A frame's labels from first to last, with None for no label, and which of them is saved."""

    def __init__(self):
        self.steps, self.position = [None], 0

    @property
    def labels(self):
        return self.steps[self.position]

    @property
    def version(self):
        return self.position, len(self.steps), None if self.labels is None else self.labels.tobytes()

    def commit(self, labels):
        if not np.array_equal(labels, self.labels):
            self.steps = [*self.steps[: self.position + 1], labels]
            self.position += 1

    def move(self, steps):
        self.position = min(max(self.position + steps, 0), len(self.steps) - 1)


class RandomEditing:
    """Two tabs on a folder that has CLASSES. Within one, no action waits for the one before, as in a hurry.

    `restart` kills the command, and starts it again at the same address.
    """

    def __init__(self, pages, url, size, folder, restart, seed):
        self.tab, self.other_tab = (EditorTab(page, url, size) for page in pages)
        self.other_tab.sleep()
        self.size, self.folder, self.restart = size, folder, restart
        self.random = random.Random(seed)
        self.models = defaultdict(FrameModel)
        self.frame = self.other_frame = 0
        self.other_version = self.model.version
        self.counts = Counter()

    @property
    def model(self):
        return self.models[self.frame]

    def run(self, count):
        """Gives how often each thing happened."""
        for name in self.random.choices(list(WEIGHTS), list(WEIGHTS.values()), k=count):
            self.counts[name] += 1
            getattr(self, name)()
        self.check()
        return self.counts

    def check(self):
        self.tab.settle(self.frame)
        saved = saved_labels(self.folder)
        expected = {frame: model.labels for frame, model in self.models.items() if model.labels is not None}
        assert saved.keys() == expected.keys(), self.counts
        assert all(np.array_equal(saved[frame], expected[frame]) for frame in saved), self.counts

    def random_box(self):
        (left, right), (top, bottom) = (sorted(self.random.sample(range(2, side - 2), 2)) for side in self.size)
        return left, top, right, bottom

    def clear(self):
        self.tab.press("x")
        self.model.commit(np.zeros(self.size[::-1], np.uint8))

    def draw(self, release=True):
        if self.model.labels is None:
            self.clear()  # the model knows no proposals
        value, box = self.random.randint(0, 3), self.random_box()
        self.tab.press(str(value or 1))
        button = "left" if value else "right"
        self.tab.lasso(box, button=button, release=release)
        self.model.commit(with_box(self.model.labels, box, value))
        return button

    def remove(self):
        self.tab.press("Delete")
        self.model.commit(None)

    def undo(self):
        self.tab.press("z")
        self.model.move(-1)

    def redo(self):
        self.tab.press("y")
        self.model.move(1)

    def step(self):
        step = self.random.choice([step for step in (-1, 1) if 0 <= self.frame + step < FRAMES])
        self.tab.press("ArrowRight" if step > 0 else "ArrowLeft")
        self.frame += step

    def step_in_a_stroke(self):
        button = self.draw(release=False)
        self.step()
        self.tab.page.mouse.up(button=button)

    def reload(self):
        self.check()
        self.tab.reload(self.frame)

    def change_tab(self):
        """The other tab clears its frame before it has heard of any change, which only counts if there was none."""
        self.check()
        self.tab.sleep()
        self.tab, self.other_tab = self.other_tab, self.tab
        seen_version, self.other_version = self.other_version, self.model.version
        self.frame, self.other_frame = self.other_frame, self.frame
        self.tab.press("x")
        self.tab.wake()
        self.tab.settle(self.frame)
        is_refused = self.tab.problem.is_visible()
        if seen_version != self.model.version:
            expect(self.tab.problem).to_contain_text("label had changed")
        elif is_refused:  # the proposal that it showed has not outlasted a kill
            assert self.counts["kill"]
            assert self.model.labels is None
            expect(self.tab.problem).to_contain_text("proposal for this frame had changed")
        else:
            self.model.commit(np.zeros(self.size[::-1], np.uint8))
        self.counts["refused"] += is_refused
        self.check()

    def kill(self):
        """It comes while a stroke is on its way or being saved. That must be saved once, before or after."""
        self.draw()
        self.check()
        self.draw()
        self.tab.page.wait_for_timeout(self.random.uniform(0, 60))
        self.restart()
        self.check()
