"""Ways to choose the first centres."""

from roughclust.seeding.base import Seeder
from roughclust.seeding.cao import Cao
from roughclust.seeding.ikp_odd import IKPODD
from roughclust.seeding.ini_weight import IniWeight

__all__ = ["IKPODD", "Cao", "IniWeight", "Seeder"]
