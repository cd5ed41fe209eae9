"""Attack trees as live risk: how likely an attack is today, given what the hunt saw, and which defence buys most."""

from vedette.model.crossings import Crossing
from vedette.risk.assessment import Assessment, assess, assess_all
from vedette.risk.cases import record_scenarios, situation_of, trees_of
from vedette.risk.document import dump, parse
from vedette.risk.formats import dumps, load, loads
from vedette.risk.log import acknowledge, crossing_table, logged, record
from vedette.risk.over_time import crossings, timeline
from vedette.risk.path import likeliest_path
from vedette.risk.repository import scenarios
from vedette.risk.situation import Situation, read_forecast
from vedette.risk.tree import Tree
from vedette.risk.why import evidence_weights, rank_defences, sensitivity

__all__ = [
    "Assessment",
    "Crossing",
    "Situation",
    "Tree",
    "acknowledge",
    "assess",
    "assess_all",
    "crossing_table",
    "crossings",
    "dump",
    "dumps",
    "evidence_weights",
    "likeliest_path",
    "load",
    "loads",
    "logged",
    "parse",
    "rank_defences",
    "read_forecast",
    "record",
    "record_scenarios",
    "scenarios",
    "sensitivity",
    "situation_of",
    "timeline",
    "trees_of",
]
