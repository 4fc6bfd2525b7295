"""An ament_python package that pip installs too."""

import re
from pathlib import Path

from setuptools import find_packages, setup

HERE = Path(__file__).parent
SHARE = "share/bagpilot"
SETTINGS = "bagpilot.task.settings"
ROS_PACKAGES = [
    "std-msgs",
    "std-srvs",
    "sensor-msgs",
    "geometry-msgs",
    "nav-msgs",
    "diagnostic-msgs",
    "visualization-msgs",
]
ROS_VERSIONS = {"rclpy": "9.1.2", "messages": "5.5.1"}
ROBOT_NEEDS = re.findall(r"(?m)^\w.*", (HERE / "requirements-robot.txt").read_text())
TEST_NEEDS = ["pytest>=7", "pytest-timeout", "pytest-xdist", "hypothesis"]


def files(pattern: str) -> list[str]:
    return sorted(str(path.relative_to(HERE)) for path in HERE.glob(pattern) if path.is_file())


setup(
    name="bagpilot",
    version="0.1.0",
    description="Record a robot, learn a controller offline, run it on the same topics",
    license="Apache-2.0",
    python_requires=">=3.10",
    package_dir={"": "src"},
    packages=find_packages(str(HERE / "src")),
    package_data={"bagpilot": ["py.typed", "*.pyi", "report/*.html", "report/*.css"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/bagpilot"]),
        (SHARE, ["package.xml", "requirements-robot.txt"]),
        (f"{SHARE}/hook", files("hook/*")),
        (f"{SHARE}/launch", files("launch/*.launch.py")),
        (f"{SHARE}/config", files("config/*")),
        (f"{SHARE}/examples", files("examples/*")),
        (f"{SHARE}/maps", files("maps/*")),
        (f"{SHARE}/urdf", files("urdf/*")),
    ],
    # The lower bounds are what ROS 2 Humble's Ubuntu ships, so that nothing there is upgraded.
    install_requires=[
        *ROBOT_NEEDS,
        "scipy>=1.8",
        "matplotlib>=3.5",
        "pillow>=9.0",
        "pybullet>=3.2.6",
        "rosbags>=0.11",
        "mcap>=1.6",
        "jinja2>=3.0",
        "python-dateutil>=2.8",
        "xacro>=2.1",
        "zstandard>=0.19",
        "lz4>=4",
        "joblib>=1.4",
        "threadpoolctl>=3.1",
        "numba>=0.57,!=0.58.0",  # that one installs on NumPy 1.21, and then refuses it
    ],
    extras_require={
        "ros": [
            f"ros-rclpy[fastrtps]=={ROS_VERSIONS['rclpy']}",
            *(f"ros-{name}=={ROS_VERSIONS['messages']}" for name in ROS_PACKAGES),
        ],
        "gym": ["gymnasium>=1.0"],
        "onnx": ["onnx>=1.14"],
        "cluster": ["dask[distributed]>=2023.1"],
        "textbook": [],  # a documented extra, whose Numba every installation now has
        "test": TEST_NEEDS,  # by which colcon knows to run pytest
        "dev": [
            *TEST_NEEDS,
            "onnxruntime",
            "ruff~=0.17.8",
            "mypy~=2.5.0",
            "import-linter",
            "types-PyYAML",
            "types-python-dateutil",
        ],
    },
    entry_points={
        "console_scripts": [
            "bagpilot = bagpilot.cli.main:main",
            "simulator = bagpilot.nodes.main:simulator",
            "learner = bagpilot.nodes.main:learner",
            "controller = bagpilot.nodes.main:controller",
            "bridge = bagpilot.nodes.main:bridge",
            "watchdog = bagpilot.nodes.main:watchdog",
        ],
        "bagpilot.world": [
            f"pybullet = {SETTINGS}.worlds:ArticulatedSettings",
            f"pendulum = {SETTINGS}.worlds:PendulumSettings",
            f"bicycle = {SETTINGS}.bicycle:BicycleSettings",
            f"bicycle_textbook = {SETTINGS}.bicycle:TextbookBicycleSettings",
            f"rooms = {SETTINGS}.rooms:RoomsSettings",
            f"rooms_grid = {SETTINGS}.rooms:GridSettings",
            f"office = {SETTINGS}.office:OfficeSettings",
            f"gym = {SETTINGS}.gym:GymSettings",
        ],
        "bagpilot.algorithm": [
            f"lspi = {SETTINGS}.learners:LspiSettings",
            f"auto = {SETTINGS}.learners:AutoSettings",
            f"fqi = {SETTINGS}.learners:FqiSettings",
            f"search = {SETTINGS}.learners:SearchSettings",
            f"gradient = {SETTINGS}.learners:GradientSettings",
            f"q-learning = {SETTINGS}.q_learning:QLearningSettings",
            f"dpc-hrl = {SETTINGS}.hierarchy:DpcHrlSettings",
            f"kmeans-hrl = {SETTINGS}.hierarchy:KmeansHrlSettings",
        ],
        "bagpilot.basis": [
            f"rbf = {SETTINGS}.bases:RadialSettings",
            f"polynomial = {SETTINGS}.bases:PolynomialSettings",
            f"fourier = {SETTINGS}.bases:FourierSettings",
            f"tabular = {SETTINGS}.bases:TabularSettings",
            f"expressions = {SETTINGS}.bases:ExpressionSettings",
            f"sum = {SETTINGS}.bases:SumSettings",
        ],
        "bagpilot.features": [
            "rbf = bagpilot.policy.bases.features:Radial",
            "polynomial = bagpilot.policy.bases.features:Polynomial",
            "cosines = bagpilot.policy.bases.features:Cosines",
            "tabular = bagpilot.policy.bases.features:Tabular",
            "expressions = bagpilot.policy.bases.features:Written",
            "sum = bagpilot.policy.bases.features:Joined",
            "network = bagpilot.policy.bases.network:HiddenLayer",
        ],
        "bagpilot.explorer": [
            f"random = {SETTINGS}.families:ExplorerSettings",
            f"gentle = {SETTINGS}.explorers:GentleSettings",
            f"baseline = {SETTINGS}.baseline:BaselineSettings",
            f"frontier = {SETTINGS}.office:FrontierSettings",
            f"least_visited = {SETTINGS}.rooms:LeastVisitedSettings",
        ],
        "bagpilot.behaviour": [
            f"compass = {SETTINGS}.rooms:CompassSettings",
        ],
        "bagpilot.policy": [
            "greedy = bagpilot.policy.greedy:GreedyPolicy",
            "quadratic = bagpilot.policy.quadratic:QuadraticPolicy",
            "network = bagpilot.policy.network:NetworkPolicy",
            "state_space = bagpilot.policy.state_space:StateSpacePolicy",
            "options = bagpilot.policy.hierarchy.policy:HierarchicalPolicy",
            "hierarchy = bagpilot.policy.hierarchy.format1:TabularHierarchy",
        ],
        "bagpilot.picture": [
            "value = bagpilot.report.value_plot:draw",
            "tracks = bagpilot.report.tracks:draw",
            "decision_graph = bagpilot.report.subgoals:decision_graph",
            "subgoals = bagpilot.report.subgoals:subgoals",
            "route = bagpilot.report.subgoals:route",
        ],
    },
)
