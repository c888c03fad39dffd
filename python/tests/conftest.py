import os
import re
from contextlib import ExitStack

import pytest

from assent_sdk.testing import scripted_model
from support import Stage, engines

KEPT = re.compile("PATH|LANG|TERM|TMPDIR|CI|PYTHONPATH|PYTEST_.*|ASSENT_CLI_PATH")


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(autouse=True)
def _isolated(monkeypatch, tmp_path):
    """No test sees this machine's keys, proxies or state, and none leaves an engine behind."""
    for name in list(os.environ):
        if not KEPT.fullmatch(name):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("ASSENT_HOME", str(tmp_path / "state"))
    yield
    assert engines() == []


@pytest.fixture
def stage(tmp_path):
    """Gives a scripted model and the options that use it, in a workspace that holds a.txt."""
    cwd = tmp_path.resolve() / "workspace"
    cwd.mkdir()
    (cwd / "a.txt").write_text("alpha\n")
    with ExitStack() as stack:
        yield lambda script, **options: Stage(cwd, stack.enter_context(scripted_model(script)), options)
