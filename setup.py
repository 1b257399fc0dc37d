"""Lists the packages; everything else is in setup.cfg."""

from setuptools import find_packages, setup

SCHEDULES = ["tvmops.schedules", *(f"tvmops.schedules.{name}" for name in find_packages("schedules"))]

setup(packages=find_packages(include=["tvmops", "tvmops.*"], exclude=["tvmops.schedules*"]) + SCHEDULES)
