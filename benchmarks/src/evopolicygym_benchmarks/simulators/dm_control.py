"""The DeepMind Control Suite, which chooses how it will draw when it is imported."""

import importlib

from evopolicygym.gym import prepare_drawing

prepare_drawing()
importlib.import_module("shimmy")
