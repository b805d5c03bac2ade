"""What a label's name says of it, for files that do not state which of their labels are live coral."""

import re
from enum import Enum, auto


class LabelKind(Enum):
    BACKGROUND = auto()
    NOT_SEABED = auto()
    OTHER = auto()
    """Seabed that is not live hard coral."""
    CORAL = auto()
    UNCLEAR = auto()


# In order of precedence: "dead coral" and "coral with tape" are not coral. The short ones are common survey codes.
_WORDS = {
    LabelKind.NOT_SEABED: "water fish diver human tape wand shadow tws off tools trash dark gear text sky quadrat",
    LabelKind.OTHER: """dead soft gorgonian octocoral rubble sand rock algae alga algal macroalgae turf cca coralline
        sponge seagrass substrate pavement sediment silt anemone clam urchin cucumber thorn animal zoanthid ascidian
        invertebrates non not no dc dca sc rc rb sd sp ma ta""",
    LabelKind.CORAL: """coral corals hc lc lhc scleractinia alive bleached massive branching plating encrusting foliose
        acropora porites pocillopora montipora stylophora millepora turbinaria pavona orbicella montastraea agaricia
        siderastrea favia favites platygyra goniastrea diploria fungia""",
}
_VOCABULARY = {meaning: frozenset(words.split()) for meaning, words in _WORDS.items()}


def _words(name: str) -> list[str]:
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def label_kind(name: str) -> LabelKind:
    words = _words(name)
    if words in (["background"], ["bg"], ["unlabeled"], ["unlabelled"]):
        return LabelKind.BACKGROUND
    if words == ["transect", "line"]:
        return LabelKind.NOT_SEABED
    if len(words) > 1 and words[-1] == "sp":  # "Porites sp." is no sponge
        words.pop()
    return next((meaning for meaning, known in _VOCABULARY.items() if known.intersection(words)), LabelKind.UNCLEAR)


def says_bleached(name: str) -> bool:
    return "bleached" in _words(name) and not {"non", "not"}.intersection(_words(name))
