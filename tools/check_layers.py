"""Checks that each folder of src/ includes only the folders below it, and none of their mechanisms."""
import re
import sys
from pathlib import Path

# From the bottom up. Folders that share a row may not include each other.
LAYERS = [["base"], ["job"], ["symbols"], ["group"], ["memory"], ["datatype"], ["host"], ["transport"],
          ["route"], ["p2p"], ["coll"], ["comm"], ["observe"], ["io", "rma", "spawn"], ["engine"],
          ["profile"], ["api"], ["faces"]]
PROGRAMS = {"launcher": {"base", "job", "symbols", "group", "host", "transport", "route"}}
PROGRAMS["cli"] = PROGRAMS["launcher"] | {"launcher"}
# These are reached only through their layers' general interfaces: channels and movers, and plans.
MECHANISMS = ("transport/shm/", "coll/slots/", "coll/rdma/", "coll/algorithms/")
ABOVE_MECHANISMS = {"api", "rma"}
# Only code that copies may take a buffer's address, so only it has to know of each kind of memory.
COPIERS = ("datatype/", "transport/", "route/", "coll/slots/", "coll/rdma/", "rma/update.", "io/")
INCLUDE = re.compile(r'\s*#\s*include\s*["<](([^">/]+)/[^">]*)')


def allowed_includes() -> dict[str, set[str]]:
    allowed = {program: uses | {program} for program, uses in PROGRAMS.items()}
    below: set[str] = set()
    for row in LAYERS:
        allowed |= {layer: below | {layer} for layer in row}
        below |= set(row)
    return allowed


def violations(root: Path) -> list[str]:
    allowed = allowed_includes()
    found = []
    for path in sorted(root.glob("*/**/*.[ch]*")):
        layer = path.relative_to(root).parts[0]
        if layer not in allowed:
            found.append(f"{path}: {layer}/ is not a layer")
            continue
        for number, line in enumerate(path.read_text().splitlines(), 1):
            match = INCLUDE.match(line)
            if "host_address(" in line and not str(path.relative_to(root)).startswith(COPIERS):
                found.append(f"{path}:{number}: only code that copies may take a buffer's address")
            elif match and match[2] in {*allowed, ".."} - allowed[layer]:
                found.append(f"{path}:{number}: {layer}/ may not include {match[2]}/")
            elif match and layer in ABOVE_MECHANISMS and match[1].startswith(MECHANISMS):
                found.append(f"{path}:{number}: {layer}/ may not include {match[1]}")
    return found


if __name__ == "__main__":
    source = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parent.parent / "src"
    sys.exit("\n".join(violations(source)) or None)
