"""What a scripted server can be told to do, by the first number of a job's data."""

import numpy as np

PLAIN = 0
HOLD = 1  # send half of the merges, then wait to be released
HANG = 2  # the same, without ever looking for a cancel
DRIFT = 3  # like HOLD, with other heights in each process
CRASH = 4
BREAK = 5  # raise an error that quotes the data

SMALL, LARGE = 10, 20_000


def job_data(script=PLAIN, rows=SMALL):
    return np.array([script, *[987654.25] * (rows - 1)])


def chain(rows):
    """The linkage that a scripted server gives for that many rows."""
    steps = np.arange(rows - 1.0)
    return np.column_stack([steps + 1, np.where(steps, rows + steps - 1, 0), steps + 1, steps + 2])
