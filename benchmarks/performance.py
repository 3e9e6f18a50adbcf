"""Remake docs/performance.md: python benchmarks/performance.py [PART ...]

Each part of the page between `<!-- PART -->` and `<!-- end -->` is what `benchmarks/PART.py` prints.
Run it on a machine that is doing nothing else.
"""

import re
import subprocess
import sys
from pathlib import Path

from common import hardware

HERE = Path(__file__).resolve().parent
PAGE = HERE.parent / "docs" / "performance.md"


def fill(part: str, text: str) -> None:
    before, rest = PAGE.read_text(encoding="utf-8").split(f"<!-- {part} -->\n")
    PAGE.write_text(
        f"{before}<!-- {part} -->\n\n{text.strip()}\n\n{rest[rest.index('<!-- end -->') :]}", encoding="utf-8"
    )


def main(asked: list[str]) -> None:
    markers = re.findall(r"<!-- (\w+) -->", PAGE.read_text(encoding="utf-8"))
    parts = [name for name in markers if name not in ("end", "machine")]
    if unknown := set(asked) - set(parts):
        sys.exit(f"There is no part {', '.join(sorted(unknown))}. The parts are {', '.join(parts)}.")
    for part in asked or parts:
        print(f"Measuring {part}", file=sys.stderr)
        done = subprocess.run(
            [sys.executable, HERE / f"{part}.py"], stdout=subprocess.PIPE, encoding="utf-8", check=True
        )
        fill(part, done.stdout)
    fill("machine", f"{hardware()}, with the private R.")


if __name__ == "__main__":
    main(sys.argv[1:])
