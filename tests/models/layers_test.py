"""The built-in models are plugins in all but name: they need no private header, and the core names no transport."""

import re
import sys
from pathlib import Path

MODELS = Path(__file__).resolve().parent.parent.parent / "models"
# What runs the programs, and so is part of the core.
RUNTIME = Path("program/runtime")
BALANCERS = Path("routing/balancers")
NAMES = {"cbr": "cbr", "tcp": "tcp|dctcp|cubic|newreno|bbr", "rdma": "rdma|roce|dcqcn|hpcc|timely|swift|dctcp",
         "uet": "uet|nscc|rccc"}
# The constants by which a congestion control says which transports it is for are older than this rule, and released.
RELEASED = re.compile("for_tcp|for_rdma")

sources = {path.relative_to(MODELS): path.read_text() for path in MODELS.rglob("*") if path.suffix in (".h", ".cc")}
faults = []
assert {folder.name for folder in (MODELS / "transport").iterdir()} == NAMES.keys()

for path, text in sources.items():
    is_built_in = path.parts[0] in ("transport", "queues", "program") and path.parent != RUNTIME
    # Programs build on each other, as a training job does on the collectives.
    own = Path("program") if path.parts[0] == "program" else path.parent
    if is_built_in or path.name == "choosers.h" or path.parent == BALANCERS:
        for header in re.findall(r'#include "models/(.*)"', text):
            if not Path(header).is_relative_to(own) or Path(header).parent == RUNTIME:
                faults.append(f"{path} includes {header}, which is not installed")
    for transport, names in NAMES.items():
        if path.parent == Path("transport", transport) or path.name == "built_ins.cc":
            continue
        # Two transports may each have a control of one name.
        foreign = "|".join(set(names.split("|")) - set(NAMES.get(path.parent.name, "").split("|")))
        if found := re.search(rf"(?<![a-z])({foreign})(?![a-z])", RELEASED.sub("", text), re.I):
            faults.append(f"{path} names {found[0]}")

print("\n".join(faults) or f"{len(sources)} files keep to their layers")
sys.exit(bool(faults))
