<?xml version="1.0"?>
<!-- A bicycle and its rider, with the sizes and the total mass of Randlov and Alstrom's (1998):
     75 kg, a wheelbase of 1.11 m, and an upright steering axis with no trail. x is ahead, y left.
     base_link is the frame, at its centre of mass: 0.94 m up, and 0.45 m ahead of the rear axle.
     Only the wheels collide, as discs 2 mm wide: a wider one stands on its edge as it leans,
     which props the bicycle up. PyBullet's window paints a link in the colour of its last visual. -->
<robot name="bicycle">
  <material name="black"><color rgba="0.12 0.12 0.13 1"/></material>
  <material name="steel"><color rgba="0.7 0.72 0.75 1"/></material>
  <material name="red"><color rgba="0.85 0.15 0.12 1"/></material>
  <material name="blue"><color rgba="0.16 0.44 0.85 1"/></material>
  <material name="navy"><color rgba="0.17 0.2 0.35 1"/></material>
  <material name="skin"><color rgba="0.93 0.72 0.56 1"/></material>
  <material name="yellow"><color rgba="1 0.82 0.15 1"/></material>

  <link name="base_link">
    <inertial>
      <mass value="10.6"/>
      <inertia ixx="0.8" iyy="1.6" izz="1.0" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="-0.18 0 0.02"/><geometry><box size="0.26 0.13 0.05"/></geometry><material name="black"/></visual>
    <visual><origin xyz="-0.01 -0.05 -0.65" rpy="0 1.571 1.571"/><geometry><cylinder radius="0.095" length="0.01"/></geometry><material name="steel"/></visual>
    <visual><origin xyz="0.07 0.07 -0.63" rpy="0 1.326 0"/><geometry><cylinder radius="0.012" length="0.165"/></geometry><material name="steel"/></visual>
    <visual><origin xyz="-0.09 -0.07 -0.67" rpy="0 1.816 3.142"/><geometry><cylinder radius="0.012" length="0.165"/></geometry><material name="steel"/></visual>
    <visual><origin xyz="-0.097 0 -0.32" rpy="0 0.259 3.142"/><geometry><cylinder radius="0.021" length="0.683"/></geometry><material name="red"/></visual>
    <visual><origin xyz="0.255 0 -0.08" rpy="0 1.472 0"/><geometry><cylinder radius="0.021" length="0.814"/></geometry><material name="red"/></visual>
    <visual><origin xyz="0.325 0 -0.405" rpy="0 0.939 0"/><geometry><cylinder radius="0.021" length="0.83"/></geometry><material name="red"/></visual>
    <visual><origin xyz="0.66 0 -0.1"/><geometry><cylinder radius="0.021" length="0.2"/></geometry><material name="red"/></visual>
    <visual><origin xyz="-0.3 -0.025 -0.36" rpy="0 0.565 0.165"/><geometry><cylinder radius="0.012" length="0.568"/></geometry><material name="red"/></visual>
    <visual><origin xyz="-0.23 -0.025 -0.625" rpy="0 1.683 0.113"/><geometry><cylinder radius="0.012" length="0.446"/></geometry><material name="red"/></visual>
    <visual><origin xyz="-0.3 0.025 -0.36" rpy="0 0.565 -0.165"/><geometry><cylinder radius="0.012" length="0.568"/></geometry><material name="red"/></visual>
    <visual><origin xyz="-0.23 0.025 -0.625" rpy="0 1.683 -0.113"/><geometry><cylinder radius="0.012" length="0.446"/></geometry><material name="red"/></visual>
  </link>

  <joint name="rear_axle" type="continuous">
    <parent link="base_link"/>
    <child link="rear_wheel"/>
    <origin xyz="-0.45 0 -0.6"/>
    <axis xyz="0 1 0"/>
  </joint>

  <link name="rear_wheel">
    <inertial>
      <mass value="1.7"/>
      <inertia ixx="0.0985" iyy="0.1965" izz="0.0985" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision>
      <origin rpy="1.5707963267948966 0 0"/>
      <geometry><cylinder radius="0.34" length="0.002"/></geometry>
    </collision>
    <visual><origin xyz="0 0 0"/><geometry><box size="0.009 0.009 0.6"/></geometry><material name="steel"/></visual>
    <visual><origin xyz="0 0 0" rpy="0 0.628 0"/><geometry><box size="0.009 0.009 0.6"/></geometry><material name="steel"/></visual>
    <visual><origin xyz="0 0 0" rpy="0 1.257 0"/><geometry><box size="0.009 0.009 0.6"/></geometry><material name="steel"/></visual>
    <visual><origin xyz="0 0 0" rpy="0 1.885 0"/><geometry><box size="0.009 0.009 0.6"/></geometry><material name="steel"/></visual>
    <visual><origin xyz="0 0 0" rpy="0 2.513 0"/><geometry><box size="0.009 0.009 0.6"/></geometry><material name="steel"/></visual>
    <visual><origin xyz="0.318 0 0"/><geometry><box size="0.04 0.04 0.119"/></geometry><material name="black"/></visual>
    <visual><origin xyz="0.299 0 0.109" rpy="0 -0.349 0"/><geometry><box size="0.04 0.04 0.119"/></geometry><material name="black"/></visual>
    <visual><origin xyz="0.244 0 0.204" rpy="0 -0.698 0"/><geometry><box size="0.04 0.04 0.119"/></geometry><material name="black"/></visual>
    <visual><origin xyz="0.159 0 0.275" rpy="0 -1.047 0"/><geometry><box size="0.04 0.04 0.119"/></geometry><material name="black"/></visual>
    <visual><origin xyz="0.055 0 0.313" rpy="0 -1.396 0"/><geometry><box size="0.04 0.04 0.119"/></geometry><material name="black"/></visual>
    <visual><origin xyz="-0.055 0 0.313" rpy="0 -1.745 0"/><geometry><box size="0.04 0.04 0.119"/></geometry><material name="black"/></visual>
    <visual><origin xyz="-0.159 0 0.275" rpy="0 -2.094 0"/><geometry><box size="0.04 0.04 0.119"/></geometry><material name="black"/></visual>
    <visual><origin xyz="-0.244 0 0.204" rpy="0 -2.443 0"/><geometry><box size="0.04 0.04 0.119"/></geometry><material name="black"/></visual>
    <visual><origin xyz="-0.299 0 0.109" rpy="0 -2.793 0"/><geometry><box size="0.04 0.04 0.119"/></geometry><material name="black"/></visual>
    <visual><origin xyz="-0.318 0 0" rpy="0 -3.142 0"/><geometry><box size="0.04 0.04 0.119"/></geometry><material name="black"/></visual>
    <visual><origin xyz="-0.299 0 -0.109" rpy="0 -3.491 0"/><geometry><box size="0.04 0.04 0.119"/></geometry><material name="black"/></visual>
    <visual><origin xyz="-0.244 0 -0.204" rpy="0 -3.84 0"/><geometry><box size="0.04 0.04 0.119"/></geometry><material name="black"/></visual>
    <visual><origin xyz="-0.159 0 -0.275" rpy="0 -4.189 0"/><geometry><box size="0.04 0.04 0.119"/></geometry><material name="black"/></visual>
    <visual><origin xyz="-0.055 0 -0.313" rpy="0 -4.538 0"/><geometry><box size="0.04 0.04 0.119"/></geometry><material name="black"/></visual>
    <visual><origin xyz="0.055 0 -0.313" rpy="0 -4.887 0"/><geometry><box size="0.04 0.04 0.119"/></geometry><material name="black"/></visual>
    <visual><origin xyz="0.159 0 -0.275" rpy="0 -5.236 0"/><geometry><box size="0.04 0.04 0.119"/></geometry><material name="black"/></visual>
    <visual><origin xyz="0.244 0 -0.204" rpy="0 -5.585 0"/><geometry><box size="0.04 0.04 0.119"/></geometry><material name="black"/></visual>
    <visual><origin xyz="0.299 0 -0.109" rpy="0 -5.934 0"/><geometry><box size="0.04 0.04 0.119"/></geometry><material name="black"/></visual>
  </link>

  <joint name="steering" type="revolute">
    <parent link="base_link"/>
    <child link="fork"/>
    <origin xyz="0.66 0 -0.24"/>
    <axis xyz="0 0 1"/>
    <limit lower="-1.3963" upper="1.3963" effort="20" velocity="50"/>
  </joint>

  <link name="fork">
    <inertial>
      <mass value="1.0"/>
      <inertia ixx="0.05" iyy="0.05" izz="0.005" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="-0.055 -0.14 0.37" rpy="0 1.504 -1.945"/><geometry><cylinder radius="0.015" length="0.301"/></geometry><material name="black"/></visual>
    <visual><origin xyz="-0.055 0.14 0.37" rpy="0 1.504 1.945"/><geometry><cylinder radius="0.015" length="0.301"/></geometry><material name="black"/></visual>
    <visual><origin xyz="0 -0.042 -0.155" rpy="0 0.037 1.571"/><geometry><cylinder radius="0.014" length="0.41"/></geometry><material name="steel"/></visual>
    <visual><origin xyz="0 0.042 -0.155" rpy="0 0.037 -1.571"/><geometry><cylinder radius="0.014" length="0.41"/></geometry><material name="steel"/></visual>
    <visual><origin xyz="0 0 0.19"/><geometry><cylinder radius="0.015" length="0.34"/></geometry><material name="steel"/></visual>
  </link>

  <joint name="front_axle" type="continuous">
    <parent link="fork"/>
    <child link="front_wheel"/>
    <origin xyz="0 0 -0.36"/>
    <axis xyz="0 1 0"/>
  </joint>

  <link name="front_wheel">
    <inertial>
      <mass value="1.7"/>
      <inertia ixx="0.0985" iyy="0.1965" izz="0.0985" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision>
      <origin rpy="1.5707963267948966 0 0"/>
      <geometry><cylinder radius="0.34" length="0.002"/></geometry>
    </collision>
    <visual><origin xyz="0 0 0"/><geometry><box size="0.009 0.009 0.6"/></geometry><material name="steel"/></visual>
    <visual><origin xyz="0 0 0" rpy="0 0.628 0"/><geometry><box size="0.009 0.009 0.6"/></geometry><material name="steel"/></visual>
    <visual><origin xyz="0 0 0" rpy="0 1.257 0"/><geometry><box size="0.009 0.009 0.6"/></geometry><material name="steel"/></visual>
    <visual><origin xyz="0 0 0" rpy="0 1.885 0"/><geometry><box size="0.009 0.009 0.6"/></geometry><material name="steel"/></visual>
    <visual><origin xyz="0 0 0" rpy="0 2.513 0"/><geometry><box size="0.009 0.009 0.6"/></geometry><material name="steel"/></visual>
    <visual><origin xyz="0.318 0 0"/><geometry><box size="0.04 0.04 0.119"/></geometry><material name="black"/></visual>
    <visual><origin xyz="0.299 0 0.109" rpy="0 -0.349 0"/><geometry><box size="0.04 0.04 0.119"/></geometry><material name="black"/></visual>
    <visual><origin xyz="0.244 0 0.204" rpy="0 -0.698 0"/><geometry><box size="0.04 0.04 0.119"/></geometry><material name="black"/></visual>
    <visual><origin xyz="0.159 0 0.275" rpy="0 -1.047 0"/><geometry><box size="0.04 0.04 0.119"/></geometry><material name="black"/></visual>
    <visual><origin xyz="0.055 0 0.313" rpy="0 -1.396 0"/><geometry><box size="0.04 0.04 0.119"/></geometry><material name="black"/></visual>
    <visual><origin xyz="-0.055 0 0.313" rpy="0 -1.745 0"/><geometry><box size="0.04 0.04 0.119"/></geometry><material name="black"/></visual>
    <visual><origin xyz="-0.159 0 0.275" rpy="0 -2.094 0"/><geometry><box size="0.04 0.04 0.119"/></geometry><material name="black"/></visual>
    <visual><origin xyz="-0.244 0 0.204" rpy="0 -2.443 0"/><geometry><box size="0.04 0.04 0.119"/></geometry><material name="black"/></visual>
    <visual><origin xyz="-0.299 0 0.109" rpy="0 -2.793 0"/><geometry><box size="0.04 0.04 0.119"/></geometry><material name="black"/></visual>
    <visual><origin xyz="-0.318 0 0" rpy="0 -3.142 0"/><geometry><box size="0.04 0.04 0.119"/></geometry><material name="black"/></visual>
    <visual><origin xyz="-0.299 0 -0.109" rpy="0 -3.491 0"/><geometry><box size="0.04 0.04 0.119"/></geometry><material name="black"/></visual>
    <visual><origin xyz="-0.244 0 -0.204" rpy="0 -3.84 0"/><geometry><box size="0.04 0.04 0.119"/></geometry><material name="black"/></visual>
    <visual><origin xyz="-0.159 0 -0.275" rpy="0 -4.189 0"/><geometry><box size="0.04 0.04 0.119"/></geometry><material name="black"/></visual>
    <visual><origin xyz="-0.055 0 -0.313" rpy="0 -4.538 0"/><geometry><box size="0.04 0.04 0.119"/></geometry><material name="black"/></visual>
    <visual><origin xyz="0.055 0 -0.313" rpy="0 -4.887 0"/><geometry><box size="0.04 0.04 0.119"/></geometry><material name="black"/></visual>
    <visual><origin xyz="0.159 0 -0.275" rpy="0 -5.236 0"/><geometry><box size="0.04 0.04 0.119"/></geometry><material name="black"/></visual>
    <visual><origin xyz="0.244 0 -0.204" rpy="0 -5.585 0"/><geometry><box size="0.04 0.04 0.119"/></geometry><material name="black"/></visual>
    <visual><origin xyz="0.299 0 -0.109" rpy="0 -5.934 0"/><geometry><box size="0.04 0.04 0.119"/></geometry><material name="black"/></visual>
  </link>

  <joint name="rider_slider" type="prismatic">
    <parent link="base_link"/>
    <child link="rider"/>
    <origin xyz="0 0 0.3"/>
    <axis xyz="0 1 0"/>
    <limit lower="-0.1" upper="0.1" effort="300" velocity="0.3"/>
  </joint>

  <link name="rider">
    <inertial>
      <mass value="60"/>
      <inertia ixx="4" iyy="4" izz="1" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="-0.17 0 -0.17"/><geometry><sphere radius="0.13"/></geometry><material name="navy"/></visual>
    <visual><origin xyz="0.3 0 0.38"/><geometry><sphere radius="0.095"/></geometry><material name="skin"/></visual>
    <visual><origin xyz="0.285 0 0.42"/><geometry><sphere radius="0.102"/></geometry><material name="yellow"/></visual>
    <visual><origin xyz="0.02 0.11 -0.305" rpy="0 2.11 0.157"/><geometry><cylinder radius="0.065" length="0.448"/></geometry><material name="navy"/></visual>
    <visual><origin xyz="0.21 0.14 -0.42"/><geometry><sphere radius="0.064"/></geometry><material name="navy"/></visual>
    <visual><origin xyz="0.165 0.135 -0.64" rpy="0 2.939 -3.031"/><geometry><cylinder radius="0.045" length="0.449"/></geometry><material name="skin"/></visual>
    <visual><origin xyz="0.17 0.13 -0.88"/><geometry><box size="0.22 0.08 0.06"/></geometry><material name="black"/></visual>
    <visual><origin xyz="0.45 0.24 -0.08" rpy="0 2.099 0"/><geometry><cylinder radius="0.034" length="0.278"/></geometry><material name="skin"/></visual>
    <visual><origin xyz="-0.04 -0.11 -0.365" rpy="0 2.49 -0.227"/><geometry><cylinder radius="0.065" length="0.44"/></geometry><material name="navy"/></visual>
    <visual><origin xyz="0.09 -0.14 -0.54"/><geometry><sphere radius="0.064"/></geometry><material name="navy"/></visual>
    <visual><origin xyz="-0.05 -0.135 -0.74" rpy="0 2.531 3.106"/><geometry><cylinder radius="0.045" length="0.488"/></geometry><material name="skin"/></visual>
    <visual><origin xyz="-0.14 -0.13 -0.96"/><geometry><box size="0.22 0.08 0.06"/></geometry><material name="black"/></visual>
    <visual><origin xyz="0.45 -0.24 -0.08" rpy="0 2.099 0"/><geometry><cylinder radius="0.034" length="0.278"/></geometry><material name="skin"/></visual>
    <visual><origin xyz="0.005 0 0.02" rpy="0 0.744 0"/><geometry><cylinder radius="0.125" length="0.517"/></geometry><material name="blue"/></visual>
    <visual><origin xyz="0.18 0 0.21"/><geometry><sphere radius="0.13"/></geometry><material name="blue"/></visual>
    <visual><origin xyz="0.26 0.185 0.1" rpy="0 2.461 0.602"/><geometry><cylinder radius="0.043" length="0.309"/></geometry><material name="blue"/></visual>
    <visual><origin xyz="0.26 -0.185 0.1" rpy="0 2.461 -0.602"/><geometry><cylinder radius="0.043" length="0.309"/></geometry><material name="blue"/></visual>
  </link>
</robot>
