"""Somebody's URDF or xacro file, made into one that PyBullet simulates as ROS tools would."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from bagpilot.errors import BagpilotError, unknown
from bagpilot.worlds.packages import Packages

MAX_BYTES = 16_000_000
_XACRO = "xacro}"  # how each of its namespaces ends, in a parsed tag
_FRAME = (
    '<inertial><mass value="{}"/>'
    '<inertia ixx="1e-9" iyy="1e-9" izz="1e-9" ixy="0" ixz="0" iyz="0"/></inertial>'
)
_HOW_TO_GIVE = "as NAME:=VALUE after `bagpilot init`, or under world.arguments"


class _Arguments(dict[str, str]):
    """xacro's arguments. It adds each default itself, after asking whether the name is here."""

    def __init__(self, given: Mapping[str, str]) -> None:
        super().__init__(given)
        self.used: dict[object, None] = {}

    def __contains__(self, name: object) -> bool:
        self.used[name] = None
        return super().__contains__(name)

    def __getitem__(self, name: str) -> str:
        self.used[name] = None
        return super().__getitem__(name)


def is_description(path: Path) -> bool:
    return path.suffix.lower() in (".urdf", ".xacro", ".xml")


def movable_joints(robot: Element) -> dict[str, str]:
    """The type of each joint that has one position."""
    kinds = {str(joint.get("name")): str(joint.get("type")) for joint in robot.findall("joint")}
    return {n: kind for n, kind in kinds.items() if kind in ("revolute", "continuous", "prismatic")}


def link_tree(robot: Element) -> dict[str, tuple[str, str]]:
    """Each joint's parent link and child link."""
    return {
        str(joint.get("name")): (str(parent.get("link")), str(child.get("link")))
        for joint in robot.findall("joint")
        for parent in joint.findall("parent")
        for child in joint.findall("child")
    }


def number(element: Element | None, key: str, default: float) -> float:
    """An attribute of an element that may be absent."""
    if element is None or (text := element.get(key)) is None:
        return default
    try:
        return float(text)
    except ValueError:
        raise BagpilotError(f'<{element.tag} {key}="{text:.40}"> is not a number') from None


def read_description(path: Path, arguments: Mapping[str, str] | None = None) -> Element:
    """The `robot` element, with macros expanded."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise BagpilotError(f"{path} is too large: a URDF may have at most {MAX_BYTES} bytes")
        robot = ElementTree.parse(path).getroot()
    except OSError as error:
        raise BagpilotError(f"cannot read {path}: {error.strerror}") from None
    except (ElementTree.ParseError, LookupError) as error:
        raise BagpilotError(f"{path} is not a URDF, since it is not valid XML: {error}") from None
    values = _Arguments(arguments or {})
    if ".xacro" in path.suffixes or any(_XACRO in element.tag for element in robot.iter()):
        robot = _expand(path, values)
    for name in values.keys() - values.used.keys():
        raise BagpilotError(f"{path}: {unknown('xacro argument', name, map(str, values.used))}")
    if robot.tag != "robot" or robot.find("link") is None:
        raise BagpilotError(f"{path} is not a whole URDF: it needs a <robot> with a <link> in it")
    robot.attrib.setdefault("name", path.stem)
    # Gazebo and Drake know this link without being told.
    if robot.find("joint/parent[@link='world']") is not None and (
        robot.find("link[@name='world']") is None
    ):
        robot.insert(0, Element("link", name="world"))
    _check_masses(robot, path, values)
    return robot


@contextmanager
def loadable(robot: Element, path: Path, *, fixed_base: bool) -> Iterator[str]:
    """The name of a file of that robot, which lasts as long as the context."""
    robot, packages = deepcopy(robot), Packages(path)
    children = {child for _, child in link_tree(robot).values()}
    for link in robot.findall("link"):
        # PyBullet would give a mere frame, such as a camera's, a kilogram.
        if not _mass(link):
            for inertial in link.findall("inertial"):
                link.remove(inertial)
            anchored = fixed_base and link.get("name") not in children
            link.append(ElementTree.fromstring(_FRAME.format(0 if anchored else 1e-6)))
        _find_meshes(link, path, packages, need_collisions=not fixed_base)
    with TemporaryDirectory() as folder:
        plain = Path(folder) / "robot.urdf"
        ElementTree.ElementTree(robot).write(plain, encoding="utf-8")
        yield str(plain)


def _mass(link: Element) -> float:
    return number(link.find("inertial/mass"), "value", 0.0)


def _expand(path: Path, arguments: _Arguments) -> Element:
    from unittest.mock import patch

    import xacro
    from xacro import substitution_args

    packages, absolute = Packages(path), xacro.abs_filename_spec

    def locate(name: str) -> str:
        return str(packages.in_source(Path(absolute(name))))

    def find(package: str) -> str:
        # Most uses name a plug-in's settings, which do not matter here.
        return str(packages.find(package) or f"/package {package} is not installed")

    try:
        # xacro has no other way in for this, and its own search needs ROS.
        with (
            patch.object(substitution_args, "_eval_find", find),
            patch.object(xacro, "abs_filename_spec", locate),
        ):
            document = xacro.process_file(str(path.resolve()), mappings=arguments)
            return ElementTree.fromstring(document.toxml())
    except Exception as error:  # a macro's expression can raise anything
        raise BagpilotError(
            f"xacro cannot expand {path}: {' '.join(str(error).split()):.300}. Source the "
            f"workspace of any package that it needs, and give its arguments {_HOW_TO_GIVE}"
        ) from None


def _check_masses(robot: Element, path: Path, arguments: Mapping[str, str]) -> None:
    """Refuse a joint whose links are said to weigh nothing. A mere frame has no <inertial>."""
    links, tree = {link.get("name"): link for link in robot.findall("link")}, link_tree(robot)
    parents = {child: parent for parent, child in tree.values()}

    def carriers(loads: list[str | None]) -> set[str | None]:
        """Those links, and all that they hang from."""
        found: set[str | None] = set()
        for link in loads:
            while link and link not in found:
                found.add(link)
                link = parents.get(link)
        return found

    heavy = carriers([name for name, link in links.items() if _mass(link)])
    stated = carriers([name for name, link in links.items() if link.find("inertial") is not None])
    virtual = {mimic.get("joint") for mimic in robot.findall("joint/mimic")}
    for joint in movable_joints(robot).keys() & tree.keys() - virtual:
        if tree[joint][1] in stated - heavy:
            listed = ", ".join(f"{name}:={value}" for name, value in arguments.items())
            advice = f"its arguments are {listed:.300}; give others {_HOW_TO_GIVE}"
            raise BagpilotError(
                f"{path}: the links that joint '{joint}' moves have a mass of 0: "
                + (advice if arguments else "give them their masses")
            )


def _find_meshes(link: Element, path: Path, packages: Packages, need_collisions: bool) -> None:
    """Make each mesh's name absolute. One that is only drawn may be missing."""
    for shape in (*link.findall("visual"), *link.findall("collision")):
        if (mesh := shape.find("geometry/mesh")) is None:
            continue
        name = mesh.get("filename", "")
        scheme, _, rest = name.rpartition("://")
        found = path.parent / rest
        if scheme in ("package", "model"):
            package, _, inside = rest.partition("/")
            folder = packages.find(package) or path.parent.resolve().parent
            found = packages.in_source(folder / inside)
        if found.is_file() and found.suffix.lower() in (".stl", ".obj", ".dae"):
            mesh.set("filename", str(found.resolve()))
        elif shape.tag == "collision" and need_collisions:
            raise BagpilotError(
                f"{path}: link '{link.get('name')}' collides as {name}, which is no STL, OBJ or "
                "DAE file that can be found: source its workspace, or give a path from the URDF"
            )
        else:
            link.remove(shape)
