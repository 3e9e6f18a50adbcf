"""Plain Rscript as an oracle, and simulated chains."""

import io
import subprocess

import numpy as np
import pandas as pd
from scipy import signal

from gxebridge.backends.pymc.runtime import nuts
from gxebridge.backends.r.locate import require_r


def rscript(code, folder):
    """Run R code in a folder, without the bridge, and return what it prints."""
    install = require_r()
    script = folder / "oracle.R"
    script.write_text(code, encoding="utf-8")
    done = subprocess.run(
        [install.rscript, "--vanilla", script],
        cwd=folder,
        env=install.environment() | {"LC_ALL": "C.UTF-8"},
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def r_table(code, folder):
    """The table that R code leaves in the variable `out`."""
    writer = "\nwrite.csv(format(as.data.frame(out, check.names = FALSE), digits = 17), 'out.csv')"
    rscript(code + writer, folder)
    text = (folder / "out.csv").read_text(encoding="utf-8")
    return pd.read_csv(
        io.StringIO(text), index_col=0, na_values=[" " * k + "NA" for k in range(30)], skipinitialspace=True
    )


def ar1(rng, shape, rho):
    """Stationary standard normal chains along the last axis."""
    noise = rng.normal(size=shape)
    noise[..., 1:] *= np.sqrt(1 - rho**2)
    return signal.lfilter([1], [1, -rho], noise)


def nuts_draws(model, variables, names, draws):
    """Draws of a PyMC model by PyMC's own NUTS, under the given names."""
    values, _ = nuts(model, variables, chains=2, draws=draws, thin=1, target_accept=0.9, seed=1)
    return dict(zip(names, values, strict=True))
