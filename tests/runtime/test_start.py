"""What a command imports, and what a second process compiles for a first run."""

import subprocess
import sys

import mgraph
from mgraph._runtime import ahead
from mgraph._runtime.compiler import IS_KNOWN
from mgraph._runtime.threads import threads
from mgraph.search import rehearsal

HEAVY = (
    "causallearn jinja2 joblib matplotlib networkx numba.np.linalg numpy.f2py numpy.testing "
    "rich.console scipy.interpolate scipy.linalg scipy.ndimage scipy.optimize scipy.sparse "
    "scipy.spatial scipy.stats sklearn"
)
COMMANDS = """
import sys
from mgraph.cli import main
for options in (["--no-progress"], ["--no-progress", "--search", "pc", "--max-depth", "1"]):
    sys.argv = ["mgraph", "discover", "--example", "nhefs", *options]
    try:
        main()
    except SystemExit as end:
        assert not end.code
print(*sys.modules, file=sys.stderr)
"""


def test_a_plain_command_imports_no_heavy_library():

    def imported():
        done = subprocess.run([sys.executable, "-c", COMMANDS], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stderr

    if "Compiling" in (names := imported()):  # The compiler has imports of its own.
        names = imported()
    # Numba itself imports some of SciPy, as an old scipy.special does. An old typer imports rich.
    line = [sys.executable, "-c", "import sys, scipy.special, typer; print(*sys.modules)"]
    theirs = subprocess.check_output(line, text=True).split()
    excused = {name for name in theirs if name.startswith(("scipy", "rich"))}
    excused |= set() if IS_KNOWN else {"numba.np.linalg", "scipy.linalg", "scipy.sparse"}
    assert not ({*names.split()} - excused) & {*HEAVY.split()}


def test_the_rehearsal_has_the_types_of_a_real_search():
    mgraph.discover(mgraph.simulate(6, 1000).data)
    compiled = [set(kernel.signatures) for kernel in rehearsal.KERNELS]
    rehearsal.rehearse()
    assert all(compiled)
    assert [set(kernel.signatures) for kernel in rehearsal.KERNELS] == compiled


def test_a_second_process_fills_the_cache_and_its_failure_does_no_harm(tmp_path, monkeypatch):
    (tmp_path / "rehearsed.py").write_text(
        "import mgraph\n"
        "@mgraph.kernel\ndef double(x):\n    return 2 * x\n"
        "@mgraph.kernel\ndef triple(x):\n    return 3 * x\n"
        "def rehearse():\n    double(1)\n    raise ValueError\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    from rehearsed import double, rehearse, triple

    with threads(2), ahead.compiling_ahead(rehearse, [double, triple]):
        assert (double(2), triple(2)) == (4, 6)
    assert double.stats.cache_hits
    assert not triple.stats.cache_hits
