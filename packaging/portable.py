"""Builds Hawser with conda-forge's toolchain for glibc 2.28, and makes a tarball that needs nothing else."""
import argparse
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from make_packages import files, make_tarball, output, version_of

ROOT = Path(__file__).resolve().parent.parent
OLDEST_GLIBC = (2, 28)
GLIBC = re.compile(r"(lib(c|m|dl|rt|pthread|util|resolv)\.so\.\d|ld-linux.*)")
# The oldest compiler asks least of the C++ runtime that old C++ programs share with their face. Later
# releases of libsodium have no archive, and those of libfabric no headers.
PACKAGES = ["gxx_{0}=11", "gfortran_{0}=11", "sysroot_{0}=2.28", "libsodium=1.0.18", "libfabric<2", "fmt",
            "libhwloc", "libxml2-devel", "jsoncpp", "elfutils", "rdma-core", "valgrind", "go-md2man",
            "patchelf"]
PARTS = ["VERBS", "OFI", "PMIX", "LIBDW", "VALGRIND", "FORTRAN", "MANUAL", "HIDDEN_RUNTIME"]


def toolchain(folder: Path, packages: list[str]) -> dict[str, str]:
    """Installs conda-forge's packages, and returns the variables with which CMake uses them."""
    machine = platform.machine()
    subdir = "linux-64" if machine == "x86_64" else f"linux-{machine}"
    if not (folder / "conda-meta").exists():
        output("micromamba", "create", "-y", "-p", folder, "-c", "conda-forge",
               *(package.format(subdir) for package in packages))
    tools = folder / "bin" / f"{machine}-conda-linux-gnu"
    return {"CC": f"{tools}-gcc", "CXX": f"{tools}-g++", "FC": f"{tools}-gfortran",
            "CMAKE_PREFIX_PATH": str(folder), "PKG_CONFIG_LIBDIR": f"{folder}/lib/pkgconfig"}


def build(folder: Path, variables: dict[str, str], *options: str) -> None:
    """The system's own headers and libraries are kept out of it."""
    subprocess.run(["cmake", "-S", ROOT, "-B", folder, "-G", "Ninja", f"-DHAWSER_GFORTRAN={variables['FC']}",
                    f"-DPython3_EXECUTABLE={sys.executable}", "-DCMAKE_IGNORE_PREFIX_PATH=/usr;/usr/local;/",
                    *options], env=os.environ | variables, check=True)
    subprocess.run(["cmake", "--build", folder, "--parallel", str(os.cpu_count())], check=True)


def is_elf(path: Path) -> bool:
    with open(path, "rb") as file:
        return file.read(4) == b"\x7fELF"


def needs_of(path: Path) -> list[str]:
    return [name for name in re.findall(r"\(NEEDED\).*\[(.*)\]", output("readelf", "-d", path))
            if not GLIBC.fullmatch(name)]


def bundle(prefix: Path, tools: Path) -> set[Path]:
    """Gives mpirun and hawser the libraries that they link, and returns those. Programs never load them."""
    folder = prefix / "lib/hawser/bundled"
    folder.mkdir()
    own = [path for path in files(prefix) if is_elf(path)]
    wanted = [name for path in own if path.parent.name == "bin" for name in needs_of(path)]
    originals = set()
    while wanted:
        name = wanted.pop()
        if not (folder / name).exists():
            originals.add((tools / "lib" / name).resolve())
            shutil.copy(tools / "lib" / name, folder / name)
            output("strip", "--strip-unneeded", folder / name)
            wanted += needs_of(folder / name)
    # conda's compilers add their own folder to every run path.
    for path in own:
        places = output(tools / "bin/patchelf", "--print-rpath", path).split(":")
        places = [place for place in places if place.startswith("$ORIGIN")]
        places += ["$ORIGIN/../lib/hawser/bundled"] * (path.parent.name == "bin")
        output(tools / "bin/patchelf", *(["--set-rpath", ":".join(places)] if places else ["--remove-rpath"]),
               path)
    return originals


def add_notices(prefix: Path, tools: Path, libraries: set[Path]) -> None:
    """Each package that a library came from, or of which Hawser has a hidden copy, with its licence files."""
    for record in (json.loads(path.read_text()) for path in tools.glob("conda-meta/*.json")):
        if record["name"] == "libsodium" or any(tools / name in libraries for name in record["files"]):
            folder = prefix / "share/doc/hawser/licenses" / f"{record['name']}-{record['version']}"
            texts = Path(record["extracted_package_dir"], "info/licenses")
            shutil.copytree(texts, folder) if texts.is_dir() else folder.mkdir(parents=True)
            (folder / "PACKAGE").write_text(f"conda-forge's {folder.name}, under {record['license']}\n")


def check_glibc(prefix: Path) -> None:
    for path in filter(is_elf, files(prefix)):
        versions = re.findall(r"Name: GLIBC_(\d+)\.(\d+)", output("readelf", "--version-info", path))
        if any((int(major), int(minor)) > OLDEST_GLIBC for major, minor in versions):
            sys.exit(f"{path.name} needs a later glibc than {'.'.join(map(str, OLDEST_GLIBC))}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("folder", type=Path, help="where the tarball goes")
    arguments = parser.parse_args()
    os.umask(0o022)
    tools = (Path(os.environ.get("MPI_PEERS", Path.home() / ".cache/mpi-peers")) / "portable").resolve()
    pmix = output("pkg-config", "--variable=includedir", "pmix").strip()  # conda-forge has no headers for it.
    build(arguments.build, toolchain(tools, PACKAGES), "-DHAWSER_USUAL_COMPILERS=ON",
          f"-Dpmix_INCLUDE_DIR={pmix}",
          *(f"-DHAWSER_{part}=ON" for part in PARTS))
    arguments.folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as work:
        prefix = Path(work, "prefix")
        output("cmake", "--install", arguments.build, "--strip", "--prefix", prefix)
        add_notices(prefix, tools, bundle(prefix, tools))
        check_glibc(prefix)
        print(make_tarball(prefix, version_of(arguments.build), "portable", arguments.folder))


if __name__ == "__main__":
    main()
