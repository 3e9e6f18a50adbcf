"""The mirror of lme4's lmer, and of lm, with which it is compared."""
