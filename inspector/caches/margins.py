"""How far a token estimate can be off."""

SAME_PLACE = 0.01  # tokens; two sums of the same fractions can differ in their last digit
LEAST_LOSS = 50  # tokens; less is within the error of any estimate
SAME_BILL = 8  # tokens by which two bills for one prefix can differ
FULL_HIT = 0.98  # of an earlier prompt's billed size: a read this long left none of that prompt out
DOUBTFUL_MINIMUM = 2  # a model has been seen to need twice its documented minimum

_NEAR_MINIMUM = 0.15
_INNER_ERROR = 0.3
_SURE_STRETCH = 128  # tokens; where a read ended is known no better than that
_TOOL_PREAMBLE = 350  # tokens that a provider adds for tools, in a place that varies by model


def margin(place: float, total: float, has_tools: bool) -> float:
    """How far off the estimate of a place can be, in a prompt whose total was billed.

    The estimate is exact at both ends of the prompt, and worst in the middle.
    """
    return _INNER_ERROR * max(min(place, total - place), 0) + (_TOOL_PREAMBLE if has_tools else SAME_BILL)


def error_in(estimate: float) -> float:
    """How far off the estimate of a stretch can be, when it is scaled by a bill for the text in front of it."""
    return max(_INNER_ERROR * estimate, LEAST_LOSS)


def scale_of_the_rest(billed: float, estimate: float, whole_scale: float) -> float:
    """Billed tokens for each estimated one, in text like that which follows the read.

    The whole prompt's scale can be far off for such text, as when the prompt has many tools.

    A short stretch shows little, so it leans on the whole prompt's.
    """
    return (billed + whole_scale * _SURE_STRETCH) / (max(estimate, 0) + _SURE_STRETCH)


def most_billed(estimate: float) -> float:
    """The largest bill that a short stretch of this estimated size could come to."""
    return 2 * estimate + _TOOL_PREAMBLE


def could_be(billed: int, estimate: float) -> bool:
    """Whether a stretch can be as short as its bill says."""
    return 2 * (billed + SAME_BILL) >= estimate


def may_reach(estimate: float, minimum: float) -> bool:
    return estimate >= minimum * (1 - _NEAR_MINIMUM)


def surely_reaches(estimate: float, minimum: float) -> bool:
    return estimate >= minimum * (1 + _NEAR_MINIMUM)


def minimum_above(unwritten: float, minimum: float) -> float:
    """What the minimum may be, if a prefix of this size was not written. One that is too short anyway shows nothing."""
    return minimum * DOUBTFUL_MINIMUM if surely_reaches(unwritten, minimum) else max(minimum, unwritten + 1)


def is_near(estimate: float, minimum: float) -> bool:
    return minimum * (1 - _NEAR_MINIMUM) <= estimate < minimum * (1 + _NEAR_MINIMUM)
