"""The roles that a trial's columns can play. Nothing heavy is imported here, so that `--help` is instant."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, TypeAlias

ColumnName: TypeAlias = Hashable  # a DataFrame's columns need not be named by text
Roles: TypeAlias = dict[str, list[Any]]  # the columns of each role; an empty list rules the role out
NONE = "none"  # in place of a column's name, rules a role out


class Use(Enum):
    FACTOR = auto()  # a factor in every table of plots
    PART_OF_ENVIRONMENT = auto()  # a factor for the analyses that ask for it
    POSITION = auto()  # a number for the analyses that ask for it; it may be blank
    IDENTIFIER = auto()  # tells which rows are one plot; it may be blank


@dataclass(frozen=True)
class Role:
    """A role, whose name is also its flag and its argument of `Trial`.

    Attributes
    ----------
    meaning
        The help of its flag.
    headers
        The kinds of column that can play it. Each kind has its words, in tiers from the surest to the least sure.
    within
        The roles within whose levels its labels may start again.
    may_share
        The roles whose column it may use too.
    several
        Whether it can be the combinations of several columns.
    """

    name: str
    meaning: str
    headers: Mapping[str, Sequence[str]]
    use: Use = Use.FACTOR
    within: tuple[str, ...] = ()
    may_share: tuple[str, ...] = ()
    several: bool = False

    @property
    def labels_plots(self) -> bool:
        """Whether it is part of the design, so that every plot needs its label."""
        return self.use in (Use.FACTOR, Use.PART_OF_ENVIRONMENT)


_TABLE = (
    Role(
        "genotype",
        "the column of genotypes",
        {
            "genotype": (
                "genotype genotipo genotyp geno gen",
                "cultivar cultivare variety varietie variedade variedad variete hybrid hibrido hyb clone clon sorte",
                "accession acesso accesion progeny progenie linhagem germplasm germoplasma material",
                "line linea strain inbred cultigen",
                "designation desig seedname entryname",
                "entry entrie entrada ent",
                "germplasmdbid",
            )
        },
    ),
    Role(
        "environment",
        "environments, named trials or repeated harvests; repeat it to combine columns",
        {
            "environment": (
                "environment enviroment ambiente environnement umwelt env envir amb yearloc locyear siteyear",
            ),
            "trial": (
                "study",
                "trial ensaio ensayo experiment experimento expt exp nursery",
                "trialinstance occurrence occ field",
                "studydbid",
            ),
            "season": ("season safra epoca temporada campana ciclo cycle",),
            "harvest": ("harvest colheita cosecha",),
        },
        several=True,
    ),
    Role(
        "site",
        "the places; an environment is a site in a year",
        {
            "site": (
                "site location locality local locai localidade localidad localizacao sitio ubicacion loc lugar "
                "standort ort fieldlocation locdesc",
                "station place farm fazenda county municipio",
                "locationdbid",
            )
        },
        use=Use.PART_OF_ENVIRONMENT,
        may_share=("environment",),
    ),
    Role(
        "year",
        "the years or seasons",
        {"trial year": ("studyyear trialyear harvestyear cropyear",), "year": ("year yr ano anio jahr annee",)},
        use=Use.PART_OF_ENVIRONMENT,
        may_share=("environment",),
    ),
    Role(
        "block",
        "blocks or replicates, nested in environments",
        {
            "replicate": (
                "rep replicate replication repetition repeticao repeticoe repeticion replica wiederholung wdh",
            ),
            "block": ("block bloco bloque blk bloc bl",),
        },
        within=("environment", "treatment"),
    ),
    Role(
        "subblock",
        "incomplete blocks, nested in blocks",
        {
            "subblock": (
                "subblock subbloco subbloque iblock incompleteblock blocoincompleto bloqueincompleto iblk alpha",
            )
        },
        within=("block",),
    ),
    Role(
        "treatment",
        "a management factor, such as nitrogen; repeat it to combine columns",
        {
            "treatment": ("treatment tratamento tratamiento trt trat treat behandlung traitement",),
            "management": (
                "nitrogen nitrogenio nitrogeno nitro nlevel nrate doseden dosen dosisn management manejo",
                "fertilizer fertiliser fert fungicide fung irrigation waterregime tillage",
            ),
        },
        several=True,
    ),
    Role(
        "zone",
        "groups of environments",
        {"zone": ("zone zona region regiao megaenvironment megaambiente",)},
        may_share=("environment", "site", "year"),
    ),
    Role(
        "row",
        "a plot's row in its field",
        {"row": ("row linha fila zeile", "positioncoordinatey pay"), "range": ("range fieldmaprange",)},
        use=Use.POSITION,
        within=("environment",),
        may_share=("block", "subblock"),
    ),
    Role(
        "column",
        "a plot's column in its field",
        {"column": ("column col coluna columna spalte", "pass bed", "positioncoordinatex pax fieldmapcolumn")},
        use=Use.POSITION,
        within=("environment",),
        may_share=("block", "subblock"),
    ),
    Role(
        "plot",
        "the plots; several rows of one plot, such as its plants, are averaged",
        {"plot": ("plot parcela parzelle", "observationunit observationunitdbid")},
        use=Use.IDENTIFIER,
        within=("environment", "treatment", "block", "subblock", "genotype"),
        may_share=("genotype", "block", "subblock", "row", "column"),
    ),
)
ROLES = {role.name: role for role in _TABLE}


def roles_among(arguments: Mapping[str, Any]) -> Roles:
    """The roles that a call names, each with a list of columns."""
    named: Roles = {}
    for role in _TABLE:
        given = arguments.get(role.name)
        columns = list(given) if isinstance(given, list | tuple) else [given]
        if given is not None and columns:
            named[role.name] = columns
    return named


def in_order(roles: Roles) -> Roles:
    """The roles that have columns, in the table's order."""
    return {name: roles[name] for name in ROLES if roles.get(name)}


def design_of(roles: Roles) -> Roles:
    """The roles that every plot needs a label of."""
    return {name: columns for name, columns in roles.items() if ROLES[name].labels_plots}


def columns_of(roles: Roles, *names: str) -> list[Any]:
    """The columns of the named roles, or of all, each once."""
    return list(dict.fromkeys(column for name in names or roles for column in roles.get(name, [])))
