import numpy as np
import torch
from sklearn.ensemble import RandomForestClassifier

from streamvos.models.forest import Forest, pixel_features


def test_our_trees_predict_as_scikit_learns_do_and_the_features_are_the_papers(frames, dive):
    samples = pixel_features(frames[0]).reshape(-1, 4)[::20]
    forest = RandomForestClassifier(5, min_samples_leaf=3, random_state=0).fit(
        samples, np.arange(len(samples)) // 100 % 3
    )
    ours = Forest.from_sklearn([tree.tree_ for tree in forest.estimators_], np.eye(3))
    np.testing.assert_allclose(ours.probabilities(torch.from_numpy(samples)), forest.predict_proba(samples), atol=1e-3)
    stripes = np.zeros((756, 1008, 3), np.uint8)
    stripes[:, ::5], stripes[..., 2] = (200, 0, 0), 60
    np.testing.assert_allclose(pixel_features(stripes)[9, 9], (19, 24, 0.7219, 0.2), atol=0.01)
