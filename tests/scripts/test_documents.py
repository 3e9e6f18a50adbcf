"""The code of R Markdown and Quarto files."""

import pytest

import gxebridge as gx
from gxebridge.scripts.translate.documents import read_source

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
    [("```{r child='b.Rmd'}\n```", "line 1 takes its code from elsewhere"), ("---\na: [\n---\n", "not valid YAML")],
)
def test_what_cannot_be_followed_is_refused(text, message, tmp_path):
    with pytest.raises(gx.InputError, match=message):
        code_lines(text, tmp_path)
