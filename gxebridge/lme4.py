"""R's lme4 package: linear mixed models by REML or ML, with R's formulas, names and layout."""

from gxebridge.mirrors.lme4.anova import anova
from gxebridge.mirrors.lme4.call import lmer
from gxebridge.mirrors.lme4.extractors import VarCorr, fixef, logLik, ranef
from gxebridge.mirrors.lme4.fit import LmerFit
from gxebridge.mirrors.lme4.matrices import model_matrix

__all__ = ["LmerFit", "VarCorr", "anova", "fixef", "lmer", "logLik", "model_matrix", "ranef"]
