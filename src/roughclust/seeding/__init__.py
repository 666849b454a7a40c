"""Ways to choose the first centres."""

from roughclust.seeding.base import Seeder
from roughclust.seeding.cao import Cao
from roughclust.seeding.ikp_odd import IKPODD
from roughclust.seeding.ini_weight import IniWeight

# The names that `init` takes.
SEEDERS: dict[str, type[Seeder]] = {"ini-weight": IniWeight, "ikp-odd": IKPODD, "cao": Cao}

__all__ = ["IKPODD", "Cao", "IniWeight", "Seeder"]
