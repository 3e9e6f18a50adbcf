"""The manual's examples run, its commands parse, and its links lead somewhere."""

import re
import shlex

import deserves
import pytest
from helpers import rscript
from places import TESTS

from gxebridge.cli.main import main
from gxebridge.cli.parser import build_parser

pytestmark = pytest.mark.quick

ROOT = TESTS.parent
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
TEXTS = {name: path.read_text(encoding="utf-8") for name, path in PAGES.items()}


def commands(text):
    """Those in code blocks, fenced or indented, but for usage lines."""
    code = "\n".join(
        re.findall(r"(?ms)^```\w+\n(.*?)^```", text)
        + re.findall(r"(?m)^    .*", re.sub(r"(?ms)^```\w+\n.*?^```", "", text))
    )
    lines = re.findall(r"(?m)^[ $]*(?:.venv/bin/)?gxebridge ([^[\n]*)$", code.replace("\\\n", " "))
    return [shlex.split(line.partition(" > ")[0], comments=True) for line in lines]


@deserves.ONE_VALUE_PER_CELL
@pytest.mark.r
@pytest.mark.parametrize("name", [name for name, text in TEXTS.items() if "```python" in text])
def test_the_examples_run(name, tmp_path, monkeypatch, capsys):
    """Only the tutorial makes the files that its commands read."""
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for language, code in re.findall(r"(?ms)^```(\w+)\n(.*?)^```", TEXTS[name]):
        if language == "python":
            exec(compile(code, name, "exec"), names)
        elif (name, language) == ("README.md", "r"):
            rscript(code, tmp_path)
        elif name == "README.md" and code.startswith(".venv/bin/gxebridge"):
            (command,) = commands(f"```sh\n{code}```")
            assert main([str(ROOT / word) if word.endswith(".csv") else word for word in command]) == 0
        elif name == "tutorial.md":
            assert [main(arguments) for arguments in commands(f"```sh\n{code}```")] == [0] * len(code.splitlines())
    assert "gx" in names
    if name == "README.md":
        assert capsys.readouterr().out.startswith("agree\n")


def test_the_commands_parse():
    found = [arguments for text in TEXTS.values() for arguments in commands(text)]
    assert len([build_parser().parse_args(arguments) for arguments in found]) > 15


def test_the_links_lead_somewhere():
    for name, text in TEXTS.items():
        for target, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!http)([^)]+)\)", text)):
            path = PAGES[name].parent / (target or name)
            assert path.exists(), f"{name}: {target}"
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", path.read_text(encoding="utf-8").lower())
                assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], f"{name}: {anchor}"


def test_the_readme_lists_every_page():
    assert set(re.findall(r"docs/([\w-]+\.md)", TEXTS["README.md"])) == set(PAGES) - {"README.md"}
