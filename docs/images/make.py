#!/usr/bin/env python3
"""make.py [FOLDER]: runs each command that the README shows above a picture, and makes that picture again.

It needs chromium, ns, and the README's PATH and PYTHONPATH. The pictures go beside this file, or into FOLDER.
"""

import html
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PICTURED_COMMAND = re.compile(r"`([^`]+)`<br>!\[([^]]+)\]\(docs/images/([^)]+)\)")

# Leaves in the page only what a plot's "Save SVG" would save.
KEEP_PLOT = """<script>
const wanted = [...document.querySelectorAll("figure")].find((card) => card.querySelector("h3")?.textContent === %s);
document.body.replaceChildren(Object.assign(document.createElement("output"), {
  textContent: wanted ? new XMLSerializer().serializeToString(wanted.querySelector("svg")) : "",
}));
</script>"""


def output_of(command: str, folder: Path) -> str:
    done = subprocess.run(command, shell=True, cwd=folder, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if done.returncode != 0:
        sys.exit(f"{command} failed:\n{done.stdout}")
    return done.stdout


def plot(report: Path, title: str, folder: Path) -> str:
    (folder / "page.html").write_text(report.read_text() + KEEP_PLOT % json.dumps(title))
    sandbox = "--no-sandbox" if os.geteuid() == 0 else ""
    page = output_of(f"chromium --headless --disable-gpu --disable-background-networking --disable-component-update "
                     f"--user-data-dir=profile {sandbox} --window-size=1000,900 --dump-dom page.html", folder)
    found = re.search(r"<output>(.+)</output>", page, re.S)
    if not found:
        sys.exit(f"{report} has no plot called {title}")
    return html.unescape(found[1]) + "\n"


def terminal(text: str) -> str:
    lines = text.splitlines()
    width, height = 8 * max(map(len, lines)) + 32, 22 * len(lines) + 24
    rows = "".join(f'<text x="16" y="{28 + 22 * row}">{html.escape(line)}</text>\n' for row, line in enumerate(lines))
    return (f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" height="{height}" '
            f'font-family="monospace" font-size="13" fill="#e6e8eb">\n'
            f'<rect width="100%" height="100%" rx="6" fill="#1c2330"/>\n{rows}</svg>\n')


def main() -> None:
    pictures = Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "docs/images"
    for command, title, name in PICTURED_COMMAND.findall((ROOT / "README.md").read_text()):
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            for part in "docs", "scenarios":
                (folder / part).symlink_to(ROOT / part)
            output = output_of(command, folder)
            # A command that writes a report is shown by the plot that has the picture's title, another by its output.
            report = next(folder.glob("results/*/report.html"), None)
            (pictures / name).write_text(plot(report, title, folder) if report else terminal(output))


if __name__ == "__main__":
    main()
