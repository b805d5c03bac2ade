"""A checkout works whatever pyproject.toml lists, but a wheel holds only that."""

import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_every_file_of_the_product_goes_into_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    folders = [ROOT / listed["package-dir"].get(name, name.replace(".", "/")) for name in listed["packages"]]
    patterns = ["*.py", *listed["package-data"]["*"]]
    packed = {path for folder in folders for pattern in patterns for path in folder.glob(pattern)}
    present = {path for top in listed["package-dir"].values() for path in (ROOT / top).rglob("[!.]*") if path.is_file()}
    assert {path for path in present - packed if path.suffix != ".pyc"} == set()
