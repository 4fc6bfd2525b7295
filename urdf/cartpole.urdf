<?xml version="1.0"?>
<!-- The cart and pole of Lagoudakis and Parr (2003): 8 kg, and a uniform rod of 2 kg and 1 m.
     A positive angle tips the pole toward +x. Nothing collides, and the slider has no end stops
     within reach: a task ends an episode where its rail ends. -->
<robot name="cartpole">
  <material name="steel"><color rgba="0.55 0.57 0.6 1"/></material>
  <material name="blue"><color rgba="0.16 0.44 0.75 1"/></material>
  <material name="orange"><color rgba="0.95 0.52 0.15 1"/></material>

  <link name="rail">
    <inertial>
      <mass value="1"/>
      <inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 -0.12"/>
      <geometry><box size="100000 0.08 0.04"/></geometry>
      <material name="steel"/>
    </visual>
    <visual><origin xyz="-12 0 -0.34"/><geometry><box size="0.07 0.07 0.4"/></geometry><material name="steel"/></visual>
    <visual><origin xyz="-9.6 0 -0.34"/><geometry><box size="0.07 0.07 0.4"/></geometry><material name="steel"/></visual>
    <visual><origin xyz="-7.2 0 -0.34"/><geometry><box size="0.07 0.07 0.4"/></geometry><material name="steel"/></visual>
    <visual><origin xyz="-4.8 0 -0.34"/><geometry><box size="0.07 0.07 0.4"/></geometry><material name="steel"/></visual>
    <visual><origin xyz="-2.4 0 -0.34"/><geometry><box size="0.07 0.07 0.4"/></geometry><material name="steel"/></visual>
    <visual><origin xyz="0 0 -0.34"/><geometry><box size="0.07 0.07 0.4"/></geometry><material name="steel"/></visual>
    <visual><origin xyz="2.4 0 -0.34"/><geometry><box size="0.07 0.07 0.4"/></geometry><material name="steel"/></visual>
    <visual><origin xyz="4.8 0 -0.34"/><geometry><box size="0.07 0.07 0.4"/></geometry><material name="steel"/></visual>
    <visual><origin xyz="7.2 0 -0.34"/><geometry><box size="0.07 0.07 0.4"/></geometry><material name="steel"/></visual>
    <visual><origin xyz="9.6 0 -0.34"/><geometry><box size="0.07 0.07 0.4"/></geometry><material name="steel"/></visual>
    <visual><origin xyz="12 0 -0.34"/><geometry><box size="0.07 0.07 0.4"/></geometry><material name="steel"/></visual>
  </link>

  <link name="cart">
    <inertial>
      <mass value="8"/>
      <inertia ixx="0.07" iyy="0.19" izz="0.21" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <geometry><box size="0.5 0.25 0.2"/></geometry>
      <material name="blue"/>
    </visual>
  </link>

  <link name="pole">
    <inertial>
      <origin xyz="0 0 0.5"/>
      <mass value="2"/>
      <inertia ixx="0.16666667" iyy="0.16666667" izz="0.001" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.5"/>
      <geometry><cylinder radius="0.028" length="1"/></geometry>
      <material name="orange"/>
    </visual>
    <visual>
      <origin rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.055" length="0.08"/></geometry>
      <material name="orange"/>
    </visual>
  </link>

  <joint name="cart_slider" type="prismatic">
    <parent link="rail"/>
    <child link="cart"/>
    <axis xyz="1 0 0"/>
    <limit lower="-1e9" upper="1e9" effort="1000" velocity="1e6"/>
  </joint>

  <joint name="pole_hinge" type="continuous">
    <parent link="cart"/>
    <child link="pole"/>
    <origin xyz="0 -0.16 0"/>
    <axis xyz="0 1 0"/>
  </joint>
</robot>
