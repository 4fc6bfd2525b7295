<?xml version="1.0"?>
<!-- A two-wheeler of 2.2 kg, with its centre of mass 0.12 m above the axle. The base's frame lies
     on the axle, with x forward. A wheel's inertia includes its gear motor's, and it touches the
     ground at one point. -->
<robot name="balancer">
  <material name="steel"><color rgba="0.72 0.74 0.77 1"/></material>
  <material name="dark"><color rgba="0.17 0.18 0.2 1"/></material>
  <material name="blue"><color rgba="0.16 0.44 0.75 1"/></material>
  <material name="orange"><color rgba="0.95 0.52 0.15 1"/></material>
  <material name="green"><color rgba="0.1 0.5 0.3 1"/></material>
  <material name="white"><color rgba="0.95 0.95 0.95 1"/></material>

  <link name="base_link">
    <inertial>
      <origin xyz="0 0 0.12"/>
      <mass value="2"/>
      <inertia ixx="0.023" iyy="0.02" izz="0.007" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 -0.05 0" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.018" length="0.07"/></geometry><material name="steel"/>
    </visual>
    <visual>
      <origin xyz="0 0.05 0" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.018" length="0.07"/></geometry><material name="steel"/>
    </visual>
    <visual>
      <origin xyz="0 0 0.022"/>
      <geometry><box size="0.09 0.16 0.005"/></geometry><material name="blue"/>
    </visual>
    <visual>
      <origin xyz="0 0 0.11"/>
      <geometry><box size="0.09 0.16 0.005"/></geometry><material name="blue"/>
    </visual>
    <visual>
      <origin xyz="0 0 0.2"/>
      <geometry><box size="0.09 0.16 0.005"/></geometry><material name="blue"/>
    </visual>
    <visual>
      <origin xyz="-0.037 -0.07 0.11"/>
      <geometry><cylinder radius="0.0035" length="0.18"/></geometry><material name="steel"/>
    </visual>
    <visual>
      <origin xyz="-0.037 0.07 0.11"/>
      <geometry><cylinder radius="0.0035" length="0.18"/></geometry><material name="steel"/>
    </visual>
    <visual>
      <origin xyz="0.037 -0.07 0.11"/>
      <geometry><cylinder radius="0.0035" length="0.18"/></geometry><material name="steel"/>
    </visual>
    <visual>
      <origin xyz="0.037 0.07 0.11"/>
      <geometry><cylinder radius="0.0035" length="0.18"/></geometry><material name="steel"/>
    </visual>
    <visual>
      <origin xyz="0 0 0.032"/>
      <geometry><box size="0.05 0.06 0.012"/></geometry><material name="green"/>
    </visual>
    <visual>
      <origin xyz="0 0 0.121"/>
      <geometry><box size="0.056 0.085 0.014"/></geometry><material name="green"/>
    </visual>
    <visual>
      <origin xyz="0 0 0.218"/>
      <geometry><box size="0.045 0.12 0.03"/></geometry><material name="dark"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.125"/>
      <geometry><box size="0.09 0.16 0.21"/></geometry>
    </collision>
  </link>

  <link name="left_wheel_link">
    <inertial>
      <mass value="0.1"/>
      <inertia ixx="0.00015" iyy="0.00025" izz="0.00015" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.05" length="0.026"/></geometry><material name="dark"/>
    </visual>
    <visual>
      <origin xyz="0 0 0" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.036" length="0.028"/></geometry><material name="orange"/>
    </visual>
    <visual>
      <origin xyz="0 0 0"/>
      <geometry><box size="0.07 0.03 0.01"/></geometry><material name="white"/>
    </visual>
    <visual>
      <origin xyz="0 0 0"/>
      <geometry><box size="0.01 0.03 0.07"/></geometry><material name="white"/>
    </visual>
    <collision><geometry><sphere radius="0.05"/></geometry></collision>
    <contact><lateral_friction value="1.2"/></contact>
  </link>

  <link name="right_wheel_link">
    <inertial>
      <mass value="0.1"/>
      <inertia ixx="0.00015" iyy="0.00025" izz="0.00015" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.05" length="0.026"/></geometry><material name="dark"/>
    </visual>
    <visual>
      <origin xyz="0 0 0" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.036" length="0.028"/></geometry><material name="orange"/>
    </visual>
    <visual>
      <origin xyz="0 0 0"/>
      <geometry><box size="0.07 0.03 0.01"/></geometry><material name="white"/>
    </visual>
    <visual>
      <origin xyz="0 0 0"/>
      <geometry><box size="0.01 0.03 0.07"/></geometry><material name="white"/>
    </visual>
    <collision><geometry><sphere radius="0.05"/></geometry></collision>
    <contact><lateral_friction value="1.2"/></contact>
  </link>

  <joint name="left_wheel" type="continuous">
    <parent link="base_link"/>
    <child link="left_wheel_link"/>
    <origin xyz="0 0.1 0"/>
    <axis xyz="0 1 0"/>
    <dynamics friction="0.012"/>
  </joint>

  <joint name="right_wheel" type="continuous">
    <parent link="base_link"/>
    <child link="right_wheel_link"/>
    <origin xyz="0 -0.1 0"/>
    <axis xyz="0 1 0"/>
    <dynamics friction="0.012"/>
  </joint>
</robot>
