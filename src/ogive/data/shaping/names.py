"""What a column's name says about it. Each pattern is for the name as `words` gives it."""

import re
from collections.abc import Iterable
from functools import lru_cache

from ogive.data.columns import Column

_WHO = "person|subject|subj|participant|respondent|student|examinee|candidate|pupil|patient|user|case|taker"
ID = rf"[ps]?id|({_WHO}|response|record|row|model) ?(id|no|nr|number|code)|id ?({_WHO})"
LIKELY_ID = rf"{_WHO}|name|model|row|rownames|index|no|nr"
ITEM = r"(item|question)( ?(id|name|no|nr|number|code))?"
RESPONSE = r"resp|response|answer|score|correct|value"
RAW_RESPONSE = r"resp raw|raw resp"
PATTERN = r"(response |answer )?(patterns?|string)|responses|answers"
FREQUENCY = r"freq|frequency"
COUNT = rf"{FREQUENCY}|counts?|n|obs|observed"
PERSON = (
    r"cov \D.*|.* id|(is )?(gender|female|male)|age( group| years)?|group|booklet|cluster|wave|cohort|treat"
    r"|sampl(e|ing) weights?|(total|sum|raw)( ?score)?|notes|comments?|ethnicity|rater|timestamp"
    r"|recipient .*|external (data )?reference|(start|end|recorded) date"
)
"""Not an item's name, however the column is coded."""
TWO_GROUP = r"sex|treatment|condition|country"
"""A person column, unless it holds ratings like those around it."""
DOUBTFUL = (
    rf"{TWO_GROUP}|{COUNT}|educ?(ation)?|school|class(room)?|grade|income|form|version|year|language|race"
    r"|region|site|ses|time|weights?|wt|wgt|score|note|date|cov \d+|.* (total|sum|mean)|total .*"
    r"|status|finished|progress|consent|filter"
)
"""An item could have this name too, so the codes and the other names decide."""


@lru_cache(maxsize=1 << 17)
def words(name: str) -> str:
    """'StudentID', 'student_id' and 'Student.Id' are all 'student id'."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def is_called(column: Column, *patterns: str) -> bool:
    return any(re.fullmatch(pattern, words(column.name)) for pattern in patterns)


def called(columns: Iterable[Column], *patterns: str) -> list[Column]:
    return [column for column in columns if is_called(column, *patterns)]


def stem(name: str) -> str:
    """What the names in a numbered series, such as q1 and q12, have in common."""
    return re.sub(r"\d+", "0", name)
