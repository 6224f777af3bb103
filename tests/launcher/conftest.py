from pathlib import Path

import pytest
from launching import PLUGIN, original
from support import BUILD, MPICC, compiled, program


@pytest.fixture(scope="session")
def actor(tmp_path_factory):
    return compiled(Path(__file__).with_name("actor.c"), tmp_path_factory.mktemp("actor"))


@pytest.fixture(scope="session")
def host(tmp_path_factory):
    return compiled(PLUGIN.with_name("host.c"), tmp_path_factory.mktemp("host"), "-ldl", compiler="cc")


@pytest.fixture(scope="session")
def plugins(tmp_path_factory):
    """By face. Each is bound at once, and has an RPATH to its original."""
    def build(face):
        compiler = MPICC if face == "standard" else program(f"mpicc.{face}")
        path = BUILD / "lib" if face == "standard" else original(face).parent
        return compiled(PLUGIN, tmp_path_factory.mktemp(face), "-shared", "-fPIC",
                        f"-Wl,-z,now,--disable-new-dtags,-rpath,{path}", compiler=compiler)
    return {face: build(face) for face in ["standard", "mpich", "openmpi"]}
