"""Where each part of a run's results lies."""

from pathlib import Path

from streamvos.store.output_folder import OutputFolder


class ResultsFolder(OutputFolder):
    """The output folder of `run`, `live`, and each transect of a batch."""

    @property
    def store(self) -> Path:
        """The zarr group of masks."""
        return self.path / "masks.zarr"

    @property
    def has_store(self) -> bool:
        """Whether any masks were begun here."""
        return (self.store / "zarr.json").exists()

    @property
    def model(self) -> Path:
        """The folder of the 3D model."""
        return self.path / "model"

    @property
    def has_model(self) -> bool:
        """Whether there is a finished 3D model."""
        return (self.model / "model.json").exists()

    @property
    def summary(self) -> Path:
        """The survey's figures. A folder that has it is finished."""
        return self.path / "summary.json"

    @property
    def report(self) -> Path:
        """The page that shows the results."""
        return self.path / "report.html"

    @property
    def has_report(self) -> bool:
        """Whether the summary, the page and the tables that every survey has are all there."""
        tables = (self.path / "coverage.csv", self.path / "transect.csv")
        return all(path.exists() for path in (self.summary, self.report, *tables))

    @property
    def thumbnails(self) -> Path:
        """The folder of small frames for the report."""
        return self.path / "thumbnails"

    @property
    def checkpoint(self) -> Path:
        """The propagator's state in an unfinished run."""
        return self.path / "resume.npz"

    @property
    def workspace(self) -> Path:
        """The 3D stage's finished steps, while it is unfinished."""
        return self.scratch("3d")

    @property
    def replacement(self) -> ResultsFolder:
        """Where a new run is made while earlier results are still here."""
        return ResultsFolder(self.scratch("replacement"))

    @property
    def taught(self) -> ResultsFolder:
        """Where the results are redone from an audit's teaching answers."""
        return ResultsFolder(self.scratch("taught"))

    @property
    def tokens(self) -> Path:
        """The keyframes' features, which make teaching quick. They can be deleted."""
        return self.scratch("tokens")

    @property
    def audit(self) -> Path:
        """A person's answers, which nothing removes."""
        return self.path / "audit.json"

    @property
    def recording(self) -> Path:
        """The folder of a live dive's video, which nothing removes."""
        return self.path / "recording"
