"""What the reports say of the options that the model of a trial was given."""

from gxebridge.errors import listing
from gxebridge.results.result import Result

_RELATED_BY = {"pedigree": "their pedigree", "matrix": "a kinship matrix", "markers": "their markers"}


def extras(result: Result) -> str:
    options = result.provenance["options"]
    sentences = []
    if options.get("kinship"):
        sentences.append(f"The genotypes are related by {_RELATED_BY[options['kinship']]}.")
    if options.get("adjust_for"):
        sentences.append(f"The plots are adjusted for {listing(options['adjust_for'], quote=False)}.")
    return " ".join(sentences)
