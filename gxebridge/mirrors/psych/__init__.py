"""The mirror of psych. Its public face is `gxebridge.psych`."""
