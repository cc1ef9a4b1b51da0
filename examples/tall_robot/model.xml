<!-- The robot of robot.toml, as its parts. teeter takes this file as it is, or through from_mjcf.toml. -->
<mujoco model="Tall robot">
  <default>
    <default class="wheel">
      <!-- armature is the rotor's inertia times the gear ratio squared. -->
      <joint axis="0 1 0" armature="1.1e-3" frictionloss="0.01"/>
      <geom type="cylinder" size="0.05 0.012" zaxis="0 1 0" mass="0.08" rgba="0.15 0.15 0.17 1"/>
    </default>
    <default class="deck">
      <geom type="box" size="0.045 0.09 0.002" mass="0.06"/>
    </default>
    <!-- Volts, stall torque in N m and speed with no load in rad/s. The top of ctrlrange is full duty. -->
    <dcmotor nominal="12 1.0 34.95" ctrlrange="-12 12"/>
  </default>

  <worldbody>
    <light pos="0 0 2"/>
    <geom type="plane" size="2 2 0.1"/>
    <body name="frame" pos="0 0 0.05">
      <freejoint/>
      <geom name="gearmotors" type="cylinder" size="0.02 0.09" zaxis="0 1 0" mass="0.57"/>
      <geom name="rods" type="box" size="0.005 0.08 0.22" pos="0 0 0.24" mass="0.2"/>
      <geom class="deck" pos="0 0 0.022"/>
      <geom class="deck" pos="0 0 0.095"/>
      <geom class="deck" pos="0 0 0.448"/>
      <geom name="electronics" type="box" size="0.03 0.04 0.01" pos="0 0 0.11" mass="0.15"/>
      <site name="imu" pos="0 0 0.1"/>

      <!-- A body without a joint counts as part of the one that carries it. -->
      <body name="battery" pos="0 0 0.465">
        <geom type="box" size="0.018 0.055 0.015" mass="0.3" rgba="0.2 0.4 0.8 1"/>
      </body>
      <body name="left_wheel" pos="0 0.11 0" childclass="wheel">
        <joint name="left"/>
        <geom/>
      </body>
      <body name="right_wheel" pos="0 -0.11 0" childclass="wheel">
        <joint name="right"/>
        <geom/>
      </body>
    </body>
  </worldbody>

  <actuator>
    <dcmotor joint="left"/>
    <dcmotor joint="right"/>
  </actuator>
  <sensor>
    <accelerometer site="imu"/>
    <gyro site="imu"/>
  </sensor>
</mujoco>
