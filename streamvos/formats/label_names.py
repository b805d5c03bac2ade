"""What a label's name says of it, for files that do not state which of their labels are live coral."""

import re
from enum import Enum, auto


class LabelKind(Enum):
    """What a label stands for, as far as cover is concerned."""

    BACKGROUND = auto()
    NOT_SEABED = auto()
    OTHER = auto()
    """Seabed that is not live hard coral."""
    CORAL = auto()
    UNCLEAR = auto()


# In order of precedence: "dead coral" and "coral with tape" are not coral. The short ones are common survey codes.
_KEYWORDS = {
    LabelKind.NOT_SEABED: "water fish diver human tape wand shadow tws off tools trash dark gear text sky quadrat",
    LabelKind.OTHER: """dead soft gorgonian octocoral rubble sand rock algae alga algal macroalgae turf cca coralline
        sponge seagrass substrate pavement sediment silt anemone clam urchin cucumber thorn animal zoanthid ascidian
        invertebrates non not no dc dca sc rc rb sd sp ma ta""",
    LabelKind.CORAL: """coral corals hc lc lhc scleractinia alive bleached massive branching plating encrusting foliose
        acropora porites pocillopora montipora stylophora millepora turbinaria pavona orbicella montastraea agaricia
        siderastrea favia favites platygyra goniastrea diploria fungia""",
}
_VOCABULARY = {kind: frozenset(keywords.split()) for kind, keywords in _KEYWORDS.items()}


def label_kind(name: str) -> LabelKind:
    """Classifies a label by the keywords in its name."""
    words = _split_words(name)
    if words in (["background"], ["bg"], ["unlabeled"], ["unlabelled"]):
        return LabelKind.BACKGROUND
    if words == ["transect", "line"]:
        return LabelKind.NOT_SEABED
    if len(words) > 1 and words[-1] == "sp":  # "Porites sp." is no sponge
        words.pop()
    return next((kind for kind, keywords in _VOCABULARY.items() if keywords.intersection(words)), LabelKind.UNCLEAR)


def names_bleaching(name: str) -> bool:
    """Tells whether a label has the word "bleached", and does not negate it."""
    words = _split_words(name)
    return "bleached" in words and {"non", "not"}.isdisjoint(words)


def _split_words(name: str) -> list[str]:
    """Splits at camelCase, and at anything that is not a letter."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.findall(r"[a-z]+", spaced.lower())
