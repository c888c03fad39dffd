import re
import subprocess
import sys
from pathlib import Path

import pytest

import assent_sdk

ROOT = Path(__file__).parents[2]
EXAMPLES = sorted((ROOT / "examples/python").glob("*.py"))


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_example_runs_with_no_key(example, tmp_path):
    done = subprocess.run([sys.executable, "-W", "error", example], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert list(tmp_path.iterdir()) == []


def test_the_manual_links_every_example_and_quotes_its_programs_verbatim():
    manual = (ROOT / "docs/python.md").read_text()
    assert [example.name for example in EXAMPLES if f"examples/python/{example.name}" not in manual] == []
    programs = [code for code in re.findall(r"```python\n(.*?)```", manual, re.DOTALL) if "asyncio.run" in code]
    assert programs
    assert set(programs) <= {example.read_text() for example in EXAMPLES}


def test_the_module_runs_the_command_and_their_versions_agree():
    done = subprocess.run([sys.executable, "-m", "assent_sdk", "--version"], capture_output=True, text=True)
    assert done.stdout.strip() == assent_sdk.__version__
