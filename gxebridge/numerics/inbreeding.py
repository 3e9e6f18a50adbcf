"""The diagonal of a pedigree's relationship matrix, as in Meuwissen & Luo (1992)."""

import numpy as np

from gxebridge.numerics.compiling import compiled


@compiled
def own_and_mendelian(parents: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each individual's relationship with itself, 1 + F, and the part of that which its parents leave open.

    Parents come before their offspring, and an unknown one is −1. Ancestors are visited a generation at a time from
    the youngest back, so that each has its whole share of the individual's genes when its turn comes.
    """
    size = len(parents)
    own, mendelian = np.zeros(size + 1), np.zeros(size)  # the last place is that of an unknown parent
    generation = np.full(size + 1, -1)
    shares = np.zeros(size)
    first_waiting, next_waiting = np.full(size, -1), np.full(size, -1)  # a linked list for each generation
    for individual in range(size):
        dam, sire = parents[individual, 0], parents[individual, 1]
        generation[individual] = max(generation[dam], generation[sire]) + 1
        mendelian[individual] = 1 - (own[dam] + own[sire]) / 4
        if dam < 0 or sire < 0:
            own[individual] = 1
            continue
        shares[individual], first_waiting[generation[individual]] = 1, individual
        for level in range(generation[individual], -1, -1):
            ancestor, first_waiting[level] = first_waiting[level], -1
            while ancestor >= 0:
                share, shares[ancestor] = shares[ancestor], 0
                own[individual] += share**2 * mendelian[ancestor]
                for side in range(2):
                    parent = parents[ancestor, side]
                    if parent >= 0 and share / 2 > 0:
                        if shares[parent] == 0:
                            next_waiting[parent] = first_waiting[generation[parent]]
                            first_waiting[generation[parent]] = parent
                        shares[parent] += share / 2
                ancestor = next_waiting[ancestor]
    return own[:size], mendelian
