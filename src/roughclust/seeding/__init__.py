"""Seeders choose the rows that are a fit's first centres. Pass one, or its name, as `init`."""

from roughclust.seeding.bai import Bai
from roughclust.seeding.base import Seeder
from roughclust.seeding.cao import Cao
from roughclust.seeding.ikp_odd import IKPODD
from roughclust.seeding.ini_weight import IniWeight
from roughclust.seeding.khan_ahmad import KhanAhmad
from roughclust.seeding.wu import Wu

# The names that `init` takes.
SEEDERS: dict[str, type[Seeder]] = {
    "ini-weight": IniWeight,
    "ikp-odd": IKPODD,
    "cao": Cao,
    "wu": Wu,
    "bai": Bai,
    "khan-ahmad": KhanAhmad,
}

__all__ = ["IKPODD", "Bai", "Cao", "IniWeight", "KhanAhmad", "Seeder", "Wu"]
