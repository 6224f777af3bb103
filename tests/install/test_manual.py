"""Manual pages, shell completion and the sample settings."""
import os
import re
import shlex
import sys

import pytest

from support import ROOT, program, run

SETTINGS = re.findall(r'SettingRow\{\s*"(\w+)"', (ROOT / "src/base/settings.cpp").read_text())


def listed(*command):
    """The options and commands under --help."""
    return [name for names in re.findall(r"(?m)^  ((?:\S+, )*\S+)", run(*command, "--help").stdout)
            for name in names.split(", ")]


def commands(prefix):
    return [name for name in listed(prefix / "bin/hawser") if not name.startswith("-")]


def page(prefix, name):
    """Its text, which must format without a warning."""
    [source] = prefix.glob(f"share/man/*/{name}.[15]")
    done = run(program("groff"), "-man", "-ww", "-Tascii", "-P-cbou", source)
    assert not done.stderr
    return done.stdout


def words(text):
    return set(re.split(r"[\s,]+", text))


def test_every_program_has_a_page(prefix):
    for path in (prefix / "bin").iterdir():
        text = page(prefix, path.name)
        assert path.name in words(text.split("NAME")[1].split(" - ")[0])
        assert not re.search(r"(?m)^\s*[@|]|`|\]\(|\*\*", text), "Markdown is left in " + path.name


def test_pages_have_every_option_command_and_setting(prefix):
    assert set(listed(prefix / "bin/mpirun")) | {"--bind-to", "124"} <= words(page(prefix, "mpirun"))
    assert {"--showme:link", "MPICC_CC", "MPIFORT_FC"} <= words(page(prefix, "mpicc"))
    assert set(SETTINGS) <= words(page(prefix, "hawser.conf"))
    sections = dict(re.findall(r"(?ms)^   hawser (\w+)\n(.*?)(?=^ {0,3}\S)", page(prefix, "hawser")))
    assert list(sections) == commands(prefix)
    for command, text in sections.items():
        assert set(listed(prefix / "bin/hawser", command)) - {"-h", "--help"} <= words(text)


def write_manual(prefix, *options):
    return run(sys.executable, "-B", "-m", "manual", prefix, "1.0", "--md2man", "go-md2man", *options,
               cwd=ROOT / "packaging")


def test_cross_build_writes_what_needs_no_program(tmp_path):
    write_manual(tmp_path)
    assert (tmp_path / "share/hawser/hawser.conf").exists() and (tmp_path / "share/man/man1/mpicc.1").exists()
    assert not (tmp_path / "share/man/man1/mpirun.1").exists()


def test_docs_still_have_the_sections_that_pages_take(prefix, tmp_path):
    (tmp_path / "bin").symlink_to(prefix / "bin")
    assert not write_manual(tmp_path, "--ask-programs").stderr


def test_sample_has_every_setting_at_its_default(prefix):
    source = (ROOT / "src/base/settings.cpp").read_text()
    defaults = re.findall(r'SettingRow\{\s*"(\w+)",\s*&[\w:]+,\s*"([^"]*)"', source)
    sample = (prefix / "etc/hawser.conf").read_text()
    assert len(defaults) == len(SETTINGS)
    assert dict(re.findall(r"(?m)^#(\w+) = ?(.*)$", sample)) == dict(defaults)
    assert not re.search(r"(?m)^[^#\n]", sample)


def completed(shell, prefix, folder, lines):
    """Types each line and a tab into an interactive shell, and returns what the lines have become."""
    share = shlex.quote(str(prefix / "share"))
    start, setup = {
        "bash": ("bash --norc", f"source {share}/bash-completion/completions/hawser"),
        "zsh": ("zsh -f --emacs", f"fpath+=({share}/zsh/site-functions); autoload compinit; compinit -uD"),
    }[shell]
    program(shell)
    typed = "".join(f"{line}\t\x01echo >>lines \r" for line in lines)
    run(program("script"), "-qc", start, "/dev/null", input=f"{setup}\r{typed}exit\r", cwd=folder,
        env={"PATH": f"{prefix}/bin:{os.environ['PATH']}", "HOME": str(folder), "SHELL": "/bin/sh",
             "TERM": "xterm"})
    return (folder / "lines").read_text().splitlines()


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_completion(shell, prefix, tmp_path):
    (tmp_path / "my hosts").touch()
    (tmp_path / "my_folder").mkdir()
    (tmp_path / "my_file").touch()
    (tmp_path / "solver").touch(0o755)
    (tmp_path / "other").mkdir()
    (tmp_path / "other/mpirun").symlink_to(program("mpirun.mpich"))
    cases = {
        "mpirun --tag-": "mpirun --tag-output",
        "mpiexec -n 4 --bind-to hw": "mpiexec -n 4 --bind-to hwthread",
        "mpirun --map-by=no": "mpirun --map-by=node",
        "mpirun --set eager_b": "mpirun --set eager_budget=",
        "mpirun --hostfile my\\ h": "mpirun --hostfile my hosts",
        "mpirun -wdir my_f": "mpirun -wdir my_folder",
        "mpirun -n 2 ./sol": "mpirun -n 2 ./solver",
        "mpirun -env A 1 mpifor": "mpirun -env A 1 mpifort",
        "mpirun ./solver my_fi": "mpirun ./solver my_file",
        "mpirun ./solver --tag-": "mpirun ./solver --tag-",
        "mpirun ./solver : --tag-": "mpirun ./solver : --tag-output",
        "hawser expl": "hawser explain",
        "hawser explain --js": "hawser explain --json",
        "hawser explain link-f": "hawser explain link-failed",
        "other/mpirun --tag-": "other/mpirun --tag-",
    }
    assert [line.rstrip("/") for line in completed(shell, prefix, tmp_path, cases)] == list(cases.values())


@pytest.mark.parametrize("script", ["bash-completion/completions/hawser", "zsh/site-functions/_hawser"])
def test_completion_has_every_option_and_command(script, prefix):
    text = (prefix / "share" / script).read_text()
    hawser = prefix / "bin/hawser"
    for subject in [[prefix / "bin/mpirun"], [hawser], *([hawser, command] for command in commands(prefix))]:
        label = shlex.quote(" ".join([subject[0].name, *subject[1:]]))
        case = re.search(rf"(?ms)^ *{label}\)(.*?);;$", text)[1]
        assert set(listed(*subject)) <= set(re.findall(r"[\w-]+", case))
