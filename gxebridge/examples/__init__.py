"""Two classic trials, and simulators of the three papers' designs."""

from gxebridge.examples._classics import barley, oats
from gxebridge.examples._simulators import Simulation, simulate_bean, simulate_bisegmented, simulate_coffee

__all__ = ["Simulation", "barley", "oats", "simulate_bean", "simulate_bisegmented", "simulate_coffee"]
