"""Writing measured tables into the manual."""

import re
from collections.abc import Sequence
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def markdown(head: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (head, ["---"] * len(head), *rows))


def rewrite(page: Path, parts: dict[str, str]) -> None:
    """Replace what stands between <!-- NAME --> and <!-- /NAME -->."""
    text = page.read_text()
    for name, part in parts.items():
        before, after = re.split(f"(?s)<!-- {name} -->.*<!-- /{name} -->", text)
        text = f"{before}<!-- {name} -->\n\n{part}\n<!-- /{name} -->{after}"
    page.write_text(text)
