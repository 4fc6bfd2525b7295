"""The office's `scan` and `map`."""

import math
from array import array
from typing import Any

from builtin_interfaces.msg import Time
from nav_msgs.msg import OccupancyGrid
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Header

from bagpilot.worlds.office.lidar import Scan
from bagpilot.worlds.office.nav2_map import Nav2Map


def scan_message(scan: Scan, time: Time) -> LaserScan:
    """The lidar sits in the middle of the robot."""
    return LaserScan(
        header=Header(stamp=time, frame_id="base_link"),
        angle_min=scan.angle_min,
        angle_max=scan.angle_min + scan.angle_increment * (len(scan.ranges) - 1),
        angle_increment=scan.angle_increment,
        range_min=float(scan.range_min),
        range_max=float(scan.range_max),
        ranges=array("f", scan.ranges.astype("f4").tobytes()),
    )


def map_message(plan: Nav2Map, time: Time) -> Any:
    message = OccupancyGrid(header=Header(stamp=time, frame_id="map"))
    message.data = array("b", plan.cells.tobytes())
    info, origin = message.info, message.info.origin
    info.map_load_time, info.resolution = time, plan.resolution
    info.height, info.width = plan.cells.shape
    origin.position.x, origin.position.y = plan.origin.real, plan.origin.imag
    origin.orientation.z, origin.orientation.w = math.sin(plan.yaw / 2), math.cos(plan.yaw / 2)
    return message
