import signal
import subprocess
import sys

import pytest

from sphere_rpn_core.util.files import atomic_write, refuse_to_overwrite

# The command line, with a command that stops halfway through its files.
HALFWAY = """
import sys, time
from sphere_rpn_core.cli import detect, main
from sphere_rpn_core.util.files import atomic_write, working_folder

def run(options):
    with atomic_write(options.out / "a.json") as partial, working_folder(options.out):
        partial.write_text("half")
        print(flush=True)
        for _ in range(600):  # a signal that comes just before a sleep is handled only after it
            time.sleep(0.1)

detect.run = run
sys.exit(main.main(["detect", "a.ply", "--out", sys.argv[1]]))
"""


@pytest.fixture
def halfway(tmp_path):
    with subprocess.Popen([sys.executable, "-c", HALFWAY, tmp_path], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process
        process.kill()


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP])
def test_a_stopped_run_leaves_nothing(halfway, tmp_path, stop):
    halfway.send_signal(stop)
    assert (halfway.wait(30), list(tmp_path.iterdir())) == (130, [])


def test_the_next_run_removes_what_a_killed_one_left_but_not_what_a_living_one_writes(halfway, tmp_path):
    with atomic_write(tmp_path / "b.json") as partial:
        partial.write_text("whole")
    (tmp_path / "b.json").unlink()
    assert len(list(tmp_path.iterdir())) == 2
    halfway.kill()
    halfway.wait()
    refuse_to_overwrite(tmp_path)
    assert list(tmp_path.iterdir()) == []
