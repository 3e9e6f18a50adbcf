"""Published trials that ship with the package."""

from pathlib import Path

from gxebridge.trials.trial import Trial

_HERE = Path(__file__).parent


def barley() -> Trial:
    """Minnesota barley: 10 varieties at 6 sites in 1931 and 1932. `yield` is a mean of 3 blocks, in bu/acre.

    Immer, Hayes & Powers (1934), Journal of the American Society of Agronomy 26:403, with the values of
    `barley` in R's lattice package.

    Returns
    -------
    Trial
        120 rows. The varieties are its genotypes, and a site in a year is an environment.

    Examples
    --------
    >>> gx.examples.barley().data.shape
    (120, 4)
    """
    return Trial.read(_HERE / "barley.csv", genotype="variety", environment=["site", "year"])


def oats() -> Trial:
    """Yates's split-plot oats: 3 varieties on whole plots × 4 nitrogen rates, in 6 blocks.

    Yates (1935), with the values of `Oats` in R's nlme package. A Trial nests blocks in treatments, which these
    are not: to model the split plot, use `oats().data` with a formula.

    Returns
    -------
    Trial
        72 plots.

    Examples
    --------
    >>> list(gx.examples.oats().data)
    ['block', 'variety', 'nitrogen', 'yield']
    """
    return Trial.read(_HERE / "oats.csv", genotype="variety", block="block", treatment="nitrogen")
