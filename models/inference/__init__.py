"""Scoring with frozen models, without a learning library."""

from models.inference.ensemble import Ensemble
from models.inference.forest import Forest
from models.inference.model import Answers, Model, Scores
from models.inference.reply import Acuity, Reply, Survival
