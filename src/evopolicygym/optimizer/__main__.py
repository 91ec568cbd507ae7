import sys

from .strategy import optimize
from .trials import Stopped

try:
    optimize()
except Stopped as error:
    sys.exit(f"optimizer: {error}")
