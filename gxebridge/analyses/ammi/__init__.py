"""Which genotypes are stable, and which are adapted to which environments?"""
