"""`samehere reproduce` and `verify` with the real pytest."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest

from bot.local.command_lines import recognise
from bot.local.runners import RUNNERS
from bot.messages.flake_commands import WHOLE_SUITE
from tests.harness.logs import TEST, passing_log
from tests.local.projects import PYTEST
from tests.local.reproducing.projects import Folder
from tests.local.test_processes import has_ended

VICTIM, POLLUTER = "test_report.py::test_uses_metres", "test_zones.py::test_in_feet"
POLLUTED = {
    "units.py": "UNIT = ['m']",
    "test_report.py": "from units import UNIT\ndef test_uses_metres(): assert UNIT == ['m']",
    "test_zones.py": "from units import UNIT\ndef test_in_feet(): UNIT[0] = 'ft'\ndef test_other(): pass",
}
LOG = """\
=================================== FAILURES ===================================
__________________________________ test_norm ___________________________________
E       {error}
----------------------------- Captured stdout call -----------------------------
Use SHOP_SEED=1046236735;touch${{IFS}}owned or BASH_ENV=./evil to reproduce.
=========================== short test summary info ============================
FAILED test_ops.py::test_norm - {error}
============================== 1 failed in 0.10s ===============================
"""
SEEDED = {"test_ops.py": "import os\ndef test_norm(): assert os.environ.get('SHOP_SEED') != '1046236735'"}


async def test_a_polluter_is_named_and_only_a_real_fix_is_verified(world):
    project = Folder(world, POLLUTED)

    result = await project.samehere("reproduce", "--test", "test_uses_metres", "--", *PYTEST)

    *_, summary, command = result.stdout.splitlines()
    assert result.returncode == 0
    assert summary == f"test_uses_metres passes alone, and fails after {POLLUTER} (3 of 3)."
    assert command.endswith(f"-m pytest {POLLUTER} {VICTIM}")
    assert project.files() == POLLUTED
    assert "still fails" in (await project.samehere("verify")).stdout

    project.write({"test_report.py": "import pytest\ndef test_uses_metres(): pytest.skip()"})
    skipped = await project.samehere("verify")
    assert skipped.returncode == 1
    assert "it was skipped" in skipped.stdout

    project.write({"test_report.py": "def test_uses_metres(): pass"})
    fixed = await project.samehere("verify", "metres")
    assert fixed.returncode == 0
    assert "passed 5 times in a row" in fixed.stdout


async def test_what_a_test_does_to_the_projects_files_is_a_cause_and_is_undone(world):
    files = {
        "data/unit.txt": "m",
        "old/kept.txt": "kept",
        "test_report.py": "def test_uses_metres(): assert open('data/unit.txt').read() == 'm'",
        "test_zones.py": "import os, pathlib, shutil\ndef test_in_feet():\n"
        "    pathlib.Path('data/unit.txt').write_text('ft')\n"
        "    os.makedirs('new/deep'); shutil.copy('old/kept.txt', 'new/deep'); shutil.rmtree('old')\n"
        "    os.rename('data', 'moved'); os.symlink('moved', 'data')",
    }
    project = Folder(world, files)

    found = await project.reproduce("--test", VICTIM, "--", *PYTEST, "--junitxml=report.xml")

    assert found["culprits"] == [POLLUTER]
    assert project.files() == files


async def test_nothing_is_left_in_the_project_when_it_is_run_from_a_subfolder(world):
    files = {"pytest.ini": "[pytest]", "tests/test_log.py": "def test_log(): open('../log', 'x').close()"}
    project = Folder(world, files)
    project.start_in = project.root / "tests"

    found = await project.reproduce("--test", "test_log.py::test_log", "--", *PYTEST)

    assert found["test"] == "tests/test_log.py::test_log"
    assert found["cause"] == "repeat"
    assert project.files() == files


async def test_a_second_run_fails_with_workers_and_retries_in_the_configuration(world):
    test = "test_cart.py::TestCart::test_add"
    source = "CART = []\nclass TestCart:\n    def test_add(self):\n        CART.append(1)\n        assert CART == [1]"
    options = "[pytest]\naddopts = -p xdist -p rerunfailures -n 2 --reruns 2 -x"
    project = Folder(world, {"test_cart.py": source, "pytest.ini": options})

    found = await project.reproduce("--test", test, "--", *PYTEST)

    assert found["cause"] == "repeat"
    assert "1 failed, 1 passed" in project.shell(found["command"]).stdout


async def test_a_random_seed_is_set_by_a_line_that_needs_nothing_else(world):
    project = Folder(world, {"test_dice.py": "import random\ndef test_roll(): assert random.randrange(20)"})

    found = await project.reproduce("--test", "test_dice.py::test_roll", "--", *PYTEST)

    assert found["cause"] == "seed"
    assert "1 failed" in project.shell(found["command"]).stdout
    assert not list(project.temporary.iterdir())


async def test_a_failure_with_another_kind_of_error_does_not_count(world):
    project = Folder(world, {"test_ops.py": "def test_norm(): assert 0", "ci.log": LOG.format(error="KeyError: 'a'")})

    found = await project.reproduce("--log", "ci.log", "--budget", 4, "--", *PYTEST)

    assert not found["reproduced"]
    assert found["failed"] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--test", "test_gone", "--", *PYTEST], "no test test_gone"),
        (["--test", "test_a", "--", "make", "test"], "has to start pytest"),
        (["--test", "test_a"], "Name the command"),
        (["--", "pytest"], "Name the flake"),
        (["--log", "gone.log", "--", "pytest"], "Cannot read gone.log"),
        (["--log", "units.py", "--", "pytest"], "shows no failed test"),
        (["--budget", "nan", "--test", "test_a", "--", "pytest"], "--budget takes"),
        (["999", "--", "pytest"], "has no issue #999"),
    ],
)
async def test_a_mistake_is_named(world, arguments, message):
    result = await Folder(world, POLLUTED).samehere("reproduce", *arguments)
    assert result.returncode == 2
    assert message in result.stderr


async def test_verify_needs_a_finding(world):
    result = await Folder(world, POLLUTED).samehere("verify")
    assert result.returncode == 2
    assert "Run samehere reproduce first" in result.stderr


@pytest.mark.parametrize("ending", ["budget", signal.SIGINT])
def test_a_test_that_hangs_in_a_fork_leaves_no_process_and_no_file(tmp_path, ending):
    (project := tmp_path / "project").mkdir()
    (temporary := tmp_path / "tmp").mkdir()
    (project / "test_hang.py").write_text(
        "import os, subprocess\nFIRST = os.getpid()\ndef test_hang():\n    if os.getpid() != FIRST:\n"
        "        open('left', 'w').close(); child = subprocess.Popen(['sleep', '600'])\n"
        "        print(os.getpid(), child.pid, file=open('../pids', 'w'), flush=True); child.wait()"
    )
    budget = "600" if ending != "budget" else "5"
    words = [
        sys.executable,
        "-m",
        "bot",
        "reproduce",
        "--json",
        "--budget",
        budget,
        "--test",
        "test_hang",
        "--",
        *PYTEST,
    ]
    env = {**os.environ, "TMPDIR": str(temporary), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    heed = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731 (a background job inherits SIG_IGN)
    with subprocess.Popen(words, cwd=project, env=env, stdout=subprocess.PIPE, preexec_fn=heed) as process:
        pids = tmp_path / "pids"
        while ending != "budget" and process.poll() is None and not (pids.exists() and pids.read_text()):
            time.sleep(0.05)
        if ending != "budget":
            process.send_signal(ending)
        answer = json.loads(process.communicate(timeout=60)[0])

    assert process.returncode == 1
    assert not answer["reproduced"]
    assert all(map(has_ended, map(int, pids.read_text().split() if pids.exists() else [])))
    assert [path.name for path in project.iterdir()] == ["test_hang.py"]
    assert not list(temporary.iterdir())


async def test_the_command_in_the_bots_own_issue_works_without_a_token_and_takes_only_its_seed(world):
    await world.start()
    world.job(LOG.format(error="AssertionError")).rerun(
        passing_log().replace(TEST, "test_ops.py::test_norm"), "success"
    )
    await world.settle()
    (issue,) = world.opened

    found = await Folder(world, SEEDED).reproduce(issue.number, "--", *PYTEST)

    assert f"`samehere reproduce {issue.number} -- pytest`" in issue.body
    assert "SHOP_SEED=1046236735 " in found["command"]
    assert "owned" not in found["command"]
    assert "evil" not in found["command"]


def test_the_bot_offers_the_command_for_each_runner_that_it_knows():
    offered = {runner: recognise(command.split()).runner.name for runner, command in WHOLE_SUITE.items()}
    assert offered == {runner.name: runner.name for runner in RUNNERS}
