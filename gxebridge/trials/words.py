"""The words that breeders use in headers and margins: English, Portuguese and Spanish, and some German and French."""

import re
import unicodedata
from dataclasses import dataclass, replace
from functools import lru_cache

from gxebridge.trials.roles import ROLES, ColumnName, Role


@dataclass(frozen=True)
class Header:
    """What a header says of its column."""

    kind: str
    rank: int  # 0 for the surest of that kind's words
    role: Role | None


# The columns that have no role and are no traits. The words of the roles are in their table.
_OTHER_HEADERS = {
    "subsample": (
        "plant planta pflanze tree arvore arbol sample subsample amostra muestra subplot subparcela plotrow",
    ),
    "level": ("observationlevel",),  # plot, subplot or plant
    "entry type": ("entrytype isacontrol",),
    "time stamp": ("timestamp observationtimestamp",),
    "time": ("day time week dap das dae dai dia evaluation avaliacao",),  # when a plot was scored, if it was often
    "observer": (
        "person collector operator uploadedby devicename attachedphoto attachedvideo attachedaudio observationdbid",
    ),
    "record": (
        "id no nr index obs order ordem orden note remark comment observacao observacoe observacion bemerkung "
        "releaseyear yearofrelease date data fecha latitude longitude altitude rank ranking cid sid "
        "plants plantas trees samples amostras muestras plots parcelas rows columns "
        # Breedbase's description of a study
        "plotwidth plotlength fieldsize plantingdate harvestdate studydescription studydesign germplasmsynonyms "
        "programname programdescription fieldtrialisplannedtobegenotyped fieldtrialisplannedtocross",
    ),
}
_HEADERS = {
    word: Header(kind, 2 * tier, role)
    for role in (None, *ROLES.values())
    for kind, tiers in (role.headers if role else _OTHER_HEADERS).items()
    for tier, tier_words in enumerate(tiers)
    for word in tier_words.split()
}
_FILLERS = frozenset(
    ("name", "nome", "nombre", "id", "code", "codigo", "cod", "no", "nr", "num", "number", "numero")
) | {"of", "de", "do", "da", "del"}
_KEYS = frozenset(("id", "dbid", "gid", "pui", "uuid", "guid", "barcode", "identifier"))
_JOINED_ENDING = re.compile(r"(?<=[a-z]{3})(dbid|name|number)$")
_ONTOLOGY = re.compile(r"\|+([A-Za-z][\w-]*:\w+)(?= \(|$)")
_TRAIT = re.compile(
    r"yield|yld|produ|rendim|ertrag|height|altura|weight|peso|massa|protei|moist|umid|humed|flower|flora|floresc|"
    r"matur|lodg|acama|sever|diam|length|compriment|biomas|grain|grao|grano|score|\b(gy|ph|tkw|days|dias|nota)\b"
)
_AVERAGE = r"(means?|averages?|avg|medias?|promedios?|totals?|totais|totales|sum|soma|suma|mittel|mittelwert|moyenne)"
_MARGIN = re.compile(
    rf"((grand|overall|general|trial|site|gran|sub|env\w*|gen\w*|block) ?)?{_AVERAGE}( .*)?|overall|geral|general|all"
    r"|(c ?v|lsd|dms|hsd|msd|sed)( ?(%|\(.*|0[.,]\d+|\d+ ?%))*|cv ?%.*|desvio.*|desviacion.*|standard (dev|err).*"
)
_UNIT = re.compile(r"[(\[].*|(k?g|t|dt|q|sc|bu|lb|c?m|mm)( ?[/ ] ?[a-z].*)?|%|days|dias|-+")
_STATISTIC = re.compile(r"min|max|minim(um|o|a)|maxim(um|o|a)|median|mediana|sd|se|sem|dp|std|stdev|n|var")


def fold(text: str) -> str:
    """Without letter case, accents and spare spaces."""
    if not text.isascii():
        text = "".join(char for char in unicodedata.normalize("NFKD", text) if not unicodedata.combining(char))
    return " ".join(text.casefold().split())


def bare(header: str) -> str:
    """A folded header without the units in its brackets."""
    return fold(re.sub(r"\([^()]*\)|\[[^\[\]]*\]", " ", header))


def ontology_id(header: ColumnName) -> str:
    """CO_321:0001218, of "Grain yield - kg/ha|CO_321:0001218". Empty if there is none."""
    match = _ONTOLOGY.search(str(header))
    return match[1] if match else ""


def short_names(header: str) -> list[str]:
    """What a trait with an ontology's id may also be called, folded: its name, that without its unit, and the id."""
    if not ontology_id(header):
        return []
    name = _ONTOLOGY.sub("", header)
    return [fold(name), bare(name), bare(name.rpartition(" - ")[0] or name), fold(ontology_id(header))]


def _parts(header: ColumnName) -> list[str]:
    """The words of plot_number, plotNumber, PLOTNUMBER or "Plot number"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(header).replace("°", "º"))
    return re.findall(r"[^\W_]+", _JOINED_ENDING.sub(r" \1", bare(spaced)))


def squashed(header: ColumnName) -> str:
    return "".join(_parts(header))


def stem(header: ColumnName) -> str:
    """The squashed header without words such as number and name: "entry", of ENTRY_NO."""
    return "".join(part for part in _parts(header) if part not in _FILLERS)


def is_identifier(header: ColumnName) -> bool:
    """A database's key, or Breedbase's account of a seed lot."""
    parts = _parts(header)
    return bool(parts) and (parts[-1] in _KEYS or "seedlot" in "".join(parts))


@lru_cache(maxsize=4096)
def header_of(name: ColumnName) -> Header | None:
    """None for a header that is not known, as a trait's is not."""
    may_be_known = ":" not in str(name) and len(str(name)) <= 60
    for penalty, word in enumerate((squashed(name), stem(name)) if may_be_known else ()):
        for singular in (word, word.removesuffix("s"), word.removesuffix("es")):
            if singular in _HEADERS:
                return replace(_HEADERS[singular], rank=_HEADERS[singular].rank + penalty)
    return _HEADERS["id"] if is_identifier(name) else None


def called(role: str, name: ColumnName) -> str:
    """What a message calls a role's column. An environment is the trial, the site or the year if its header says so."""
    kind = kind_of(name).removeprefix("trial ")
    return kind if role == "environment" and kind in ("trial", "site", "year") else role


def kind_of(name: ColumnName) -> str:
    """Such as "genotype" or "record"; empty if the header is not known."""
    header = header_of(name)
    return header.kind if header else ""


def names_a_role(name: ColumnName) -> bool:
    """Whether the header is that of a factor of the design."""
    header = header_of(name)
    return header is not None and header.role is not None and header.role.labels_plots


def names_a_trait(header: str) -> bool:
    return _TRAIT.search(fold(header).replace("_", " ")) is not None


def is_unit(text: str) -> bool:
    return _UNIT.fullmatch(text) is not None


def names_a_margin(text: str) -> bool:
    """A mean, a total, a CV or the like."""
    return _MARGIN.fullmatch(fold(text[:80]).replace(".", "").replace("_", " ").rstrip(": ")) is not None


def names_a_statistic(text: str) -> bool:
    """Words such as Max and SE, which can be a genotype or a site too."""
    return _STATISTIC.fullmatch(bare(text[:80]).replace(".", "").rstrip(": ")) is not None
