"""Which genotypes should be released, and where?"""
