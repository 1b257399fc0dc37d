"""Prints what tvmops needs at run time, one to a line. With `--oldest`, each is pinned to its lower bound."""

import configparser
import re
import sys
from pathlib import Path

if __name__ == "__main__":
    (setup := configparser.ConfigParser()).read(Path(__file__).resolve().parent.parent / "setup.cfg")
    for requirement in setup["options"]["install_requires"].split():
        print(re.sub(r">=([\d.]+).*", r"==\1", requirement) if "--oldest" in sys.argv else requirement)
