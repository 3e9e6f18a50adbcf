"""Which traits go together, and does a genotype that is good under one treatment stay good under another?"""
