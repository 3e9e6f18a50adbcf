"""The R backend's calls as text, for the stand-alone script that every result has. None of this needs R."""

from gxebridge.backends.r.ammi import script_section as ammi_section
from gxebridge.backends.r.anova import script_section as anova_section
from gxebridge.backends.r.covariation import script_section as covariation_section
from gxebridge.backends.r.lme4 import stand_alone as lme4_script
from gxebridge.backends.r.mcmcglmm_script import PREAMBLE as MIXED_PREAMBLE
from gxebridge.backends.r.mcmcglmm_script import data_section as mixed_data_section
from gxebridge.backends.r.mcmcglmm_script import refusal as mixed_refusal
from gxebridge.backends.r.mcmcglmm_script import section as mixed_section
from gxebridge.backends.r.mcmcglmm_script import stand_alone as mcmcglmm_script
from gxebridge.backends.r.reml import description as reml_description
from gxebridge.backends.r.reml import refusal as reml_refusal
from gxebridge.backends.r.rstanarm import stand_alone as rstanarm_script

__all__ = [
    "MIXED_PREAMBLE",
    "ammi_section",
    "anova_section",
    "covariation_section",
    "lme4_script",
    "mcmcglmm_script",
    "mixed_data_section",
    "mixed_refusal",
    "mixed_section",
    "reml_description",
    "reml_refusal",
    "rstanarm_script",
]
