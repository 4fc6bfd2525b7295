import pytest

from bagpilot.errors import missing_library


@pytest.mark.parametrize(
    ("module", "distribution", "advice"),
    [
        ("tf2_msgs.msg", "jazzy", "ros-jazzy-tf2-msgs"),
        ("rclpy", "", "'ros' extra"),
        ("pybullet", "jazzy", "make setup"),
        ("pybullet", "", "pip install"),
    ],
)
def test_advice_on_a_missing_library_fits_the_installation(
    monkeypatch, module, distribution, advice
):
    monkeypatch.setenv("ROS_DISTRO", distribution)
    assert advice in missing_library(ModuleNotFoundError(name=module))
