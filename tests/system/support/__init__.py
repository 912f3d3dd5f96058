"""What the system tests share. conftest.py shows how the parts are used."""

from .brood import Brood
from .cluster import Cluster, Host
from .libraries import Library, for_libraries
from .process import Process, Result, wait_until
from .settings import REPOSITORY

__all__ = [
    "REPOSITORY",
    "Brood",
    "Cluster",
    "Host",
    "Library",
    "Process",
    "Result",
    "for_libraries",
    "wait_until",
]
