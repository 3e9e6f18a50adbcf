"""Users' R scripts: run in real R, or translated to Python."""
