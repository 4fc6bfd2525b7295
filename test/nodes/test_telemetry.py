"""What the simulator shows of its world, and what it takes from its user."""

import xml.etree.ElementTree as ElementTree

import numpy as np
import pytest
from geometry_msgs.msg import Twist
from ros_probe import named
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import JointState
from std_msgs.msg import String

import bagpilot
from bagpilot.nodes.runtime import topics
from bagpilot.nodes.runtime.endpoints import subscribe
from bagpilot.policy.agents import start_agent
from bagpilot.worlds.simulation import Simulation

BRIEF = ["explore.max_steps=8"]


def link_positions(name):
    """Where PyBullet has each link's frame after the first exploring episode."""
    task = bagpilot.load_task(name, BRIEF)
    with Simulation(task) as simulation:
        agent, step = start_agent(task, None, 0, 0, 0), simulation.reset(0, 0, exploring=True)
        while not step.last:
            agent.see(step.values)
            step = simulation.step(agent.act(step.observation))
            agent.applied(step.command)
        call, body = simulation.world.call, simulation.world.body
        return {
            call("getJointInfo", body, index)[12].decode(): call(
                "getLinkState", body, index, computeForwardKinematics=True
            )[4]
            for index in range(call("getNumJoints", body))
        }


def in_odom(links, frame):
    position = np.zeros(3)
    while frame != "odom":
        move, turn = links[frame].transform.translation, links[frame].transform.rotation
        position = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).apply(position)
        position, frame = np.add(position, [move.x, move.y, move.z]), links[frame].header.frame_id
    return position


def tf_error(ros, name):
    """The largest distance, in metres, between a link by tf and in PyBullet."""
    messages, states = [], ros.listen(JointState, "state")
    descriptions = ros.listen(String, "robot_description", topics.LATCHED)
    subscribe(ros.node, "tf2_msgs/msg/TFMessage", "/tf", messages.append, 10)
    ros.start("simulator", task=name, set=BRIEF, episodes=1, learner="optional")
    ros.until(lambda: states)
    ros.start("controller", task=name, set=BRIEF)
    expected = link_positions(name)
    ros.until(lambda: any(named(states[-1])[key] for key in ("terminated", "truncated")))
    ended = states[-1].header.stamp

    def last_links():
        links = {link.child_frame_id: link for link in messages[-1].transforms} if messages else {}
        stamps = {(link.header.stamp.sec, link.header.stamp.nanosec) for link in links.values()}
        return descriptions and stamps == {(ended.sec, ended.nanosec)} and links

    links = ros.until(last_links)
    described = ElementTree.fromstring(descriptions[0].data).findall("link")
    assert {link.get("name") for link in described} == links.keys() - {"odom"}
    return max(np.linalg.norm(in_odom(links, link) - at) for link, at in expected.items())


@pytest.mark.parametrize("name", ["furuta", "balancer"])
def test_tf_and_the_description_agree_with_pybullet(ros, name):
    assert tf_error(ros, name) < 1e-3


def test_a_published_set_point_takes_over_from_the_simulators_own(ros):
    states = ros.listen(JointState, "state", 10)
    ros.start("simulator", task="balancer", mode="realtime", learner="optional")
    ros.start("controller", task="balancer")
    joystick, wish = ros.node.create_publisher(Twist, "cmd_vel", 1), Twist()
    wish.linear.x, wish.angular.z = 0.25, 99.0
    ros.until(lambda: states and joystick.get_subscription_count() == 2)
    assert named(states[-1])["speed_ref"] not in (0, 0.25)
    joystick.publish(wish)
    heard = ros.until(lambda: (state := named(states[-1]))["speed_ref"] == 0.25 and state)
    later = ros.until(lambda: (s := named(states[-1]))["episode"] > heard["episode"] and s)
    assert (later["speed_ref"], later["turn_ref"]) == (0.25, 1.5)


def test_the_simulator_keeps_a_command_within_range_and_slew_and_ignores_nan(ros):
    actions, states = ros.node.create_publisher(JointState, "action", 10), []

    def answer(message):
        states.append(state := named(message))
        ids = [state[key] for key in ("run", "episode", "step")]
        for wish in (np.nan, 1e9):
            names = ["run", "episode", "step", "command[0]"]
            actions.publish(JointState(name=names, position=[*ids, wish]))

    ros.node.create_subscription(JointState, "state", answer, 10)
    ros.start("simulator", task="cartpole_swing", set="command.slew=80", episodes=1)
    ros.until(lambda: states and states[-1]["step"] >= 4)
    applied = {state["step"]: state["command[0]"] for state in states}
    assert [applied[step] for step in (1, 2, 3, 4)] == [4, 8, 10, 10]
