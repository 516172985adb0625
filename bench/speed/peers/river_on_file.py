"""River on a CSV file whose first column is the time."""

import csv
import sys
from pathlib import Path

from shared import half_space_trees

judge = half_space_trees()
with Path(sys.argv[1]).open(newline="") as file:
    rows = csv.reader(file)
    channels = next(rows)[1:]
    for row in rows:
        judge(dict(zip(channels, map(float, row[1:]), strict=True)))
