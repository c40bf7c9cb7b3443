"""The `isolated` mark: the test runs in network and process namespaces of its own, with no route out."""

import functools
import os
import shutil
import subprocess
import sys

import pytest

UNSHARE = ["unshare", "--net", "--uts", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child"]
ISOLATED = [*UNSHARE, "sh", "-c", 'ip link set lo up && hostname localhost && "$@"; exit $?', "sh"]
INSIDE = "THALI_TEST_IS_ISOLATED"


def pytest_configure(config):
    config.addinivalue_line("markers", "isolated(*programs): runs in namespaces of its own, and needs these programs")


@functools.cache
def can_isolate():
    return shutil.which("unshare") and subprocess.run([*ISOLATED, "true"], capture_output=True).returncode == 0


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    mark = pyfuncitem.get_closest_marker("isolated")
    if mark is None or INSIDE in os.environ:
        return None
    if missing := [program for program in mark.args if not shutil.which(program)]:
        pytest.skip(f"needs {', '.join(missing)}")
    if not can_isolate():
        pytest.skip("needs a network namespace: root, unshare and ip")
    command = [*ISOLATED, sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", pyfuncitem.nodeid]
    command += [f"--basetemp={pyfuncitem.funcargs['tmp_path'] / 'in'}"]
    options = {"cwd": pyfuncitem.config.rootpath, "env": os.environ | {INSIDE: "1"}}
    done = subprocess.run(command, capture_output=True, text=True, **options)
    if done.returncode or "1 passed" not in done.stdout:
        pytest.fail(done.stdout + done.stderr, pytrace=False)
    return True


def pytest_make_parametrize_id(val, argname):
    """Packed files hold a time stamp, and parallel workers must agree on the tests' names."""
    return argname if isinstance(val, bytes) else None
