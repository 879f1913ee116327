"""The ROS package: what it declares, and how its programs fail."""

import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

ROOT = Path(__file__).parents[1]
NOT_FROM_ROS = {"cv2", "numpy", "scipy", "torch", "yaml", "sphere_rpn_core", "sphere_rpn_ros", *sys.stdlib_module_names}


def test_package_xml_names_all_that_the_nodes_the_launch_files_and_the_examples_use():
    manifest = ElementTree.parse(ROOT / "package.xml").getroot()
    declared = {entry.text for entry in manifest if entry.tag in ("depend", "exec_depend")}
    files = [path for folder in ("launch", "examples", "sphere_rpn_ros") for path in (ROOT / folder).glob("*.py")]
    source = "".join(path.read_text() for path in files)
    used = re.findall(r'^\s*(?:from (\w+)[\w.]* import |import (\w+)$)|package="(\w+)"', source, re.MULTILINE)
    assert {"".join(names) for names in used} - NOT_FROM_ROS <= declared


def test_launch_files_need_none_of_the_virtual_environments_libraries():
    """`ros2 launch` runs them on the system's Python."""
    source = "".join(path.read_text() for path in (ROOT / "launch").glob("*.py"))
    imports = re.findall(r"^from sphere_rpn_\S+ import .*", source, re.MULTILINE)
    assert imports
    subprocess.run([sys.executable, "-E", "-S", "-c", "\n".join(imports)], cwd=ROOT, check=True)


@pytest.mark.parametrize(
    ("library", "status", "report"),
    [
        ("import no_such_module", 2, "lacks no_such_module."),
        ("import sys\nsys.types", 2, "library.py, line 2, failed to load: AttributeError: module 'sys' has no"),
        ("try: open('/no/libcuda.so')\nexcept OSError as error: raise ImportError('vague') from error", 2, "libcuda"),
        ("def work(): raise KeyError('a fault at work')", 1, "Traceback"),
    ],
)
def test_a_program_reports_a_failed_import_once_with_its_cause(library, status, report, tmp_path):
    (tmp_path / "library.py").write_text(library)
    (tmp_path / "node.py").write_text("def main():\n    import library\n    library.work()")
    (tmp_path / "program").write_text((ROOT / "bin" / "program.in").read_text().replace("@module@", "node"))
    ran = subprocess.run([sys.executable, "-S", tmp_path / "program"], capture_output=True, text=True)
    assert ran.returncode == status
    assert report in ran.stderr.splitlines()[0]
    assert status == 1 or len(ran.stderr.splitlines()) == 1
