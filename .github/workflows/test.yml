name: test
on: [push, pull_request]
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
      - run: scripts/test

  # The install page's own lines on ROS from apt, and then the tests that need a full ROS 2.
  system:
    strategy:
      fail-fast: false
      matrix:
        distro: [humble, jazzy]
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    container:
      image: ros:${{ matrix.distro }}
      options: --shm-size 1g
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - name: Prepare the system
        run: |
          apt-get update
          apt-get upgrade -y
          apt-get install -y --no-install-recommends xauth xvfb "ros-$ROS_DISTRO-rmw-cyclonedds-cpp"
          rosdep update --rosdistro "$ROS_DISTRO"
      - name: Follow docs/install.md
        run: |
          mkdir -p ~/ros2_ws/src
          cp -a . ~/ros2_ws/src/sphere_rpn_ros
          awk '/^```/ { fences++; next } fences == 1' docs/install.md | sed "s/jazzy/$ROS_DISTRO/" >~/install.sh
          bash -ex ~/install.sh
      - name: Test on Fast DDS and on Cyclone
        run: |
          cd ~/ros2_ws
          # shellcheck disable=SC1091
          source install/setup.bash
          venv/bin/python -I -m pip install "./src/sphere_rpn_ros[bags,generate]" hypothesis "pytest>=8.4"
          for rmw in rmw_fastrtps_cpp rmw_cyclonedds_cpp; do
            RMW_IMPLEMENTATION=$rmw venv/bin/pytest src/sphere_rpn_ros/test/{system,node}
          done
