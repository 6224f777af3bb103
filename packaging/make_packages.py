"""Makes a tarball of a finished build and, where there is dpkg, a Debian package."""
from __future__ import annotations

import argparse
import gzip
import hashlib
import os
import platform
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from email.utils import formatdate
from pathlib import Path

DEBIAN = Path(__file__).resolve().with_name("debian")
# In a folder of its own, nothing is on the paths where programs look for another MPI.
PREFIX = "usr/lib/hawser"


def output(*command: str | Path, cwd: Path | None = None) -> str:
    """What it says on standard error is shown only if it fails."""
    done = subprocess.run(command, cwd=cwd, text=True, capture_output=True)
    if done.returncode != 0:
        sys.exit(f"{command[0]} failed:\n{done.stderr}")
    return done.stdout.strip()


def put(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def link(path: Path, target: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(os.path.relpath(target, path.parent))


def move(path: Path, place: Path) -> None:
    """Moves a part of the prefix to where Debian keeps its like, and leaves a link."""
    place.parent.mkdir(parents=True, exist_ok=True)
    path.rename(place)
    link(path, place)


def files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())


def suffixed(name: str) -> str:
    """The name that no other MPI's package has."""
    return name if name.startswith("hawser") else f"{name}.hawser"


def add_notices(prefix: Path, cache: str) -> None:
    """Adds to Hawser's licence those of the libraries that it has copies of, as the build found them."""
    with open(prefix / "share/doc/hawser/LICENSE", "ab") as licence:
        for library, path in re.findall(r"(?m)^HAWSER_NOTICE_(\w+):\w+=(.*)$", cache):
            if not Path(path).is_file():
                sys.exit(f"{library}'s copyright notice was not found, and the packages must hold it. "
                         f"Name its file: cmake -DHAWSER_NOTICE_{library}=FILE BUILD-FOLDER")
            licence.write(f"\n\nHawser's binaries hold parts of {library}, under these terms:\n\n".encode())
            licence.write(Path(path).read_bytes())


def version_of(build: Path) -> str:
    cache = (build / "CMakeCache.txt").read_text()
    return str(re.findall(r"(?m)^CMAKE_PROJECT_VERSION:STATIC=(.*)$", cache)[0])


def make_tarball(prefix: Path, version: str, kind: str, folder: Path) -> Path:
    def owned_by_root(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.uid = member.gid = 0
        member.uname = member.gname = "root"
        return member

    path = folder / f"hawser-{version}-{kind}-{platform.machine()}.tar.gz"
    with tarfile.open(path, "w:gz", compresslevel=6) as archive:
        archive.add(prefix, f"hawser-{version}", filter=owned_by_root)
    return path


def offer_programs(root: Path) -> None:
    prefix = root / PREFIX
    for program in (prefix / "bin").iterdir():
        link(root / "usr/bin" / suffixed(program.name), program)
    for page in prefix.glob("share/man/*/*"):
        put(root / "usr/share/man" / page.parent.name / f"{suffixed(page.stem)}{page.suffix}.gz",
            gzip.compress(page.read_bytes(), mtime=0))
    for script in prefix.glob("share/bash-completion/completions/*"):
        link(root / "usr/share/bash-completion/completions" / suffixed(script.name), script)
    for script in prefix.glob("share/zsh/site-functions/*"):
        link(root / "usr/share/zsh/vendor-completions" / script.name, script)
    for module in prefix.glob("share/modulefiles/hawser/*"):
        link(root / "usr/share/modules/modulefiles/hawser" / module.name, module)
    # Copies, since pkg-config would take a link's folder for the file's.
    triplet = output("dpkg-architecture", "--query", "DEB_HOST_MULTIARCH")
    for file in prefix.glob("lib/pkgconfig/hawser*.pc"):
        put(root / "usr/lib" / triplet / "pkgconfig" / file.name,
            file.read_bytes().replace(b"${pcfiledir}/../..", f"/{PREFIX}".encode()))


def move_settings_and_docs(root: Path, fields: dict[str, str]) -> None:
    settings, docs = root / PREFIX / "etc/hawser.conf", root / "usr/share/doc/hawser"
    put(root / "etc/hawser.conf", settings.read_bytes())
    settings.unlink()
    settings.symlink_to("/etc/hawser.conf")
    move(root / PREFIX / "share/doc/hawser", docs)
    move(docs / "LICENSE", docs / "copyright")
    changes = filled("changelog", fields | {"date": formatdate((docs / "README.md").stat().st_mtime)})
    put(docs / "changelog.gz", gzip.compress(changes, mtime=0))


def dependencies(root: Path) -> str:
    """The packages of the libraries that are linked, and of the compilers that the wrappers run."""
    prefix = root / PREFIX
    binaries = [path for path in files(prefix) if path.read_bytes().startswith(b"\x7fELF")]
    put(root.parent / "control", b"")
    found = output("dpkg-shlibdeps", "-O", f"-l{prefix}/lib", f"-l{prefix}/lib/hawser", *binaries,
                   cwd=root.parents[1])
    compilers = ["g++", "gcc"]
    for module in prefix.glob("include/mpi.mod"):
        # Its first line reads: GFORTRAN module version '15' ...
        module_format = gzip.decompress(module.read_bytes()).split(b"'")[1].decode()
        release = output(prefix / "bin/mpifort", "-dumpversion")
        compilers += ["gfortran", f"gfortran-{release} | gfortran-mod-{module_format}"]
    return ", ".join([found.removeprefix("shlibs:Depends="), *compilers])


def filled(name: str, fields: dict[str, str]) -> bytes:
    return re.sub(r"@(\w+)@", lambda mark: fields[mark[1]], (DEBIAN / name).read_text()).encode()


def make_deb(root: Path, version: str, folder: Path) -> Path:
    fields = {"version": version, "architecture": output("dpkg", "--print-architecture")}
    offer_programs(root)
    move_settings_and_docs(root, fields)
    put(root / "usr/share/lintian/overrides/hawser", filled("lintian-overrides", fields))
    contents = files(root)
    control = root / "DEBIAN"
    sums = [f"{hashlib.md5(path.read_bytes()).hexdigest()}  {path.relative_to(root)}\n" for path in contents]
    put(control / "md5sums", "".join(sums).encode())
    put(control / "conffiles", b"/etc/hawser.conf\n")
    for script in ("postinst", "prerm"):
        shutil.copyfile(DEBIAN / script, control / script)
        (control / script).chmod(0o755)
    size = sum(path.stat().st_size // 1024 + 1 for path in contents)
    put(control / "control", filled("control", fields | {"size": str(size), "depends": dependencies(root)}))
    path = folder / f"hawser_{version}_{fields['architecture']}.deb"
    output("dpkg-deb", "--root-owner-group", "-z1", "--build", root, path)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("folder", type=Path, help="where the packages go")
    arguments = parser.parse_args()
    os.umask(0o022)
    arguments.folder.mkdir(parents=True, exist_ok=True)
    cache = (arguments.build / "CMakeCache.txt").read_text()
    version = version_of(arguments.build)
    with tempfile.TemporaryDirectory() as work:
        root = Path(work, "debian/hawser")  # Where dpkg-shlibdeps expects a package's files.
        os.environ["DESTDIR"] = str(root)
        output("cmake", "--install", arguments.build, "--strip", "--prefix", f"/{PREFIX}")
        add_notices(root / PREFIX, cache)
        print(make_tarball(root / PREFIX, version, "linux", arguments.folder))
        if shutil.which("dpkg-shlibdeps"):
            print(make_deb(root, version, arguments.folder))
        else:
            print("No .deb is made, since dpkg-dev is not installed.")


if __name__ == "__main__":
    main()
