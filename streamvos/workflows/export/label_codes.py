"""What exports call each class."""

from collections.abc import Mapping, Sequence

from streamvos.core.classes import NOT_SEABED, MaskClass
from streamvos.core.errors import InputError
from streamvos.formats.class_list import label_key

OTHER_SEABED = "other"


def class_names(classes: Sequence[MaskClass]) -> dict[int, str]:
    """Names each value of the labels."""
    return {c.id: c.name for c in classes} | {0: OTHER_SEABED, NOT_SEABED: "not seabed"}


def given_codes(pairs: Sequence[str], names: Mapping[int, str]) -> dict[int, str]:
    """Reads `--code CLASS=CODE` options, by class id."""
    ids = {label_key(name): class_id for class_id, name in reversed(list(names.items()))}
    codes = {}
    for pair in pairs:
        name, _, code = (part.strip() for part in pair.partition("="))
        if label_key(name) not in ids or not code:
            raise InputError(f"--code {pair}: write CLASS=CODE, where CLASS is one of {', '.join(names.values())}.")
        codes[ids[label_key(name)]] = code
    return codes
