"""A program that needs what Hawser lacks gets one message, and never runs on another MPI or on two."""
import os
import random
import re
import shutil

import pytest
from launching import PLUGIN, assert_one_line, built, header_flags, lines, original, reports, system_library
from support import HAWSER, MPIRUN, missing, mpirun, program, run

MAIN = "void work(void); int main(void) { work(); }"
WORK = '#include <stdio.h>\nvoid work(void) { puts("ran"); }\n'
AN_MPI = "int PMPI_Init(void) { return 0; } int MPI_Init(void) { return 0; }"
IN_A_SCRIPT = ["sh", "-c", '"$@"; exit', "sh"]


def library(path, source, *flags, **options):
    return built(path, source, "-shared", "-fPIC", f"-Wl,-soname,{path.name},--no-as-needed", *flags,
                 **options)


def assert_refused(command, *pieces, launcher=(MPIRUN, "-n", 3)):
    result = run(*launcher, *command, status=127)
    assert result.stdout == ""
    assert_one_line(result.stderr, "cannot run on Hawser", *pieces)


@pytest.mark.parametrize("name", ["libmpi.so.20", "libmpi_cray.so.12", "libmpi_mpifh.so.20", "libmpi.so"])
def test_needed_library_is_named_whether_or_not_it_is_installed(tmp_path, host, name):
    foreign = library(tmp_path / name, WORK)
    needy = built(tmp_path / "needy", MAIN, foreign, f"-Wl,-rpath,{tmp_path}")
    plugin = library(tmp_path / "plugin.so", "", foreign, f"-Wl,-rpath,{tmp_path}")
    assert run(MPIRUN, "--no-redirect", needy).stdout == "ran\n"
    assert_refused([host, f"local={foreign}"], f"it loads {foreign}")
    assert_refused([needy], f"it needs {name}")
    foreign.unlink()
    assert_refused([*IN_A_SCRIPT, needy], f"it needs {name}")
    assert_refused([host, f"local={plugin}"], f"plugin.so needs {name}")
    assert_refused([needy], f"it needs {name}", launcher=(HAWSER, "run"))


@pytest.mark.parametrize("hashes", ["gnu", "sysv"])
def test_mpi_is_known_by_its_symbols_under_any_name(tmp_path, host, plugins, hashes):
    foreign = library(tmp_path / "libvendor.so", WORK + AN_MPI, f"-Wl,--hash-style={hashes}")
    assert_refused([built(tmp_path / "needy", MAIN, foreign, f"-Wl,-rpath,{tmp_path}")], str(foreign))
    assert_refused([host, "global=libmpi.so.40", f"local={foreign}"], str(foreign))


def test_original_under_another_name_is_not_loaded(tmp_path, host):
    (tmp_path / "libparallel.so").symlink_to(original("mpich"))
    assert_refused([host, f"local={tmp_path}/libparallel.so"], "libparallel.so")


def test_two_faces_do_not_share_a_process(tmp_path, host, plugins):
    assert_refused([host, "local=libmpich.so.12", f"local={plugins['openmpi']}"],
                   "libmpi.so.12 and libmpi.so.40")
    both = built(tmp_path / "both", MAIN, "-Wl,--no-as-needed", plugins["standard"], plugins["mpich"])
    assert_refused([both], "libmpi_abi.so.1 and libmpi.so.12")


def test_profiler_and_serial_stand_in_are_no_second_mpi(tmp_path, host, plugins):
    stand_in = library(tmp_path / "libmpiseq.so", "int MPI_Init(void) { return 0; }")
    assert lines(mpirun(3, host, f"local={stand_in}", f"local={plugins['mpich']}")) == reports(3)
    profiler = "#include <mpi.h>\nint MPI_Init(int* count, char*** words) { return PMPI_Init(count, words); }"
    profiled = built(tmp_path / "profiled", profiler + MAIN, PLUGIN, compiler=program("mpicc.mpich"))
    assert lines(mpirun(3, profiled)) == reports(3)


ALIEN = """#include <mpi.h>
    int MPIX_Alien(void);
    int choice;
    void work(void) { MPI_Init(0, 0); MPI_Barrier(MPI_COMM_WORLD); if (choice) MPIX_Alien(); MPI_Finalize(); }
    """


@pytest.mark.parametrize("binding", ["lazy", "now"])
def test_symbol_that_the_program_lacks_is_named_once(tmp_path, binding):
    names = ["MPI_Init", "MPI_Barrier", "MPIX_Alien", "MPI_Finalize"]
    rich = library(tmp_path / "libmpich.so.12", "".join(f"void {name}(void) {{}}" for name in names))
    main = "int main(int count, char** words) { choice = count > 1; work(); }"
    needy = built(tmp_path / "needy", ALIEN + main, rich, f"-Wl,-z,{binding}", *header_flags("mpich"))
    assert mpirun(3, needy, "call it", status=127).stderr.count("MPIX_Alien") == 1
    mpirun(3, needy, status=0 if binding == "lazy" else 127)


@pytest.mark.parametrize("hashes", ["gnu", "sysv"])
def test_symbol_that_a_plugin_lacks_is_named(tmp_path, host, hashes):
    plugin = library(tmp_path / "plugin.so", ALIEN, f"-Wl,--hash-style={hashes}",
                     compiler=program("mpicc.mpich"))
    assert_refused([host, f"local={plugin}"], "plugin.so needs MPIX_Alien")


def test_plugin_may_import_a_lacking_symbol_weakly(tmp_path, host):
    weak = ALIEN.replace("int MPIX", "__attribute__((weak)) int MPIX")
    plugin = library(tmp_path / "plugin.so", weak, compiler=program("mpicc.mpich"))
    assert mpirun(3, host, f"local={plugin}").stdout == ""


def test_statically_linked_mpich_is_refused_even_stripped(tmp_path):
    needs = re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", original("mpich")).stdout)
    static = built(tmp_path / "static", MAIN, PLUGIN, *header_flags("mpich"), system_library("libmpich.a"),
                   "-fno-lto", *map(system_library, needs))
    for _ in "whole", "stripped":
        assert_refused([static], "statically")
        assert_refused([*IN_A_SCRIPT, static], "statically")
        run("strip", static)


def test_mpi_in_a_program_without_a_loader_is_refused(tmp_path):
    static = built(tmp_path / "static", WORK + AN_MPI + MAIN, "-static")
    assert_refused([static], "statically")
    assert_refused([static], "statically", launcher=(HAWSER, "run"))


def test_serial_build_runs_only_as_one_rank(tmp_path):
    serial = built(tmp_path / "serial", WORK + "int MPI_Init(void) { return 0; }" + MAIN)
    assert_refused([serial], "serial build", "--no-redirect")
    assert mpirun(1, serial).stdout == "ran\n"


def test_setgid_program_would_escape_the_redirect(tmp_path):
    if os.geteuid() != 0:
        missing("giving a file away needs root")
    escaping = built(tmp_path / "escaping", MAIN, PLUGIN, compiler=program("mpicc.mpich"))
    os.chown(escaping, -1, 54321)
    escaping.chmod(0o2755)
    assert_refused([escaping], "setgid")


def test_stripped_mpirun_does_not_take_itself_for_an_mpi(tmp_path):
    shutil.copy(MPIRUN, tmp_path)
    run("strip", tmp_path / "mpirun")
    with open(tmp_path / "mpirun", "ab") as file:
        file.write(bytes(1 << 20))
    assert "Hawser" in mpirun(1, tmp_path / "mpirun", "--version").stdout


def test_damaged_library_is_read_with_care(tmp_path, host):
    """It is read for its soname, which is never found; then the loader turns it down for its version."""
    whole = bytearray(library(tmp_path / "libmpi.so", "").read_bytes())
    whole[6] = 0  # EI_VERSION
    seeded = random.Random(1)
    names = []
    for number in range(300):
        damaged = whole[:seeded.choice([len(whole), len(whole), seeded.randrange(len(whole))])]
        for _ in range(40):
            place = seeded.choice([seeded.randrange(7, 600), seeded.randrange(7, len(whole))])
            damaged[place:place + 1] = [seeded.choice([0, 255, seeded.randrange(256)])]
        names.append(tmp_path / f"libmpi.so.{100 + number}")
        names[-1].write_bytes(damaged)
    assert lines(mpirun(1, host, *(f"local={name}" for name in names))) == ["going on without it"] * 300
