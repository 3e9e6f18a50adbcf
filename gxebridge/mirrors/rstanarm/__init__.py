"""The mirror of rstanarm. Its public face is `gxebridge.rstanarm`."""
