"""The words that breeders use in headers and margins: English, Portuguese and Spanish, and some German and French."""

import re
import unicodedata

# For each kind of column, its names from the surest to the least sure.
_NAMES = {
    "genotype": (
        "genotype genotipo genotyp geno gen",
        "cultivar cultivare variety varietie variedade variedad variete hybrid hibrido hyb clone clon sorte",
        "accession acesso accesion progeny progenie linhagem germplasm germoplasma material",
        "line linea strain",
        "entry entrie entrada",
    ),
    "environment": ("environment enviroment ambiente environnement umwelt env envir amb yearloc locyear siteyear",),
    "site": (
        "site location locality local locai localidade localidad localizacao sitio ubicacion loc lugar standort ort",
        "trial ensaio ensayo experiment experimento",
    ),
    "year": ("year yr ano anio jahr annee",),
    "season": ("season safra epoca temporada campana ciclo harvest colheita cosecha",),
    "replicate": ("rep replicate replication repetition repeticao repeticoe repeticion replica wiederholung wdh",),
    "block": ("block bloco bloque blk bloc",),
    "subblock": ("subblock subbloco subbloque iblock incompleteblock blocoincompleto bloqueincompleto",),
    "treatment": ("treatment tratamento tratamiento trt trat treat behandlung traitement",),
    "management": ("nitrogen nitrogenio nitrogeno nlevel nrate doseden dosen dosisn management manejo",),
    "zone": ("zone zona region regiao megaenvironment megaambiente",),
    "record": (
        "plot parcela parzelle row column col range linha coluna fila columna zeile spalte id no nr index obs order "
        "ordem orden plant planta sample amostra muestra note remark comment observacao observacoe observacion "
        "bemerkung releaseyear yearofrelease date data fecha latitude longitude altitude rank ranking",
    ),
}
_KINDS = {
    name: (kind, rank) for kind, tiers in _NAMES.items() for rank, tier in enumerate(tiers) for name in tier.split()
}
_FILLERS = frozenset(
    ("name", "nome", "nombre", "id", "code", "codigo", "cod", "no", "nr", "num", "number", "numero")
) | {"of", "de", "do", "da", "del"}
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


def kind_of(header: str) -> tuple[str, int] | None:
    """What a header stands for, and a rank that is 0 for the surest of that kind's names."""
    if ":" in header or len(header) > 60:
        return None
    parts = re.findall(r"[^\W_]+", bare(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header.replace("°", "º"))))
    for filled, name in enumerate(("".join(parts), "".join(part for part in parts if part not in _FILLERS))):
        for singular in (name, name.removesuffix("s"), name.removesuffix("es")):
            if singular in _KINDS:
                kind, rank = _KINDS[singular]
                return kind, 2 * rank + filled
    return None


def names_a_role(header: str) -> bool:
    kind = kind_of(header)
    return kind is not None and kind[0] != "record"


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
