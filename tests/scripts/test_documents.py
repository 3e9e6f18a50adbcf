"""R Markdown and Quarto files: run by knitr, and translated without it."""

import re
import shutil

import pytest
from places import TESTS

import gxebridge as gx
from gxebridge.cli.main import main
from gxebridge.scripts.translate.documents import read_source
from gxebridge.scripts.translate.script import translate_file

pytestmark = pytest.mark.quick

DOCUMENT = """---
title: "A trial: 2024"
params:
  trait: yield
  nitt: {value: 1000, input: slider}
  day: !r Sys.Date()
---
Prose with `r inline()` code.
```{r setup-1, include=FALSE, fig.cap="a, b = c"}
a <- 1
```
```{python}
not_r = True
```
```r
shown_only
```
1. A list
   ```{r}
   b <- 2
   ```
```{r, eval=F}
c <- 3
```
```{R}
#| label: fig-d
#| eval: false
d <- 4
```
```{r}
knitr::opts_chunk$set(eval = FALSE)
```
```{r}
e <- 5
```
```{r}
#| eval=TRUE, echo=FALSE
f <- 6
```
"""


def code_lines(text, folder, **options):
    (folder / "a.Rmd").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    lines = read_source(folder / "a.Rmd", **options).code.split("\n")
    return {number: line for number, line in enumerate(lines, 1) if line and not line.startswith("#")}


def test_the_chunks_that_knitr_would_run_keep_their_lines(tmp_path):
    assert code_lines(DOCUMENT, tmp_path) == {
        1: 'params <- list(trait = "yield", nitt = 1000, day = Sys.Date())',
        10: "a <- 1",
        20: "b <- 2",
        31: "knitr::opts_chunk$set(eval = FALSE)",
        38: "f <- 6",
    }
    assert {23, 28, 34} < set(code_lines(DOCUMENT, tmp_path, all_chunks=True))


def test_a_root_folder_applies_from_the_next_chunk(tmp_path):
    assert code_lines("```{r}\nknitr::opts_knit$set(root.dir = '..')\n```", tmp_path)[3] == 'setwd("..")'


@pytest.mark.parametrize(
    ("text", "message"),
    [("```{r child='b.Rmd'}\n```", "line 1, the chunk has the option child"), ("---\na: [\n---\n", "not valid YAML")],
)
def test_what_cannot_be_followed_is_refused(text, message, tmp_path):
    with pytest.raises(gx.InputError, match=message):
        code_lines(text, tmp_path)


# What plain knitr 1.52 prints.
RESULTS = {
    "angle_ref": 10,
    "conditional_set": 2,
    "engine_opt": 1,
    "error_true": 2,
    "eval_numeric": 2,
    "eval_vector": 7,
    "inline": 2,
    "opts_label": 1,
    "read_chunk": 10,
    "reused_label": 10,
    "set_list": 1,
    "setwd_in_chunk": 2024,
}


@pytest.fixture
def documents(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(TESTS / "cases" / "knitr", tmp_path / "paper"))
    return tmp_path / "paper"


@pytest.mark.r
@pytest.mark.parametrize("name", RESULTS)
def test_a_document_runs_as_under_knitr(name, documents, capsys):
    assert main(["run", f"{name}.Rmd", "--out", "out"]) == 0
    assert f"RESULT {RESULTS[name]} \n" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["engine_opt", "eval_numeric", "eval_vector", "inline", "opts_label", "reused_label"])
def test_what_only_knitr_can_follow_is_not_translated(name, documents):
    with pytest.raises(gx.InputError, match=r"line \d+, .*only knitr can follow"):
        translate_file(f"{name}.Rmd")


def test_a_translated_chunk_gives_its_folder_back(documents):
    path = documents / "setwd_in_chunk.Rmd"
    path.write_text(path.read_text().rpartition("```{r, eval=TRUE}")[0])
    names = {}
    exec(translate_file(path).code, names)
    assert list(names["x"]) == [2024]


STOPPING = """---
title: Produção
params:
  rows: !r 1 + 2
execute:
  eval: false
---
```{r, eval=TRUE, cache=TRUE}
plot(1:params$rows)
abline(h = 1)
data.frame(rows = params$rows)
```
```{r}
plot(1)
cat("before\\n")
if (TRUE) {
  stop("no such trial")
}
```
"""


@pytest.mark.r
def test_a_document_leaves_only_its_output_and_plots_and_names_the_line_that_stops(tmp_path, capsys):
    (tmp_path / "a.qmd").write_bytes(STOPPING.replace("\n", "\r\n").encode("utf-16"))
    command = ["run", str(tmp_path / "a.qmd"), "--out", str(tmp_path / "out")]

    def pages():
        return len(re.findall(rb"/Type /Page\b", (tmp_path / "out" / "plots.pdf").read_bytes()))

    assert main(command) == 0
    printed, said = capsys.readouterr()
    assert printed.startswith("  rows\n1    3\n\nThe script made no fit")
    assert "lines 14 have eval=FALSE" in said
    assert pages() == 1
    assert main([*command, "--all-chunks"]) == 2
    printed, said = capsys.readouterr()
    assert "before\n" in printed
    assert re.search(r"a.qmd stopped in the statement at line 16\. Error.* no such trial\.$", said)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.qmd", "out"]
