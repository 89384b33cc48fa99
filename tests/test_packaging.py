"""The wheel holds what an installed package needs."""

import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder


def test_the_wheel_holds_the_type_marker_the_exports_and_the_templates(tmp_path):
    builder = WheelBuilder(str(Path(__file__).parent.parent))
    (wheel,) = builder.build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        names = set(archive.namelist())
    assert {"mgraph/py.typed", "mgraph/__init__.pyi", "mgraph_datasets/nhefs.csv"} <= names
    assert any(name.endswith("report.html") for name in names)
