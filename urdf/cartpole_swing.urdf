<?xml version="1.0"?>
<!-- The cart and rod of MC-PILCO's benchmark: 0.5 kg each, a uniform rod of 0.5 m, and a drag of
     0.1 N s/m on the cart. The rod hangs at 0, and a positive angle swings its tip toward +x.
     The rail is drawn 3 m long, but has no stops unless a task gives it some. -->
<robot name="cartpole_swing">
  <material name="steel"><color rgba="0.72 0.74 0.77 1"/></material>
  <material name="dark"><color rgba="0.17 0.18 0.2 1"/></material>
  <material name="blue"><color rgba="0.16 0.44 0.75 1"/></material>
  <material name="orange"><color rgba="0.95 0.52 0.15 1"/></material>
  <material name="green"><color rgba="0.1 0.5 0.3 1"/></material>
  <material name="wood"><color rgba="0.87 0.8 0.68 1"/></material>

  <link name="rail">
    <visual>
      <origin xyz="0 0.02 0.02" rpy="0 1.5708 0"/>
      <geometry><cylinder radius="0.008" length="3"/></geometry><material name="steel"/>
    </visual>
    <visual>
      <origin xyz="0 0.02 -0.02" rpy="0 1.5708 0"/>
      <geometry><cylinder radius="0.008" length="3"/></geometry><material name="steel"/>
    </visual>
    <visual>
      <origin xyz="-1.5 0.03 -0.3"/>
      <geometry><box size="0.05 0.08 0.72"/></geometry><material name="dark"/>
    </visual>
    <visual>
      <origin xyz="1.5 0.03 -0.3"/>
      <geometry><box size="0.05 0.08 0.72"/></geometry><material name="dark"/>
    </visual>
    <visual>
      <origin xyz="1.5 0.03 0.1" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.04" length="0.1"/></geometry><material name="steel"/>
    </visual>
    <visual>
      <origin xyz="0 0 -0.68"/>
      <geometry><box size="3.3 0.5 0.04"/></geometry><material name="wood"/>
    </visual>
    <visual>
      <origin xyz="0 0 -0.659"/>
      <geometry><box size="0.2 0.5 0.002"/></geometry><material name="green"/>
    </visual>
  </link>

  <link name="carriage">
    <inertial>
      <mass value="0.5"/>
      <inertia ixx="0.0006" iyy="0.0012" izz="0.0012" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0.02 0"/>
      <geometry><box size="0.16 0.07 0.09"/></geometry><material name="blue"/>
    </visual>
    <visual>
      <origin xyz="0 -0.03 0" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.025" length="0.04"/></geometry><material name="dark"/>
    </visual>
  </link>

  <link name="rod">
    <inertial>
      <origin xyz="0 0 -0.25"/>
      <mass value="0.5"/>
      <inertia ixx="0.010416667" iyy="0.010416667" izz="3e-05" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 -0.25"/>
      <geometry><cylinder radius="0.012" length="0.5"/></geometry><material name="orange"/>
    </visual>
    <visual>
      <origin xyz="0 0 0" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.018" length="0.026"/></geometry><material name="steel"/>
    </visual>
  </link>

  <joint name="cart" type="prismatic">
    <parent link="rail"/>
    <child link="carriage"/>
    <axis xyz="1 0 0"/>
    <limit lower="-1e9" upper="1e9" effort="100" velocity="1e6"/>
    <dynamics damping="0.1"/>
  </joint>

  <joint name="pole" type="continuous">
    <parent link="carriage"/>
    <child link="rod"/>
    <origin xyz="0 -0.06 0"/>
    <axis xyz="0 -1 0"/>
  </joint>
</robot>
