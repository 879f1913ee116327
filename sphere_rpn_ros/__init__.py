"""The ROS 2 node around `sphere_rpn_core`."""

from pkgutil import extend_path

# In the source tree this folder would otherwise hide the generated `msg` and `srv` packages of the same name.
__path__ = extend_path(__path__, __name__)
