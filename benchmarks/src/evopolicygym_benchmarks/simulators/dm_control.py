"""The DeepMind Control Suite, which chooses how it will draw when it is imported."""

import importlib
import warnings

from evopolicygym.gym import prepare_drawing

prepare_drawing()
importlib.import_module("shimmy")
# It turns on every DeprecationWarning, and with NumPy 2.5 raises several on each step.
warnings.filterwarnings("ignore", category=DeprecationWarning, module="dm_control")
