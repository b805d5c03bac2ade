"""The benthic model's recipe beside the 2019 random forest, cross-validated on Coralscapes.

Each fold starts from the coral model of the same fold, so no frame that is scored was ever trained on.
"""

from common import DATA, show
from coralscapes import train_folds

from streamvos.core.devices import choose_device
from streamvos.core.progress import no_progress
from streamvos.evaluation.iou_and_map import PhotoScores
from streamvos.formats.datasets.reader import read_dataset
from streamvos.learn.coral import FOLDS, read_photos
from streamvos.learn.methods import FineTuning, RandomForest
from streamvos.learn.train import default_steps, default_views
from streamvos.learn.validation import score_pictures
from streamvos.models.encoder import Encoder
from streamvos.models.model import Model


def main():
    dataset, starts = read_dataset(DATA / "coralscapes"), train_folds(read_photos(DATA / "coralscapes"))
    views = default_views(dataset)
    tuning = FineTuning(
        dataset, "fold", Model.load(starts[0]), Encoder(choose_device()), views, default_steps(views), no_progress
    )
    tuning.samples(dataset.groups)
    tallies = {name: PhotoScores(dataset.classes) for name in ("benthic", "forest")}
    for fold, start in enumerate(starts):
        apart = dataset.groups[fold::FOLDS]
        rest = [group for group in dataset.groups if group not in apart]
        models = tuning.fit(rest, Model.load(start).network), RandomForest(dataset, "forest", no_progress).fit(rest)
        for model, tally in zip(models, tallies.values(), strict=True):
            score_pictures(model, dataset, apart, "auto", no_progress, tally)
    ours, forest = (tally.summary() for tally in tallies.values())
    for name, scores in (("benthic", ours), ("forest", forest)):
        for class_name, row in scores["classes"].items():
            for key, value in row.items():
                show(f"{name}, {class_name}: {key}", value)
        for key, target in (("mIoU", 0.45), ("mAP_boxes", 0.25), ("mAP_polygons", None), ("coral_IoU", None)):
            show(f"{name}: {key}", scores[key], ">=" if target and name == "benthic" else None, target)
        show(f"{name}: cover error, points", scores["cover_error_pct"])
    show("Times the forest's mIoU", ours["mIoU"] / forest["mIoU"], ">=", 2)


if __name__ == "__main__":
    main()
