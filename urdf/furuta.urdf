<?xml version="1.0"?>
<!-- A desktop rotary pendulum: an arm of 95 g and 85 mm on an upright motor, and a uniform rod of
     24 g and 129 mm. The rod hangs at 0, and a positive angle swings its tip the way in which a
     positive arm turns. A post behind the motor stops the arm at 160 degrees either way. -->
<robot name="furuta">
  <material name="steel"><color rgba="0.72 0.74 0.77 1"/></material>
  <material name="dark"><color rgba="0.17 0.18 0.2 1"/></material>
  <material name="blue"><color rgba="0.16 0.44 0.75 1"/></material>
  <material name="orange"><color rgba="0.95 0.52 0.15 1"/></material>
  <material name="wood"><color rgba="0.87 0.8 0.68 1"/></material>

  <link name="base_link">
    <visual>
      <origin xyz="0 0 0.06"/>
      <geometry><box size="0.1 0.1 0.12"/></geometry><material name="dark"/>
    </visual>
    <visual>
      <origin xyz="0 0 0.123"/>
      <geometry><box size="0.104 0.104 0.006"/></geometry><material name="steel"/>
    </visual>
    <visual>
      <origin xyz="0 0 0.135"/>
      <geometry><cylinder radius="0.02" length="0.02"/></geometry><material name="steel"/>
    </visual>
    <visual>
      <origin xyz="-0.04 0 0.146"/>
      <geometry><cylinder radius="0.007" length="0.04"/></geometry><material name="blue"/>
    </visual>
    <visual>
      <origin xyz="0 0 -0.005"/>
      <geometry><box size="0.4 0.5 0.01"/></geometry><material name="wood"/>
    </visual>
  </link>

  <link name="arm_link">
    <inertial>
      <origin xyz="0.0425 0 0"/>
      <mass value="0.095"/>
      <inertia ixx="4e-06" iyy="5.7198e-05" izz="5.7198e-05" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0"/>
      <geometry><box size="0.036 0.028 0.028"/></geometry><material name="blue"/>
    </visual>
    <visual>
      <origin xyz="-0.022 0 0" rpy="0 1.5708 0"/>
      <geometry><cylinder radius="0.013" length="0.01"/></geometry><material name="dark"/>
    </visual>
    <visual>
      <origin xyz="0.045 0 0" rpy="0 1.5708 0"/>
      <geometry><cylinder radius="0.0035" length="0.09"/></geometry><material name="steel"/>
    </visual>
  </link>

  <link name="rod">
    <inertial>
      <origin xyz="0 0 -0.0645"/>
      <mass value="0.024"/>
      <inertia ixx="3.3282e-05" iyy="3.3282e-05" izz="2e-07" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 -0.0645"/>
      <geometry><cylinder radius="0.0048" length="0.129"/></geometry><material name="orange"/>
    </visual>
    <visual>
      <origin xyz="0 0 0" rpy="0 1.5708 0"/>
      <geometry><cylinder radius="0.007" length="0.014"/></geometry><material name="dark"/>
    </visual>
  </link>

  <joint name="arm" type="revolute">
    <parent link="base_link"/>
    <child link="arm_link"/>
    <origin xyz="0 0 0.158"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.8" upper="2.8" effort="0.1" velocity="300"/>
    <dynamics damping="0.0005" friction="0.0008"/>
  </joint>

  <joint name="pendulum" type="continuous">
    <parent link="arm_link"/>
    <child link="rod"/>
    <origin xyz="0.085 0 0"/>
    <axis xyz="1 0 0"/>
    <dynamics damping="0.00003"/>
  </joint>
</robot>
