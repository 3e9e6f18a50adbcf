"""The words that head the columns of tables of markers and pedigrees."""

import re

from gxebridge.trials import words

_GENOTYPE = re.compile(
    r"(iid|gid|taxa|taxon|ind|indiv|individual|individuo|animal|sample|amostra|muestra|offspring|child|tree|plant"
    r"|name|nome|nombre)s?(id|name|code)?"
)
_MARKER = re.compile(r"(marker|marcador|snp|rs|locus|loci|probe|probeset|allele|variant)s?(id|name|code)?")
_MAP = re.compile(
    r"(chr|chrom|chromosome|cromossomo|cromosoma)(no|number|name|id|pos|position)?|lg|linkagegroup|contig|scaffold"
    r"|(phys|physical|gen|genetic|map)?(pos|position|posicao|posicion|dist|distance)(bp|cm|mb|kb)?|cm|bp|mb|cmpos"
    r"|alleles|(ref|alt|major|minor|counted)(allele)?|allele[12ab]|strand|assembly|center|protlsid|assaylsid"
    r"|panel(lsid)?|qccode|qual|filter|info|format|maf|pic"
)
_ABOUT_A_SAMPLE = re.compile(
    r"(fid|pat|mat|sex|phenotype|fam|family|familia|pop|population|subpop|subpopulation|group|grupo|cluster|cross"
    r"|crosstype|type|generation|gen|cycle|plate|well|batch|ploidy|year|rep|pc\d+|callrate|missing|het|no|nr|index)"
    r"(id|no|number|code)?"
)
_USUAL_MARKER_NAME = re.compile(r"(snp|rs|marker|mk|mrk|chr|ax|solcap|potvar|locus)[\W_]*(snp|c\d|\d)|s\w{1,3}_\d{4}")
_SHORT_MARKER_NAME = re.compile(r"[ms][\W_]?\d+")
_NUMBER_OF_A_PARENT = r"(parent|p|progenitor|genitor|padre)"
_DAM = re.compile(
    rf"(dam|mother|mom|mum|female|seed|mat|maternal|mae|madre|mere|mutter|femea)|{_NUMBER_OF_A_PARENT}[1a]"
)
_SIRE = re.compile(rf"(sire|father|dad|male|pollen|pat|paternal|pai|padre|pere|vater|macho)|{_NUMBER_OF_A_PARENT}[2b]")
_AROUND_A_PARENT = re.compile(r"^(hybrid|line|clone)|(?<=[a-z\d]{2})(parent)?(accession)?(id|name|code)?$")


def _squashed(header: str) -> str:
    return re.sub(r"[\W_]", "", words.bare(header))


def names_genotypes(header: str) -> bool:
    """TASSEL's <Marker> and Flapjack's "Accession/Marker" stand over the genotypes, and beside the markers."""
    first = re.split(r"[/\\]", header)[0]
    return header == "<Marker>" or words.kind_of(first) == "genotype" or bool(_GENOTYPE.fullmatch(_squashed(first)))


def names_markers(header: str) -> bool:
    return header != "<Marker>" and bool(_MARKER.fullmatch(_squashed(header)))


def names_the_map(header: str) -> bool:
    return bool(_MAP.fullmatch(_squashed(header)))


def describes_markers(header: str) -> bool:
    return names_the_map(header) or _squashed(header) in ("callrate", "missing", "het", "no", "index", "type", "group")


def describes_samples(header: str) -> bool:
    return bool(_ABOUT_A_SAMPLE.fullmatch(_squashed(header)))


def is_usual_for_a_marker(name: str) -> bool:
    return bool(_USUAL_MARKER_NAME.match(name.lower()))


def is_short_for_a_marker(name: str) -> bool:
    """Such as m12 or S7, which lines are called too."""
    return bool(_SHORT_MARKER_NAME.fullmatch(name.lower()))


def names_dams(header: str) -> bool:
    return bool(_DAM.fullmatch(_AROUND_A_PARENT.sub("", _squashed(header))))


def names_sires(header: str) -> bool:
    return bool(_SIRE.fullmatch(_AROUND_A_PARENT.sub("", _squashed(header))))


def keeps_row_numbers(header: str, cells: list[str]) -> bool:
    """Also those of a table that was sorted or filtered before it was written."""
    return counts_rows(header, cells) or (not header and all(map(str.isdigit, cells)))


def counts_rows(header: str, cells: list[str]) -> bool:
    """Whether a column is 1, 2, 3, … or 0, 1, 2, … under no header of its own, as R and pandas write one."""
    is_unnamed = _squashed(header) in ("", "x", "no", "nr", "n", "index", "unnamed0", "row", "entry", "obs")
    return is_unnamed and any(cells == [str(first + row) for row in range(len(cells))] for first in (0, 1))
