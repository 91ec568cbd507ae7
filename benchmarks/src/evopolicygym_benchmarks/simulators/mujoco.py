"""MuJoCo, which would print its warnings and add them to a file in the working directory."""

import logging

import mujoco


def _warn(message: str) -> None:
    # Gymnasium's HalfCheetah model uses this deprecated setting, and its user can do nothing about that.
    if "settotalmass" not in message:
        logging.getLogger("mujoco").warning("MuJoCo: %s", message)


mujoco.set_mju_user_warning(_warn)
