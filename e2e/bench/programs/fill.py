"""Fills a directory with a number of small modules and queries: fill.py DIRECTORY COUNT."""

import sys
from pathlib import Path

for number in range(int(sys.argv[2])):
    folder = Path(sys.argv[1], f"area{number // 2500}", f"part{number // 50}")
    folder.mkdir(parents=True, exist_ok=True)
    if number % 2:
        (folder / f"file{number}.sql").write_text(f"-- {number}\n" + "select 1;\n" * 100)
    else:
        (folder / f"file{number}.py").write_text(f"# {number}\n" + "value = 1\n" * 100)
