"""How many of the models that users learn from run on PyMC."""

import deserves
import pytest
from places import TESTS

import gxebridge as gx

# Runs the example of each of the installed package's help pages that fits a model.
HELP_EXAMPLES = """
pages <- tools::Rd_db("MCMCglmm")
for (page in pages) {
  example <- tempfile()
  tools::Rd2ex(page, example, commentDontrun = FALSE)
  if (file.exists(example) && any(grepl("MCMCglmm(", readLines(example), fixed = TRUE))) source(example, new.env())
}
"""


@deserves.LOW_ESS
@pytest.mark.r
@pytest.mark.slow
def test_nineteen_in_twenty_fit_on_pymc(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = tmp_path / "models.R"
    script.write_text((TESTS / "scripts" / "course_models.R").read_text() + HELP_EXAMPLES)
    backends = [fit.provenance["backend"] for fit in gx.run_script(script, backend="pymc", fallback=True)]
    print(f"{backends.count('pymc')} of {len(backends)} models were fitted on PyMC.")
    assert len(backends) >= 90
    assert backends.count("pymc") >= 0.95 * len(backends)
