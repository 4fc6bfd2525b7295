"""Somebody's URDF or xacro file, made into one that PyBullet simulates as ROS tools would."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from bagpilot.errors import BagpilotError

MAX_BYTES = 16_000_000
_XACRO = "xacro}"  # how each of its namespaces ends, in a parsed tag
_FRAME = (
    '<inertial><mass value="{}"/>'
    '<inertia ixx="1e-9" iyy="1e-9" izz="1e-9" ixy="0" ixz="0" iyz="0"/></inertial>'
)


def is_description(path: Path) -> bool:
    return path.suffix.lower() in (".urdf", ".xacro", ".xml")


def movable_joints(robot: Element) -> dict[str, str]:
    """The type of each joint that has one position."""
    kinds = {str(joint.get("name")): str(joint.get("type")) for joint in robot.findall("joint")}
    return {n: kind for n, kind in kinds.items() if kind in ("revolute", "continuous", "prismatic")}


def read_description(path: Path) -> Element:
    """The `robot` element, with macros expanded."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise BagpilotError(f"{path} is too large: a URDF may have at most {MAX_BYTES} bytes")
        robot = ElementTree.parse(path).getroot()
    except OSError as error:
        raise BagpilotError(f"cannot read {path}: {error.strerror}") from None
    except (ElementTree.ParseError, LookupError) as error:
        raise BagpilotError(f"{path} is not a URDF, since it is not valid XML: {error}") from None
    if ".xacro" in path.suffixes or any(_XACRO in element.tag for element in robot.iter()):
        robot = _expand(path)
    if robot.tag != "robot" or robot.find("link") is None:
        raise BagpilotError(f"{path} is not a whole URDF: it needs a <robot> with a <link> in it")
    robot.attrib.setdefault("name", path.stem)
    return robot


@contextmanager
def loadable(path: Path, *, fixed_base: bool) -> Iterator[str]:
    """The name of a plain URDF file of that robot, which lasts as long as the context."""
    robot = read_description(path)
    children = {child.get("link") for child in robot.findall("joint/child")}
    for link in robot.findall("link"):
        # PyBullet would give a mere frame, such as a camera's, a kilogram.
        if link.find("inertial") is None:
            anchored = fixed_base and link.get("name") not in children
            link.append(ElementTree.fromstring(_FRAME.format(0 if anchored else 1e-6)))
        _find_meshes(link, path, need_collisions=not fixed_base)
    with TemporaryDirectory() as folder:
        plain = Path(folder) / "robot.urdf"
        ElementTree.ElementTree(robot).write(plain, encoding="utf-8")
        yield str(plain)


def package_folder(package: str, near: Path) -> Path | None:
    """A ROS package: around or beside the file `near`, or else in a sourced workspace."""
    prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
    parents = near.resolve().parents
    for folder in (
        *(parent for parent in parents if parent.name == package),
        *(parent / package for parent in parents[:3]),
        *(Path(prefix) / "share" / package for prefix in prefixes),
    ):
        if folder.is_dir():
            return folder
    return None


def _expand(path: Path) -> Element:
    from unittest.mock import patch

    import xacro
    from xacro import substitution_args

    def find(package: str) -> str:
        # Most uses name a plug-in's settings, which do not matter here.
        return str(package_folder(package, path) or f"/package {package} is not installed")

    try:
        # xacro has no other way in for this, and its own search needs ROS.
        with patch.object(substitution_args, "_eval_find", find):
            return ElementTree.fromstring(xacro.process_file(str(path.resolve())).toxml())
    except Exception as error:  # a macro's expression can raise anything
        raise BagpilotError(
            f"xacro cannot expand {path}: {' '.join(str(error).split()):.300}. Source its "
            "workspace, or expand it first, with its arguments: xacro FILE > robot.urdf"
        ) from None


def _find_meshes(link: Element, path: Path, need_collisions: bool) -> None:
    """Make each mesh's name absolute. One that is only drawn may be missing."""
    for shape in (*link.findall("visual"), *link.findall("collision")):
        if (mesh := shape.find("geometry/mesh")) is None:
            continue
        name = mesh.get("filename", "")
        scheme, _, rest = name.rpartition("://")
        found = path.parent / rest
        if scheme in ("package", "model"):
            package, _, inside = rest.partition("/")
            found = (package_folder(package, path) or path.parent.resolve().parent) / inside
        if found.is_file() and found.suffix.lower() in (".stl", ".obj", ".dae"):
            mesh.set("filename", str(found.resolve()))
        elif shape.tag == "collision" and need_collisions:
            raise BagpilotError(
                f"{path}: link '{link.get('name')}' collides as {name}, which is no STL, OBJ or "
                "DAE file that can be found: source its workspace, or give a path from the URDF"
            )
        else:
            link.remove(shape)
