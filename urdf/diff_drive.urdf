<?xml version="1.0"?>
<!-- A 2 kg disc, 0.3 m across, on two driven wheels and two frictionless ball casters. -->
<robot name="diff_drive">
  <material name="blue"><color rgba="0.16 0.47 0.84 1"/></material>
  <material name="dark"><color rgba="0.15 0.15 0.15 1"/></material>
  <material name="white"><color rgba="1 1 1 1"/></material>

  <!-- The origin is midway between the wheels, 0.05 m above the floor; x points forward. -->
  <link name="base_link">
    <inertial>
      <mass value="2"/>
      <inertia ixx="0.012" iyy="0.012" izz="0.0225" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.02"/>
      <geometry><cylinder radius="0.15" length="0.08"/></geometry>
      <material name="blue"/>
    </visual>
    <visual>
      <origin xyz="0.09 0 0.065"/>
      <geometry><box size="0.1 0.04 0.01"/></geometry>
      <material name="white"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.02"/>
      <geometry><cylinder radius="0.15" length="0.08"/></geometry>
    </collision>
    <!-- The casters clear the floor by 0.5 mm, so that the wheels carry the weight. -->
    <collision>
      <origin xyz="0.12 0 -0.0295"/>
      <geometry><sphere radius="0.02"/></geometry>
    </collision>
    <collision>
      <origin xyz="-0.12 0 -0.0295"/>
      <geometry><sphere radius="0.02"/></geometry>
    </collision>
    <contact><lateral_friction value="0"/></contact>
  </link>

  <link name="left_wheel">
    <inertial>
      <mass value="0.1"/>
      <inertia ixx="0.0001" iyy="0.0001" izz="0.0001" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <geometry><sphere radius="0.05"/></geometry>
      <material name="dark"/>
    </visual>
    <collision>
      <geometry><sphere radius="0.05"/></geometry>
    </collision>
    <contact><lateral_friction value="1"/></contact>
  </link>
  <joint name="left_wheel_joint" type="continuous">
    <parent link="base_link"/>
    <child link="left_wheel"/>
    <origin xyz="0 0.095 0"/>
    <axis xyz="0 1 0"/>
    <limit effort="1" velocity="30"/>
  </joint>

  <link name="right_wheel">
    <inertial>
      <mass value="0.1"/>
      <inertia ixx="0.0001" iyy="0.0001" izz="0.0001" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <geometry><sphere radius="0.05"/></geometry>
      <material name="dark"/>
    </visual>
    <collision>
      <geometry><sphere radius="0.05"/></geometry>
    </collision>
    <contact><lateral_friction value="1"/></contact>
  </link>
  <joint name="right_wheel_joint" type="continuous">
    <parent link="base_link"/>
    <child link="right_wheel"/>
    <origin xyz="0 -0.095 0"/>
    <axis xyz="0 1 0"/>
    <limit effort="1" velocity="30"/>
  </joint>
</robot>
