import pytest
from launching import RANK, assert_one_line, built, lines
from support import BUILD, MPIRUN, mpirun, run


@pytest.mark.parametrize("flags", ["-n 3", "-np 3", "--np=3", "--oversubscribe --allow-run-as-root -n 3 --"])
def test_starts_that_many_ranks_in_silence(flags):
    result = run(BUILD / "bin/mpiexec", *flags.split(), "sh", "-c", f"echo {RANK}/$HAWSER_JOB_SIZE")
    assert (lines(result), result.stderr) == (["0/3", "1/3", "2/3"], "")


def test_arguments_arrive_as_typed():
    words = ["-n", "", "a b", "$HOME", "'\"*", "--help", "a:b"]
    assert mpirun(1, "printf", "<%s>", *words).stdout == "".join(f"<{word}>" for word in words)


def test_each_program_has_its_own_ranks_variables_and_directory(tmp_path):
    show = ["sh", "-c", f"echo {RANK} $A $B $C $D $(pwd -P)"]
    result = run(MPIRUN, "-x", "A=1=1", "-x", "D", "-n", 2, "-env", "C", "mine", "-wdir", "/", *show, ":",
                 "-genv", "B", "2", "-genv", "C=all", *show, env={"D": "4"}, cwd=tmp_path)
    assert lines(result) == ["0 1=1 2 mine 4 /", "1 1=1 2 mine 4 /", f"2 1=1 2 all 4 {tmp_path}"]


def test_set_overrides_the_environment():
    result = mpirun(1, "--set", "eager_limit=4K", "printenv", "HAWSER_EAGER_LIMIT",
                    env={"HAWSER_EAGER_LIMIT": "bad"})
    assert result.stdout == "4K\n"


def test_help_and_version():
    assert "--bind-to" in run(MPIRUN, "--help").stdout
    assert run(MPIRUN, "--version").stdout.startswith("mpirun (Hawser) ")


@pytest.mark.parametrize("words, complaint", [
    ("", "no program"),
    ("-n 2", "no program"),
    ("-n", "-n needs COUNT"),
    ("-n 0 echo", "not '0'"),
    ("-n 2x echo", "not '2x'"),
    ("-n 99999999999999999999 echo", "from 1 to"),
    ("-n 4000 echo : -n 1048576 echo", "at most"),
    ("--frobnicate echo", "unknown option '--frobnicate'"),
    ("--tag-ouptut echo", "did you mean '--tag-output'"),
    ("--tag-output=1 echo", "takes no value"),
    ("- echo", "unknown option"),
    ("echo :", "':' needs a program"),
    (": echo", "':' needs a program"),
    ("--bind-to desk echo", "not 'desk'"),
    ("--timeout soon echo", "not 'soon'"),
    ("--timeout nan echo", "not 'nan'"),
    ("-genv A", "name and its value"),
    ("-x =1 echo", "name and its value"),
    ("--set stats echo", "name=value"),
    ("--set stat=1 echo", "did you mean 'stats'"),
    ("--set eager_limit=lots echo", "is 'lots'"),
    ("echo : -env HAWSER_STATS maybe echo", "is 'maybe'"),
    ("echo : -env HAWSER_COLLECTIVES bcast:binomial echo", "collectives must be the same"),
    ("-n 4097 echo", "4096"),
])
def test_bad_command_line_gets_one_line(words, complaint):
    result = run(MPIRUN, *words.split(), status=2)
    assert result.stdout == ""
    assert_one_line(result.stderr, complaint)


def test_bad_variable_is_refused_before_anything_starts():
    result = mpirun(4, "echo", env={"HAWSER_EAGER_LIMIT": "-1"}, status=2)
    assert result.stdout == ""
    assert_one_line(result.stderr, "HAWSER_EAGER_LIMIT")


@pytest.mark.parametrize("words, status, complaint", [
    ("no-such-program", 127, "'no-such-program': no such program"),
    ("echo : ./absent", 127, "'./absent': no such program"),
    ("./text", 126, "not executable"),
    ("/", 126, "a directory"),
    ("./garbage", 126, "Exec format error"),
    ("./orphaned", 126, "interpreter is missing"),
    ("-wdir absent echo", 1, "cannot work in 'absent'"),
    ("-wdir text echo", 1, "cannot work in 'text'"),
])
def test_program_that_cannot_run_gets_one_line(tmp_path, words, status, complaint):
    for name, text, mode in [("text", "", 0o644), ("garbage", "\0\1", 0o755),
                             ("orphaned", "#!/absent\n", 0o755)]:
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(mode)
    result = mpirun(4, *words.split(), cwd=tmp_path, status=status)
    assert result.stdout == ""
    assert_one_line(result.stderr, complaint)


@pytest.mark.parametrize("words", ["hello", "-wdir / ./hello", "-wdir .. hello"])
def test_program_is_found_in_the_current_directory(tmp_path, words):
    built(tmp_path / "hello", '#include <stdio.h>\nint main(void) { puts("hello"); }')
    assert mpirun(1, *words.split(), cwd=tmp_path).stdout == "hello\n"


def test_script_without_a_first_line_runs_in_sh(tmp_path):
    (tmp_path / "script").write_text('echo "$1"\n')
    (tmp_path / "script").chmod(0o755)
    assert mpirun(1, tmp_path / "script", "a b").stdout == "a b\n"
