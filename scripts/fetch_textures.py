"""Writes photographic textures of ground and plants, which training shows as seabed that is not coral.

They come from Debian's 0ad-data (1.4 GB to download, 3.1 GB unpacked), and are listed in textures.toml. Ground goes to
FOLDER/{sand,rubble,rock,algae}/NAME.jpg, and RGBA cut-outs of plants to FOLDER/fronds/NAME.png.
"""

import argparse
import subprocess
import tempfile
import tomllib
from pathlib import Path
from zipfile import ZipFile

from PIL import Image

ARCHIVE = "usr/share/games/0ad/mods/public/public.zip"
GROUND_PX = 512
CUT_OUT_PX = 256
CREDIT = """\
Textures from the game 0 A.D. (Debian's 0ad-data), Copyright (C) 2009 Wildfire Games, http://www.wildfiregames.com/
Licence: Creative Commons Attribution-Share Alike 3.0, http://creativecommons.org/licenses/by-sa/3.0/
They were cropped, resized and re-encoded, and these copies are under the same licence.

The licence that came with them follows.

"""


def unpack_package(folder: Path) -> Path:
    """Downloads 0ad-data with apt-get and unpacks it in `folder`, without installing it."""
    subprocess.run(["apt-get", "download", "0ad-data"], cwd=folder, check=True)
    subprocess.run(["dpkg", "-x", next(folder.glob("*.deb")), folder], check=True)
    return folder


def read_texture(archive: ZipFile, stem: str) -> Image.Image:
    """Decodes the texture whose path is `stem`, whatever its suffixes."""
    member = next((name for name in archive.namelist() if name.startswith(f"{stem}.")), None)
    if member is None:
        raise SystemExit(f"{archive.filename} has no {stem}. Use version 0.0.26 of 0ad-data, from Debian 12.")
    with archive.open(member) as file:
        return Image.open(file).convert("RGBA")


def crop_ground(texture: Image.Image) -> Image.Image:
    """Crops rather than shrinks, to keep the pebbles and leaves of textures that were made to be seen from afar."""
    return texture.crop((0, 0, min(texture.width, GROUND_PX), min(texture.height, GROUND_PX))).convert("RGB")


def crop_plant(texture: Image.Image, box_pct: list[int]) -> Image.Image:
    """Crops to what is opaque within a box, and shrinks it to fit `CUT_OUT_PX`."""
    left, top, right, bottom = (side * pct // 100 for side, pct in zip(texture.size * 2, box_pct, strict=True))
    plant = texture.crop((left, top, right, bottom))
    plant = plant.crop(plant.getbbox())
    plant.thumbnail((CUT_OUT_PX, CUT_OUT_PX))
    return plant


def write_textures(package: Path, out: Path) -> None:
    """Writes every listed picture of an unpacked package, and the credit."""
    groups = tomllib.loads(Path(__file__).with_name("textures.toml").read_text())["group"]
    with ZipFile(package / ARCHIVE) as archive:
        for group in groups:
            folder = out / group["folder"]
            folder.mkdir(parents=True, exist_ok=True)
            for name in group["names"]:
                stem = name.replace("/", "_")
                if group["folder"] == "fronds":
                    texture = read_texture(archive, f"art/textures/skins/gaia/{name}")
                    crop_plant(texture, group.get("box_pct", [0, 0, 100, 100])).save(folder / f"{stem}.png")
                else:
                    texture = read_texture(archive, f"art/textures/terrain/types/{name}")
                    crop_ground(texture).save(folder / f"{stem}.jpg", quality=70)
        (out / "CREDIT.txt").write_text(CREDIT + archive.read("art/LICENSE.txt").decode())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to write the pictures")
    parser.add_argument("--package", type=Path, help="0ad-data as unpacked by `dpkg -x` (default: download it)")
    args = parser.parse_args()
    if args.package and not (args.package / ARCHIVE).is_file():
        parser.error(f"{args.package} has no {ARCHIVE}. Give the folder that `dpkg -x` unpacked 0ad-data into.")
    with tempfile.TemporaryDirectory() as scratch:
        write_textures(args.package or unpack_package(Path(scratch)), args.folder)


if __name__ == "__main__":
    main()
