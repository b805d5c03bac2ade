"""What a label's name says beyond doubt. Any other name is UNCLEAR, and the user is asked."""

import re
import unicodedata
from enum import Enum, auto
from functools import cache


class LabelKind(Enum):
    """What a label stands for, as far as cover is concerned."""

    BACKGROUND = auto()
    NOT_SEABED = auto()
    OTHER = auto()
    """Seabed that is not live hard coral."""
    CORAL = auto()
    UNCLEAR = auto()


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# No two-letter code is here but HC: one survey's MA is macroalgae, and another's is Montastraea annularis.
# Nor is Turbinaria, which is both a coral and an alga.
_GENERA = _words("""acanthastrea acropora agaricia alveopora anacropora astrea astreopora caulastraea cladocora
    coeloseris colpophyllia coscinaraea ctenactis cycloseris cyphastrea dendrogyra dichocoenia diploastrea diploria
    dipsastraea echinophyllia echinopora euphyllia eusmilia favia favites fungia galaxea gardineroseris goniastrea
    goniopora halomitra helioseris herpolitha hydnophora isophyllia isopora leptastrea leptoria leptoseris lobophyllia
    madracis manicina meandrina merulina millepora montastraea montastrea montipora mussa mussismilia mycedium
    mycetophyllia oculina orbicella oulophyllia oxypora pachyseris pavona pectinia physogyra platygyra plerogyra
    plesiastrea pocillopora podabacia porites psammocora pseudodiploria sandalolitha scolymia seriatopora siderastrea
    solenastrea stephanocoenia stylocoeniella stylophora symphyllia tubastraea acroporidae agariciidae
    faviidae fungiidae merulinidae mussidae pocilloporidae poritidae
    acrop monti pocill porit""")
_CORAL = _words("""coral hardcoral livecoral hc lhc scleractinia scleractinian bleached massive submassive branching
    plating tabular tabulate foliose corymbose digitate meandering staghorn elkhorn""")
_CORAL_QUALIFIERS = _words("""live living alive healthy hard stony fire other unidentified juvenile recruit colony
    colonies pale diseased brain boulder mound table plate encrusting mushroom solitary free columnar finger pillar
    star lettuce sp spp c""")
"""They describe coral, and do not name it alone."""
_NEVER_CORAL = _words("dead soft rubble skeleton")
"""They hold whatever they describe."""
_OTHER = _words("""algae alga algal macro macroalgae macroalga seaweed kelp turf cca coralline cyanobacteria halimeda
    dictyota lobophora padina sargassum caulerpa peyssonnelia seagrass thalassia posidonia sponge porifera cliona
    gorgonian octocoral octocorallia seafan seawhip searod seaplume sinularia sarcophyton lobophytum xenia anemone
    zoanthid palythoa corallimorph hydroid ascidian tunicate bryozoan clam tridacna bivalve urchin cucumber starfish
    seastar thorn animal invertebrate sand rock bedrock pavement substrate sediment silt mud gravel cobble dca""")
_NOT_SEABED = _words("water fish diver human tape wand shadow tws off tool trash dark gear text sky quadrat")
_NOT_SEABED_QUALIFIERS = _words("transect frame column surface open blue and measuring")
_NEGATIONS = _words("non not no partly partially")

_WHOLE_NAMES = {
    **dict.fromkeys(("background", "bg", "unlabeled", "unlabelled"), LabelKind.BACKGROUND),
    **dict.fromkeys(("not seabed", "transect line"), LabelKind.NOT_SEABED),
    **dict.fromkeys(("other", "other seabed"), LabelKind.OTHER),
}
_NOT_CORAL = re.compile(r"(non|not|no) ?(live |hard )*coral")
_PHRASES = {
    r"\bnon ?acropora\b": "coral",  # the life-form categories divide hard coral into Acropora and non-Acropora
    r"\b(non ?|not |un)bleached\b": "healthy",
    r"\bsea (?=fan|whip|rod|plume|star|grass|weed)": "sea",
    r"\bstar fish\b": "starfish",
}
_VOCABULARY = _GENERA | _CORAL | _CORAL_QUALIFIERS | _NEVER_CORAL | _OTHER | _NOT_SEABED
_CORALNET_CODE_LETTERS = 10
_SPECIES = re.compile(r"[a-z]+(a|us|is|um|i|oides|ites|[ae]ns|[ei]x)")
"""By its Latin ending, so that "Acropora scar" and "Porites mortality" are not taken for species."""
_NOT_SPECIES = _words("""morta morti muerta rota quebrada enferma colonia necrosis debris detritus bites parasites
    remains ruina mati""")
"""Words for a colony's state or its remains that have such an ending."""


@cache
def label_kind(name: str) -> LabelKind:
    """Classifies a label by its words. It is coral only if none of them could say otherwise."""
    words = _split_words(name)
    phrase = " ".join(words)
    if phrase in _WHOLE_NAMES:
        return _WHOLE_NAMES[phrase]
    if _NOT_CORAL.fullmatch(phrase):
        return LabelKind.OTHER
    if _NEGATIONS.intersection(words):
        return LabelKind.UNCLEAR
    if _NEVER_CORAL.intersection(words):
        return LabelKind.OTHER
    if (_GENERA | _CORAL).intersection(words):
        return _kind_with_coral_word(words)
    if _NOT_SEABED.intersection(words):
        return LabelKind.NOT_SEABED if (_NOT_SEABED | _NOT_SEABED_QUALIFIERS).issuperset(words) else LabelKind.UNCLEAR
    return LabelKind.OTHER if _OTHER.intersection(words) else LabelKind.UNCLEAR


def _kind_with_coral_word(words: list[str]) -> LabelKind:
    """Tells "Porites lobata" from "branching sponge", and from "D_coral" or "coral with algae", which are unclear."""
    if _OTHER.intersection(words):
        return LabelKind.UNCLEAR if (_GENERA | {"coral", "hc"}).intersection(words) else LabelKind.OTHER
    for before, word in zip(["", *words], words, strict=False):
        is_species = before in _GENERA and _SPECIES.fullmatch(word) and word not in _NOT_SPECIES
        if not is_species and word not in _GENERA | _CORAL | _CORAL_QUALIFIERS:
            return LabelKind.UNCLEAR
    return LabelKind.CORAL


def names_bleaching(name: str) -> bool:
    """Tells whether a label has the word "bleached", and does not negate it."""
    return "bleached" in _split_words(name)


def _split_words(name: str) -> list[str]:
    """Splits at camelCase and at anything that is not a letter, and spells each word as the vocabulary does."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    phrase = " ".join(re.findall(r"[^\W\d_]+", spaced.casefold()))
    for pattern, replacement in _PHRASES.items():
        phrase = re.sub(pattern, replacement, phrase)
    return [_vocabulary_form(word) for word in phrase.split()]


def _vocabulary_form(word: str) -> str:
    """Takes the plural off a known word, and completes one that CoralNet's limit on codes has cut short."""
    if word in _VOCABULARY:
        return word
    if word.removesuffix("s") in _VOCABULARY:
        return word.removesuffix("s")
    if len(word) == _CORALNET_CODE_LETTERS:
        return min((known for known in _VOCABULARY if known.startswith(word)), default=word)
    return word
