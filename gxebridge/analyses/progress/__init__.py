"""How much have cultivars gained per year of release?"""
