"""How the notes begin that put a whole analysis in doubt.

A note is plain text, also in a saved model. Whoever writes one and whoever acts on it both take it from here.
"""

from enum import StrEnum


class Doubt(StrEnum):
    NO_ORDER = "The codes show no order"
    TRANSPOSED = "The table looks transposed"
    DISCONNECTED = "The items fall into"
    LIKE_CHANCE = "The model fits little better"
    SAME_FACTORS = "The factors cannot be told apart"
    UNIDENTIFIED_SKILLS = "The Q-matrix does not identify the model"
