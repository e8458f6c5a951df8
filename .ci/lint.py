"""lint.py BUILD [FILE...]: checks the given files, or all code: C and C++ with clang-format and clang-tidy, and Python
with flake8 and mypy.

clang-tidy spends nearly all its time in library headers, again for every file. So files with the same compiler flags
are joined and checked as one. A file that draws a complaint there is checked again alone, and only that counts.
"""

import bisect
import itertools
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FOLDERS = [".ci", "fm", "sim", "models", "scenarios", "tests", "docs"]
MAX_JOINED_FILES = 24
# Unindented definitions. Missing one costs time, not a check.
DEFINITION = re.compile(r"^(?:(?:struct|class|enum class|enum) (\w+)|(?!namespace)\w[^=({\n]*? (\w+) ?[=({\[;])", re.M)
# clang-tidy forgets which headers a file has included whenever a macro changes.
SEPARATOR = "#undef FMSIM_NEXT_FILE\n"
# Clang cannot read g++'s, and without it an include that a file lacks is an error.
PRECOMPILED_HEADER = re.compile(r"-Winvalid-pch -include .*?cmake_pch\.hxx\S*")
# Debian's fmt 9 lets a file get away with less than later releases need.
FMT_HEADERS = {"fmt::format(": "<fmt/format.h>", "fmt::join(": "<fmt/ranges.h>"}

Flags = tuple[str, ...]


def flags_by_file(build: Path) -> dict[Path, Flags]:
    flags = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(PRECOMPILED_HEADER.sub("", entry["command"]))
        flags[Path(entry["file"]).resolve()] = tuple(words[1:words.index("-o")])
    return flags


def default_flags(file: Path, known_flags: dict[Path, Flags]) -> Flags:
    """For what this build does not compile, such as the examples: every folder of headers that it uses."""
    includes: set[str] = set()
    for flags in known_flags.values():
        includes.update(flag for flag in flags if flag.startswith("-I"))
        includes.update(flag + folder for flag, folder in zip(flags, flags[1:]) if flag == "-isystem")
    return ("-std=c99" if file.suffix == ".c" else "-std=c++20", *sorted(includes))


def joinable_groups(files: list[Path]) -> list[list[Path]]:
    """Splits the files so that no two in a group seem to define the same name."""
    groups: list[tuple[list[Path], set[str]]] = []
    for file in files:
        names = {"".join(match) for match in DEFINITION.findall(file.read_text())}
        group = next((g for g in groups if len(g[0]) < MAX_JOINED_FILES and not g[1] & names), None)
        if group is None:
            group = ([], set())
            groups.append(group)
        group[0].append(file)
        group[1].update(names)
    return [members for members, _ in groups]


def tidy(file: Path, flags: Flags) -> str:
    """Returns clang-tidy's complaints, if it fails. Warnings are the compiler's business."""
    command = ["clang-tidy", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", str(file), "--", *flags, "-w"]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return (result.stdout or f"{file}: clang-tidy failed\n") if result.returncode else ""


def suspects(files: list[Path], flags: Flags) -> set[Path]:
    """Checks the files as one, and returns those that drew complaints."""
    texts = [file.read_text() + "\n" + SEPARATOR for file in files]
    with tempfile.NamedTemporaryFile("w", suffix=files[0].suffix) as joined:
        joined.writelines(texts)
        joined.flush()
        complaints = tidy(Path(joined.name), flags)
    last_lines = list(itertools.accumulate(text.count("\n") for text in texts))
    lines = re.findall(rf"^{re.escape(joined.name)}:(\d+):\d+: error", complaints, re.M)
    blamed = {files[bisect.bisect_left(last_lines, int(line))] for line in lines}
    return blamed or set(files if complaints else [])


def tidy_group(files: list[Path], flags: Flags) -> str:
    complaints = ""
    while len(files) > 1:
        alone = suspects(files, flags)
        if not alone:
            return complaints
        complaints += "".join(tidy(file, flags) for file in sorted(alone))
        files = [file for file in files if file not in alone]
    return complaints + "".join(tidy(file, flags) for file in files)


def passes(tool: list[str], files: list[Path]) -> bool:
    return not files or subprocess.run([*tool, *map(str, files)], cwd=ROOT).returncode == 0


def missing_fmt_headers(file: Path) -> str:
    text = file.read_text()
    return "".join(f"{file}: {call}) needs #include {header}\n" for call, header in FMT_HEADERS.items()
                   if call in text and header not in text)


def check_cpp(files: list[Path], build: Path) -> bool:
    formatted = passes(["clang-format", "--dry-run", "--Werror"], files)
    known_flags, alike = flags_by_file(build), defaultdict(list)
    for file in files:
        if file.suffix != ".h":
            alike[known_flags.get(file) or default_flags(file, known_flags)].append(file)
    jobs = [(group, flags) for flags, members in alike.items() for group in joinable_groups(members)]
    jobs.sort(key=lambda job: -len(job[0]))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        complaints = "".join([*map(missing_fmt_headers, files), *pool.map(lambda job: tidy_group(*job), jobs)])
    print(complaints, end="")
    return formatted and not complaints


def check_python(files: list[Path], build: Path) -> bool:
    """Tests need no type annotations."""
    typed = [file for file in files if not file.stem.endswith("_test") and file.parent != ROOT / "tests/python"]
    return passes(["flake8"], files) & passes(["mypy", "--strict", f"--cache-dir={build / 'mypy'}"], typed)


def main(build: str, *chosen: str) -> int:
    files = [Path(name).resolve() for name in chosen] or sorted(
        file for folder in FOLDERS for file in (ROOT / folder).rglob("*")
    )
    cpp = [file for file in files if file.suffix in (".c", ".cc", ".h")]
    python = [file for file in files if file.suffix in (".py", ".pyi")]
    passed = check_python(python, Path(build)) & check_cpp(cpp, Path(build))
    print(f"lint: {len(cpp + python)} files {'are clean' if passed else 'were checked; see the complaints above'}")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
