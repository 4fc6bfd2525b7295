from geometry_msgs.msg import TransformStamped
from rclpy.qos import DurabilityPolicy, QoSProfile

from bagpilot.nodes.runtime.endpoints import TransformPublisher, subscribe
from bagpilot.task.messages.frames import links_of
from bagpilot.task.settings.signals import TF_MESSAGE


def test_transforms_travel_under_tfs_own_type_with_or_without_its_package(ros, capfd):
    latched, heard = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL), []
    sent = [TransformStamped(child_frame_id=f"link_{index}") for index in range(300)]
    sent[-1].transform.translation.y = 2.5
    publisher = TransformPublisher(ros.node, "/tf_static", latched)
    publisher.publish(sent)
    subscribe(ros.node, TF_MESSAGE, "/tf_static", heard.append, latched)
    ros.node.create_publisher(TransformStamped, "next", 1)
    assert "error" not in capfd.readouterr().err
    ros.until(lambda: heard)
    last = links_of(heard[0])[-1]
    assert (last.child, last.pose.position) == ("link_299", [0, 2.5, 0])
    assert ("/tf_static", [TF_MESSAGE]) in ros.node.get_topic_names_and_types()
