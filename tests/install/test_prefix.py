"""What `cmake --install` leaves, and the module file in it."""
import gzip
import re
import shutil
import stat

import pytest

from support import BUILD, ROOT, compiled, program, run


def files(prefix):
    return [path for path in prefix.rglob("*") if path.is_file() and not path.is_symlink()]


def test_layout_is_that_of_the_build(prefix):
    for folder in ("bin", "include", "lib", "libexec"):
        assert {path.relative_to(prefix) for path in (prefix / folder).rglob("*")} == \
            {path.relative_to(BUILD) for path in (BUILD / folder).rglob("*")}


def test_links_and_run_paths_stay_inside(prefix):
    links = [path for path in prefix.rglob("*") if path.is_symlink()]
    assert prefix / "lib/hawser/libmpich.so.12" in links
    assert not [link for link in links if not link.exists() or prefix not in link.resolve().parents]
    binaries = [path for path in files(prefix) if path.read_bytes().startswith(b"\x7fELF")]
    lists = re.findall(r"Library r(?:un)?path: \[(.*)\]", run(program("readelf"), "-d", *binaries).stdout)
    assert {entry.split("/")[0] for each in lists for entry in each.split(":")} == {"$ORIGIN"}


def test_nothing_names_the_build_the_sources_or_the_first_place(tmp_path):
    """Debugging information may, so this one is stripped."""
    run("cmake", "--install", BUILD, "--strip", "--prefix", tmp_path)
    for path in files(tmp_path):
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".mod" else path.read_bytes()
        for place in filter(lambda place: place in content, map(bytes, (BUILD, ROOT, tmp_path))):
            assert not re.search(rb"(?<![\w.])%b\b" % re.escape(place), content), path
    assert ".symtab" not in run("readelf", "-S", tmp_path / "lib/libhawser.so").stdout


def test_every_user_can_read_it_whatever_the_umask(tmp_path):
    run("cmake", "--install", BUILD, "--prefix", "/opt/hawser", env={"DESTDIR": str(tmp_path)}, umask=0o077)
    for path in (tmp_path / "opt").rglob("*"):
        runs = path.is_dir() or path.parent.name in ("bin", "libexec")
        assert stat.S_IMODE(path.stat().st_mode) == (0o755 if runs else 0o644), path


@pytest.mark.parametrize("place, folder",
                         [("a b", "a b/etc"), ("/opt/a b/", "opt/a b/etc"), ("/usr", "etc")])
def test_installing_again_keeps_the_settings(place, folder, tmp_path):
    install = ("cmake", "--install", BUILD, "--prefix", place)
    options = {"env": {"DESTDIR": str(tmp_path)}} if place.startswith("/") else {"cwd": tmp_path}
    run(*install, **options)
    settings = tmp_path / folder / "hawser.conf"
    assert "\n#eager_limit = 64K\n" in settings.read_text()
    settings.write_text("stats = 1\n")
    run(*install, **options)
    assert settings.read_text() == "stats = 1\n"


def test_binary_of_another_mpi_runs_on_the_moved_prefix(prefix, tmp_path):
    heat = compiled(ROOT / "examples/heat.c", tmp_path, "-lm", compiler=program("mpicc.openmpi"))
    done = run(prefix / "bin/mpirun", "-n", 3, "-x", "LD_DEBUG=files", heat)
    assert re.fullmatch(r"heat: .* on 3 ranks; .*: correct\n", done.stdout)
    assert f"calling init: {prefix}/lib/hawser/libmpi.so.40" in done.stderr


@pytest.mark.parametrize("wrapper, source", [("mpicc", "heat.c"), ("mpifort", "heat.f90")])
def test_program_linked_before_a_move_still_runs(wrapper, source, tmp_path):
    run("cmake", "--install", BUILD, "--prefix", tmp_path / "first")
    heat = compiled(ROOT / "examples" / source, tmp_path, "-lm", compiler=tmp_path / "first/bin" / wrapper)
    moved = (tmp_path / "first").rename(tmp_path / "second")
    assert run(moved / "bin/mpirun", "-n", 3, heat).stdout.endswith(": correct\n")


def test_bench_finds_its_program_in_the_moved_prefix(prefix):
    done = run(prefix / "bin/hawser", "bench", "--json", "--time", 1, "--max-size", 8, "latency")
    assert "latency" in done.stdout


def test_wrapper_looks_along_path_for_a_compiler_that_is_not_where_it_was(prefix, tmp_path):
    compiler = run(prefix / "bin/mpicc", "--showme:command").stdout.strip()
    wrapper = tmp_path / "mpicc"
    shutil.copy(prefix / "bin/mpicc", wrapper)
    wrapper.write_text(wrapper.read_text().replace(compiler, "/no such folder/gcc"))
    assert run(wrapper, "--showme:command").stdout == "gcc\n"


@pytest.mark.parametrize("linked", [False, True])
def test_module_loads_and_unloads(linked, prefix, tmp_path):
    modules = prefix / "share/modulefiles"
    if linked:
        (tmp_path / "hawser").mkdir()
        (tmp_path / "hawser/1").symlink_to(*modules.glob("hawser/*"))
        modules = tmp_path
    script = """set -e; module() { eval "$(modulecmd sh "$@")"; }
        unset MANPATH; module use "$1"; before=$(env | sort)
        module load hawser
        command -v mpicc; echo "$MPI_HOME"; pkg-config --print-provides mpi; man -w mpirun; manpath -q
        module unload hawser
        [ "$(env | grep -vE '^(LOADEDMODULES|_LMFILES_)=$' | sort)" = "$before" ]"""
    program("modulecmd")
    program("man")
    lines = run("sh", "-c", script, "sh", modules).stdout.splitlines()
    version = run(prefix / "bin/mpirun", "--version").stdout.split()[-1]
    assert lines[:4] == [f"{prefix}/bin/mpicc", str(prefix), f"mpi = {version}",
                         f"{prefix}/share/man/man1/mpirun.1"]
    assert "/usr/share/man" in lines[4].split(":")
