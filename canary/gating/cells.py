"""Run a command in a cell that holds a wheel."""

from canary.cell import layout, log
from canary.cell.trials import Trials, may_be_a_clash
from canary.evaluate.runs import opened
from canary.packages.catalog import preferring_wheels
from canary.packages.setups import prepare

__all__ = ["Trials", "layout", "log", "may_be_a_clash", "opened", "preferring_wheels", "prepare"]
