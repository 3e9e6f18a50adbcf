"""The readers of what relates genotypes: markers, kinship matrices and pedigrees.

Bytes become cells as a trial's do (`sheet`). Markers then go through `layout` and `tables`, or `vcf` or `plink`, to
`dosages`.
"""
