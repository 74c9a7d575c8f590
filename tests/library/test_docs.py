import os
import re
import subprocess
import sys
from pathlib import Path

from tests.support.commands import isowatch, json_lines, write_lines
from tests.support.streams import events

DOCS = Path(__file__).parents[2] / "docs"


def test_the_examples_run():
    examples = re.findall(r"```python\n(.*?)```", (DOCS / "python.md").read_text(), re.DOTALL)
    assert len(examples) > 5
    exec("\n".join(examples), {})


def test_a_separate_package_adds_a_detector(rng, tmp_path):
    a, b = rng.normal(10, 1, (2, 1500))
    a[1200] = 100
    replay = ("replay", write_lines(tmp_path / "events.jsonl", events(a=a, b=b)), "--detectors", "mad")
    assert "There is no detector 'mad'" in isowatch(*replay, status=2).stderr

    offline = ("--quiet", "--no-index", "--no-deps", "--no-build-isolation")
    subprocess.run([sys.executable, "-m", "pip", "install", *offline, "-t", tmp_path, DOCS / "plugin"], check=True)
    paths = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    installed = os.environ | {"PYTHONPATH": paths}
    check = "from isowatch.checks import check_detector; check_detector('mad')"
    subprocess.run([sys.executable, "-c", check], env=installed, check=True)
    page = json_lines(isowatch(*replay, env=installed).stdout)[0]
    assert (page["source"]["offset"], [vote["name"] for vote in page["votes"]]) == (1200, ["mad"])

    (tmp_path / "isowatch_mad.py").write_text("import absent_package")
    assert "No module named 'absent_package'" in isowatch(*replay, env=installed, status=2).stderr
