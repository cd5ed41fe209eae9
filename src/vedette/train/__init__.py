"""Classifiers from users' tables and labelled logs: table, features, method, model file."""

from vedette.train.classifying import classify
from vedette.train.evaluation import evaluate
from vedette.train.model import Model, load_model
from vedette.train.splitting import split
from vedette.train.training import train

__all__ = ["Model", "classify", "evaluate", "load_model", "split", "train"]
